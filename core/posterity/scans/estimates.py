"""The ways to read an estimate with its uncertainty, and the one that the table bears out."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import numpy as np
from scipy import special

from posterity.arrays import Bools, Floats
from posterity.scans.agreement import Df, Fit, Grade, Statistic, compare, compare_signs
from posterity.scans.names import Candidate, words_of
from posterity.scans.sample import Sample, Span

USUAL_LEVEL = 0.95
_LEVELS = (0.9, 0.99)
_FEWEST_UNSIGNED = 6
_LOGARITHM = re.compile(r"log|\bln|lfc")

Judge = Callable[[Statistic], Fit]
"""Holds a statistic against the rest of the table."""


@dataclass(frozen=True)
class Spread:
    """An SE, a variance or an interval, and how its estimate fits when divided by it."""

    columns: tuple[Candidate, ...]
    statistic: Statistic
    is_named: bool
    """Whether names alone would have it read so."""
    level: float = USUAL_LEVEL
    fit: Fit = field(default_factory=Fit)


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A column as an effect or as a ratio, with the uncertainties that go with it."""

    candidate: Candidate
    span: Span
    """On the scale on which 0 is no effect."""
    is_named: bool
    se: Spread | None
    interval: Spread | None
    signs: Fit

    @property
    def spreads(self) -> list[Spread]:
        return [spread for spread in (self.se, self.interval) if spread]

    @property
    def fit(self) -> Fit:
        if self.signs.grade == Grade.CONTRARY or not self.spreads:
            return self.signs
        return max((spread.fit for spread in self.spreads), key=lambda fit: fit.grade)

    @property
    def columns(self) -> list[Candidate]:
        return [self.candidate, *(one for spread in self.spreads for one in spread.columns)]


def reach(level: float, df: Df) -> Floats:
    """Return how many standard errors an interval spans each way."""
    return np.asarray(special.stdtrit(df, 0.5 + level / 2))


def is_of_the_ratio(effect: Floats, lower: Floats, upper: Floats) -> Bools:
    """Return where an interval is around an effect's exponential, and not around the effect."""
    with np.errstate(divide="ignore", invalid="ignore"):
        low, high = np.log(lower), np.log(upper)
        is_nearer = np.abs((low + high) / 2 - effect) < np.abs((lower + upper) / 2 - effect)
    return np.asarray(is_nearer & (low <= effect) & (effect <= high))


