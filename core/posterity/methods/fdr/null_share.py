"""The share of tests that are null: among all of them (pi0), and at each P-value (local FDR)."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.methods.fdr.inflation import Deflated
from posterity.methods.fdr.ranking import Ranking
from posterity.notation import count_of
from posterity.numerics.blocks import elementwise, for_spans

Pi0Method: TypeAlias = Literal["smoother", "bootstrap", "fixed"]

LAMBDAS = np.arange(1, 20) / 20
DEFAULT_LAMBDA = 0.5
FEWEST_TESTS = 100

_SPLINE_PENALTY = 0.01572004088  # gives the smoother on LAMBDAS three degrees of freedom

_CLIP = 1e-8  # keeps P = 1 finite, and the strongest tests from widening the bandwidth
_LEAST_PROBIT = -40  # where the null's density has underflowed
_BANDWIDTH_FACTOR = 1.5 * 0.9  # qvalue's widening of Silverman's rule
_BINS_PER_BANDWIDTH = 48  # linear binning then errs by about 1e-4 of the density
_KERNEL_REACH = 8  # bandwidths
_NARROWEST_BANDWIDTH = 1e-3  # bounds the bins when most P-values are tied


@dataclass(frozen=True, kw_only=True)
class NullShare:
    """An estimate of pi0, with the curve that it was read from."""

    pi0: float
    fallback: str | None
    """Why pi0 was set to 1 instead of estimated, if it was."""
    by_lambda: Floats
    """At each of `LAMBDAS`: the share of P-values from there up, over the null's share."""
    smoothed: Floats
    lambdas: Floats
    weights: Floats
    """The estimate varies as does the sum of pi0 at `lambdas` times these."""


def null_share(
    ranking: Ranking | Deflated, method: Pi0Method, fixed_lambda: float, total: int
) -> NullShare:
    """Estimate pi0 from a list that holds the smallest P-values of `total` tests."""
    listed, counts = len(ranking), ranking.count_from(LAMBDAS)
    by_lambda = counts / (listed * (1 - LAMBDAS))
    smoothed = _smooth(by_lambda)
    largest_lambda = fixed_lambda if method == "fixed" else float(LAMBDAS[-1])
    # The bootstrap rule picks a low point, so it needs the smoother's wide interval too.
    lambdas, weights = LAMBDAS, _smooth(np.eye(len(LAMBDAS)))[-1]
    match method:
        case "smoother":
            estimate = smoothed[-1]
        case "fixed":
            estimate = ranking.count_from(fixed_lambda)[0] / (listed * (1 - fixed_lambda))
            lambdas, weights = np.array([fixed_lambda]), np.ones(1)
        case "bootstrap":
            variance = counts * (1 - counts / listed) / (listed * (1 - LAMBDAS)) ** 2
            error = variance + (by_lambda - np.quantile(by_lambda, 0.1)) ** 2
            estimate = by_lambda[error == error.min()].min()

    fallback = None
    if total > listed:
        fallback = f"only {listed:,} of the {total:,} tests are listed"
    elif listed < FEWEST_TESTS:
        fallback = f"an estimate needs {FEWEST_TESTS} tests, and this list has {listed}"
    elif ranking.count_up_to(largest_lambda) == listed:
        fallback = f"none of the {count_of(listed, 'P-value')} is above {largest_lambda:g}"
    elif estimate <= 0:
        fallback = f"the {method} estimate is not above 0"
    pi0 = 1.0 if fallback else min(float(estimate), 1.0)
    return NullShare(
        pi0=pi0,
        fallback=fallback,
        by_lambda=by_lambda,
        smoothed=smoothed,
        lambdas=lambdas,
        weights=weights,
    )


def _smooth(values: Floats) -> Floats:
    """Return the natural cubic smoothing spline at its knots, in Reinsch's form."""
    spacing, identity = LAMBDAS[1] - LAMBDAS[0], np.eye(len(values))
    differences = np.diff(identity, n=2, axis=0) / spacing
    inner = len(differences)
    overlaps = spacing / 6 * (4 * np.eye(inner) + np.eye(inner, k=1) + np.eye(inner, k=-1))
    roughness = differences.T @ np.linalg.solve(overlaps, differences)
    return np.linalg.solve(identity + _SPLINE_PENALTY * roughness, values).astype(np.float64)


def local_fdr(ascending_log_p: Floats, pi0: float) -> Floats:
    """Return the null's share of a kernel density of the probits, made to rise with P."""
    probits = elementwise(_probit, ascending_log_p)
    bandwidth = _bandwidth(probits)
    # Left in a pile at the clip, these would share one rate, and lower their neighbours' too.
    strongest = ascending_log_p[: np.searchsorted(ascending_log_p, math.log(_CLIP))]
    probits[: len(strongest)] = np.maximum(special.ndtri_exp(strongest), _LEAST_PROBIT)
    step = bandwidth / _BINS_PER_BANDWIDTH
    grid = probits[0] + step * np.arange(int((probits[-1] - probits[0]) / step) + 2)
    reach = _KERNEL_REACH * _BINS_PER_BANDWIDTH
    kernel = _normal_density(np.arange(-reach, reach + 1) / _BINS_PER_BANDWIDTH) / bandwidth
    density = np.convolve(_shares(probits, grid), kernel)[reach:-reach]

    def rates(x: Floats) -> Floats:
        return np.minimum(pi0 * _normal_density(x) / np.interp(x, grid, density), 1)

    return np.maximum.accumulate(elementwise(rates, probits, out=probits), out=probits)


def _probit(log_p: Floats) -> Floats:
    return special.ndtri(np.clip(np.exp(log_p), _CLIP, 1 - _CLIP))


def _bandwidth(ascending: Floats) -> float:
    count = len(ascending)
    first, third = (_quantile(ascending, q) for q in (0.25, 0.75))
    mean = ascending.mean()
    squares = for_spans(lambda span: np.sum((ascending[span] - mean) ** 2), count)
    sd = math.sqrt(sum(squares) / (count - 1))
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
