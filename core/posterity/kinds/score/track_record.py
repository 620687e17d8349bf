"""The scores of many runs added up, with no forecast counted twice."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from posterity.result import Result

_MEASURES = {
    "coverage": "covered",
    "flat_coverage": "flat_covered",
    "interval_score": "interval_score",
    "flat_interval_score": "flat_interval_score",
}


def track_record(results: Iterable[Result]) -> list[dict[str, Any]]:
    """Return a row for each level of interval, for new replications and for training data.

    A forecast is known by its id and its original z. If several of these results of `score` have
    it at one level, only the first counts.
    """
    seen: dict[float, Any] = defaultdict(lambda: np.empty(0, np.uint64))
    sums: dict[tuple[bool, float], Counter[str]] = defaultdict(Counter)
    for result in results:
        level, table = result.summary["level"], result.tables["scores"].dropna(subset="covered")
        known_by = table[["id"]].assign(z=table["z"].abs().round(6))
        keys = pd.util.hash_pandas_object(known_by, index=False).to_numpy()
        table = table[~np.isin(keys, seen[level])]
        seen[level] = np.union1d(seen[level], keys)
        for was_training, part in table.groupby("was_training"):
            totals = {column: part[column].sum() for column in _MEASURES.values() if column in part}
            sums[bool(was_training), -level].update(totals, runs=1, n=len(part))
            sums[bool(was_training), -level]["n_flat"] += len(part) * ("flat_covered" in part)
    return [_row(key[0], -key[1], sums[key]) for key in sorted(sums)]


def _row(was_training: bool, level: float, sums: Counter[str]) -> dict[str, Any]:
    # A flat prior that was scored on only some of the forecasts would be no comparison.
    known = {name for name in _MEASURES if sums["n_flat"] == sums["n"] or "flat" not in name}
    return {
        "replications": "training" if was_training else "new",
        "level": level,
        "n_runs": sums["runs"],
        "n_scored": sums["n"],
        **{
            name: float(sums[column] / sums["n"]) if name in known else None
            for name, column in _MEASURES.items()
        },
    }