@dataclass(frozen=True)
class Estimates:
    """The candidates that may go with one column of P-values, or with none."""

    sample: Sample
    candidates: Sequence[Candidate]
    """The best named first."""
    p: Candidate | None
    judge: Judge | None
    signed: Span | None
    """A statistic whose signs an estimate must have."""
    df: Df

    def best(self) -> Estimate | None:
        """Return the first that its names suggest, unless another fits plainly better."""
        best = None
        for estimate in sorted(self.readings, key=lambda estimate: not estimate.is_named):
            if best is None:
                best = estimate if estimate.is_named or self._is_proven(estimate) else None
            elif self._is_proven(estimate, over=best) and estimate.fit.beats(best.fit):
                best = estimate
        return best

    @cached_property
    def readings(self) -> list[Estimate]:
        """Each candidate, on each scale that its name and its numbers allow."""
        return list(self._each_reading())

    def _each_reading(self) -> Iterator[Estimate]:
        for named in self._of("effect", "odds_ratio"):
            span = self.sample.span(named)
            can_be_ratio = not (span.high < 0).any()
            roles = [named.role]
            if named.role == "odds_ratio" and not named.is_given:
                roles.append("effect")
            elif can_be_ratio and not (named.is_given or _LOGARITHM.search(words_of(named.column))):
                roles.append("odds_ratio")
            for role in roles:
                is_named = role == named.role and self._is_named(named)
                estimate = self._reading(replace(named, role=role), is_named)
                if role == "odds_ratio" and not can_be_ratio:
                    estimate = replace(estimate, signs=Fit(n_against=int((span.high < 0).sum())))
                yield estimate

    def _is_proven(self, estimate: Estimate, over: Estimate | None = None) -> bool:
        """Signs alone are little proof: they choose only where a reading has the wrong ones."""
        if estimate.spreads:
            is_foreign = not estimate.candidate.is_sure and self._is_of_another_test(
                estimate.candidate
            )
            return estimate.fit.confirms and (estimate.fit.grade == Grade.EXACT or not is_foreign)
        is_needed = over is not None and over.signs.grade == Grade.CONTRARY
        return is_needed and estimate.signs.grade == Grade.CLOSE

    def _reading(self, candidate: Candidate, is_named: bool) -> Estimate:
        span = self.sample.span(candidate)
        effect = span.log() if candidate.role == "odds_ratio" else span
        intervals = list(self._intervals(candidate, effect))
        ses = list(self._standard_errors(candidate, effect))
        if self.judge is not None:
            interval, se = _best(intervals, self.judge), _best(ses, self.judge)
        else:  # these can only be held against each other
            interval = next((spread for spread in intervals if spread.is_named), None)
            z = interval and interval.statistic(self.df)
            se = _best(ses, lambda own: compare(z, own(self.df)) if z else Fit())
            if interval:
                fit = se.fit if se and se.fit.confirms else self._centring(interval, candidate)
                interval = replace(interval, fit=fit)
        signs = Fit() if self.signed is None else compare_signs(effect, self.signed)
        return Estimate(
            candidate=candidate,
            span=effect,
            is_named=is_named,
            se=se,
            interval=interval,
            signs=signs,
        )

    def _standard_errors(self, estimate: Candidate, effect: Span) -> Iterator[Spread]:
        for named in self._of("se", "ratio_se", "variance", within=estimate):
            span = self.sample.span(named)
            ses = {named.role: span.root() if named.role == "variance" else span}
            if estimate.role == "odds_ratio" and (named.role == "ratio_se" or not named.is_given):
                ses["ratio_se"] = span.over(self.sample.span(estimate))
            for role, se in ses.items():
                is_named = role == named.role and self._is_named(named, estimate)
                yield Spread((replace(named, role=role),), _fixed(effect.size.over(se)), is_named)

    def _intervals(self, estimate: Candidate, effect: Span) -> Iterator[Spread]:
        lowers, uppers = (self._of(end, within=estimate) for end in ("ci_lower", "ci_upper"))
        for ends in product(lowers, uppers):
            if ends[0].qualifier != ends[1].qualifier and not all(end.is_sure for end in ends):
                continue
            lower, upper = self._ends(ends, estimate, effect)
            half = Span(upper.low - lower.high, upper.high - lower.low).times(0.5)
            stated = re.search(r"(?<!\d)(90|99)(?!\d)", ends[0].column)
            named_level = int(stated[1]) / 100 if stated else USUAL_LEVEL
            is_named = all(self._is_named(end, estimate) for end in ends)
            for level in dict.fromkeys((named_level, *_LEVELS)):
                statistic = _spanning(effect.size.over(half), level)
                yield Spread(ends, statistic, is_named and level == named_level, level)

    def _ends(self, ends: Sequence[Candidate], estimate: Candidate, effect: Span) -> list[Span]:
        spans = [self.sample.span(end) for end in ends]
        is_ratio = is_of_the_ratio(effect.middle, *(span.middle for span in spans))
        is_ratio |= estimate.role == "odds_ratio"
        return [Span(*np.where(is_ratio, span.log(), span)) for span in spans]

    def _centring(self, interval: Spread, estimate: Candidate) -> Fit:
        """Return how near an estimate is to the middle of its interval."""
        span = self.sample.span(estimate)
        effect = span.log() if estimate.role == "odds_ratio" else span
        lower, upper = self._ends(interval.columns, estimate, effect)
        per_se = 4 / (upper.middle - lower.middle)
        below = Span(effect.low - lower.high, effect.high - lower.low).times(per_se)
        above = Span(upper.low - effect.high, upper.high - effect.low).times(per_se)
        fit = compare(below, above)
        return fit if fit.grade == Grade.EXACT else Fit()  # a profile's interval is not centred

    def _of(self, *roles: str, within: Candidate | None = None) -> list[Candidate]:
        """Return some roles' candidates. Those in an estimate's own cell go with no other."""
        found = [one for one in self.candidates if one.role in roles]
        if within is None:
            return found
        if within.pattern and (own := [one for one in found if one.column == within.column]):
            return own
        estimates = {one.column for one in self._of("effect", "odds_ratio")}
        return [one for one in found if one.column not in estimates]

    def _is_named(self, candidate: Candidate, estimate: Candidate | None = None) -> bool:
        """Return whether a column's name is enough, if nothing in the table speaks against it."""
        if candidate.is_sure or candidate.needs_proof:
            return candidate.is_sure
        if estimate is not None:
            owners = (None, estimate, self.p) if estimate.is_sure else (None, estimate)
            return any(candidate.kinship(owner) == 1 for owner in owners)
        sizes = self.sample.values(candidate)
        is_logarithm = _LOGARITHM.search(words_of(candidate.column))
        is_unsigned = (sizes > 0).sum() >= _FEWEST_UNSIGNED and not (sizes < 0).any()
        if candidate.role == "effect" and is_unsigned and not is_logarithm:
            return False  # it may be a share of the variance, which has no direction
        is_plain = not (candidate.qualifier or self._is_of_another_test(candidate))
        return is_plain or candidate.kinship(self.p) == 1

    def _is_of_another_test(self, candidate: Candidate) -> bool:
        """Return whether some columns are named after the P-values' test, and this is not."""
        kin = [one for one in self.candidates if one.qualifier and one.kinship(self.p) == 1]
        return bool(kin) and candidate.kinship(self.p) < 1


def _best(spreads: Sequence[Spread], judge: Judge) -> Spread | None:
    best = None
    for spread in sorted(spreads, key=lambda spread: not spread.is_named):
        if best and best.fit.grade == Grade.EXACT and best.fit.misfit == 0:
            break
        spread = replace(spread, fit=judge(spread.statistic))
        # Another level would make a rough interval fit a rough P-value better.
        is_sound = spread.level == USUAL_LEVEL or spread.fit.grade == Grade.EXACT
        is_proven = spread.fit.confirms and is_sound
        if (
            (is_proven or spread.is_named)
            if best is None
            else is_proven and spread.fit.beats(best.fit)
        ):
            best = spread
    return best


def _fixed(size: Span) -> Statistic:
    return lambda df: size


def _spanning(half_widths: Span, level: float) -> Statistic:
    return lambda df: half_widths.times(reach(level, df))
