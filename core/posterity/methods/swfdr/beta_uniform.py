"""The share of significant results that have no effect behind them."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, special

from posterity.arrays import Bools, Floats
from posterity.errors import InputError
from posterity.methods.swfdr import resampling
from posterity.methods.swfdr.histogram import bins, misfits
from posterity.methods.swfdr.mixture import (
    A_RANGE,
    B_RANGE,
    BIN_EDGES,
    LIMITS,
    Likelihood,
    Tally,
    point_at,
)
from posterity.methods.swfdr.reports import (
    ABOVE,
    ALPHA,
    BELOW,
    Reports,
    as_reports,
    check_enough,
    reasons_of,
)
from posterity.numerics.newton import maximize

_LOWER, _UPPER = point_at(0, A_RANGE[0], B_RANGE[0]), point_at(1, A_RANGE[1], B_RANGE[1])
# pi0 and b lie along a ridge, which can have a summit towards either end. Few reports give more.
_STARTS = np.array([point_at(*start) for start in product((0.1, 0.9), (0.1, 1), (2, 20, 100, 400))])
_RIDGE_ENDS = np.array([point_at(0.1, 0.2, 2), point_at(0.5, 0.4, 200)])
_RESAMPLE_TOLERANCE = 1e-4
_PROFILE_GRID = np.linspace(0, 1, 21)


@dataclass(frozen=True, kw_only=True)
class SwfdrResult:
    """A fitted mixture of null results and real effects."""

    swfdr: float
    """pi0: the share of P-values below 0.05 that come from true null hypotheses."""
    interval: tuple[float, float] | None
    interval_method: resampling.IntervalMethod | None
    a: float
    b: float
    """With `a`, the shape of the beta distribution of the real effects' P-values."""
    log_likelihood: float
    likelihood: Likelihood
    used: Bools
    """Which reports were fitted."""
    n_used: int
    n_papers: int | None

    def cdf(self, p: ArrayLike) -> Floats:
        """Return the share of significant results with a P-value up to p ≤ 0.05."""
        p = np.asarray(p, np.float64)
        real = special.betainc(self.a, self.b, p) / special.betainc(self.a, self.b, ALPHA)
        return np.asarray(self.swfdr * p / ALPHA + (1 - self.swfdr) * real)

    def histogram(self, reports: Reports) -> pd.DataFrame:
        """Return the reports that were fitted, in bins, beside what the fit expects there."""
        kept = reports.take(self.used)
        edges = np.union1d([0, LIMITS[self.likelihood]], BIN_EDGES)
        p, is_bound = np.exp(kept.log_p), kept.relation == BELOW
        # "P < 0.01" may be in either of two bins, and is shared as the fit would have it.
        bounds, counts = np.unique(np.maximum(p[is_bound], edges[1]), return_counts=True)
        shares = np.diff(self.cdf(np.minimum(edges, bounds[:, None]))) / self.cdf(bounds)[:, None]
        scale = len(kept) / self.cdf(edges[-1])
        return bins(edges, p[~is_bound], scale * np.diff(self.cdf(edges))).assign(
            from_bounds=counts @ shares, expected_null=scale * self.swfdr * np.diff(edges) / ALPHA
        )


