"""The people, cases and person-time beside each effect, but for counts that are too small."""

import math
from typing import NamedTuple

import numpy as np

from posterity.arrays import Bools
from posterity.methods.doublethink.effects.comparisons import Regressors
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import time_at_risk
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.prepare.holders import Holders


class Count(NamedTuple):
    total: int | None = None
    cases: int | None = None
    person_time: float = math.nan
    is_withheld: bool = False
    """Whether its crude estimate is, since that would give its cases away."""


def count(design: Design, holders: Holders, regressors: Regressors) -> list[Count]:
    """Return what stands beside each of one column's comparisons."""
    family, outcome = family_of(design), design.outcome[: design.n_rows]
    comparisons, sides = regressors.comparisons, _sides(design)
    counted = {at: one.rows for at, one in enumerate(comparisons) if one.rows is not None}
    parts, gaps = dict(counted), ~regressors.is_known
    if shows_few(design, holders, gaps):
        parts[len(comparisons)] = gaps
    withheld = _too_small(parts, sides, holders)
    betraying = _too_small(parts, _compared(design), holders)
    counts, times = [Count()] * len(comparisons), time_at_risk(design)
    for at, rows in counted.items():
        counts[at] = Count(
            total=int(rows.sum()),
            cases=None if family.is_least_squares or at in withheld else int(outcome[rows].sum()),
            person_time=float(times[rows].sum()) if len(times) else math.nan,
            is_withheld=at in betraying,
        )
    return counts


def shows_few(design: Design, holders: Holders, rows: Bools) -> bool:
    """Return whether the cases among some rows, or the others, are some but too few."""
    return any(
        not holders.are_enough(some) for side in _sides(design) if (some := rows & side).any()
    )


def can_be_compared(design: Design, rows: Bools) -> bool:
    """Return whether a ratio to some rows would be finite."""
    return all((rows & side).any() for side in _compared(design))


def _sides(design: Design) -> list[Bools]:
    """Return the kinds of row that a count of cases and a total tell apart."""
    family, outcome = family_of(design), design.outcome[: design.n_rows]
    if family.is_least_squares:
        return []
    return [outcome > 0, outcome == 0] if family.has_cases else [outcome > 0]


def _compared(design: Design) -> list[Bools]:
    """Return those that a ratio rests on. A hazard ratio needs no one to be censored."""
    return _sides(design)[: 1 if family_of(design).has_times else 2]


def _too_small(levels: dict[int, Bools], sides: list[Bools], holders: Holders) -> set[int]:
    """Return the levels with too few on a side, and others until no subtraction would show one."""

    def is_safe(rows: Bools) -> bool:
        return all(holders.are_enough(rows & side) for side in sides)

    if not (withheld := {at for at, rows in levels.items() if not is_safe(rows)}):
        return withheld
    for at in sorted(levels.keys() - withheld, key=lambda at: np.sum(levels[at] & sides[0])):
        if len(withheld) < 2 or not is_safe(np.any([levels[k] for k in withheld], 0)):
            withheld.add(at)
    return withheld
