"""What a careful analyst would notice in a column, whether or not preparation keeps it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.cohorts.columns import Column
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import column_values, count_variables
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
_LEAST_CORRELATION = 0.999
_BUCKETS = 128
_LEAST_LIKENESS = 0.99  # of two sketches: a wide margin for their error at that correlation
_FEWEST_NUMBERS = 5  # with fewer measurements, different people may well agree on them all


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
    fewest = min(seen.sum(), len(seen) - seen.sum()) if outcome.family.has_cases else len(seen)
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


def duplicate_variables(design: Design) -> Iterator[tuple[int, int, float]]:
    """Yield each variable that all but equals an earlier one, that one, and their correlation.

    A count sketch of each variable keeps its correlations, so no two are multiplied in vain.
    """
    rng = np.random.default_rng(0)
    buckets = rng.integers(_BUCKETS, size=design.n_rows)
    signs = rng.choice([-1.0, 1.0], design.n_rows)
    sketches = np.zeros((count_variables(design), _BUCKETS))
    for variable in range(len(sketches)):
        sketch = np.bincount(buckets, _centred(design, variable) * signs, _BUCKETS)
        sketches[variable] = sketch / (np.linalg.norm(sketch) or 1.0)
        likeness = np.abs(sketches[:variable] @ sketches[variable])
        for earlier in np.flatnonzero(likeness > _LEAST_LIKENESS).tolist():
            correlation = np.corrcoef(_centred(design, variable), _centred(design, earlier))[0, 1]
            if abs(correlation) >= _LEAST_CORRELATION:
                yield variable, earlier, float(correlation)
                break


def count_duplicate_rows(design: Design) -> int:
    """Return how many rows have the same measurements as an earlier one."""
    if len(design.numbers) <= _FEWEST_NUMBERS:
        return 0
    fingerprints = np.zeros(design.n_rows)
    weights = np.random.default_rng(0).normal(size=len(design.slots))
    for column, weight in enumerate(weights):
        fingerprints += weight * column_values(design, column)[: design.n_rows]
    return int(pd.Index(fingerprints).duplicated().sum())


def _centred(design: Design, variable: int) -> Floats:
    values = column_values(design, design.n_fixed + variable)[: design.n_rows]
    return np.asarray(values - values.mean())
