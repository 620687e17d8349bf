"""Admitting candidates: their columns, and a table that has them as variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from posterity import progress
from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import WORD, Design, aligned_zeros, frozen
from posterity.methods.doublethink.model.design import pack_rows, slots_of
from posterity.methods.doublethink.model.strata import within
from posterity.methods.doublethink.model.terms import Shape, Terms
from posterity.methods.doublethink.prepare.codings import Coding
from posterity.methods.doublethink.prepare.design_info import Admitted, DesignInfo, Factor
from posterity.methods.doublethink.prepare.pair_names import pair_name
from posterity.methods.doublethink.prepare.preparation import Prepared
from posterity.methods.doublethink.screening.flags import RareFlags
from posterity.methods.doublethink.screening.pairs import Pairs

MOST_ADMITTED = 2000


@dataclass(frozen=True, kw_only=True)
class Made:
    """A candidate with its column."""

    admitted: Admitted
    name: str
    column: str
    values: Floats | Bools
    unit: float


class Pool:
    """The candidates of one table. It makes each column once."""

    def __init__(self, table: Prepared, room: int = MOST_ADMITTED) -> None:
        self.table, self.n_flags, self.room = table, table.candidates.n_flags, room
        self.flags = RareFlags(table.candidates, table.whole.n_rows)
        self.pairs = Pairs(table)
        self._made: dict[int, Made | None] = {}

    def make(self, candidates: Iterable[int]) -> list[Made]:
        """Return the candidates that can be variables, and are not yet."""
        there = {one.candidate for one in self.table.info.admitted}
        wanted = [number for number in dict.fromkeys(map(int, candidates)) if number not in there]
        for number in set(wanted) - self._made.keys():
            progress.stop_if_asked()
            self._made[number] = self._flag(number) if number < self.n_flags else self._pair(number)
        return [made for number in wanted if (made := self._made[number])]

    def widened(self, candidates: Iterable[int]) -> Prepared:
        """Return the table with some candidates as its last variables."""
        table, made = self.table, self.make(candidates)
        info = _described(table.info, made, table.terms.n_modelled)
        if not made:
            return replace(table, info=info)
        at, columns = table.terms.n_modelled, np.arange(len(table.whole.slots))
        whole = joined(table.whole, columns[:at], made, columns[at:])
        return replace(table, whole=whole, terms=_with_terms(table, made, info), info=info)

    def _flag(self, number: int) -> Made | None:
        name, holds = self._flag_names[number], self.flags.column(number)
        if not within(self.table.whole.strata, holds.astype(float)).round(9).any():
            return None
        admitted = Admitted(candidate=number, prior_odds=self.table.info.screened.flag_odds)
        unit = self.table.info.outcome_unit
        return Made(admitted=admitted, name=name, column=name, values=holds, unit=unit)

    def _pair(self, number: int) -> Made | None:
        if (values := self.pairs.column(number - self.n_flags)) is None:
            return None
        candidates, info = self.table.candidates, self.table.info
        both = self.pairs.factors_of(number - self.n_flags)
        factors = [
            Factor(int(term), info.owners[owner])
            for term, owner in zip(candidates.factors[both], candidates.owners[both], strict=True)
        ]
        scale = float(np.sqrt(values @ values / len(values)))
        return Made(
            admitted=Admitted(
                candidate=number, prior_odds=info.screened.pair_odds, factors=factors
            ),
            name=pair_name([info.term_names[factor.term] for factor in factors], self._taken),
            column=pair_name([factor.column for factor in factors], self._taken),
            values=values / scale,
            unit=info.outcome_unit / scale / candidates.scales[both].prod(),
        )

    @cached_property
    def _flag_names(self) -> list[str]:
        return self.table.candidates.flag_names()

    @cached_property
    def _taken(self) -> set[str]:
        return {step.column for step in self.table.info.steps}


def joined(design: Design, before: Ints, made: Sequence[Made], after: Ints) -> Design:
    """Return a copy of some of a design's columns, with new ones in between."""
    n_rows, n_padded = design.n_rows, len(design.outcome)

    def stored(columns: Ints) -> list[np.ndarray]:
        return [design.numbers[at] if at >= 0 else design.bits[~at] for at in design.slots[columns]]

    new = [one.values if one.admitted.factors else pack_rows(one.values > 0) for one in made]
    columns = [*stored(before), *new, *stored(after)]
    slots = slots_of(np.array([values.dtype == float for values in columns], bool))
    numbers = aligned_zeros(int(np.sum(slots >= 0)), n_padded)
    bits = np.empty((len(slots) - len(numbers), n_padded // WORD), np.uint64)
    for slot, values in zip(slots, columns, strict=True):
        if slot >= 0:
            numbers[slot, :n_rows] = values[:n_rows]
        else:
            bits[~slot] = values
    return frozen(design._replace(numbers=numbers, bits=bits, slots=slots))


def _with_terms(table: Prepared, made: Sequence[Made], info: DesignInfo) -> Terms:
    """A pair's gaps are the rows in which either of its factors is missing."""
    terms, at = table.terms, table.terms.n_modelled
    owners = [info.owners.index(one.column) for one in made]
    gaps = list(terms.gaps)
    gap_places = np.append(terms.gap_places, np.full(len(info.owners) - len(terms.gap_places), -1))
    for owner, one in zip(owners, made, strict=True):
        places = gap_places[terms.owners[[factor.term for factor in one.admitted.factors]]]
        if gap_places[owner] < 0 and (places >= 0).any():
            gap_places[owner] = len(gaps)
            gaps.append(np.bitwise_or.reduce(terms.gaps[places[places >= 0]]))
    wider = terms._replace(
        owners=np.insert(terms.owners, at, owners),
        shapes=np.insert(terms.shapes, at, info.shapes[-len(made) :]),
        is_value=np.insert(terms.is_value, at, np.ones(len(made), bool)),
        n_modelled=at + len(made),
        gaps=np.array(gaps, np.uint64),
        gap_places=gap_places,
    )
    return frozen(wider)


def _described(info: DesignInfo, made: Sequence[Made], at: int) -> DesignInfo:
    """Return what is known of a table with more variables, which its groups may have waited for."""
    admitted = [*info.admitted, *(one.admitted for one in made)]
    place_of = {one.candidate: place for place, one in enumerate(admitted, info.n_unscreened)}
    groups = []
    for group in info.groups:
        members = [*group.members, *(place_of[one] for one in group.awaited if one in place_of)]
        if not members:
            fault = "cannot be tested: too few people hold it, or its columns' own terms make it"
            raise InputError(f"{group.name!r} {fault}.", field="group")
        groups.append(group.model_copy(update={"members": sorted(members), "awaited": []}))
    more: dict[str, list[Any]] = {
        "variables": [one.name for one in made],
        "columns": [one.column for one in made],
        "shapes": [Shape.PAIR if one.admitted.factors else Shape.LEVEL for one in made],
        "units": [one.unit for one in made],
    }
    codings = {
        one.name: Coding(kind="factor", levels={"no": "", "yes": one.name})
        for one in made
        if not one.admitted.factors
    }
    fields = {name: getattr(info, name) for name in DesignInfo.model_fields}  # nothing cached
    fields |= {name: [*fields[name], *values] for name, values in more.items()}
    fields |= {
        "owners": list(dict.fromkeys([*info.owners, *more["columns"]])),
        "term_names": [*info.term_names[:at], *more["variables"], *info.term_names[at:]],
        "codings": info.codings | codings,
        "groups": groups,
        "admitted": admitted,
    }
    return DesignInfo(**fields)