def swfdr(
    reports: Reports | ArrayLike,
    *,
    likelihood: Likelihood = "conditioned",
    level: float | None = 0.95,
    resamples: int = resampling.DEFAULT_RESAMPLES,
    seed: int = 0,
) -> SwfdrResult:
    """Estimate the science-wise false discovery rate, after Jager and Leek (2014).

    Significant P-values are taken to be uniform under the null and beta distributed otherwise,
    and to be reported whatever their size. P-hacking breaks that assumption. "P < p" is taken to
    say nothing more than that.

    The `published` likelihood is that of R's `swfdr::calculateSwfdr`, here maximized fully. It is
    biased low, because it expects P-values above 0.045 that were in fact rounded to 0.05 and
    dropped. The `conditioned` one uses the reports below 0.045 alone.

    The interval resamples whole papers, or without their ids is from the profile likelihood.
    Where the mixture fits badly it spans both. `level=None` skips it. Raises
    `TooFewReportsError` if there is too little to fit.

    Examples:
        >>> import numpy as np
        >>> null, real = np.linspace(0, 1, 202)[1:-1], np.linspace(0, 1, 802)[1:-1] ** 5
        >>> p = 0.05 * np.concatenate([null, real])  # a fifth are null
        >>> round(swfdr(p).swfdr, 2)
        0.2
    """
    resampling.check_interval_options(level, resamples)
    reports = as_reports(reports)
    used = np.asarray(left_out(reports, likelihood).isna())
    kept, limit = reports.take(used), LIMITS[likelihood]
    check_enough(kept, f"below {limit}")
    coarse, tally = Tally.of(kept, limit, coarse=True), Tally.of(kept, limit)
    near, _ = maximize(coarse.log_terms, coarse.counts[None], _STARTS, _LOWER, _UPPER)
    (best,), (height,) = maximize(tally.log_terms, tally.counts[None], near, _LOWER, _UPPER)

    fit = SwfdrResult(
        swfdr=float(best[0]),
        interval=None,
        interval_method=None,
        a=float(np.exp(best[1])),
        b=float(np.exp(best[2])),
        log_likelihood=float(height),
        likelihood=likelihood,
        used=used,
        n_used=len(kept),
        n_papers=resampling.count_papers(kept.papers),
    )
    if level is None:
        return fit
    starts = np.vstack([best, _RIDGE_ENDS])
    if kept.papers is None or (fit.n_papers or 0) < resampling.FEWEST_PAPERS:
        interval = _profile_interval(coarse, fit.swfdr, starts, level)
        return replace(fit, interval=interval, interval_method="profile likelihood")
    counts = resampling.resampled_counts(
        coarse.cells, len(coarse.counts), kept.papers, resamples, seed
    )
    refits, _ = maximize(
        coarse.log_terms, counts, starts, _LOWER, _UPPER, tolerance=_RESAMPLE_TOLERANCE
    )
    interval = resampling.percentile_interval(refits[:, 0], level)
    if len(misfits(fit.histogram(reports))):
        # A misfit pins every refit to one part of the ridge, which is no knowledge of pi0.
        lower, upper = _profile_interval(coarse, fit.swfdr, starts, level)
        interval = min(lower, interval[0]), max(upper, interval[1])
    return replace(fit, interval=interval, interval_method="papers resampled")


def left_out(reports: Reports, likelihood: Likelihood) -> "pd.Categorical[str]":
    """Return why the mixture does not use a report; missing for those that it uses."""
    if likelihood not in LIMITS:
        raise InputError("likelihood must be 'conditioned' or 'published'.", field="likelihood")
    limit = LIMITS[likelihood]
    return reasons_of(
        reports,
        {
            "only a lower bound": reports.relation == ABOVE,
            f"not below {ALPHA}": ~reports.under(ALPHA),
            f"from {limit} up, where rounding to {ALPHA} hides reports": ~reports.under(limit),
        },
    )


def log_likelihood(
    reports: Reports, *, pi0: float, a: float, b: float, likelihood: Likelihood = "conditioned"
) -> float:
    """Return the log likelihood of the usable reports under a given mixture."""
    kept = reports.take(np.asarray(left_out(reports, likelihood).isna()))
    tally = Tally.of(kept, LIMITS[likelihood])
    return float(tally.log_terms(point_at(pi0, a, b)[None])[0] @ tally.counts)


def _profile_interval(
    tally: Tally, estimate: float, starts: Floats, level: float
) -> tuple[float, float]:
    """Return the least and the greatest pi0 that a likelihood-ratio test does not reject."""

    def profile(pi0: Floats) -> Floats:
        lower, upper = np.tile(_LOWER, (len(pi0), 1)), np.tile(_UPPER, (len(pi0), 1))
        lower[:, 0] = upper[:, 0] = pi0
        counts = np.tile(tally.counts, (len(pi0), 1))
        return maximize(tally.log_terms, counts, starts, lower, upper, tolerance=1e-6)[1]

    grid = np.union1d(_PROFILE_GRID, [estimate])
    heights = profile(grid)
    floor = heights.max() - special.chdtri(1, 1 - level) / 2

    def end(inside: int, outside: int) -> float:
        if not 0 <= outside < len(grid):
            return float(grid[inside])
        return optimize.brentq(
            lambda pi0: profile(np.array([pi0]))[0] - floor, grid[inside], grid[outside], xtol=1e-5
        )

    first, last = np.flatnonzero(heights > floor)[[0, -1]]
    return end(first, first - 1), end(last, last + 1)
