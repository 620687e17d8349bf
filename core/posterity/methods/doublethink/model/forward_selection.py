"""Finding one good model, around which the likelihood is expanded."""

from dataclasses import dataclass

import numpy as np

from posterity import progress
from posterity.arrays import Floats, Ints
from posterity.errors import InputError
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    COLLINEAR,
    Design,
    Precision,
    Weighting,
    aligned_zeros,
)
from posterity.methods.doublethink.model.design import column_variances

NOTHING_TO_EXPLAIN = "The forced covariates determine the outcome, so nothing is left to explain."

_LEAST_DISPERSION = 1e-3
_SHORTLIST = 24
_MOST_ROUNDS = 8
_PRECISION = Precision(1e-6)
_NOT_WANTED = np.empty((0, 0))


@dataclass(frozen=True)
class FittedColumns:
    """A fit of some columns, of which the fixed ones come first."""

    columns: Ints
    coefficients: Floats
    log_likelihood: float
    n_diverged: int

    def residuals_and_weights(self, design: Design) -> tuple[Floats, Floats]:
        """Return the first and minus the second derivative of each row's log-likelihood."""
        rows, gradient = aligned_zeros(2, len(design.outcome)), np.empty(len(self.columns))
        kernels.evaluate(design, self.columns, self.coefficients, gradient, _NOT_WANTED, rows)
        return rows[0], rows[1, : design.n_rows]


def fit_null_model(design: Design) -> FittedColumns:
    """Fit the fixed columns alone."""
    null = refit(design, np.arange(design.n_fixed), np.zeros(design.n_fixed))
    if null.residuals_and_weights(design)[1].sum() < 1e-6:
        raise InputError(NOTHING_TO_EXPLAIN, field="force")
    return null


def find_good_model(design: Design, weighting: Weighting, start: FittedColumns) -> FittedColumns:
    """Select variables forwards. Each round reads the whole design once, for a shortlist."""
    prices = -weighting.per_variable / weighting.shrinkage * design.dispersion
    worthwhile = np.pad(prices, (design.n_fixed, 0), constant_values=np.inf)
    variances = column_variances(design)
    is_untried = ~np.isin(np.arange(len(design.slots)), start.columns)
    best = start
    for _ in range(_MOST_ROUNDS):
        scores = np.zeros(len(design.slots))
        kernels.products_with(design, best.residuals_and_weights(design)[0], scores)
        ranked = np.argsort(-(scores**2) / variances / worthwhile, kind="stable")
        shortlist = ranked[is_untried[ranked]][:_SHORTLIST]
        before = best
        gains = _gains(design, best, shortlist)
        while len(best.columns) < design.n_fixed + weighting.largest:
            profits = gains - worthwhile[shortlist]
            if not any(profits > 0):
                break
            progress.stop_if_asked()
            choice = profits.argmax()
            columns = np.append(best.columns, shortlist[choice])
            trial = refit(design, columns, np.append(best.coefficients, 0.0))
            is_untried[shortlist[choice]], gains[choice] = False, 0.0
            # Separated rows have no weight, and an expansion there would be blind to them.
            gain = trial.log_likelihood - best.log_likelihood
            if gain > worthwhile[columns[-1]] and trial.n_diverged <= start.n_diverged:
                best, shortlist = trial, shortlist[gains > worthwhile[shortlist] / 2]
                gains = _gains(design, best, shortlist)
        if best is before:
            break
    return best


def measure_dispersion(design: Design, weighting: Weighting) -> float:
    """Return how many times the family's variance the outcome has about a good model, by Pearson.

    The selection is repeated, since each effect that it finds lowers the bar for the next.
    """
    model = fit_null_model(design)
    for _ in range(_MOST_ROUNDS):
        residuals, weights = model.residuals_and_weights(design)
        pearson = pearson_statistic(design, residuals[: design.n_rows], weights)
        dispersion = max(pearson / (design.n_rows - len(model.columns)), _LEAST_DISPERSION)
        better = find_good_model(design._replace(dispersion=dispersion), weighting, model)
        if better is model or 2 * len(better.columns) > design.n_rows:
            break
        model = better
    return float(dispersion)


def pearson_statistic(design: Design, residuals: Floats, weights: Floats) -> float:
    """Return the rows' summed squared residuals, each over its variance.

    With person-time they share one variance, or a single event after a day would count for all.
    """
    variances = weights.mean() if len(design.offsets) else np.maximum(weights, 1e-300)
    return float(np.sum(residuals**2 / variances))


def derivatives(design: Design, columns: Ints, at: Floats) -> tuple[Floats, Floats]:
    """Return the gradient and the information of some columns, at some coefficients."""
    gradient, information = np.empty(len(columns)), np.empty((len(columns), len(columns)))
    kernels.evaluate(design, columns, at, gradient, information, _NOT_WANTED)
    return gradient, information + np.tril(information, -1).T


def _gains(design: Design, fit: FittedColumns, candidates: Ints) -> Floats:
    """Return what each candidate would add to the log-likelihood, by the score test."""
    size = len(fit.columns)
    columns = np.append(fit.columns, candidates)
    gradient, information = derivatives(
        design, columns, np.pad(fit.coefficients, (0, len(candidates)))
    )
    cross, squares = information[:size, size:], information.diagonal()[size:]
    left = squares - (cross * np.linalg.lstsq(information[:size, :size], cross)[0]).sum(axis=0)
    return gradient[size:] ** 2 / np.where(left > 100 * COLLINEAR * squares, 2 * left, np.inf)


def refit(
    design: Design, columns: Ints, start: Floats, precision: Precision = _PRECISION
) -> FittedColumns:
    """Fit some columns, which must not be collinear, from a guess at their coefficients."""
    coefficients, variances = start.copy(), np.empty(len(columns))
    information = derivatives(design, columns, coefficients)[1]
    log_likelihood, _ = kernels.fit_from(
        design, columns, coefficients, information, start.copy(), -np.inf, precision, variances
    )
    return FittedColumns(columns, coefficients, log_likelihood, int(np.isinf(variances).sum()))
