"""The distributions of the four test statistics: z, t, chi-square and F.

Every method is elementwise and broadcasts. Degrees of freedom come last: none for z, one for t
and chi-square, two for F.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special

from posterity.arrays import Bools, Floats
from posterity.numerics import tails, tilted_chi
from posterity.numerics.blocks import blockwise

DistributionName: TypeAlias = Literal["z", "t", "chi2", "f"]

_LN2 = math.log(2)

_OFFSETS = np.arange(-33, 49)  # in strides from the peak; the right tail is the longer


class Distribution(ABC):
    """A test statistic's distribution, under the null and under an effect."""

    label: ClassVar[str]
    df_count: ClassVar[int]
    signed: ClassVar[bool]
    """Whether the statistic and the effect have a direction. If not, both are squares."""
    largest_noncentrality: ClassVar[float]
    """Up to where `cdf` is accurate and quick."""

    def noncentrality(self, n: Floats, effect: Floats) -> Floats:
        """Return the noncentrality of a standardized effect in a study of effective size n."""
        return (np.sqrt(n) if self.signed else n) * effect

    @abstractmethod
    def log_sf(self, x: Floats, *df: Floats) -> Floats:
        """Return the logarithm of the upper-tail P-value."""

    @abstractmethod
    def isf(self, log_p: Floats, *df: Floats) -> Floats:
        """Return the statistic whose upper-tail P-value has this logarithm."""

    @abstractmethod
    def log_likelihood_ratio(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        """Return the log of the noncentral density over the central one.

        Unlike the densities, their ratio is finite at x = 0 and at any large x.
        """

    @abstractmethod
    def cdf(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        """Return the noncentral Pr(X <= x)."""

    def sf(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        """Return the noncentral Pr(X > x)."""
        if self.signed:
            return self.cdf(-x, -nc, *df)
        # An effect only adds to the central tail, which is exact where 1 - cdf has no digits left.
        return np.maximum(1 - self.cdf(x, nc, *df), np.exp(self.log_sf(x, *df)))

    @abstractmethod
    def bounds(self, tail: float, nc: Floats, *df: Floats) -> tuple[Floats, Floats]:
        """Return two cheap limits, each with a probability of at most `tail` beyond it."""


class _Z(Distribution):
    label, df_count, signed, largest_noncentrality = "z", 0, True, 1e8

    def log_sf(self, x: Floats, *df: Floats) -> Floats:
        return special.log_ndtr(-x)

    def isf(self, log_p: Floats, *df: Floats) -> Floats:
        return 0.0 - special.ndtri_exp(log_p)  # plain negation would make -0.0 of P = 1/2

    def log_likelihood_ratio(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        return nc * (x - nc / 2)

    def cdf(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        return special.ndtr(x - nc)

    def bounds(self, tail: float, nc: Floats, *df: Floats) -> tuple[Floats, Floats]:
        return nc + special.ndtri(tail), nc - special.ndtri(tail)


class _T(Distribution):
    label, df_count, signed, largest_noncentrality = "t", 1, True, 1e4

    def log_sf(self, x: Floats, *df: Floats) -> Floats:
        log_beyond = tails.f_log_sf(x**2, 1.0, df[0]) - _LN2
        return np.where(x > 0, log_beyond, np.log1p(-np.exp(log_beyond)))

    def isf(self, log_p: Floats, *df: Floats) -> Floats:
        positive = log_p <= -_LN2
        log_beyond = np.where(positive, log_p, np.log(-np.expm1(np.minimum(log_p, -1e-300))))
        size = np.sqrt(tails.f_isf(np.minimum(log_beyond + _LN2, 0), 1.0, df[0]))
        return np.where(positive, size, -size)

    def log_likelihood_ratio(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        return tilted_chi.log_mgf(df[0], nc * (x / np.sqrt(df[0] + x**2))) - nc**2 / 2

    def cdf(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        return _mended(special.nctdtr(df[0], nc, x), upper=x > nc)

    def bounds(self, tail: float, nc: Floats, *df: Floats) -> tuple[Floats, Floats]:
        low, high = Z.bounds(tail / 2, nc)
        least, most = (np.sqrt(limit) for limit in _variance_bounds(tail / 2, df[0]))
        return np.minimum(low / least, low / most), np.maximum(high / least, high / most)


class _ChiSquare(Distribution):
    label, df_count, signed, largest_noncentrality = "chi-square", 1, False, 1e8

    def log_sf(self, x: Floats, *df: Floats) -> Floats:
        return tails.chi2_log_sf(x, df[0])

    def isf(self, log_p: Floats, *df: Floats) -> Floats:
        return tails.chi2_isf(log_p, df[0])

    def log_likelihood_ratio(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        return blockwise(_log_hyp0f1, df[0] / 2, nc * x / 4) - nc / 2

    def cdf(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        return _mended(special.chndtr(x, df[0], nc), upper=x > df[0] + nc)

    def bounds(self, tail: float, nc: Floats, *df: Floats) -> tuple[Floats, Floats]:
        # The statistic is the squared length of a normal vector, shifted by sqrt(nc).
        least, most = (df[0] * limit for limit in _variance_bounds(tail, df[0]))
        along_the_shift = np.maximum(np.sqrt(nc) + special.ndtri(tail), 0) ** 2
        return np.maximum(least, along_the_shift), (np.sqrt(nc) + np.sqrt(most)) ** 2


class _F(Distribution):
    label, df_count, signed, largest_noncentrality = "F", 2, False, 1e8

    def log_sf(self, x: Floats, *df: Floats) -> Floats:
        return tails.f_log_sf(x, df[0], df[1])

    def isf(self, log_p: Floats, *df: Floats) -> Floats:
        return tails.f_isf(log_p, df[0], df[1])

    def log_likelihood_ratio(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        explained = df[0] * x / (df[0] * x + df[1])
        return blockwise(_log_hyp1f1, (df[0] + df[1]) / 2, df[0] / 2, nc * explained / 2) - nc / 2

    def cdf(self, x: Floats, nc: Floats, *df: Floats) -> Floats:
        return _mended(special.ncfdtr(df[0], df[1], nc, x), upper=x > 1 + nc / df[0])

    def bounds(self, tail: float, nc: Floats, *df: Floats) -> tuple[Floats, Floats]:
        low, high = CHI2.bounds(tail / 2, nc, df[0])
        least, most = _variance_bounds(tail / 2, df[1])
        return low / (df[0] * most), high / (df[0] * least)


Z, T, CHI2, F = _Z(), _T(), _ChiSquare(), _F()
DISTRIBUTIONS: Mapping[DistributionName, Distribution] = {"z": Z, "t": T, "chi2": CHI2, "f": F}


def _variance_bounds(tail: float, df: Floats) -> tuple[Floats, Floats]:
    """Return the quantiles of a central chi-square over its df."""
    shape = df / 2
    return special.gammaincinv(shape, tail) / shape, special.gammainccinv(shape, tail) / shape


def _mended(cdf: NDArray[np.floating], upper: Bools) -> Floats:
    """scipy gives NaN at scattered points where a noncentral CDF is 0 or 1 to within rounding."""
    return np.where(np.isnan(cdf), upper, np.clip(cdf, 0, 1))


def _log_hyp0f1(b: Floats, z: Floats) -> Floats:
    """Return log 0F1(; b; z) for b > 0 and z >= 0."""
    peak = (np.sqrt(b**2 + 4 * z) - b) / 2
    j, stride = _terms_around(peak, curvature=1 / (peak + 1) + 1 / (peak + b))
    return _log_sum(special.xlogy(j, z) - _log_rising(b, j), j, stride)


def _log_hyp1f1(a: Floats, b: Floats, z: Floats) -> Floats:
    """Return log 1F1(a; b; z) for a > b > 0 and z >= 0."""
    peak = (np.sqrt((b - z) ** 2 + 4 * a * z) - (b - z)) / 2
    j, stride = _terms_around(peak, curvature=1 / (peak + 1) + 1 / (peak + b) - 1 / (peak + a))
    return _log_sum(special.xlogy(j, z) + _log_rising(a, j) - _log_rising(b, j), j, stride)


def _terms_around(peak: Floats, curvature: Floats) -> tuple[Floats, Floats]:
    """Return which terms of a series to sum, and how many times each counts.

    They are positive and rise to one peak, so only those around it matter. A wide peak is so
    smooth that every k-th term, counted k times, gives the same sum. The cost is thus constant.
    """
    stride = np.maximum(1, np.floor(1 / (2 * np.sqrt(curvature))))
    centre = np.maximum(np.floor(peak / stride), -_OFFSETS[0])
    return stride * (centre + _OFFSETS), stride


def _log_rising(a: Floats, j: Floats) -> Floats:
    return special.gammaln(a + j) - special.gammaln(a)


def _log_sum(log_numerators: Floats, j: Floats, stride: Floats) -> Floats:
    log_terms = log_numerators - special.gammaln(j + 1) + np.log(stride)
    return special.logsumexp(log_terms, axis=1)
