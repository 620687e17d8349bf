"""What a careful analyst would notice in a column, whether or not preparation keeps it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from posterity.cohorts.columns import Column
from posterity.methods.doublethink.prepare.encoding import AN_ID, MOST_LEVELS, Encoded, is_an_id
from posterity.methods.doublethink.prepare.leakage import LeakDetector
from posterity.methods.doublethink.prepare.outcome import Outcome
from posterity.notation import count_of

REFUSED = "stops the run"
GIVES_AWAY = "gives away the outcome"
SETTLES = "settles the outcome in some rows"
DUPLICATE = "duplicate"
ID = "id"
CODE = "may have a code for missing"
CONCERNS = (REFUSED, GIVES_AWAY, SETTLES, DUPLICATE, ID, CODE)
"""The gravest first."""

_FEWEST_KNOWN = 20  # rows, or rows of each outcome, before a column with gaps is judged on the rest
_FEWEST_FOR_ID = 100


class Concern(NamedTuple):
    """Something about a column that its owner should see before a run."""

    column: str
    concern: str
    detail: str


def inspect(
    column: Column, encoded: Encoded, outcome: Outcome, detector: LeakDetector
) -> Iterator[Concern]:
    """Yield all but what preparation finds by itself: a leak in the variables that it makes."""
    name, is_missing = column.name, column.is_missing
    has_gaps = is_missing.any()
    fate = "" if encoded.names else "; preparation drops it"
    if has_gaps and (evidence := detector.evidence_in_levels([is_missing])):
        yield Concern(name, GIVES_AWAY, f"by where it is missing ({evidence}){fate}")
    elif (has_gaps or fate) and (evidence := _evidence_where_known(column, outcome)):
        yield Concern(name, GIVES_AWAY, f"by its values, where it has them ({evidence}){fate}")
    elif settled := _rows_that_it_settles(column, encoded, detector):
        yield Concern(name, SETTLES, settled + fate)

    if AN_ID in encoded.detail:
        yield Concern(name, ID, f"a different value in each row{fate}")
    elif encoded.number is not None:
        known = encoded.number[~is_missing] if has_gaps else encoded.number
        if len(known) >= _FEWEST_FOR_ID and is_an_id(known):
            yield Concern(name, ID, "a different whole number in each row, but it would be tested")
        elif codes := encoded.codes:
            yield Concern(
                name, CODE, f"{codes}, apart from its other values; see the option missing"
            )


def _evidence_where_known(column: Column, outcome: Outcome) -> str | None:
    is_known = ~column.is_missing
    values, seen = column.values[is_known], outcome.values[is_known]
    fewest = min(seen.sum(), len(seen) - seen.sum()) if outcome.family == "binomial" else len(seen)
    if fewest < _FEWEST_KNOWN or not np.ptp(seen):
        return None
    detector = LeakDetector(replace(outcome, values=seen))
    if not isinstance(values, pd.Categorical):
        numbers = values.astype(float)
        return detector.evidence_in_number(numbers) if np.ptp(numbers) else None
    # With a level for every few rows, any column would seem to know the outcome.
    if len(levels := np.unique(values.codes)) > min(MOST_LEVELS, fewest / 5):
        return None
    return detector.evidence_in_levels([values.codes == level for level in levels])


def _rows_that_it_settles(column: Column, encoded: Encoded, detector: LeakDetector) -> str | None:
    if encoded.action == "flag":
        levels = ["1", "not 1"]
    else:
        levels = [name.removeprefix(f"{column.name}:") for name in encoded.names]
        levels.append(f"not {levels[0]}" if len(levels) == 1 else "rare or missing")
    for indicators, names in (
        (encoded.indicators, levels),
        ([column.is_missing], ["missing", "not missing"]),
    ):
        if found := detector.pure_level(indicators):
            level, size, is_of_cases = found
            who = "all are cases" if is_of_cases else "none is a case"
            return f"of the {count_of(size, 'row')} where it is {names[level]}, {who}"
    return None
