"""The surrogate: what the expansion says of any model, without reading a row."""

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import (
    COLLINEAR,
    GAUSSIAN,
    PERFECT_FIT,
    Design,
    Expansion,
    Model,
    Surrogate,
    frozen,
)
from posterity.methods.doublethink.model.expansion import null_residual_squares


def profile_out_fixed(design: Design, expansion: Expansion) -> Surrogate:
    """Return the surrogate: the expansion, maximized over the fixed columns' coefficients."""
    fixed, free = slice(design.n_fixed), slice(design.n_fixed, None)
    information, target = expansion.information, expansion.target
    factor = np.linalg.cholesky(information[fixed, fixed])
    cross = np.linalg.solve(factor, information[fixed, free])
    is_gaussian = design.family == GAUSSIAN
    surrogate = Surrogate(
        gram=information[free, free] - cross.T @ cross,
        score=target[free] - cross.T @ np.linalg.solve(factor, target[fixed]),
        floors=COLLINEAR * information.diagonal()[free],
        residual_squares=null_residual_squares(design, expansion) if is_gaussian else 0.0,
        n_rows=design.n_rows,
    )
    return frozen(surrogate)


def explained_by(surrogate: Surrogate, model: Model) -> float:
    """Return the sum of squares that a model explains."""
    score = surrogate.score[model]
    return float(score @ np.linalg.solve(surrogate.gram[np.ix_(model, model)], score))


def explained_with_each(surrogate: Surrogate, model: Model) -> Floats:
    """Return what a model explains with each variable added, or minus infinity if collinear."""
    factor = np.linalg.cholesky(surrogate.gram[np.ix_(model, model)])
    cross = np.linalg.solve(factor, surrogate.gram[model])
    solved = np.linalg.solve(factor, surrogate.score[model])
    pivots = surrogate.gram.diagonal() - (cross**2).sum(axis=0)
    gains = (surrogate.score - solved @ cross) ** 2 / np.maximum(pivots, surrogate.floors)
    return np.where(pivots > surrogate.floors, solved @ solved + gains, -np.inf)


def gains_of_joining(surrogate: Surrogate, model: Model) -> Floats:
    """Return what each variable would add to a model's log-likelihood, by the score test."""
    explained = explained_by(surrogate, model)
    gains = (explained_with_each(surrogate, model) - explained) / 2
    if not surrogate.residual_squares:
        return gains
    left = max(surrogate.residual_squares - explained, PERFECT_FIT * surrogate.residual_squares)
    return gains * surrogate.n_rows / left


def deviance_gains(surrogate: Surrogate, model: Model) -> Floats:
    """Return what each variable would add to a model's deviance. A collinear one adds nothing."""
    gains: Floats = 2 * gains_of_joining(surrogate, model).clip(0)
    if not surrogate.residual_squares:
        return gains
    left: Floats = np.maximum(1 - gains / surrogate.n_rows, PERFECT_FIT)
    return -surrogate.n_rows * np.log(left)
