"""Logarithms of the central upper tails of chi-square and F, their inverses, and beta quantiles.

scipy's `logsf` takes the logarithm of a tail that has already underflowed. Here the far tail is
a prefactor, kept as a logarithm, times a continued fraction (DLMF 8.9.2 and 8.17.22).
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from posterity.arrays import Floats

LARGEST_STATISTIC = 1e280
"""Where a statistic is cut off. Only F, and the square of t, on few df get this far."""

_SMALLEST_DIRECT_TAIL = 1e-200
_FRACTION_DEPTH = 24  # that far out, both fractions settle in about ten terms
_LOG_SMALLEST_DIRECT_INVERSE = math.log(1e-10)


def chi2_log_sf(x: Floats, df: Floats) -> Floats:
    """Return log Pr(X > x) for a central chi-square."""
    half_x, shape = np.broadcast_arrays(x / 2, df / 2)
    above, below = special.gammaincc(shape, half_x), special.gammainc(shape, half_x)
    return _log_tail(above, below, _log_far_gamma, shape, half_x)


def f_log_sf(x: Floats, df1: Floats | float, df2: Floats) -> Floats:
    """Return log Pr(X > x) for a central F."""
    odds, a, b = np.broadcast_arrays(x * (df1 / df2), df2 / 2, df1 / 2)
    above, below = np.asarray([special.fdtrc(df1, df2, x), special.fdtr(df1, df2, x)])
    return _log_tail(above, below, _log_far_beta, a, b, odds)


def chi2_isf(log_p: Floats, df: Floats) -> Floats:
    """Return the chi-square statistic whose upper tail has this logarithm."""
    near = np.maximum(log_p, _LOG_SMALLEST_DIRECT_INVERSE)
    shape, p = df / 2, np.exp(near)
    from_above, from_below = special.gammainccinv(shape, p), special.gammaincinv(shape, _rest(near))
    return _extend_inverse(2 * np.where(p < 0.5, from_above, from_below), chi2_log_sf, log_p, df)


def f_isf(log_p: Floats, df1: Floats | float, df2: Floats) -> Floats:
    """Return the F statistic whose upper tail has this logarithm."""
    near = np.maximum(log_p, _LOG_SMALLEST_DIRECT_INVERSE)
    # scipy's inverse can be far out on exactly 2,000 df, and is right a rounding error away.
    df1, df2 = (np.where(df == 2000, np.nextafter(2000.0, math.inf), df) for df in (df1, df2))
    # The upper quantile of F is the reciprocal of the lower quantile of 1/F.
    from_above = 1 / special.fdtri(df2, df1, np.minimum(np.exp(near), 0.5))
    from_below = special.fdtri(df1, df2, _rest(near))
    direct = np.where(near < -math.log(2), from_above, from_below)
    return _extend_inverse(direct, f_log_sf, log_p, df1, df2)


def _rest(log_p: Floats) -> Floats:
    return np.abs(np.expm1(log_p))


def _log_tail(
    above: Floats, below: Floats, log_far: Callable[..., Floats], *arguments: Floats
) -> Floats:
    with np.errstate(divide="ignore"):
        log_tail = np.where(above < 0.5, np.log(above), np.log1p(-below))
    far = above < _SMALLEST_DIRECT_TAIL
    if far.any():
        log_tail[far] = log_far(*(argument[far] for argument in arguments))
    return log_tail


def _log_far_gamma(a: Floats, x: Floats) -> Floats:
    fraction = np.zeros_like(x)
    for k in range(_FRACTION_DEPTH, 0, -1):
        fraction = k * (a - k) / (x - a + 2 * k + 1 + fraction)
    log_tail: Floats = a * np.log(x) - x - special.gammaln(a) - np.log(x - a + 1 + fraction)
    return log_tail


def _log_far_beta(a: Floats, b: Floats, odds: Floats) -> Floats:
    """Return log I_w(a, b) at w = 1 / (1 + odds)."""
    w = 1 / (1 + odds)
    fraction = np.ones_like(w)
    for k in range(_FRACTION_DEPTH, -1, -1):
        even = (k + 1) * (b - k - 1) * w / ((a + 2 * k + 1) * (a + 2 * k + 2))
        odd = -(a + k) * (a + b + k) * w / ((a + 2 * k) * (a + 2 * k + 1))
        fraction = 1 + odd / (1 + even / fraction)
    log_powers = -a * np.log1p(odds) - b * np.log1p(1 / odds)
    log_tail: Floats = log_powers - special.betaln(a, b) - np.log(a * fraction)
    return log_tail


def _extend_inverse(
    direct: Floats, log_sf: Callable[..., Floats], log_p: Floats, *df: Floats | float
) -> Floats:
    """Solve for the statistics that lie beyond `direct`, where scipy's inverses lose their way."""
    statistic, log_p, *dfs = np.broadcast_arrays(direct, log_p, *df)
    far = log_p < _LOG_SMALLEST_DIRECT_INVERSE
    if not far.any():
        return direct
    from scipy.optimize.elementwise import find_root

    def excess(log_x: Floats, wanted: Floats, *own_df: Floats) -> Floats:
        return np.log(log_sf(np.exp(log_x), *own_df) / wanted)

    bracket = np.log(statistic[far]) - 1e-4, math.log(LARGEST_STATISTIC)
    found = find_root(excess, bracket, args=(log_p[far], *(each[far] for each in dfs)))
    statistic = statistic.copy()
    statistic[far] = np.where(found.f_bracket[1] < 0, LARGEST_STATISTIC, np.exp(found.x))
    return statistic


def beta_quantile(a: ArrayLike, b: ArrayLike, q: ArrayLike) -> Floats:
    """Return the quantiles of Beta(a, b).

    scipy's inverse can be far out without a sign of failure, mostly where a or b is 1,000. So each
    is checked against the distribution function, and is solved from that if it misses.
    """
    a, b, q = np.broadcast_arrays(*(np.asarray(each, np.float64) for each in (a, b, q)))
    x = np.asarray(special.betaincinv(a, b, q), np.float64)
    misses = np.abs(_excess(x, a, b, q)) > 1e-4 * np.minimum(q, 1 - q) + 1e-14
    if misses.any():
        from scipy.optimize.elementwise import find_root

        x[misses] = find_root(_excess, (0.0, 1.0), args=(a[misses], b[misses], q[misses])).x
    return x


def _excess(x: Floats, *shape_and_level: Floats) -> Floats:
    a, b, q = shape_and_level
    return np.asarray(special.betainc(a, b, x) - q, np.float64)
