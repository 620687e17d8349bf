"""What the rest of a table says beside one column of P-values, and so which columns to use."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from posterity.arrays import Floats
from posterity.scans.agreement import (
    FEWEST_ROWS,
    Fit,
    Grade,
    Statistic,
    against_p,
    chi2_against_p,
    compare,
    compare_signs,
)
from posterity.scans.estimates import USUAL_LEVEL, Estimate, Estimates
from posterity.scans.names import Candidate
from posterity.scans.sample import Sample, Span

_MOST_CANDIDATES = 4  # of one role


@dataclass
class Reading:
    """The columns that an account bears out, and what they showed."""

    columns: list[Candidate] = field(default_factory=list)
    at_odds: list[Candidate] = field(default_factory=list)
    """Columns that should say what the others say, and do not."""
    alternatives: list[Candidate] = field(default_factory=list)
    """Estimates of different models, if no P-value or statistic chooses one."""
    df: float | None = math.inf
    level: float = USUAL_LEVEL
    chi2_df: int | None = None
    is_one_sided: bool = False
    is_scale_shown: bool = False


class Account:
    """The statistic and the estimate that best fit some P-values, or else each other."""

    def __init__(
        self,
        sample: Sample,
        candidates: Sequence[Candidate],
        p: Candidate | None,
        *,
        must_be_exact: bool,
    ) -> None:
        self.p, self._sample, self._must_be_exact = p, sample, must_be_exact
        self._log_p = sample.log_p(p) if p else None
        others = [one for one in candidates if p is None or one.column != p.column]
        others.sort(key=lambda one: _precedence(one, p))
        self._candidates = [
            one
            for at, one in enumerate(others)
            if sum(other.role == one.role for other in others[:at]) < _MOST_CANDIDATES
        ]
        self._df = next(iter(self._of("df")), None)

    @property
    def fit(self) -> Fit:
        """The best that any other columns agree with the P-values."""
        witnesses = (self._statistic, self._chi2)
        fits = [fit for found, fit in witnesses if found and (fit.confirms or found.role != "chi2")]
        if self._estimate:
            spreads = self._estimate.spreads
            fits += [self._against_p(spread.statistic) for spread in spreads]
        heard = [fit for fit in fits if fit.grade != Grade.SILENT]
        return max(heard, key=lambda fit: (fit.grade, -fit.misfit), default=Fit())

    def reading(self) -> Reading:
        """Return the columns to use."""
        overall = self.fit
        reading = Reading(columns=[self.p] if self.p else [])
        if overall.grade > Grade.SILENT:
            reading.df, reading.is_one_sided = overall.df, overall.is_one_sided
        self._add_estimate(reading)
        has_se = any(one.role in ("se", "ratio_se", "variance") for one in reading.columns)
        self._add_statistic(reading, is_needed=not has_se)
        chi2, fit = self._chi2
        if chi2 and (chi2.is_sure or not has_se or self.p is None):
            reading.columns.append(chi2)
            reading.chi2_df = 1 if fit.confirms and not (self._df or has_se) else None
        if self._df and self._uses_df(reading, overall):
            reading.columns.append(self._df)
        return reading

    def _uses_df(self, reading: Reading, overall: Fit) -> bool:
        assert self._df is not None
        roles = {one.role for one in reading.columns}
        if self._df.is_given or ("chi2" in roles and not roles & {"z", "t"}):
            return True
        if overall.grade > Grade.SILENT:
            return overall.df is None
        # Beside an estimate, SAS and SPSS count the term's own one degree of freedom.
        is_one = np.fmin.reduce(self._sample.values(self._df)) == 1
        return not (is_one and (self._estimate or self.p))

    def _add_statistic(self, reading: Reading, *, is_needed: bool) -> None:
        statistic, fit = self._statistic
        if statistic is None or not (statistic.is_sure or (is_needed and self._adds_something)):
            return
        if not statistic.is_given and self.p:
            if fit.grade == Grade.CONTRARY and self.fit.confirms:
                return  # it is something else, such as a score or a count
            if fit.refutes:
                reading.at_odds.append(statistic)
                return
            if self._must_be_exact and fit.grade != Grade.EXACT:
                return
        is_t = fit.df != math.inf and fit.grade == Grade.EXACT
        if statistic.role == "statistic":
            role = "z" if fit.df == math.inf else "t"
        else:
            role = "t" if is_t and not statistic.is_given else statistic.role
        reading.columns.append(replace(statistic, role=role))

    @property
    def _adds_something(self) -> bool:
        """Whether the statistic gives the estimate its SE or, without one, the directions."""
        statistic, fit = self._statistic
        if statistic is None or self._estimate is not None:
            return fit.grade == Grade.EXACT
        return bool((self._sample.span(statistic).high < 0).any())

    def _add_estimate(self, reading: Reading) -> None:
        if (estimate := self._estimate) is None:
            return
        given = [one for one in estimate.columns if one.is_given]
        if not given and self._is_altered(estimate):
            is_ratio = estimate.candidate.role == "odds_ratio"
            if self.p and not is_ratio:
                reading.columns.append(replace(estimate.candidate, role="sign"))
            return
        is_explained = self._must_be_exact and estimate.signs.grade != Grade.CONTRARY
        if not estimate.candidate.is_given and not is_explained:
            if estimate.fit.refutes or (self.p is None and self._spreads_differ(estimate)):
                reading.at_odds += estimate.columns
                if estimate.signs.refutes and self._statistic[0]:
                    reading.at_odds.append(self._statistic[0])
                return
            if rival := self._rival_of(estimate):
                reading.at_odds += [estimate.candidate, rival]
                return
        if self._estimates.judge is None and not given:
            reading.alternatives = self._alternatives(estimate)
        reading.columns += self._with_its_twin(estimate)
        reading.is_scale_shown = self._is_scale_shown(estimate)
        has_gaps = estimate.se is None or np.isnan(estimate.se.statistic(math.inf).low).any()
        for spread in estimate.spreads:
            is_spare = spread is estimate.interval and not (has_gaps or spread.columns[0].is_sure)
            is_outvoted = spread.fit.grade == Grade.CONTRARY and estimate.fit.confirms
            if any(one.is_given for one in spread.columns) or not (is_spare or is_outvoted):
                reading.columns += spread.columns
                reading.level = spread.level

    def _is_altered(self, estimate: Estimate) -> bool:
        """Return whether an estimate was shrunk or standardized after it was tested."""
        statistic, fit = self._statistic
        if estimate.se is None or estimate.signs.grade == Grade.CONTRARY:
            return False
        own = estimate.fit
        if statistic is None or fit.grade != Grade.EXACT:
            has_other_test = bool(self._of("statistic"))  # as DESeq2's likelihood ratio is
            is_wald = own.grade == Grade.EXACT and own.n_exact >= FEWEST_ROWS and own.df == math.inf
            return self._must_be_exact and not (has_other_test or is_wald)
        if own.grade == Grade.EXACT or not own.n_close + own.n_against:
            return False
        ratios = estimate.se.statistic(math.inf).middle / self._sample.span(statistic).size.middle
        if np.isnan(ratios).all():
            return False
        if self._must_be_exact:  # a test against a threshold only makes the statistic smaller
            return bool(np.nanmedian(ratios) < 1.1)
        is_smaller = own.n_close >= FEWEST_ROWS and np.nanmedian(ratios) < 0.95
        return own.grade == Grade.CONTRARY or bool(is_smaller)

    def _spreads_differ(self, estimate: Estimate) -> bool:
        """Return whether an interval is not 1.96 SEs each way, as a t test's is not."""
        if estimate.se is None or estimate.interval is None:
            return False
        by_se, by_interval = (one.statistic(self._estimates.df) for one in estimate.spreads)
        ratios = by_se.middle / by_interval.middle
        is_off = (ratios := ratios[np.isfinite(ratios)]).size and abs(np.median(ratios) - 1) > 0.02
        return bool(is_off) and compare(by_se, by_interval).grade != Grade.EXACT

    def _rival_of(self, estimate: Estimate) -> Candidate | None:
        """Return another estimate with other directions, if nothing chooses between them."""
        if estimate.fit.grade > Grade.SILENT:
            return None
        for other in self._estimates.readings:
            if other.is_named and compare_signs(estimate.span, other.span).refutes:
                return other.candidate
        return None

    def _alternatives(self, estimate: Estimate) -> list[Candidate]:
        """Return the estimates to choose from, as a crude odds ratio and an adjusted one are."""
        own = estimate.candidate
        others = {
            other.candidate.column: other.candidate
            for other in reversed(self._estimates.readings)
            if other.fit.confirms and other.candidate.qualifier != own.qualifier
        }
        return [own, *others.values()] if others else []

    def _with_its_twin(self, estimate: Estimate) -> list[Candidate]:
        """The GWAS Catalog's files have a beta and an odds ratio, and fill the one that applies."""
        own = estimate.candidate
        for other in self._estimates.readings:
            twin = other.candidate
            is_apart = twin.role != own.role and twin.column != own.column
            can_fill = own.role == "effect" or np.isnan(other.span.low + estimate.span.low).all()
            if other.is_named and twin.is_sure and is_apart and can_fill:
                return [own, twin]
        return [own]

    def _is_scale_shown(self, estimate: Estimate) -> bool:
        column = estimate.candidate.column
        others = [one for one in self._estimates.readings if one.candidate.column == column]
        rivals = [one for one in others if one.candidate.role != estimate.candidate.role]
        return all(estimate.fit.grade > rival.fit.grade for rival in rivals)

    @cached_property
    def _statistic(self) -> tuple[Candidate | None, Fit]:
        best: tuple[Candidate | None, Fit] = (None, Fit())
        for candidate in self._of("z", "t", "statistic"):
            size = self._sample.span(candidate).size
            fit = self._against_p(lambda df, size=size: size)  # type: ignore[misc]
            if best[0] is None:
                best = (candidate, fit) if candidate.is_sure or fit.confirms else best
            elif fit.confirms and fit.beats(best[1]) and not best[1].confirms:
                best = candidate, fit
        return best

    @cached_property
    def _chi2(self) -> tuple[Candidate | None, Fit]:
        for candidate in self._of("chi2"):
            fit, dfs = Fit(), self._dfs
            if self._log_p is not None:
                span = self._sample.span(candidate)
                fit = chi2_against_p(self._log_p, span, 1.0 if dfs is None else dfs)
            if candidate.is_sure or fit.confirms or (self.p is None and not candidate.qualifier):
                return candidate, fit
        return None, Fit()

    @cached_property
    def _estimates(self) -> Estimates:
        statistic, fit = self._statistic
        span = self._sample.span(statistic) if statistic and fit.grade >= Grade.SILENT else None
        df = fit.df if fit.df is not None and fit.df >= 1 else math.inf
        is_open = self.p is None and self._dfs is not None and np.fmin.reduce(self._dfs) > 1
        dfs = self._dfs if (fit.df is None or is_open) and self._dfs is not None else df

        def judge(own: Statistic) -> Fit:
            direct = Fit() if span is None else compare(span.size, own(dfs))
            if direct.grade == Grade.EXACT:
                return direct
            indirect = self._against_p(own)
            is_better = indirect.grade != Grade.SILENT and indirect.beats(direct)
            return indirect if is_better or direct.grade == Grade.SILENT else direct

        # Some tables print a statistic's size alone.
        signed = span if span is not None and (span.high < 0).any() else None
        has_witness = span is not None or self._log_p is not None
        return Estimates(
            self._sample, self._candidates, self.p, judge if has_witness else None, signed, dfs
        )

    @cached_property
    def _estimate(self) -> Estimate | None:
        return self._estimates.best()

    @cached_property
    def _dfs(self) -> Floats | None:
        return self._sample.values(self._df) if self._df else None

    def _against_p(self, statistic: Statistic) -> Fit:
        log_p: Span | None = self._log_p
        return Fit() if log_p is None else against_p(log_p, statistic, self._dfs)

    def _of(self, *roles: str) -> list[Candidate]:
        return [one for one in self._candidates if one.role in roles]


def _precedence(candidate: Candidate, p: Candidate | None) -> float:
    """Beside `p_meta`, `beta_meta` comes before `beta`, and that before `beta_uk`."""
    kinship = candidate.kinship(p)
    if candidate.is_given or (kinship == 1 and candidate.qualifier):
        return -2 - candidate.is_given
    return -1.5 if candidate.is_sure else -kinship
