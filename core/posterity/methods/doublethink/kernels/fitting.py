"""Exact maximum-likelihood fits. A fit depends on its model alone, never on the fits before it."""

import math

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.cholesky import factorize, inverse_diagonal, solve
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.records import (
    COLLINEAR,
    LEAST_SQUARES,
    PERFECT_FIT,
    Design,
    Expansion,
    Model,
    Precision,
    Weighting,
)
from posterity.methods.doublethink.kernels.rows import evaluate

_MOST_PASSES = 200
_AT_SUPREMUM = 1e-8
_LEEWAY = 30.0


@kernel
def fit_model(
    design: Design,
    expansion: Expansion,
    weighting: Weighting,
    model: Model,
    precision: Precision,
) -> tuple[float, Floats, Floats, int]:
    """Return a model's log weight, its columns' coefficients and variances, and the passes taken.

    A coefficient that separation sends to infinity has an infinite variance. Variances that were
    not asked for may be rough, since they come from the curvature that the steps met.
    """
    size = design.n_fixed + len(model)
    columns = np.empty(size, np.int64)
    information, factor = np.empty((size, size)), np.empty((size, size))
    coefficients, variances, null = np.empty(size), np.empty(size), np.empty(size)
    for i in range(size):
        is_fixed = i < design.n_fixed
        columns[i] = i if is_fixed else design.n_fixed + model[i - design.n_fixed]
        null[i] = expansion.null_coefficients[i] if is_fixed else 0.0
        coefficients[i] = expansion.target[columns[i]]
        for j in range(i + 1):
            information[i, j] = expansion.information[columns[i], columns[j]]
    if len(model) > weighting.largest or factorize(information, factor) < COLLINEAR:
        return -math.inf, coefficients, variances, 1

    explained, n_passes = solve(factor, coefficients), 1
    if design.family == LEAST_SQUARES:
        total = expansion.outcome_squares
        residual_squares = max(total - explained, PERFECT_FIT * total)
        log_likelihood = -design.n_rows / 2 * math.log(residual_squares)
        inverse_diagonal(factor, variances)
        for i in range(size):
            variances[i] *= residual_squares / (design.n_rows - size)
    else:
        floor = expansion.null_log_likelihood
        log_likelihood, n_passes = fit_from(
            design, columns, coefficients, information, null, floor, precision, variances
        )
        for i in range(size):
            variances[i] *= design.dispersion
    gain = (log_likelihood - expansion.null_log_likelihood) / design.dispersion
    log_weight = weighting.shrinkage * gain
    for variable in model:
        log_weight += weighting.per_variable[variable]
    return log_weight, coefficients, variances, n_passes


@kernel
def fit_numbered_models(
    design: Design,
    expansion: Expansion,
    weighting: Weighting,
    first: int,
    precision: Precision,
    log_weights: Floats,
    coefficients: Floats,
    variances: Floats,
) -> None:
    """Fit consecutive models, where bit `j` of a model's number says that it holds variable `j`."""
    model = np.empty(coefficients.shape[1], np.int16)
    for index in range(len(log_weights)):
        size = 0
        for variable in range(len(model)):
            if (first + index) >> variable & 1:
                model[size] = variable
                size += 1
        fit = fit_model(design, expansion, weighting, model[:size], precision)
        log_weights[index] = fit[0]
        for i in range(size if fit[0] > -math.inf else 0):
            coefficients[index, model[i]] = fit[1][design.n_fixed + i]
            variances[index, model[i]] = fit[2][design.n_fixed + i]


@kernel
def fit_from(
    design: Design,
    columns: Ints,
    coefficients: Floats,
    information: Floats,
    best: Floats,
    best_log_likelihood: float,
    precision: Precision,
    variances: Floats,
) -> tuple[float, int]:
    """Move coefficients to the log-likelihood's maximum or supremum. Return it, and the passes.

    This is Newton's method, but `information` is a guess. It stands in for the real one, which
    costs most of a pass, for as long as it makes fast progress. `best` is a point to fall back
    towards. Both are overwritten.
    """
    size = len(columns)
    step, last_step, last_gradient = np.empty(size), np.empty(size), np.empty(size)
    factor = np.empty((size, size))
    is_exact, last_decrement = False, math.inf
    for n_passes in range(1, _MOST_PASSES):
        wanted = information[: size if is_exact else 0]
        log_likelihood = evaluate(design, columns, coefficients, step, wanted, factor[:0])
        slack = 1e-12 * (1 + abs(best_log_likelihood))
        is_learning = not is_exact and last_decrement < math.inf
        if is_learning:  # a step that overshoots a little still shows the curvature
            slack += last_decrement / 2
        if not log_likelihood >= best_log_likelihood - slack:
            for i in range(size):
                coefficients[i] = best[i] + (coefficients[i] - best[i]) / 4
            is_exact = True
            continue

        if is_learning:
            _learn_curvature(information, last_step, last_gradient, step)
        for i in range(size):
            last_gradient[i] = step[i]
        factorize(information, factor)
        decrement = solve(factor, step)
        best_log_likelihood = log_likelihood
        for i in range(size):
            best[i], last_step[i] = coefficients[i], step[i]
            coefficients[i] += step[i]
        # While the decrement falls fast, half of it is very nearly all that is left to gain.
        leeway = _LEEWAY if 10 * decrement < last_decrement < math.inf else 1.0
        if decrement < leeway * precision.tolerance and not (is_exact or precision.has_variances):
            inverse_diagonal(factor, variances)
            return log_likelihood + decrement / 2, n_passes
        if is_exact and decrement < precision.tolerance:
            inverse_diagonal(factor, variances)
            if _has_settled(variances, decrement, last_decrement):
                return log_likelihood + decrement / 2, n_passes
        is_exact |= precision.has_variances and decrement < 30 * precision.tolerance
        is_exact |= decrement > last_decrement / 3 and (n_passes > 2 or precision.has_variances)
        last_decrement = decrement
    for i in range(size):
        coefficients[i], variances[i] = best[i], math.inf
    return best_log_likelihood, _MOST_PASSES


@helper
def _learn_curvature(information: Floats, step: Floats, before: Floats, after: Floats) -> None:
    """Correct the guess that gave a step by the gradients at its ends, with the BFGS update."""
    guessed = seen = 0.0
    for i in range(len(step)):
        guessed += step[i] * before[i]
        seen += step[i] * (before[i] - after[i])
    for i in range(len(step) if min(seen, guessed) > 0 else 0):
        for j in range(i + 1):
            information[i, j] += (before[i] - after[i]) * (before[j] - after[j]) / seen
            information[i, j] -= before[i] * before[j] / guessed


@helper
def _has_settled(variances: Floats, decrement: float, last_decrement: float) -> bool:
    """Return whether each coefficient has stopped, or is running off: mark those as infinite."""
    # At a maximum the decrement falls quadratically and the steps vanish. Under separation it
    # falls only by a factor of e, and the steps keep their length.
    is_separated = decrement < _AT_SUPREMUM and last_decrement < 100 * _AT_SUPREMUM
    for i in range(len(variances)):
        longest_squared_step = variances[i] * decrement
        if is_separated and longest_squared_step > 1e-6:
            variances[i] = math.inf
        elif longest_squared_step > 3e-5:
            return False
    return True
