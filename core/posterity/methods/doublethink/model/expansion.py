"""The second-order expansion of the log-likelihood around one good model."""

import math

import numpy as np

from posterity.arrays import Arrays, Floats
from posterity.errors import InputError
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    GAUSSIAN,
    PERFECT_FIT,
    POISSON,
    Design,
    Expansion,
    Weighting,
    frozen,
)
from posterity.methods.doublethink.model.forward_selection import (
    NOTHING_TO_EXPLAIN,
    find_good_model,
    fit_null_model,
)


def choose_centre(design: Design, weighting: Weighting) -> Arrays:
    """Return the model to expand around, with its gradient and its rows' weights."""
    coefficients, gradient = np.zeros(len(design.slots)), np.zeros(len(design.slots))
    if design.family == GAUSSIAN:  # which is quadratic already, so that any centre will do
        residuals, weights = np.array(design.outcome), np.ones(design.n_rows)
        null_coefficients, null_log_likelihood = np.zeros(design.n_fixed), math.nan
    else:
        null = fit_null_model(design)
        centre = find_good_model(design, weighting, null)
        coefficients[centre.columns] = centre.coefficients
        residuals, weights = centre.residuals_and_weights(design)
        null_coefficients, null_log_likelihood = null.coefficients, null.log_likelihood
    kernels.products_with(design, residuals, gradient)

    dispersion = math.nan
    if design.family == POISSON:
        pearson = residuals[: design.n_rows] ** 2 / np.maximum(weights, 1e-300)
        dispersion = pearson.sum() / (design.n_rows - np.count_nonzero(coefficients))
    return {
        "centre_weights": weights,
        "centre_model": np.flatnonzero(coefficients[design.n_fixed :]).astype(np.int16),
        "centre_coefficients": coefficients,
        "centre_gradient": gradient,
        "centre_dispersion": np.array(dispersion),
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
    if design.family == GAUSSIAN:
        left = null_residual_squares(design, expansion)
        if left < 1e3 * PERFECT_FIT * expansion.outcome_squares:
            raise InputError(NOTHING_TO_EXPLAIN, field="force")
        expansion = expansion._replace(null_log_likelihood=-design.n_rows / 2 * math.log(left))
    return frozen(expansion)


def null_residual_squares(design: Design, expansion: Expansion) -> float:
    """Return what the fixed columns leave of a Gaussian outcome's sum of squares."""
    fixed = slice(design.n_fixed)
    target = expansion.target[fixed]
    explained = target @ np.linalg.solve(expansion.information[fixed, fixed], target)
    return float(expansion.outcome_squares - explained)
