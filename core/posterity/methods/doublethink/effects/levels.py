"""Every level of a factor against one reference."""

from collections.abc import Mapping

import numpy as np

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.effects.comparisons import Comparison, Regressors
from posterity.methods.doublethink.effects.small_numbers import can_be_compared
from posterity.methods.doublethink.prepare.preparation import Prepared

POOLED = "(other levels)"


def as_chances(term: Floats, is_known: Bools) -> Floats:
    """Return an indicator as 0 and 1, and in its gaps as a chance, however it was scaled."""
    known = term[is_known]
    return np.asarray((term - known.min()) / np.ptp(known))


def of_factor(
    indicators: Mapping[str, Floats | None],
    is_known: Bools,
    prepared: Prepared,
    reference: str | None,
) -> Regressors:
    """Compare levels with the reference: by default the first of two, and else the commonest.

    A level with no indicator has the rows that are left, with any that strata or other columns
    imply. Rows of levels too rare to show are one more level, or if even together they are too
    few, count with the reference.
    """
    rest = np.ones(len(is_known)) - sum(one for one in indicators.values() if one is not None)
    unmarked = [level for level, indicator in indicators.items() if indicator is None]
    name_of_rest = " or ".join(unmarked) or POOLED
    reference = name_of_rest if reference in unmarked else reference
    chances = {
        level: rest if indicator is None else indicator
        for level, indicator in {**indicators, name_of_rest: None}.items()
        if indicator is not None or level == name_of_rest
    }
    rows = {level: is_known & (chance > 0.5) for level, chance in chances.items()}
    if not prepared.holders.are_enough(rows[name_of_rest]):
        del rows[name_of_rest]
    if reference is None or reference not in rows:
        named = [level for level in rows if level != POOLED]
        merits = {
            one: (can_be_compared(prepared.whole, rows[one]), rows[one].sum()) for one in named
        }
        reference = named[0] if len(named) == 2 else max(named, key=merits.__getitem__)
    others = [level for level in rows if level != reference]
    rows[reference] = is_known & ~np.any([rows[level] for level in others], axis=0)
    weights = np.eye(len(others) + 1)[:, 1:]
    return Regressors(
        matrix=np.array([np.where(is_known, rows[level], chances[level]) for level in others]),
        is_known=is_known,
        comparisons=[
            Comparison(level=level, reference=reference, weights=weight, rows=rows[level])
            for level, weight in zip([reference, *others], weights, strict=True)
        ],
    )


def of_choices(indicators: Mapping[str, Floats], is_known: Bools) -> Regressors:
    """Compare those who gave each of several answers with those who did not."""
    return Regressors(
        matrix=np.array(list(indicators.values())),
        is_known=is_known,
        comparisons=[
            Comparison(
                level=level, reference=f"not {level}", weights=weight, rows=is_known & (flag > 0.5)
            )
            for (level, flag), weight in zip(
                indicators.items(), np.eye(len(indicators)), strict=True
            )
        ],
    )
