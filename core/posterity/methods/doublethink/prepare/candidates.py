"""The candidates that get no column until they are needed: rare flags, and pairs of variables.

They are numbered. The flags come first, and then a place for each factor with each, row by row.
"""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from posterity.arrays import Bools, Floats, Ints
from posterity.cohorts.directory import DIAGNOSIS
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import frozen
from posterity.methods.doublethink.model.terms import NO_OWNER, Shape
from posterity.methods.doublethink.prepare.design_builder import Built
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.methods.doublethink.prepare.pair_names import loosely, readings

MOST_FACTORS = 5_000


class Candidates(NamedTuple):
    """A *factor* here is a term that pairs are made of: a number's line, a flag or a level."""

    flag_starts: Ints
    flag_rows: NDArray[np.int32]
    """The rows that hold each flag, one flag after another."""
    factors: Ints
    """Their places in the whole design."""
    owners: Ints
    is_forced: Bools
    scales: Floats
    """What each factor's values were divided by."""
    spelled: NDArray[np.uint8]
    """The flags' names, as JSON."""

    @classmethod
    def of(
        cls, built: Built, rare_flags: Mapping[str, Ints], outcome_unit: float, *, has_pairs: bool
    ) -> Self:
        """Return the candidates of a table, given the rows that hold each of its rare flags."""
        factors = {
            place: one
            for place, one in enumerate(built.placed[: built.terms.n_modelled if has_pairs else 0])
            if one.owner != NO_OWNER and one.term.shape in (Shape.LINE, Shape.LEVEL)
        }
        if len(factors) > MOST_FACTORS:
            raise InputError(
                f"The table has {len(factors):,} variables to pair, and the limit is "
                f"{MOST_FACTORS:,}. Exclude some columns.",
                field="interactions",
            )
        candidates = cls(
            flag_starts=np.cumsum([0, *map(len, rare_flags.values())]),
            flag_rows=np.concatenate([np.empty(0, int), *rare_flags.values()], dtype=np.int32),
            factors=np.array(list(factors), np.int64),
            owners=np.array([one.owner for one in factors.values()], np.int64),
            is_forced=np.array([one.is_fixed for one in factors.values()], bool),
            scales=np.array([outcome_unit / one.unit for one in factors.values()]),
            spelled=np.frombuffer(json.dumps(list(rare_flags)).encode(), np.uint8),
        )
        return frozen(candidates)

    @property
    def n_flags(self) -> int:
        return len(self.flag_starts) - 1

    @property
    def n_pairs(self) -> int:
        return int(self.are_pairs().sum())

    def flag_names(self) -> list[str]:
        return list(json.loads(self.spelled.tobytes()))

    def are_pairs(self) -> Bools:
        """Mark each pair once: factors of two columns, which are not both forced."""
        are_forced = self.is_forced[:, None] & self.is_forced
        return np.asarray(np.triu((self.owners[:, None] != self.owners) & ~are_forced))

    def named(self, names: Sequence[str], info: DesignInfo) -> dict[str, list[int]]:
        """Return the candidates that some names mean. In a pair, a column means all its levels."""
        known = {name.casefold() for name in (*info.variables, *info.owners)}
        if not (names := [name for name in names if name.casefold() not in known]):
            return {}
        flags, factors = self.flag_names(), [info.term_names[term] for term in self.factors]
        flag_of = {name.casefold(): [flag] for flag, name in enumerate(flags)}
        columns = [info.owners[owner] for owner in self.owners]
        spellings = np.array([list(map(loosely, names)) for names in (factors, columns)], str)

        def marks(name: str) -> Bools:
            is_variable, is_column = spellings == name
            return np.asarray(is_variable if is_variable.any() else is_column)

        def pairs(name: str) -> list[int]:
            is_meant = np.zeros((len(factors), len(factors)), bool)
            for first, second in readings(name):
                is_meant |= np.outer(marks(first), marks(second))
            places = np.flatnonzero(is_meant & self.are_pairs())
            return [self.n_flags + int(place) for place in places]

        def find(name: str) -> list[int]:
            return flag_of.get(name.casefold(), flag_of.get(DIAGNOSIS + name.casefold(), []))

        return {name: found for name in names if (found := find(name) or pairs(name))}
