"""A regression on columns that are made for the occasion. A matrix has a row for each column."""

from dataclasses import dataclass

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    BLOCK,
    COLLINEAR,
    WORD,
    Design,
    aligned_zeros,
    frozen,
)
from posterity.methods.doublethink.model.families import Family
from posterity.methods.doublethink.model.forward_selection import refit

_LEAST_WEIGHT = 1e-9  # of the mean


@dataclass(frozen=True)
class Regression:
    deviance: float
    """Up to a constant. In least squares, the residual sum of squares."""
    coefficients: Floats
    residuals: Floats
    weights: Floats


def regress(
    family: Family, outcome: Floats, columns: Floats, start: Floats | None = None
) -> Regression:
    """Fit some columns that are not collinear."""
    n_rows = len(outcome)
    if family.is_least_squares:
        coefficients = np.linalg.solve(columns @ columns.T, columns @ outcome).astype(float)
        residuals = outcome - coefficients @ columns
        return Regression(float(residuals @ residuals), coefficients, residuals, np.ones(n_rows))
    n_padded, places = n_rows + -n_rows % BLOCK, np.arange(len(columns))
    numbers, bits = (
        aligned_zeros(len(columns), n_padded),
        np.empty((0, n_padded // WORD), np.uint64),
    )
    numbers[:, :n_rows] = columns
    padded = np.pad(outcome, (0, n_padded - n_rows))
    design = frozen(Design(numbers, bits, places, padded, n_rows, len(columns), family.code))
    fit = refit(design, places, np.zeros(len(columns)) if start is None else start)
    residuals, weights = fit.residuals_and_weights(design)
    weights = np.maximum(weights, _LEAST_WEIGHT * weights.mean() + 1e-200)
    return Regression(-2 * fit.log_likelihood, fit.coefficients, residuals[:n_rows], weights)


def orthonormal(columns: Floats) -> Floats:
    """Return uncorrelated columns with a mean square of 1 that span the same as some others."""
    return np.asarray(whitening(columns @ columns.T / columns.shape[1]) @ columns)


def whitening(products: Floats) -> Floats:
    """Return the rows that turn columns with these products into orthonormal ones, maybe fewer."""
    scales = 1 / np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), np.inf))
    sizes, directions = np.linalg.eigh(products * np.outer(scales, scales))
    is_real = sizes > COLLINEAR / 100
    return np.asarray((directions[:, is_real] / np.sqrt(sizes[is_real])).T * scales)


def intraclass_correlation(values: Floats, clusters: Ints) -> float:
    """Return how alike two centred values of one cluster are, between 0 and 1."""
    sums, counts = np.bincount(clusters, values), np.bincount(clusters)
    n_pairs, squares = counts @ (counts - 1), values @ values
    if not (n_pairs and squares):
        return 0.0
    return float(np.clip((sums @ sums - squares) / n_pairs / (squares / len(values)), 0, 1))
