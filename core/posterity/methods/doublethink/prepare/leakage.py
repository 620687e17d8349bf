"""Columns that give the outcome away, such as days survived when the outcome is death."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from posterity.arrays import Bools, Floats, Ints
from posterity.cohorts.columns import Column
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import column_values, column_variances, time_at_risk
from posterity.methods.doublethink.model.fits import Fit
from posterity.methods.doublethink.prepare.encoding import MOST_LEVELS, Encoded
from posterity.methods.doublethink.prepare.outcome import Outcome, n_of_each

_FEWEST_ROWS_IN_PAPER = 500
_FEWEST_OF_EACH = 20  # outcome, below which a column may separate them by chance
_MOST_AUC = 0.99
_MOST_EXPLAINED = 0.99
_MOST_TOGETHER = 3
_MOST_SAME = 0.1
_LOG_CHANCE_OF_PURITY = math.log(1e-12)


def is_beyond_chance(outcome: Outcome, *, is_robust: bool) -> bool:
    """Return whether there are rows enough to refuse a leak. With fewer it gets a warning."""
    is_large = len(outcome.values) >= _FEWEST_ROWS_IN_PAPER
    return is_large or (is_robust and outcome.n_of_each >= _FEWEST_OF_EACH)


class LeakDetector:
    """Measures how well a single column predicts the outcome."""

    def __init__(self, outcome: Outcome, rows: Bools | slice = slice(None)) -> None:
        self._outcome, self._rows, self._values = outcome, rows, outcome.values[rows]
        self._is_binary = outcome.family.has_cases or outcome.case is not None
        self._is_case = self._values == 1
        self._cases = np.flatnonzero(self._is_case)
        self._centred = self._values - self._values.mean()
        self._squares = self._centred @ self._centred
        # Nearly everyone may have the event in time, and then to know who is no leak.
        n_others = len(self._values) - len(self._cases)
        self._is_telling = n_others >= _FEWEST_OF_EACH or not outcome.is_followed

    def evidence_against(self, column: Encoded) -> str | None:
        """Return the measure that shows a column to give the outcome away, if it does."""
        if column.number is None:
            found = (self.evidence_in_levels(part.indicators) for part in column.exclusive_parts)
            return next(filter(None, found), None)
        return self.evidence_in_number(column.number)

    def evidence_where_known(self, column: Column) -> str | None:
        """Return the same for a column's values, in the rows that have one."""
        is_known = ~column.is_missing
        values = column.values[is_known]
        family, seen = self._outcome.family, self._values[is_known]
        n_seen = n_of_each(family, seen)
        if n_seen < _FEWEST_OF_EACH or not (family.has_times or np.ptp(seen)):
            return None
        detector = LeakDetector(self._outcome, is_known)
        if not isinstance(values, pd.Categorical):
            numbers = values.astype(float)
            return detector.evidence_in_number(numbers) if np.ptp(numbers) else None
        # With a level for every few rows, any column would seem to know the outcome.
        if len(levels := np.unique(values.codes)) > min(MOST_LEVELS, n_seen / 5):
            return None
        return detector.evidence_in_levels([values.codes == level for level in levels])

    def has_most_cases(self, rows: Ints) -> bool:
        return 2 * int(self._is_case[rows].sum()) > len(self._cases)

    def is_known_for_one_outcome(self, column: Column) -> bool:
        """Return whether a column's gaps are the outcome, as a date of death's are."""
        seen = self._values[~column.is_missing]
        is_of_one = self._is_telling and not np.ptp(seen)
        return is_of_one or self.evidence_in_levels([column.is_missing]) is not None

    def evidence_in_number(self, values: Floats) -> str | None:
        """Return the same for a number with no gaps."""
        if not self._is_binary:
            centred = values - values.mean()
            return _if_explained(
                (centred @ self._centred) ** 2 / (centred @ centred) / self._squares
            )
        cases = values[self._cases]
        if (evidence := self._evidence_of_time(values)) or not self._is_telling:
            return evidence
        n_controls = len(values) - len(cases)
        # The pairs on opposite sides of any cut bound the AUC, and nearly always spare a sort.
        cut = cases.mean()
        n_low = np.count_nonzero(cases <= cut)
        low, low_controls = (
            n_low / len(cases),
            (np.count_nonzero(values <= cut) - n_low) / n_controls,
        )
        if min(low * (1 - low_controls), (1 - low) * low_controls) > 1 - _MOST_AUC:
            return None
        controls = np.sort(values[~self._is_case])
        twice_below = controls.searchsorted(cases) + controls.searchsorted(cases, "right")
        auc = twice_below.sum() / 2 / len(cases) / n_controls
        return _if_separated(max(auc, 1 - auc))

    def evidence_in_levels(self, indicators: Sequence[Bools]) -> str | None:
        """Return the same for the indicators of a column's levels."""
        if not self._is_telling:
            return None
        sizes = self._level_sizes(indicators)
        if not self._is_binary:
            sums = _with_rest([self._centred @ x for x in indicators], 0)
            return _if_explained((sums**2 / np.maximum(sizes, 1)).sum() / self._squares)
        cases = self._level_cases(indicators)
        order = np.argsort(cases / np.maximum(sizes, 1))
        controls = (sizes - cases)[order]
        n_pairs = cases.sum() * controls.sum()
        return _if_separated(cases[order] @ (controls.cumsum() - controls / 2) / n_pairs)

    def pure_level(self, indicators: Sequence[Bools]) -> tuple[int, int, bool] | None:
        """Find a level of only cases or only controls, which is far too large for that to be luck.

        Return its place (the rows in no level come last), its size, and whether it is of cases.
        """
        if not (self._is_binary and self._is_telling):
            return None
        sizes, cases = self._level_sizes(indicators), self._level_cases(indicators)
        share = len(self._cases) / len(self._is_case)
        log_chances = sizes * np.where(cases == 0, math.log1p(-share), math.log(share))
        log_chances[(cases > 0) & (cases < sizes)] = 0
        level = int(log_chances.argmin())
        is_found = log_chances[level] < _LOG_CHANCE_OF_PURITY
        return (level, int(sizes[level]), bool(cases[level])) if is_found else None

    def _evidence_of_time(self, values: Floats) -> str | None:
        """Return what shows a number to say when the events came, as the time in other units does.

        The time to some other event is the follow-up itself in all who never had that. Otherwise
        only the events count: a censored row's time may well follow from its date of entry.
        """
        cases = values[self._cases]
        if len(cases) < _FEWEST_OF_EACH or not (len(self._event_times) and np.ptp(cases)):
            return None
        exits = self._outcome.response.times[1][self._rows]
        shuffled = np.roll(exits, len(exits) // 2)
        same, by_chance = (np.isclose(values, ends, 1e-9).mean() for ends in (exits, shuffled))
        if same > _MOST_SAME + 10 * by_chance:
            return f"equal to the time in {same:.0%} of rows"
        values = np.array([cases, pd.Series(cases).rank()])
        values -= values.mean(axis=1, keepdims=True)
        shares = (self._event_times @ values.T) ** 2 / (values**2).sum(axis=1)
        evidence = _if_explained(shares.max())
        return evidence and f"{evidence} with the times of the events"

    @cached_property
    def _event_times(self) -> Floats:
        """The events' times and times at risk, and the ranks of each, centred and of length 1."""
        response = self._outcome.response
        if not self._outcome.family.has_times:
            return np.empty((0, len(self._cases)))
        both = pd.DataFrame({"exit": response.times[1], "span": time_at_risk(response)})
        both = both.iloc[self._rows].iloc[self._cases]
        times = np.hstack([both - both.mean(), both.rank() - (len(both) + 1) / 2]).T
        return np.asarray(times / np.linalg.norm(times, axis=1, keepdims=True).clip(1e-9))

    def _level_sizes(self, indicators: Sequence[Bools]) -> Floats:
        return _with_rest([np.count_nonzero(x) for x in indicators], len(self._centred))

    def _level_cases(self, indicators: Sequence[Bools]) -> Floats:
        return _with_rest([np.count_nonzero(x[self._cases]) for x in indicators], len(self._cases))


def joint_leak(design: Design, outcome: Outcome, fit: Fit) -> tuple[list[int], str] | None:
    """Return two or three of a model's variables that give the outcome away only together.

    The dates of admission and of last contact do so, since their difference is days survived.
    """
    sizes = np.abs(fit.estimates) * np.sqrt(column_variances(design)[design.n_fixed :][fit.model])
    largest = np.argsort(-sizes, kind="stable")[:_MOST_TOGETHER]
    detector, predictor = LeakDetector(outcome), np.zeros(design.n_rows)
    for count, place in enumerate(largest, 1):
        values = column_values(design, design.n_fixed + int(fit.model[place]))
        predictor += fit.estimates[place] * values[: design.n_rows]
        if evidence := detector.evidence_in_number(predictor):
            return (fit.model[largest[:count]].tolist(), evidence) if count > 1 else None
    return None


def _if_separated(auc: float) -> str | None:
    return f"AUC {auc:.3f}" if auc > _MOST_AUC else None


def _if_explained(share: float) -> str | None:
    return f"R² {share:.3f}" if share > _MOST_EXPLAINED else None


def _with_rest(parts: ArrayLike, total: float | np.intp) -> Floats:
    """Return the sums over a column's levels, and last the sum over the rows in none of them."""
    known = np.asarray(parts, float)
    return np.append(known, total - known.sum())
