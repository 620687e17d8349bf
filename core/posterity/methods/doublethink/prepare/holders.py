"""How many people must hold a value before a result may show it.

Results are shared without their data, and outlive it. So this is the one test of every value that
would name a variable, or stand in a summary or a warning, under either recipe.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterity.arrays import Bools, Ints

FEWEST_HOLDERS = 5
RAREST = 0.002
"""The share of rows at or below which an indicator is rare, and gets no column to begin with."""


@dataclass(frozen=True)
class Holders:
    people: Ints | None = None
    """Whose each row is, if a person may have several."""

    def are_enough(self, holds: Bools) -> bool:
        """Return whether some rows are those of enough people for their value to be shown."""
        return self._are_enough(int(np.count_nonzero(holds)), holds)

    def are_enough_in(self, rows: Ints) -> bool:
        """Return the same for a list of rows."""
        return self._are_enough(len(rows), rows)

    def is_common(self, holds: Bools) -> bool:
        return bool(np.count_nonzero(holds) > RAREST * len(holds)) and self.are_enough(holds)

    def merits_indicator(self, holds: Bools, is_missing: Bools) -> bool:
        """Return whether a value is common and so is the rest, whom it would single out as well."""
        return self.is_common(holds) and self.is_common(~(holds | is_missing))

    def _are_enough(self, n_rows: int, rows: Bools | Ints) -> bool:
        if self.people is None or n_rows >= FEWEST_HOLDERS * self._most_rows_of_one:
            return n_rows >= FEWEST_HOLDERS
        return len(np.unique(self.people[rows])) >= FEWEST_HOLDERS

    @cached_property
    def _most_rows_of_one(self) -> int:
        return 1 if self.people is None else int(np.bincount(self.people).max())
