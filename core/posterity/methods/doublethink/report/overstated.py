"""Findings for a Gaussian outcome that owe their odds to the large-sample approximation.

It takes a variable's score as normal. But the score of a flag that twenty people hold is a sum of
twenty residuals, and keeps their skew. And in a table of twenty rows, it has the tails of t.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import optimize, special

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import column_values, columns_of
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import Fit, Fitter
from posterity.methods.doublethink.posterior.odds import Posterior

_HARMLESS = math.log(1.5)  # odds that are overstated by less than this stand as they are
_BINS_AT_EACH_END = 64


def is_overstated(
    fitter: Fitter, posterior: Posterior, members: Sequence[int], model: Sequence[int], tau: float
) -> bool:
    """Return whether a finding falls below tau once its score has its real distribution.

    `model` is the best one that holds any of the finding's members.
    """
    design, weighting = fitter.design, fitter.weighting
    if not family_of(design).is_least_squares:
        return False
    rest = [variable for variable in model if variable not in members]
    full, reduced = (fitter.fit(np.array(each, np.int16)) for each in (model, rest))
    in_model = full.log_weight - reduced.log_weight
    # Posterior odds may be low because a proxy competes, whose own are just as overstated.
    log_odds = float(np.fmax(in_model, posterior.odds([members]).log_odds[0]))
    to_spare = max(log_odds - math.log(tau), _HARMLESS)

    gain = in_model - weighting.per_variable * (len(model) - len(rest))
    from_few_rows = gain * (design.n_fixed + len(model) + 0.5) / design.n_rows  # Bartlett's factor
    residuals = _residuals(design, reduced)
    explained = residuals - _residuals(design, full)
    return _is_tail_heavier(residuals, explained, by=to_spare - from_few_rows)


def _residuals(design: Design, fit: Fit) -> Floats:
    residuals = np.array(design.outcome)
    estimates = (*fit.fixed_estimates, *fit.estimates)
    for column, estimate in zip(columns_of(design, fit.model), estimates, strict=True):
        residuals -= estimate * column_values(design, column)
    return residuals[: design.n_rows]


def _is_tail_heavier(residuals: Floats, explained: Floats, *, by: float) -> bool:
    """Return whether residuals drawn at random give the score a log tail so far above normal."""
    if by <= 0:
        return True
    noise = (residuals - residuals.mean()) / residuals.std()
    weights = explained / np.linalg.norm(explained)
    z = float(weights @ noise)
    skew = np.sum(weights**3) * np.mean(noise**3)
    kurtosis = np.sum(weights**4) * (np.mean(noise**4) - 3)
    if abs(skew) * z**3 / 6 + abs(kurtosis) * z**4 / 24 < by / 2:  # true of most, and quick
        return False
    return log_tail(noise, weights, z) - float(special.log_ndtr(-z)) > by


def log_tail(noise: Floats, weights: Floats, z: float) -> float:
    """Return the log chance that a weighted sum of draws from `noise` exceeds z, by saddlepoint."""
    (values, n_values), (weights, n_weights) = _binned(noise), _binned(weights)
    terms, log_shares = np.outer(weights, values), np.log(n_values / len(noise))

    def exponent(tilt: float) -> float:
        return float(n_weights @ special.logsumexp(tilt * terms + log_shares, axis=1) - tilt * z)

    saddle = optimize.minimize_scalar(exponent, bounds=(0, 4 * z), method="bounded")
    tilted = special.softmax(saddle.x * terms + log_shares, axis=1)
    deviations = terms - np.sum(tilted * terms, axis=1, keepdims=True)
    spread = saddle.x * math.sqrt(n_weights @ np.sum(tilted * deviations**2, axis=1))
    return float(saddle.fun + math.log(special.erfcx(spread / math.sqrt(2)) / 2))


def _binned(values: Floats) -> tuple[Floats, Floats]:
    """Return the means and sizes of bins of rank, which narrow to single values at either end."""
    from_an_end = np.geomspace(1, len(values) / 2, _BINS_AT_EACH_END).astype(int)
    edges = np.unique([0, *from_an_end, *(len(values) - from_an_end), len(values)])
    sizes = np.diff(edges)
    return np.add.reduceat(np.sort(values), edges[:-1]) / sizes, sizes.astype(float)
