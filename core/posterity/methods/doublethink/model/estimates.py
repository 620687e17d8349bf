"""Coefficients of columns that are made for the occasion, with their covariance, in any family."""

from typing import NamedTuple

import numpy as np
from scipy import special

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import COLLINEAR, Design
from posterity.methods.doublethink.model import forward_selection
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.hazards import Hazards
from posterity.methods.doublethink.model.regression import (
    by_cluster,
    regress,
    response_in,
    with_columns,
)
from posterity.methods.doublethink.model.strata import lent_to_others, within

_DIVERGED = 1e5  # times the variance that a column would have if it were alone and had no effect
_KURTOSIS = 3  # of normal errors
_FEW = 100  # degrees of freedom, below which a sandwich may be small by luck


class Estimates(NamedTuple):
    """NaN for a column that earlier ones imply. Under separation its variance is infinite."""

    coefficients: Floats
    covariance: Floats
    df: Floats
    """Satterthwaite's, for a sandwich: the rows or clusters that each coefficient rests on."""
    widening: Floats
    """By which each one's standard error must grow where those are few."""

    def only(self, places: Ints) -> "Estimates":
        covariance = self.covariance[np.ix_(places, places)]
        return Estimates(
            self.coefficients[places], covariance, self.df[places], self.widening[places]
        )

    def p_value(self) -> float:
        """Return Wald's P that all the coefficients are 0, which with none is NaN."""
        scaled, df = self.coefficients / self.widening, self.df.min(initial=1e9)
        wald = scaled @ np.linalg.pinv(self.covariance) @ scaled
        return float(special.fdtrc(len(scaled), df, wald / max(len(scaled), 1)))

    def interval(self, weights: Floats) -> tuple[float, float, float]:
        """Return a weighted sum of the coefficients, and the ends of its 95% interval."""
        used = self.only(places := np.flatnonzero(weights))
        if not np.isfinite(used.covariance).all():
            return np.nan, np.nan, np.nan
        middle, widened = (
            float(weights[places] @ used.coefficients),
            weights[places] * used.widening,
        )
        error = np.sqrt(max(float(widened @ used.covariance @ widened), 0.0))
        reach = float(special.stdtrit(used.df.min(initial=np.inf), 0.975) * error)
        return middle, middle - reach, middle + reach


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
    inverse = directions / np.maximum(sizes, 1e-12) @ directions.T
    to_columns = np.linalg.inv(triangle)
    to_estimates = to_columns @ inverse[:n_own]
    unscaled = to_estimates[:, :n_own] @ to_columns.T
    covariance, df, widening = unscaled.copy(), np.full(n_own, np.inf), np.ones(n_own)

    if clusters is not None or family.has_free_dispersion:
        centred = within(response.strata, basis, fit.weights)
        if family.has_times:
            scores = Hazards(response, fit.coefficients @ basis).scores(basis)
        else:
            scores = centred * fit.residuals * lent_to_others(response.strata, clusters)
        if clusters is None:  # HC3
            leverages = (inverse @ basis * basis).sum(axis=0) * fit.weights
            scores /= np.maximum(1 - leverages, 1e-8)
        parts = by_cluster(to_estimates @ scores, clusters)
        covariance = parts @ parts.T
        shares = by_cluster((to_estimates @ centred) ** 2 * fit.weights, clusters)
        df, widening = _allow_for_few(parts, shares, is_clustered=clusters is not None)
        dispersion = 1.0
        if family.has_free_dispersion:
            pearson = forward_selection.pearson_statistic(response, fit.residuals, fit.weights)
            dispersion = pearson / max(len(rows) - len(basis), 1)
        ratios = dispersion * unscaled.diagonal() / np.maximum(covariance.diagonal(), 1e-300)
        widening = np.where(df < _FEW, np.maximum(widening, np.sqrt(ratios)), widening)

    alone = (to_columns**2).sum(axis=1) / max(fit.weights.sum(), 1.0)
    has_diverged = np.flatnonzero(unscaled.diagonal() > _DIVERGED * alone)
    covariance[has_diverged, has_diverged] = np.inf
    width = len(columns)
    found = Estimates(*(np.full(shape, np.nan) for shape in (width, (width, width), width, width)))
    found.coefficients[is_kept] = to_columns @ fit.coefficients[:n_own]
    found.covariance[np.ix_(is_kept, is_kept)] = covariance
    found.df[is_kept], found.widening[is_kept] = df, widening
    return found


def _allow_for_few(parts: Floats, shares: Floats, *, is_clustered: bool) -> tuple[Floats, Floats]:
    """Return the degrees of freedom, and what a cluster's leverage hides of a standard error.

    Both have a column for each row or cluster: its part in each estimate's error, and its share
    of the information on it. Whichever is the more uneven sets the degrees of freedom.
    """
    squares = parts**2 + 1e-150
    shares, spreads = (each / each.sum(axis=1, keepdims=True) for each in (shares, squares))
    df = np.minimum(1 / (shares**2).sum(axis=1), _KURTOSIS / (spreads**2).sum(axis=1))
    hidden = (spreads / np.maximum(1 - shares, 0.05) ** 2).sum(axis=1) if is_clustered else 1.0
    return np.maximum(df - 1, 1.0), np.sqrt(hidden) * np.ones(len(df))


def _orthogonalized(response: Design, columns: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the columns that add to those before, a centred basis of them, and their QR's R."""
    means = columns.mean(axis=1)
    centred = columns - means[:, None]
    variances = np.vecdot(centred, centred) / response.n_rows
    floors = 100 * COLLINEAR * variances + 1e-24 * (variances + means**2)
    centred = within(response.strata, centred)
    products = centred @ centred.T / response.n_rows
    kept, triangle = [], np.zeros_like(products)
    for at in range(len(columns)):
        rest = products[at] - triangle[:at, at] @ triangle[:at]
        if rest[at] > floors[at]:
            kept.append(at)
            triangle[at, at:] = rest[at:] / np.sqrt(rest[at])
    triangle, to_basis = triangle[np.ix_(kept, kept)], np.zeros((len(kept), len(columns)))
    to_basis[:, kept] = np.linalg.inv(triangle).T
    return np.array(kept, np.int64), to_basis @ centred, triangle
