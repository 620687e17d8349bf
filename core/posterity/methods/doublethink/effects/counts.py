"""The people, cases and person-time beside each effect, but for counts that are too small."""

import math
from typing import NamedTuple

import numpy as np

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.effects.comparisons import Comparison
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.prepare.holders import Holders


class Count(NamedTuple):
    total: int | None = None
    cases: int | None = None
    person_time: float = math.nan
    is_withheld: bool = False
    """Whether its cases are, and so is any crude estimate that would give them away."""


def count(design: Design, holders: Holders, comparisons: list[Comparison]) -> list[Count]:
    """Return what stands beside each of one column's comparisons."""
    family, outcome = family_of(design), design.outcome[: design.n_rows]
    counted = {at: one.rows for at, one in enumerate(comparisons) if one.rows is not None}
    withheld: set[int] = set()
    if not family.is_least_squares:
        sides = [outcome > 0, outcome == 0] if family.has_cases else [outcome > 0]
        withheld = _too_small(counted, sides, holders)
    counts, times = [Count()] * len(comparisons), _person_time(design)
    for at, rows in counted.items():
        counts[at] = Count(
            total=int(rows.sum()),
            cases=None if family.is_least_squares or at in withheld else int(outcome[rows].sum()),
            person_time=float(times[rows].sum()) if len(times) else math.nan,
            is_withheld=at in withheld,
        )
    return counts


def _too_small(levels: dict[int, Bools], sides: list[Bools], holders: Holders) -> set[int]:
    """Return the levels with too few on a side, and others until no subtraction would show one."""

    def is_safe(rows: Bools) -> bool:
        return all(holders.are_enough(rows & side) for side in sides)

    withheld = {at for at, rows in levels.items() if not is_safe(rows)}
    for at in sorted(levels.keys() - withheld, key=lambda at: np.sum(levels[at] & sides[0])):
        if withheld and (
            len(withheld) < 2 or not is_safe(np.any([levels[k] for k in withheld], 0))
        ):
            withheld.add(at)
    return withheld


def _person_time(design: Design) -> Floats:
    entries, exits = design.times[:, : design.n_rows]
    if len(exits):
        return np.asarray(exits - np.where(np.isfinite(entries), entries, 0.0))
    return np.asarray(np.exp(design.offsets[: design.n_rows]))
