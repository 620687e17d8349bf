"""Odds ratios as standardized effects: the log odds ratio over its SE in a study of one person."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from posterity.arrays import Floats

PEAK_ODDS_RATIO = 121.3543236
"""Past this the standard error grows faster than the log odds ratio, and the effect falls."""


def largest_effect(odds_ratio: ArrayLike, case_fraction: ArrayLike = 0.5) -> Floats:
    """Return the standardized effect of an odds ratio at the exposure rate that favours it most.

    With as many cases as controls this is L / (4 cosh(L / 4)), where L is the log odds ratio.
    """
    log_odds_ratio = np.log(odds_ratio)
    a, b = 1 / np.asarray(case_fraction), 1 / np.subtract(1, case_fraction)
    # The variance is 2a(1 + cosh(u + L)) + 2b(1 + cosh(u)) at the controls' log odds u.
    least_variance = 2 * (a + b + np.sqrt(a**2 + b**2 + 2 * a * b * np.cosh(log_odds_ratio)))
    effect: Floats = log_odds_ratio / np.sqrt(least_variance)
    return effect


def effect_at(
    odds_ratio: ArrayLike, frequency: ArrayLike, case_fraction: ArrayLike = 0.5
) -> Floats:
    """Return the standardized effect of an odds ratio, given the pooled rate of exposure."""
    ratio, pooled, cases = np.asarray(odds_ratio), np.asarray(frequency), np.asarray(case_fraction)
    # The controls' odds solve a quadratic. Its positive root is written so that nothing cancels.
    square, linear = ratio * (1 - pooled), ratio * (cases - pooled) + 1 - cases - pooled
    scale = np.sqrt(square * pooled)
    log_odds = np.log(pooled / scale) - np.arcsinh(linear / (2 * scale))
    among_cases = 2 * (1 + np.cosh(log_odds + np.log(ratio))) / cases
    among_controls = 2 * (1 + np.cosh(log_odds)) / (1 - cases)
    effect: Floats = np.log(ratio) / np.sqrt(among_cases + among_controls)
    return effect


def statement_variance(
    share: float, odds_ratio: ArrayLike, case_fraction: ArrayLike = 0.5
) -> Floats:
    """Return the variance of the centred normal prior in which `share` exceed the odds ratio."""
    variance: Floats = (largest_effect(odds_ratio, case_fraction) / special.ndtri(share)) ** 2
    return variance
