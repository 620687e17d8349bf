"""The flags that too few people hold to be given a column each, kept as lists of rows."""

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Ints
from posterity.cohorts.cohort import Cohort
from posterity.cohorts.columns import Choices, Column
from posterity.methods.doublethink.prepare.holders import RAREST, Holders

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

    def column(self, name: str) -> Column:
        holds = np.zeros(self._n_rows, bool)
        holds[self.rows[name]] = True
        return Column(name, holds)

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
