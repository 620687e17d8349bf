"""The surrogate: the log-likelihood to second order around one good model.

It weighs any model without reading a row.
"""

import math

import numpy as np

from posterity.arrays import Arrays, Floats
from posterity.errors import InputError
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    COLLINEAR,
    PERFECT_FIT,
    Design,
    Expansion,
    Model,
    Surrogate,
    Weighting,
    frozen,
)
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import (
    NOTHING_TO_EXPLAIN,
    find_good_model,
    fit_null_model,
)


def choose_centre(design: Design, weighting: Weighting) -> Arrays:
    """Return the model to expand around, with its gradient and its rows' weights."""
    coefficients, gradient = np.zeros(len(design.slots)), np.zeros(len(design.slots))
    if family_of(design).is_least_squares:  # which is quadratic already, so that any centre will do
        residuals, weights = np.array(design.outcome), np.ones(design.n_rows)
        null_coefficients, null_log_likelihood = np.zeros(design.n_fixed), math.nan
    else:
        null = fit_null_model(design)
        centre = find_good_model(design, weighting, null)
        coefficients[centre.columns] = centre.coefficients
        residuals, weights = centre.residuals_and_weights(design)
        null_coefficients, null_log_likelihood = null.coefficients, null.log_likelihood
    kernels.products_with(design, residuals, gradient)

    return {
        "centre_weights": weights,
        "centre_model": np.flatnonzero(coefficients[design.n_fixed :]).astype(np.int16),
        "centre_coefficients": coefficients,
        "centre_gradient": gradient,
        "null_coefficients": null_coefficients,
        "null_log_likelihood": np.array(null_log_likelihood),
    }


def expand(design: Design, centre: Arrays, information: Floats) -> Expansion:
    """Return the expansion around a centre, given the Gram matrix under its weights."""
    expansion = Expansion(
        information=information,
        target=information @ centre["centre_coefficients"] + centre["centre_gradient"],
        null_coefficients=centre["null_coefficients"],
        null_log_likelihood=float(centre["null_log_likelihood"]),
        outcome_squares=float(design.outcome @ design.outcome),
    )
    if family_of(design).is_least_squares:
        left = null_residual_squares(design, expansion)
        if left < 1e3 * PERFECT_FIT * expansion.outcome_squares:
            raise InputError(NOTHING_TO_EXPLAIN, field="force")
        expansion = expansion._replace(null_log_likelihood=-design.n_rows / 2 * math.log(left))
    return frozen(expansion)


def null_residual_squares(design: Design, expansion: Expansion) -> float:
    """Return what the fixed columns leave of the outcome's sum of squares."""
    fixed = slice(design.n_fixed)
    target = expansion.target[fixed]
    explained = target @ np.linalg.solve(expansion.information[fixed, fixed], target)
    return float(expansion.outcome_squares - explained)


def profile_out_fixed(design: Design, expansion: Expansion) -> Surrogate:
    """Return the surrogate: the expansion, maximized over the fixed columns' coefficients."""
    fixed, free = slice(design.n_fixed), slice(design.n_fixed, None)
    information, target = expansion.information, expansion.target
    if design.dispersion != 1:
        information, target = information / design.dispersion, target / design.dispersion
    factor = np.linalg.cholesky(information[fixed, fixed])
    cross = np.linalg.solve(factor, information[fixed, free])
    is_exact = family_of(design).is_least_squares
    gram = np.dot(-cross.T, cross)
    gram += information[free, free]
    surrogate = Surrogate(
        gram=gram,
        squares=gram.diagonal().copy(),
        score=target[free] - cross.T @ np.linalg.solve(factor, target[fixed]),
        floors=COLLINEAR * information.diagonal()[free],
        residual_squares=null_residual_squares(design, expansion) if is_exact else 0.0,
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
    pivots = surrogate.squares - (cross**2).sum(axis=0)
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


def select_forwards(
    surrogate: Surrogate, prices: Floats, model: Model, largest: int
) -> tuple[Model, Floats]:
    """Add variables while any gains more than its price. Return also the most that each gained."""
    best_gains = np.zeros(len(surrogate.score))
    while True:
        gains = gains_of_joining(surrogate, model)
        best_gains = np.maximum(best_gains, gains)
        if all(gains < prices) or len(model) >= largest:
            return model, best_gains
        model = np.append(model, np.int16(np.argmax(gains - prices)))
