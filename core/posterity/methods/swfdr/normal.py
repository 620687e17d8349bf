"""The normal model of a literature, fitted to the P-values that are not significant."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import integrate, special

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError
from posterity.methods.swfdr import resampling
from posterity.methods.swfdr.histogram import bins
from posterity.methods.swfdr.reports import (
    ABOVE,
    ALPHA,
    EQUAL,
    Reports,
    as_reports,
    check_enough,
    reasons_of,
)
from posterity.numerics.newton import maximize

_REACH = 9  # standard deviations, beyond which a normal has no mass to speak of


DEFAULT_WINDOW = (ALPHA, 1.0)
MU_RANGE, SIGMA_RANGE = (0.0, 10.0), (1.0, 10.0)

_LOWER, _UPPER = np.transpose([MU_RANGE, SIGMA_RANGE])
_START = np.array([[1.0, 1.5]])
_NARROWEST_WINDOW = 10  # hundredths
_NORMAL_BIN = 5  # hundredths


@dataclass(frozen=True, kw_only=True)
class NormalLiterature:
    """Studies whose one-sided z statistics are Normal(mu, sigma²), after Alea Deum (2013).

    A study's statistic is Normal(D, 1), and its true effect D is Normal(mu, tau²). No effect is
    exactly zero here, so "false" has to mean something else: see `rate_underpowered`.

    Examples:
        >>> studies = NormalLiterature(mu=1.870551, sigma=1.88398, observed_share=0.807)
        >>> round(studies.rate_underpowered, 4), round(studies.worst_case, 4)
        (0.1535, 0.4255)
    """

    mu: float
    sigma: float
    alpha: float = ALPHA
    observed_share: float = 0.0
    """The share of published P-values that are significant. Only `worst_case` depends on it."""

    def __post_init__(self) -> None:
        if not self.sigma >= 1:
            raise InputError("sigma is at least 1, the spread of chance alone.", field="sigma")
        if not 0 < self.alpha < 1:
            raise InputError("alpha must be between 0 and 1.", field="alpha")
        if not 0 <= self.observed_share <= 1:
            raise InputError("observed_share must be from 0 to 1.", field="observed_share")

    @property
    def tau(self) -> float:
        """The standard deviation of the true effects."""
        return math.sqrt(self.sigma**2 - 1)

    @property
    def share_significant(self) -> float:
        """The share of all studies that reach alpha honestly."""
        return float(self.cdf(self.alpha))

    @property
    def share_underpowered(self) -> float:
        """The share of all studies that reach alpha although their power is below 50%."""
        return self._significant_with_effect_up_to(self._critical)

    @property
    def rate_underpowered(self) -> float:
        """The share of significant results from studies with power below 50%. Most are real."""
        return self.share_underpowered / self.share_significant

    @property
    def rate_wrong_sign(self) -> float:
        """The share of significant results whose true effect is zero or the other way."""
        return self._significant_with_effect_up_to(0) / self.share_significant

    @property
    def worst_case(self) -> float:
        """`rate_underpowered`, if every significant result beyond the expected share is false."""
        excess = max(self.observed_share - self.share_significant, 0)
        return (self.share_underpowered + excess) / (self.share_significant + excess)

    def cdf(self, p: ArrayLike) -> Floats:
        """Return the share of all studies with a P-value up to p."""
        return np.asarray(special.ndtr((self.mu + special.ndtri(np.asarray(p))) / self.sigma))

    def pdf(self, p: ArrayLike) -> Floats:
        """Return the density of P-values at p."""
        z = -special.ndtri(np.asarray(p))
        return np.asarray(np.exp((z**2 - ((z - self.mu) / self.sigma) ** 2) / 2) / self.sigma)

    @property
    def _critical(self) -> float:
        return -float(special.ndtri(self.alpha))

    def _significant_with_effect_up_to(self, effect: float) -> float:
        mu, tau, critical = self.mu, self.tau, self._critical
        if tau == 0:
            return self.share_significant if mu <= effect else 0.0
        first = max(-_REACH, (min(critical, effect) - _REACH - mu) / tau)
        last = min(_REACH, (effect - mu) / tau)
        area, _ = integrate.quad(
            lambda u: math.erfc((critical - mu - tau * u) / math.sqrt(2)) * math.exp(-u * u / 2),
            min(first, last),
            last,
            epsabs=1e-14,
        )
        return area / math.sqrt(8 * math.pi)


@dataclass(frozen=True, kw_only=True)
class NormalSwfdrResult:
    """A fitted normal model."""

    swfdr: float
    """The share of significant results from studies with power below 50%."""
    interval: tuple[float, float] | None
    worst_case: float
    worst_case_interval: tuple[float, float] | None
    interval_method: resampling.IntervalMethod | None
    literature: NormalLiterature
    """mu, sigma, and all that follows from them."""
    log_likelihood: float
    window: tuple[float, float]
    used: Bools
    """Which reports were fitted. All that have a number count towards the observed share."""
    n_used: int
    n_papers: int | None

    def histogram(self, reports: Reports) -> pd.DataFrame:
        """Return the reports that were fitted, in bins, beside what the fit expects there."""
        kept = reports.take(self.used)
        first, last = window_in_hundredths(self.window)
        edges = np.append(np.arange(first, last + 1, _NORMAL_BIN) - 0.5, min(last + 0.5, 100)) / 100
        expected = np.diff(self.literature.cdf(edges))
        return bins(edges, kept.hundredths() / 100, len(kept) * expected / expected.sum())


def swfdr_normal(
    reports: Reports | ArrayLike,
    *,
    window: tuple[float, float] = DEFAULT_WINDOW,
    binned: bool = True,
    level: float | None = 0.95,
    resamples: int = resampling.DEFAULT_RESAMPLES,
    seed: int = 0,
) -> NormalSwfdrResult:
    """Estimate the share of significant results that are underpowered, after Alea Deum (2013).

    True effects are taken to be normal, P-values to be one-sided, and those in the `window`
    (above its first end, up to its second) to be reported whatever their size. The estimate is
    very sensitive to that window. There is no R equivalent.

    Each report stands for the P-values that round to it at two decimals, or at one if only one
    was printed. `binned=False` uses the density instead, which P-values near 1 dominate.

    The intervals resample whole papers, or single reports without their ids. `level=None` skips
    them. Raises `TooFewReportsError` if there is too little to fit.

    Examples:
        >>> from scipy.stats import norm
        >>> z = norm.ppf([i / 1000 for i in range(1, 1000)], loc=1, scale=1.5)
        >>> studies = swfdr_normal(norm.sf(z), level=None).literature
        >>> round(studies.mu, 1), round(studies.sigma, 1)
        (1.0, 1.5)
    """
    resampling.check_interval_options(level, resamples)
    reports = as_reports(reports)
    used = np.asarray(left_out(reports, window, binned=binned).isna())
    kept = reports.take(used)
    check_enough(kept, f"above {window[0]:g} and up to {window[1]:g}")
    tally = _Tally.binned(kept, window) if binned else _Tally.exact(kept, window)

    # Two more cells hold the reports that only count towards the observed share.
    n_cells, has_number = len(tally.p_to), ~np.isnan(reports.log_p)
    cells = n_cells + (reports.at_most(ALPHA) & (reports.relation != ABOVE))
    cells[used] = tally.cells
    cells = cells[has_number]

    def fit(counts: Floats) -> tuple[list[NormalLiterature], Floats]:
        points, heights = maximize(tally.log_terms, counts[:, :n_cells], _START, _LOWER, _UPPER)
        shares = counts[:, -1] / counts.sum(axis=1)
        return [
            NormalLiterature(mu=mu, sigma=sigma, observed_share=share)
            for (mu, sigma), share in zip(points.tolist(), shares.tolist(), strict=True)
        ], heights

    (best,), (height,) = fit(np.bincount(cells, minlength=n_cells + 2)[None].astype(np.float64))
    n_papers = resampling.count_papers(kept.papers)
    interval = worst_case_interval = None
    method: resampling.IntervalMethod | None = None
    if level is not None:
        papers, method = np.arange(len(cells)), "reports resampled"
        if reports.papers is not None and (n_papers or 0) >= resampling.FEWEST_PAPERS:
            papers, method = reports.papers[has_number], "papers resampled"
        refits, _ = fit(resampling.resampled_counts(cells, n_cells + 2, papers, resamples, seed))
        rates = np.array([(refit.rate_underpowered, refit.worst_case) for refit in refits])
        interval, worst_case_interval = (resampling.percentile_interval(r, level) for r in rates.T)
    return NormalSwfdrResult(
        swfdr=best.rate_underpowered,
        interval=interval,
        worst_case=best.worst_case,
        worst_case_interval=worst_case_interval,
        interval_method=method,
        literature=best,
        log_likelihood=float(height),
        window=window,
        used=used,
        n_used=len(kept),
        n_papers=n_papers,
    )


def window_in_hundredths(window: tuple[float, float]) -> tuple[int, int]:
    """Return the first and the last two-decimal value in a window, or refuse the window."""
    lower, upper = (round(100 * end, 9) for end in window)
    is_whole = lower % 1 == 0 and upper % 1 == 0
    if not (is_whole and 100 * ALPHA <= lower <= upper - _NARROWEST_WINDOW and upper <= 100):
        raise InputError(
            f"The window needs two multiples of 0.01 from {ALPHA} to 1, in order and at least "
            f"{_NARROWEST_WINDOW / 100} apart, as in 0.1,0.9.",
            field="window",
        )
    return int(lower) + 1, int(upper)


def left_out(
    reports: Reports, window: tuple[float, float], *, binned: bool = True
) -> "pd.Categorical[str]":
    """Return why the normal model does not fit a report; missing for those that it fits."""
    first, last = window_in_hundredths(window)
    if binned:
        inside = (reports.hundredths() >= first) & (reports.hundredths() <= last)
    else:
        inside = ~reports.at_most(window[0]) & reports.at_most(window[1]) & reports.under(1)
    return reasons_of(
        reports,
        {
            "significant": reports.at_most(ALPHA) & (reports.relation != ABOVE),
            "only a bound": reports.relation != EQUAL,
            f"outside the window {window[0]:g} to {window[1]:g}": ~inside,
        },
    )


@dataclass(frozen=True, kw_only=True)
class _Tally:
    """Reports pooled into cells: ranges of P, or single values if there is no `p_from`."""

    cells: Ints
    p_from: Floats | None
    p_to: Floats
    span: Floats

    @classmethod
    def binned(cls, reports: Reports, window: tuple[float, float]) -> Self:
        first, last = window_in_hundredths(window)
        span = np.array([first - 0.5, min(last + 0.5, 100)]) / 100
        codes, cells = np.unique(
            2 * reports.hundredths() + (reports.decimals < 2), return_inverse=True
        )
        centres, reach = codes // 2 / 100, np.where(codes % 2, 0.05, 0.005)
        p_from, p_to = np.clip([centres - reach, centres + reach], *span)
        return cls(cells=cells, p_from=p_from, p_to=p_to, span=span)

    @classmethod
    def exact(cls, reports: Reports, window: tuple[float, float]) -> Self:
        values, cells = np.unique(np.exp(reports.log_p), return_inverse=True)
        return cls(cells=cells, p_from=None, p_to=values, span=np.array(window))

    def log_terms(self, points: Floats) -> Floats:
        mu, sigma = points[:, :1], points[:, 1:]

        def above(p: Floats) -> Floats:
            # With mu ≥ 0 this is the smaller tail, so differences of it keep their digits.
            return np.asarray(special.ndtr(-(mu + special.ndtri(p)) / sigma))

        if self.p_from is None:
            z = -special.ndtri(self.p_to)
            log_each = (z**2 - ((z - mu) / sigma) ** 2) / 2 - np.log(sigma)
        else:
            log_each = np.log(above(self.p_from) - above(self.p_to))
        return np.asarray(log_each - np.log(-np.diff(above(self.span))))
