"""False discovery rates of many tests: pi0, q-values and the local FDR."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError, suggest
from posterity.methods.fdr.diagnosis import histogram, shape_warnings, total_of
from posterity.methods.fdr.inflation import Deflated, genomic_inflation
from posterity.methods.fdr.null_share import (
    DEFAULT_LAMBDA,
    FEWEST_TESTS,
    NullShare,
    Pi0Method,
    local_fdr,
    null_share,
)
from posterity.methods.fdr.ranking import ROUNDING, Ranking
from posterity.methods.fdr.uncertainty import pi0_interval
from posterity.numerics import LN10, as_log_p
from posterity.numerics.blocks import elementwise, for_spans
from posterity.numerics.inflation import deflated, divisor_of

_LOG_TINY_P = -600.0  # below this, the chance of any of m tests is m times that of one


@dataclass(frozen=True, kw_only=True)
class AtThreshold:
    """What comes of calling every test with P <= alpha significant."""

    alpha: float
    n_significant: int
    fdr: float
    power: float
    """An upper bound on the share of the real effects that are found, since those too weak to
    see are missed and not counted. NaN unless the interval of pi0 shows that there are some."""


@dataclass(frozen=True, kw_only=True)
class FdrResult:
    """The arrays of tests have the shape of the input, and are NaN where the P-value was."""

    n_tests: int
    pfdr: bool
    pi0_method: Pi0Method
    pi0_lambda: float
    null_share: NullShare
    log10_p: Floats
    log10_q: Floats
    log10_p_bh: Floats
    """The P-value as Benjamini and Hochberg adjust it."""
    lfdr: Floats
    """NaN throughout if the list is partial, or too short to estimate a density from."""
    histogram: Ints
    """The counts of P-values in twenty equal bins."""
    warnings: tuple[str, ...]
    ranking: Ranking = field(repr=False)
    coordinate: Floats | None = field(repr=False)
    """The tests' places along the genome, if they are known."""

    @property
    def pi0(self) -> float:
        """The estimated share of tests with no real effect."""
        return self.null_share.pi0

    @cached_property
    def pi0_interval(self) -> tuple[float, float]:
        """Its 95% limits, which allow for correlation between neighbours in the list.

        Effects too weak to see count as none, so the true share may be below the lower one.
        """
        return pi0_interval(self.ranking, self.null_share, self.coordinate)

    @property
    def q(self) -> Floats:
        """The q-values, which are 0 below about 1e-323."""
        return _unlogged(self.log10_q)

    @property
    def p_bh(self) -> Floats:
        """`log10_p_bh` as a P-value."""
        return _unlogged(self.log10_p_bh)

    @property
    def genomic_inflation(self) -> float:
        """The median chi-square on 1 df over its null value. NaN if the list is partial."""
        return math.nan if len(self.ranking) < self.n_tests else genomic_inflation(self.ranking)

    def discoveries(self, level: float = 0.05) -> Bools:
        """Return which tests have a q-value of at most `level`."""
        return at_most(self.log10_q, level)

    def n_discoveries_if_divided(self, divisor: float, level: float = 0.05) -> int:
        """Return how many discoveries there would be with each chi-square divided by this."""
        ranking = Deflated(self.ranking, divisor)
        highest = level / null_share(ranking, self.pi0_method, self.pi0_lambda, self.n_tests).pi0
        log_p = ranking.log_p_up_to(min(highest, 1))
        if self.pfdr:
            log_p = log_p - _log_chance_of_any(log_p, self.n_tests)
        rates = np.minimum(log_p + np.log(self.n_tests / np.arange(1, len(log_p) + 1)), 0)
        return int(np.flatnonzero(at_most(rates / LN10, highest)).max(initial=-1)) + 1

    def at_threshold(self, alpha: float = 0.05) -> AtThreshold:
        """Return the FDR, or the pFDR if that was chosen, and the most power, at P <= alpha."""
        if not 0 < alpha <= 1:
            raise InputError("alpha lies above 0 and up to 1.", field="alpha")
        significant = self.ranking.count_up_to(alpha)
        rate = self.pi0 * self.n_tests * alpha / max(significant, 1)
        if self.pfdr:
            rate /= math.exp(_log_chance_of_any(np.log([alpha]), self.n_tests)[0])
        most_null = self.pi0_interval[1]
        found = significant / self.n_tests - most_null * alpha
        power = min(max(found / (1 - most_null), alpha), 1.0) if most_null < 1 else math.nan
        return AtThreshold(alpha=alpha, n_significant=significant, fdr=min(rate, 1.0), power=power)


