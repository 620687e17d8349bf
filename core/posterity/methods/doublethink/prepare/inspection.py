"""What a careful analyst would notice in a column, whether or not preparation keeps it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posterity.arrays import Floats
from posterity.cohorts.columns import Column
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import column_values, count_variables
from posterity.methods.doublethink.prepare.encoding import Encoded
from posterity.methods.doublethink.prepare.leakage import LeakDetector
from posterity.notation import count_of

REFUSED = "stops the run"
GIVES_AWAY = "gives away the outcome"
SETTLES = "settles the outcome in some rows"
DUPLICATE = "duplicate"
ID = "id"
CODE = "may have a code for missing"
CONCERNS = (REFUSED, GIVES_AWAY, SETTLES, DUPLICATE, ID, CODE)
"""The gravest first."""

_LEAST_CORRELATION = 0.999
_BUCKETS = 128
_LEAST_LIKENESS = 0.99  # of two sketches: a wide margin for their error at that correlation


class Concern(NamedTuple):
    """Something about a column that its owner should see before a run."""

    column: str
    concern: str
    detail: str


def inspect(column: Column, encoded: Encoded, detector: LeakDetector) -> Iterator[Concern]:
    """Yield all but what preparation finds by itself: a leak in the variables that it makes."""
    name, is_missing = column.name, column.is_missing
    has_gaps = is_missing.any()
    fate = "" if encoded.names else "; preparation drops it"
    if has_gaps and (evidence := detector.evidence_in_levels([is_missing])):
        yield Concern(name, GIVES_AWAY, f"by where it is missing ({evidence}){fate}")
    elif (has_gaps or fate) and (evidence := detector.evidence_where_known(column)):
        yield Concern(name, GIVES_AWAY, f"by its values, where it has them ({evidence}){fate}")
    elif settled := _rows_that_it_settles(column, encoded, detector):
        yield Concern(name, SETTLES, settled + fate)

    if encoded.is_id:
        yield Concern(name, ID, encoded.detail + fate)
    elif codes := encoded.codes:
        yield Concern(name, CODE, f"{codes}, apart from its other values; see the option missing")


def _rows_that_it_settles(column: Column, encoded: Encoded, detector: LeakDetector) -> str | None:
    splits = [(part.indicators, _levels_of(column, part)) for part in encoded.exclusive_parts]
    for indicators, names in (*splits, ([column.is_missing], ["missing", "not missing"])):
        if found := detector.pure_level(indicators):
            level, size, is_of_cases = found
            who = "all are cases" if is_of_cases else "none is a case"
            return f"of the {count_of(size, 'row')} where it is {names[level]}, {who}"
    return None


def _levels_of(column: Column, encoded: Encoded) -> list[str]:
    """Name each indicator's rows, and last the other rows."""
    if encoded.action == "flag":
        return ["1", "not 1"]
    levels = [name.removeprefix(f"{column.name}:") for name in encoded.names]
    return [*levels, f"not {levels[0]}" if len(levels) == 1 else "rare or missing"]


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


def _centred(design: Design, variable: int) -> Floats:
    values = column_values(design, design.n_fixed + variable)[: design.n_rows]
    return np.asarray(values - values.mean())
