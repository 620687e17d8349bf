"""Variables that repeat one another, in any units, and rows that do."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import column_values, count_variables

_LEAST_CORRELATION = 0.999
_BUCKETS = 128
_LEAST_LIKENESS = 0.99  # of two sketches: a wide margin for their error at that correlation
_FEWEST_NUMBERS = 5  # with fewer measurements, different people may well agree on them all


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
