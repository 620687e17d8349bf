"""The integral behind the noncentral t, by a quadrature that sits around its peak.

A t statistic is a normal variable over an estimated scale. Given the statistic, that scale has a
density proportional to r^df exp(-r²/2 + tilt r): a chi distribution, exponentially tilted. In
log r it is smooth and has one peak, so the trapezoid rule converges geometrically.
"""

import numpy as np

from posterity.arrays import Floats
from posterity.numerics.blocks import blockwise

DEPTH = 32.0
"""How far the log density falls before the nodes end. exp(-32) is 1e-14."""

MOST_NODES = 2048


def peak(df: Floats, tilt: Floats) -> Floats:
    """Return the r at which the density of log r is highest."""
    root = np.sqrt(df + 1)
    top: Floats = root * np.exp(np.arcsinh(tilt / (2 * root)))
    return top


def nodes(
    df: Floats, tilt: Floats, *, depth: Floats | float = DEPTH, sharpness: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Return r and the log weight at each node, with one row for each row of the column `tilt`.

    The weights integrate the density over its height at the peak. `sharpness` is the steepest
    slope in log r, on the probit scale, of any function that is to be averaged.
    """
    power, top = df + 1, peak(df, tilt)
    # With u = log(r / top), the log density is the sum of two terms, and neither is above 0:
    # -power (expm1(u) - u) and -(top expm1(u))² / 2. Either one alone bounds the range.
    reach = np.sqrt(2 * depth)
    with np.errstate(divide="ignore"):
        by_square = np.log1p(-np.minimum(reach / top, 1))
    first = np.maximum(-reach / np.sqrt(power) - depth / power, by_square)
    last = np.minimum(reach / np.sqrt(power + top**2), np.log1p(reach / top))
    # The constant allows for the skew of few degrees of freedom.
    widest_step = 1 / np.sqrt(2 * (power + top**2 + sharpness**2) + 50)
    count = min(int(np.max((last - first) / widest_step)) + 2, MOST_NODES)
    step = (last - first) / (count - 1)
    u = first + step * np.arange(count)
    growth = np.expm1(u)
    return top * np.exp(u), np.log(step) - power * (growth - u) - (top * growth) ** 2 / 2


def log_mgf(df: Floats, tilt: Floats) -> Floats:
    """Return log E[exp(tilt R)], where R is chi-distributed on df + 1 degrees of freedom."""
    return blockwise(_log_integral, df, tilt) - blockwise(_log_integral, df, 0.0)


def _log_integral(df: Floats, tilt: Floats) -> Floats:
    # The height is taken relative to the untilted peak, or a large df would cancel its digits.
    height = (df + 1) * np.arcsinh(tilt / (2 * np.sqrt(df + 1))) + tilt * peak(df, tilt) / 2
    _, log_weights = nodes(df, tilt)
    log_integral: Floats = height[:, 0] + np.log(np.exp(log_weights).sum(axis=1))
    return log_integral
