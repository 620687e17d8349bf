"""A regression on columns that are made for the occasion. A matrix has a row for each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.linalg import lapack

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    BLOCK,
    COLLINEAR,
    WORD,
    Design,
    aligned_zeros,
    frozen,
)
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import refit
from posterity.methods.doublethink.model.strata import risk_sets_of, within

_LEAST_WEIGHT = 1e-9  # of the mean


@dataclass(frozen=True)
class Regression:
    deviance: float
    """Up to a constant. In least squares, the residual sum of squares."""
    coefficients: Floats
    residuals: Floats
    weights: Floats


def make_response(
    code: int,
    outcome: Floats,
    offsets: Floats = Design._field_defaults["offsets"],
    strata: Ints = Design._field_defaults["strata"],
    times: Floats = Design._field_defaults["times"],
) -> Design:
    """Return a *response*: a design with an outcome and no column yet. Its rows come unpadded."""
    n_rows, padding = len(outcome), (0, -len(outcome) % BLOCK)
    strata = np.unique(strata, return_inverse=True)[1]
    design = Design(
        numbers=np.empty((0, n_rows + padding[1])),
        bits=np.empty((0, (n_rows + padding[1]) // WORD), np.uint64),
        slots=np.empty(0, np.int64),
        outcome=np.pad(outcome, padding),
        n_rows=n_rows,
        n_fixed=0,
        family=code,
        offsets=np.pad(offsets, padding) if len(offsets) else offsets,
        strata=strata,
        times=times,
        risk_sets=risk_sets_of(outcome, strata, times),
    )
    return frozen(design)


def response_in(design: Design, rows: Ints) -> Design:
    """Return a design's response in some of its rows, which are in order."""
    if len(rows) == design.n_rows:
        return design._replace(dispersion=1.0)
    parts: tuple[NDArray[Any], ...] = design.outcome, design.offsets, design.strata, design.times
    return make_response(design.family, *(one[..., rows] if one.size else one for one in parts))


def with_response(design: Design, response: Design) -> Design:
    """Return a design's columns with another outcome for the same rows."""
    return design._replace(
        outcome=response.outcome, times=response.times, risk_sets=response.risk_sets
    )


def with_columns(response: Design, columns: Floats) -> Design:
    numbers = aligned_zeros(len(columns), len(response.outcome))
    numbers[:, : response.n_rows] = columns
    slots = np.arange(len(columns))
    return frozen(
        response._replace(numbers=numbers, bits=response.bits[:0], slots=slots, n_fixed=len(slots))
    )


def basis_for(response: Design, columns: Floats) -> Floats:
    """Return orthonormal columns that fit the same as some others, less what strata take out."""
    centred = within(response.strata, columns)
    if centred is not columns:
        centred = centred[(centred**2).sum(axis=1) > COLLINEAR * (columns**2).sum(axis=1)]
    return orthonormal(centred)


def departures(design: Design) -> Floats:
    """Return the outcome, less what each row's time or set leads one to expect, if it has any."""
    if not (len(design.strata) or len(design.offsets)):
        return design.outcome[: design.n_rows]
    return regress(design, basis_for(design, np.ones((1, design.n_rows)))).residuals


def regress(response: Design, columns: Floats, start: Floats | None = None) -> Regression:
    """Fit some columns that are not collinear."""
    n_rows = response.n_rows
    if family_of(response).is_least_squares:
        outcome = response.outcome[:n_rows]
        coefficients = np.linalg.solve(columns @ columns.T, columns @ outcome).astype(float)
        residuals = outcome - coefficients @ columns
        return Regression(float(residuals @ residuals), coefficients, residuals, np.ones(n_rows))
    design = with_columns(response, columns)
    fit = refit(design, np.arange(len(columns)), np.zeros(len(columns)) if start is None else start)
    residuals, weights = fit.residuals_and_weights(design)
    weights = np.maximum(weights, _LEAST_WEIGHT * weights.mean() + 1e-200)
    return Regression(-2 * fit.log_likelihood, fit.coefficients, residuals[:n_rows], weights)


def orthonormal(columns: Floats) -> Floats:
    """Return uncorrelated columns with a mean square of 1 that span the same as some others."""
    return np.asarray(whitening(columns @ columns.T / columns.shape[1]) @ columns)


def whitening(products: Floats, squares: Floats | None = None) -> Floats:
    """Return the rows that turn columns with these products into orthonormal ones, maybe fewer.

    `squares` are the columns' own before any centring, beside which rounding error is judged.
    """
    squares = products.diagonal() if squares is None else squares
    scales = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
    sizes, directions = np.linalg.eigh(products * np.outer(scales, scales))
    is_real = sizes > COLLINEAR / 100
    return np.asarray((directions[:, is_real] / np.sqrt(sizes[is_real])).T * scales)


def solve_collinear(products: Floats, target: Floats, squares: Floats) -> Floats:
    """Return least-squares slopes, which are 0 for columns that `whitening` would find needless."""
    scales = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
    factor, pivots, rank, _ = lapack.dpstrf(products * np.outer(scales, scales), COLLINEAR / 100)
    slopes, kept = np.zeros(len(target)), pivots[:rank] - 1
    slopes[kept] = linalg.cho_solve((factor[:rank, :rank], False), (target * scales)[kept])
    return np.asarray(slopes * scales)


def by_cluster(values: Floats, clusters: Ints | None) -> Floats:
    """Return a vector, or each row of a matrix, summed within each cluster, if there are any."""
    if clusters is None:
        return values
    total = sparse.csr_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters)))))
    return np.asarray(total @ values.T).T


def intraclass_correlation(values: Floats, clusters: Ints) -> float:
    """Return how alike two centred values of one cluster are, between 0 and 1."""
    sums, counts = np.bincount(clusters, values), np.bincount(clusters)
    n_pairs, squares = counts @ (counts - 1), values @ values
    if not (n_pairs and squares):
        return 0.0
    return float(np.clip((sums @ sums - squares) / n_pairs / (squares / len(values)), 0, 1))