def fdr(
    p: ArrayLike | None = None,
    *,
    log10_p: ArrayLike | None = None,
    pi0_method: Pi0Method = "smoother",
    pi0_lambda: float = DEFAULT_LAMBDA,
    total_tests: int | None = None,
    pfdr: bool = False,
    inflation: float | None = None,
) -> FdrResult:
    """Return the share of null tests, and each test's q-value and local FDR.

    Null P-values are assumed to be uniform, and the tests independent or weakly dependent. The
    method is that of Storey (2002) and of Storey and Tibshirani (2003). The R equivalent is
    `qvalue::qvalue(p)`, and for `p_bh` it is `p.adjust(p, "BH")`.

    Args:
        p: The P-values of all tests. NaN is a missing one, which keeps its place and is not
            counted. Give one below a float's range as text, "7e-641", or use `log10_p`.
        pi0_method: How pi0 is read from the P-values above a grid of points, called lambda.
        pi0_lambda: The one point that the method "fixed" uses.
        total_tests: How many tests were made, if only the smallest P-values are given.
        pfdr: Whether to give the positive FDR, which is conditional on a discovery being made.
        inflation: An LD score intercept or a λ. The P-values are taken to be two-sided, and each
            one's chi-square is divided by it.

    Examples:
        >>> fdr([0.01, float("nan"), 0.04]).q
        array([0.02,  nan, 0.04])
    """
    return fdr_of_log_p(
        deflated(as_log_p(p, log10_p), divisor_of(inflation)),
        pi0_method=pi0_method,
        pi0_lambda=pi0_lambda,
        total_tests=total_tests,
        pfdr=pfdr,
    )


def fdr_of_log_p(
    log_p: Floats,
    *,
    pi0_method: Pi0Method = "smoother",
    pi0_lambda: float = DEFAULT_LAMBDA,
    total_tests: int | None = None,
    pfdr: bool = False,
    coordinate: Floats | None = None,
) -> FdrResult:
    """Do the work of `fdr` on natural logarithms that are known to be sound."""
    if pi0_method not in get_args(Pi0Method):
        hint = suggest(pi0_method, get_args(Pi0Method))
        raise InputError(f"There is no method called {pi0_method!r}. {hint}", field="pi0_method")
    if not 0 < pi0_lambda < 1:
        raise InputError("pi0_lambda lies between 0 and 1.", field="pi0_lambda")
    total = total_of(log_p, total_tests)
    ranking = Ranking.of(log_p)
    share = null_share(ranking, pi0_method, pi0_lambda, total)

    log10_p_bh = log10_adjusted = _step_up(ranking.log_p, ranking, total)
    if pfdr:
        log_p_given_any = ranking.log_p - _log_chance_of_any(ranking.log_p, total)
        log10_adjusted = _step_up(log_p_given_any, ranking, total)

    complete = total == len(ranking)
    has_density = complete and total >= FEWEST_TESTS
    if has_density:
        lfdr = ranking.in_input_order(local_fdr(ranking.log_p, share.pi0))
    else:
        lfdr = np.full(log_p.shape, np.nan)
    warnings = list(shape_warnings(ranking)) if complete else []
    if share.fallback:
        notice = f"pi0 is set to 1, which is cautious, because {share.fallback}."
        if not has_density:
            notice += " No local FDR can be estimated."
        if total_tests is None:
            notice += " The list is taken as complete: if it is not, give total_tests."
        warnings.insert(0, notice)
    return FdrResult(
        n_tests=total,
        pfdr=pfdr,
        pi0_method=pi0_method,
        pi0_lambda=pi0_lambda,
        null_share=share,
        log10_p=elementwise(lambda some: some / LN10, log_p),
        log10_q=elementwise(lambda some: some + math.log10(share.pi0), log10_adjusted),
        log10_p_bh=log10_p_bh,
        lfdr=lfdr,
        histogram=histogram(ranking),
        warnings=tuple(warnings),
        ranking=ranking,
        coordinate=coordinate,
    )


def at_most(log10_values: Floats, level: float) -> Bools:
    """Return which values are at most a level, counting those that only rounding puts above it."""
    return log10_values <= math.log10(level) + ROUNDING


def _unlogged(log10_values: Floats) -> Floats:
    """Undo the logarithm so that 0.05 comes back as 0.05, and passes a user's own `q <= 0.05`."""

    def unlog(logarithms: Floats) -> Floats:
        values = np.exp(LN10 * logarithms)
        short = np.round(values, 6)
        return np.where(np.abs(values - short) <= LN10 * ROUNDING * short, short, values)

    return elementwise(unlog, log10_values)


def _step_up(ranked_log_p: Floats, ranking: Ranking, total: int) -> Floats:
    """Return, as log10 and in input order, the least rate of any threshold that takes a test."""
    rates = np.empty(len(ranking))

    def fill(span: slice) -> None:
        ranks = np.arange(span.start + 1.0, span.stop + 1)
        rates[span] = (np.log(total / ranks) + ranked_log_p[span]) / LN10

    for_spans(fill, len(rates))
    rates[-1] = min(rates[-1], 0)
    np.minimum.accumulate(rates[::-1], out=rates[::-1])
    return ranking.in_input_order(rates)


def _log_chance_of_any(log_p: Floats, tests: int) -> Floats:
    """Return log(1 - (1 - p)^tests)."""
    floored = np.maximum(log_p, _LOG_TINY_P)
    with np.errstate(divide="ignore"):
        log_chance: Floats = np.log(-np.expm1(tests * np.log1p(-np.exp(floored))))
    return log_chance + (log_p - floored)
