"""The flags that too few people hold to be given a column each, kept as lists of rows."""

from collections.abc import Container, Iterable

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Ints
from posterity.cohorts.cohort import Cohort
from posterity.cohorts.columns import Choices, Column
from posterity.methods.doublethink.prepare.encoding import Encoded
from posterity.methods.doublethink.prepare.holders import RAREST, Holders
from posterity.methods.doublethink.prepare.leakage import LeakDetector

_YES, _NO = {"yes", "y", "true", "t"}, {"no", "n", "false", "f"}


class RareFlagList:
    """Under the robust recipe, each that enough people hold is a candidate."""

    def __init__(self, holders: Holders, n_rows: int, *, is_robust: bool) -> None:
        self.rows: dict[str, Ints] = {}
        self.too_rare: list[str] = []
        """The diagnoses that are no candidates."""
        self._holders, self._n_rows, self._is_robust = holders, n_rows, is_robust

    def take_codes(self, cohort: Cohort, names: list[str]) -> list[str]:
        """Set the rare diagnoses among some columns apart, unread, and return the others."""
        others = dict.fromkeys(names)
        for name, rows in cohort.diagnoses.among(cohort.people.rows):
            is_enough = self._holders.are_enough_in(rows)
            if name in others and not (is_enough and self._is_many(rows)):
                del others[name]
                if is_enough and self._is_robust:
                    self.rows[name] = rows
                else:
                    self.too_rare.append(name)
        return list(others)

    def take(self, column: Column) -> bool:
        """Take a column that was too rare, if it is a flag with no gaps. Return whether it is."""
        if not self._is_robust or column.is_missing.any() or (holds := _as_flag(column)) is None:
            return False
        rows = np.flatnonzero(holds)
        if self._is_many(rows) or not self._holders.are_enough_in(rows):
            return False
        self.rows[column.name] = rows
        return True

    def leaks(
        self, names: Iterable[str], detector: LeakDetector, allowed: Container[str]
    ) -> dict[str, str]:
        """Return the flags that give the outcome away, as a rare disease's own code does."""
        found = {
            name: detector.evidence_in_levels([self._holds(name)])
            for name in names
            if name not in allowed and detector.has_most_cases(self.rows[name])
        }
        return {name: evidence for name, evidence in found.items() if evidence}

    def give_up_the_commonest(self) -> tuple[Column, Encoded]:
        """Return one flag as an ordinary column, and keep it no longer."""
        name = max(self.rows, key=lambda name: len(self.rows[name]))
        holds = self._holds(name)
        del self.rows[name]
        return Column(name, holds), Encoded(action="flag", names=(name,), indicators=(holds,))

    def _holds(self, name: str) -> Bools:
        holds = np.zeros(self._n_rows, bool)
        holds[self.rows[name]] = True
        return holds

    def _is_many(self, rows: Ints) -> bool:
        return len(rows) > RAREST * self._n_rows


def _as_flag(column: Column) -> Bools | None:
    """Return where a column says yes, if it says only that or no, in numbers or in words."""
    if not isinstance(values := column.values, pd.Categorical):
        return np.asarray(values != 0)
    words = values.categories.astype(str).str.casefold()
    if isinstance(column, Choices) or not words.isin(_YES | _NO)[values.codes].all():
        return None
    return np.asarray(words.isin(_YES)[values.codes])
