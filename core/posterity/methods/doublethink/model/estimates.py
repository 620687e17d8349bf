"""Coefficients of columns that are made for the occasion, with their covariance, in any family."""

from typing import NamedTuple

import numpy as np
from scipy import special

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import COLLINEAR, Design
from posterity.methods.doublethink.model import forward_selection
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.regression import (
    regress,
    response_in,
    with_columns,
)
from posterity.methods.doublethink.model.sandwich import Errors, Fitted, sandwich
from posterity.methods.doublethink.model.strata import within

_DIVERGED = 1e5  # times the variance that a column would have if it were alone and had no effect
_MOST_REACH = 3.0  # standard errors, beyond which a series in it runs wild


class Estimates(NamedTuple):
    """NaN for a column that earlier ones imply. Under separation its variance is infinite."""

    coefficients: Floats
    covariance: Floats
    df: Floats
    widening: Floats
    skew: Floats
    """These are as in `Errors`."""

    def only(self, places: Ints) -> "Estimates":
        coefficients, covariance, *others = self
        each = (one[places] for one in others)
        return Estimates(coefficients[places], covariance[np.ix_(places, places)], *each)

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
        middle, widened = weights[places] @ used.coefficients, weights[places] * used.widening
        error = np.sqrt(max(float(widened @ used.covariance @ widened), 0.0))
        reach = float(special.stdtrit(used.df.min(initial=np.inf), 0.975))
        errors = widened * np.sqrt(used.covariance.diagonal())
        skew = used.skew @ errors**3 / max(np.linalg.norm(errors) ** 3, 1e-300)
        # A sample short of large values has too low a mean and too small a spread at once. This is
        # the first term of Edgeworth's series for t, by which only that end moves.
        lean = float(skew) * (2 * min(reach, _MOST_REACH) ** 2 + 1) / 6
        low, high = middle + error * np.array([min(lean, 0) - reach, max(lean, 0) + reach])
        return float(middle), float(low), float(high)


def estimate(design: Design, rows: Ints, columns: Floats, clusters: Ints | None) -> Estimates:
    """Fit some columns, with an intercept or the strata's baselines, to the outcome in some rows.

    `columns` and `clusters` are of those rows.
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

    # A yes or no cannot vary more than its mean says. Anything else can, and so can clusters.
    if clusters is not None or family.has_free_dispersion or family.has_times:
        errors = sandwich(Fitted(response, basis, fit, inverse, to_estimates), unscaled, clusters)
    else:
        errors = Errors.of_model(unscaled)
    alone = (to_columns**2).sum(axis=1) / max(fit.weights.sum(), 1.0)
    has_diverged = np.flatnonzero(unscaled.diagonal() > _DIVERGED * alone)
    errors.covariance[has_diverged, has_diverged] = np.inf

    width = len(columns)
    found = Estimates(*(np.full(shape, np.nan) for shape in (width, (width, width), *[width] * 3)))
    found.coefficients[is_kept] = to_columns @ fit.coefficients[:n_own]
    found.covariance[np.ix_(is_kept, is_kept)] = errors.covariance
    found.df[is_kept], found.widening[is_kept], found.skew[is_kept] = errors[1:]
    return found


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
