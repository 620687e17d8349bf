"""The errors of estimates, from each row's or cluster's own part in them."""

from typing import NamedTuple, Self

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import pearson_statistic
from posterity.methods.doublethink.model.hazards import Hazards
from posterity.methods.doublethink.model.regression import (
    Regression,
    by_cluster,
    intraclass_correlation,
)
from posterity.methods.doublethink.model.strata import lent_to_others, within

_KURTOSIS = 3  # of normal errors
_TOLERANCE = 1.05  # a standard error that is too small by this much still covers 93.8%
_FEWEST_FOR_SKEW = 30  # rows or clusters
_FEW = 100  # degrees of freedom, below which a sandwich may be small by luck


class Fitted(NamedTuple):
    response: Design
    basis: Floats
    fit: Regression
    inverse: Floats
    """Of the information on the basis."""
    to_estimates: Floats
    """Turns a score of the basis into what it adds to each estimate."""


class Errors(NamedTuple):
    covariance: Floats
    df: Floats
    """Satterthwaite's: the rows or clusters that each estimate rests on."""
    widening: Floats
    """By which each standard error must grow where those are few."""
    skew: Floats
    """Of each estimate, where they are few."""

    @classmethod
    def of_model(cls, covariance: Floats) -> Self:
        ones = np.ones(len(covariance))
        return cls(covariance.copy(), np.inf * ones, ones, 0 * ones)


def sandwich(fitted: Fitted, unscaled: Floats, clusters: Ints | None) -> Errors:
    """Return errors that hold though the model is wrong. `unscaled` is the model's covariance."""
    response, basis, fit, inverse, to_estimates = fitted
    family, roots = family_of(response), np.sqrt(fit.weights)
    centred = within(response.strata, basis, fit.weights)
    is_hc3 = clusters is None and not family.has_times
    if family.has_times:
        scores = Hazards(response, fit.coefficients @ basis).scores(basis)
    else:
        scores = centred * fit.residuals * lent_to_others(response.strata, clusters)
    if is_hc3:
        scores /= np.maximum(1 - (inverse @ basis * basis).sum(axis=0) * fit.weights, 1e-8)

    # These have a row for each estimate, and a column for each row of the table or each cluster.
    parts, influences = by_cluster(to_estimates @ scores, clusters), to_estimates @ centred * roots
    spreads, information = _as_shares(parts**2), by_cluster(influences**2, clusters)
    covariance, widening = parts @ parts.T, np.ones(len(parts))
    if not is_hc3:  # for what a cluster hides by pulling the fit towards itself
        left = np.maximum(1 - _as_shares(information), 0.05)
        widening = np.sqrt((spreads / left**2).sum(axis=1))
    dispersion = 1.0
    if family.has_free_dispersion:
        pearson = pearson_statistic(response, fit.residuals, fit.weights)
        dispersion = pearson / max(response.n_rows - len(basis), 1)
    to_model = np.sqrt(dispersion * unscaled.diagonal() / np.maximum(covariance.diagonal(), 1e-300))

    if clusters is not None:  # where a cluster's rows are alike, the large count for still more
        alike = intraclass_correlation(fit.residuals / roots, clusters)
        information = (1 - alike) * information + alike * by_cluster(influences, clusters) ** 2
    unevenness = (_as_shares(information) ** 2).sum(axis=1), (spreads**2).sum(axis=1) / _KURTOSIS
    df = np.maximum(1 / np.maximum(*unevenness) - 1, 1.0)
    skew = (spreads**1.5 * np.sign(parts)).sum(axis=1) * (parts.shape[1] >= _FEWEST_FOR_SKEW)
    if clusters is None and family.has_times:
        # Cox's own errors are right while hazards are proportional, and far steadier.
        is_borne_out = to_model * _TOLERANCE > 1
        df[is_borne_out], widening[is_borne_out] = np.inf, to_model[is_borne_out]
    are_few = df < _FEW
    return Errors(covariance, df, np.maximum(widening, are_few * to_model), are_few * skew)


def _as_shares(squares: Floats) -> Floats:
    return np.asarray((squares + 1e-150) / (squares + 1e-150).sum(axis=1, keepdims=True))
