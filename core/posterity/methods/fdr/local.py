"""The local FDR: the chance that a test with this very P-value is null."""

import math

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.numerics.blocks import in_place

_CLIP = 1e-8  # keeps P = 1 finite, and the strongest tests from widening the bandwidth
_LEAST_PROBIT = -40  # where the null's density has underflowed
_BANDWIDTH_FACTOR = 1.5 * 0.9  # qvalue's widening of Silverman's rule
_BINS_PER_BANDWIDTH = 48  # linear binning then errs by about 1e-4 of the density
_KERNEL_REACH = 8  # bandwidths
_NARROWEST_BANDWIDTH = 1e-3  # bounds the bins when most P-values are tied


def local_fdr(ascending_log_p: Floats, pi0: float) -> Floats:
    """Return the null's share of a kernel density of the probits, made to rise with P."""
    probits = in_place(_probit, ascending_log_p.copy())
    bandwidth = _bandwidth(probits)
    # Left in a pile at the clip, these would share one rate, and lower their neighbours' too.
    strongest = ascending_log_p[: np.searchsorted(ascending_log_p, math.log(_CLIP))]
    probits[: len(strongest)] = np.maximum(special.ndtri_exp(strongest), _LEAST_PROBIT)
    step = bandwidth / _BINS_PER_BANDWIDTH
    grid = probits[0] + step * np.arange(int((probits[-1] - probits[0]) / step) + 2)
    reach = _KERNEL_REACH * _BINS_PER_BANDWIDTH
    kernel = _normal_density(np.arange(-reach, reach + 1) / _BINS_PER_BANDWIDTH) / bandwidth
    density = np.convolve(_shares(probits, grid), kernel)[reach:-reach]
    rate = in_place(lambda x: pi0 * _normal_density(x) / np.interp(x, grid, density), probits)
    return np.minimum(np.maximum.accumulate(rate, out=rate), 1, out=rate)


def _probit(log_p: Floats) -> Floats:
    return special.ndtri(np.clip(np.exp(log_p), _CLIP, 1 - _CLIP))


def _bandwidth(ascending: Floats) -> float:
    count = len(ascending)
    first, third = (_quantile(ascending, q) for q in (0.25, 0.75))
    sd = float(np.std(ascending, ddof=1))
    spread = min(sd, (third - first) / 1.34) or sd
    return max(_BANDWIDTH_FACTOR * spread * math.pow(count, -0.2), _NARROWEST_BANDWIDTH)


def _quantile(ascending: Floats, q: float) -> float:
    """Read off a quantile, for which numpy would partition a copy of the sorted values."""
    beyond, index = math.modf(q * (len(ascending) - 1))
    return float(np.interp(beyond, (0, 1), ascending[int(index) : int(index) + 2]))


def _shares(ascending: Floats, grid: Floats) -> Floats:
    """Split each value's share between the two grid points around it."""
    starts = np.searchsorted(ascending, grid)
    counts = np.diff(starts, append=len(ascending))
    sums = np.zeros_like(grid)
    sums[counts > 0] = np.add.reduceat(ascending, starts[counts > 0])
    moved_right = (sums - counts * grid) / (grid[1] - grid[0])
    shares: Floats = (counts - moved_right + np.roll(moved_right, 1)) / len(ascending)
    return shares


def _normal_density(x: Floats) -> Floats:
    return np.exp(-(x**2) / 2) / math.sqrt(2 * math.pi)
