"""Coefficients of columns that are made for the occasion, with their covariance, in any family."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import COLLINEAR, Design
from posterity.methods.doublethink.model import forward_selection
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.hazards import Hazards
from posterity.methods.doublethink.model.regression import regress, response_in, with_columns
from posterity.methods.doublethink.model.strata import within

_DIVERGED = 1e5  # times the variance that a column would have if it were alone and had no effect


class Estimates(NamedTuple):
    """NaN for a column that earlier ones imply. Under separation its variance is infinite."""

    coefficients: Floats
    covariance: Floats


def estimate(design: Design, rows: Ints, columns: Floats, clusters: Ints | None) -> Estimates:
    """Fit some columns, with an intercept or the strata's baselines, to the outcome in some rows.

    `columns` and `clusters` are of those rows. The covariance is a sandwich if there are clusters,
    or if the outcome's variance is free.
    """
    response, family = response_in(design, rows), family_of(design)
    is_kept, basis, triangle = _orthogonalized(response, columns)
    n_own = len(basis)
    if family.has_intercept:
        basis = np.vstack([basis, np.ones(len(rows))])
    fit = regress(response, basis)
    if family.is_least_squares:
        information = basis @ basis.T
    else:
        problem = with_columns(response, basis), np.arange(len(basis)), fit.coefficients
        information = forward_selection.derivatives(*problem)[1]
    sizes, directions = np.linalg.eigh(information)
    covariance = inverse = directions / np.maximum(sizes, 1e-12) @ directions.T

    if clusters is not None or family.has_free_dispersion:
        if family.has_times:
            scores = Hazards(response, fit.coefficients @ basis).scores(basis)
        else:
            scores = within(response.strata, basis, fit.weights) * fit.residuals
        if clusters is None:  # HC3
            leverages = (inverse @ basis * basis).sum(axis=0) * fit.weights
            scores = scores / np.maximum(1 - leverages, 1e-8)
        else:
            total = sparse.csr_array((np.ones(len(rows)), (clusters, np.arange(len(rows)))))
            scores = np.asarray(total @ scores.T).T
        covariance = inverse @ scores @ scores.T @ inverse

    to_columns = np.linalg.inv(triangle)
    unscaled, robust = (
        to_columns @ m[:n_own, :n_own] @ to_columns.T for m in (inverse, covariance)
    )
    alone = (to_columns**2).sum(axis=1) / max(fit.weights.sum(), 1.0)
    has_diverged = np.flatnonzero(unscaled.diagonal() > _DIVERGED * alone)
    robust[has_diverged, has_diverged] = np.inf
    found = Estimates(np.full(len(columns), np.nan), np.full((len(columns),) * 2, np.nan))
    found.coefficients[is_kept] = to_columns @ fit.coefficients[:n_own]
    found.covariance[np.ix_(is_kept, is_kept)] = robust
    return found


def _orthogonalized(response: Design, columns: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the columns that add to those before, a centred basis of them, and their QR's R."""
    centred = within(response.strata, columns - columns.mean(axis=1, keepdims=True))
    products = centred @ centred.T / response.n_rows
    floors = 100 * COLLINEAR * columns.var(axis=1) + 1e-24 * (columns**2).mean(axis=1)
    kept, triangle = [], np.zeros_like(products)
    for at in range(len(columns)):
        rest = products[at] - triangle[:at, at] @ triangle[:at]
        if rest[at] > floors[at]:
            kept.append(at)
            triangle[at, at:] = rest[at:] / np.sqrt(rest[at])
    triangle = triangle[np.ix_(kept, kept)]
    return np.array(kept, np.int64), np.linalg.inv(triangle).T @ centred[kept], triangle
