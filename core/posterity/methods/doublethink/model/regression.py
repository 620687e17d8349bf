"""A regression on columns that are made for the occasion. A matrix has a row for each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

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
    Precision,
    aligned_zeros,
    frozen,
)
from posterity.methods.doublethink.model.design import Vector, pack_rows, slots_of
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import refit
from posterity.methods.doublethink.model.strata import risk_sets_of, within

Columns: TypeAlias = Sequence[Vector] | Floats

_LEAST_WEIGHT = 1e-9  # of the mean
_PRECISION = Precision(1e-9, has_variances=False)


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


def with_columns(response: Design, columns: Columns) -> Design:
    """Return a design of some columns, all of them fixed. Truth values become indicators."""
    slots = slots_of(np.array([column.dtype != bool for column in columns], bool))
    numbers = aligned_zeros(int(np.count_nonzero(slots >= 0)), len(response.outcome))
    bits = np.empty((len(slots) - len(numbers), len(response.outcome) // WORD), np.uint64)
    for slot, column in zip(slots, columns, strict=True):
        if slot >= 0:
            numbers[slot, : response.n_rows] = column
        else:
            bits[~slot] = pack_rows(column)
    return frozen(response._replace(numbers=numbers, bits=bits, slots=slots, n_fixed=len(slots)))


def basis_for(response: Design, columns: Floats) -> Floats:
    """Return orthonormal columns that fit the same as some others, less what strata take out."""
    centred = within(response.strata, columns)
    if centred is not columns:
        centred = centred[(centred**2).sum(axis=1) > COLLINEAR * (columns**2).sum(axis=1)]
    return orthonormal(centred)


def can_vary(response: Design) -> bool:
    """Return whether an outcome has anything to explain, without the fit of `departures`."""
    outcome = response.outcome[: response.n_rows]
    if not (len(response.strata) or len(response.offsets)):
        return bool(np.ptp(outcome))
    return bool(outcome.any() and family_of(response).n_for_prior(response))


def departures(design: Design) -> Floats:
    """Return the outcome, less what each row's time or set leads one to expect, if it has any."""
    if not (len(design.strata) or len(design.offsets)):
        return design.outcome[: design.n_rows]
    return regress(design, basis_for(design, np.ones((1, design.n_rows)))).residuals


def regress(response: Design, columns: Columns, start: Floats | None = None) -> Regression:
    """Fit some columns that are not collinear."""
    n_rows = response.n_rows
    if family_of(response).is_least_squares:
        outcome, matrix = response.outcome[:n_rows], np.asarray(columns, float)
        coefficients = np.linalg.solve(matrix @ matrix.T, matrix @ outcome).astype(float)
        residuals = outcome - coefficients @ matrix
        return Regression(float(residuals @ residuals), coefficients, residuals, np.ones(n_rows))
    design = with_columns(response, columns)
    if start is None:
        # Most steps from nothing go on reaching the outcome's mean, and those need no other column.
        start = np.zeros(len(columns))
        constant = np.flatnonzero([one[0] == one[-1] == 1 == one.mean() for one in columns])
        start[constant] = refit(design, constant, start[constant]).coefficients
    fit = refit(design, np.arange(len(columns)), start, _PRECISION)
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
    scales = _scales(products.diagonal() if squares is None else squares)
    sizes, directions = np.linalg.eigh(products * np.outer(scales, scales))
    is_real = sizes > COLLINEAR / 100
    return np.asarray((directions[:, is_real] / np.sqrt(sizes[is_real])).T * scales)


def independent(products: Floats, squares: Floats) -> Ints:
    """Return in order some columns that are not collinear, and span what all of them do."""
    scales = _scales(squares)
    scaled = products * np.outer(scales, scales)
    if scaled.diagonal().max(initial=0.0) <= COLLINEAR:  # LAPACK takes its first pivot on trust
        return np.empty(0, np.int64)
    _, pivots, rank, _ = lapack.dpstrf(scaled, COLLINEAR)
    return np.sort(pivots[:rank] - 1).astype(np.int64)


def solve_collinear(products: Floats, target: Floats, squares: Floats) -> Floats:
    """Return least-squares slopes, which are 0 for columns that `whitening` would find needless."""
    scales = _scales(squares)
    factor, pivots, rank, _ = lapack.dpstrf(products * np.outer(scales, scales), COLLINEAR / 100)
    slopes, kept = np.zeros(len(target)), pivots[:rank] - 1
    slopes[kept] = linalg.cho_solve((factor[:rank, :rank], False), (target * scales)[kept])
    return np.asarray(slopes * scales)


def _scales(squares: Floats) -> Floats:
    return 1 / np.sqrt(np.where(squares > 0, squares, np.inf))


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
