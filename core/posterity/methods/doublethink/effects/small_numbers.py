"""Which sizes of effect a shared result must withhold.

A ratio with its interval is a table of counts in disguise: exactly so if it is crude, and nearly
if it is adjusted. So where a count is too small to show, all that measures it goes with it.
"""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from posterity.arrays import Bools
from posterity.methods.doublethink.effects.comparisons import Regressors
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import vectors_of
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.preparation import Prepared

WITHHELD = "withheld, since they could describe fewer than five people"

_FEW_GAPS = 0.05  # of the rows, which are too few to distort a count or a ratio
_SAMPLED = 50  # rows, in which a measurement nearly always shows a third value


class Withheld(NamedTuple):
    counts: bool = False
    ratios: bool = False

    @property
    def note(self) -> str:
        what = " and ".join(name for name in self._fields if getattr(self, name))
        return f"{what} {WITHHELD}"


def withheld_among(prepared: Prepared, regressors: Regressors) -> list[Withheld]:
    """Return what is withheld of each of one column's comparisons."""
    comparisons, is_known = regressors.comparisons, regressors.is_known
    counted = {at: one.rows for at, one in enumerate(comparisons) if one.rows is not None}
    has_levels = comparisons[0].is_reference

    def too_small(sides: Sequence[Bools]) -> set[int]:
        if has_levels:
            return _hidden(prepared, [*counted.values(), ~is_known], sides)
        apart = {at: [rows, is_known & ~rows, ~is_known] for at, rows in counted.items()}
        return {at for at, parts in apart.items() if _hidden(prepared, parts, sides)}

    ratios = too_small(_compared(prepared.whole))
    counts = ratios | too_small(_sides(prepared.whole))
    if has_levels and 0 in ratios:  # each level's ratio measures the reference too
        ratios = set(counted)
    return [
        Withheld(at in counts, at in ratios and bool(one.reference) and not one.is_reference)
        for at, one in enumerate(comparisons)
    ]


def telling_variables(prepared: Prepared) -> Bools:
    """Mark the variables whose coefficients would measure a count that is too small to show."""
    info, sides = prepared.info, _compared(prepared.whole)
    is_telling = np.zeros(len(info.variables), bool)
    if not sides:
        return is_telling
    for variable in range(len(is_telling)):
        is_telling[variable] = _is_telling(prepared, variable, sides)
    # The other levels of a factor would give that one by subtraction.
    for members in info.variables_of.values():
        levels = [one for one in members if info.shapes[one] == Shape.LEVEL]
        is_telling[levels] = is_telling[levels].any()
    return is_telling


def is_telling_pair(prepared: Prepared, variable: int) -> bool:
    """Return the same of one pair."""
    return _is_telling(prepared, variable, _compared(prepared.whole))


def are_counted_apart(prepared: Prepared, gaps: Bools) -> bool:
    """Return whether gaps are left out of the counts. A few that would show count as filled."""
    are_few = gaps.mean() <= _FEW_GAPS and _has_few(prepared, gaps, _sides(prepared.whole))
    return prepared.holders.are_enough(gaps) and not are_few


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


def _has_few(prepared: Prepared, rows: Bools, sides: Sequence[Bools]) -> bool:
    each = (rows & side for side in sides)
    return any(some.any() and not prepared.holders.are_enough(some) for some in each)


def _hidden(prepared: Prepared, parts: Sequence[Bools], sides: Sequence[Bools]) -> set[int]:
    """Return the parts with too few on a side, and others until no subtraction would show one."""
    if not (hidden := {at for at, rows in enumerate(parts) if _has_few(prepared, rows, sides)}):
        return hidden
    # A part with no one on a side hides nothing, since its lack of a finite ratio gives it away.
    covers = [at for at, rows in enumerate(parts) if all((rows & side).any() for side in sides)]
    for at in sorted(set(covers) - hidden, key=lambda at: np.sum(parts[at] & sides[0])):
        if len(hidden) < 2 or _has_few(prepared, np.any([parts[k] for k in hidden], 0), sides):
            hidden.add(at)
    return hidden


def _is_telling(prepared: Prepared, variable: int, sides: Sequence[Bools]) -> bool:
    """Return whether one of the groups of rows that a variable compares has too few on a side."""
    if factors := prepared.info.factors_of(variable):
        cells = [a & b for a, b in product(*(_halves(prepared, one.term) for one in factors))]
    else:
        cells = _halves(prepared, prepared.whole.n_fixed + variable)
        if cells and np.count_nonzero(gaps := ~(cells[0] | cells[1])) > _FEW_GAPS * len(gaps):
            cells.append(gaps)
    return any(_has_few(prepared, cell, sides) for cell in cells)


def _halves(prepared: Prepared, term: int) -> list[Bools]:
    """Return the rows with each of a term's values, if it has only two."""
    whole, terms = prepared.whole, prepared.terms
    (values,) = vectors_of(whole, np.array([term]), slice(whole.n_rows))
    if terms.shapes[term] == Shape.GAP:
        return [values > 0, values <= 0]
    is_known = ~terms.is_missing(terms.owners[term], whole.n_rows)
    if len(np.unique(values[:_SAMPLED][is_known[:_SAMPLED]])) > 2:
        return []
    is_same = values == values[is_known.argmax()]
    halves = [is_known & is_same, is_known & ~is_same]
    is_two = values.dtype == bool or not (halves[1] & (values != values[halves[1].argmax()])).any()
    return halves if is_two else []
