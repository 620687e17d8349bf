"""Scores as tables, and as the sums that a prior's track record adds up."""

from typing import Any

import numpy as np
import pandas as pd

from posterity.methods.scoring import ScoreResult, Scores

_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CHANCE_EDGES = np.linspace(0, 1, 6)


def totals(scores: ScoreResult, prefix: str = "") -> dict[str, Any]:
    """Return counts and sums, which add over runs at one level. With no rows there are no sums."""
    found: dict[str, Any] = {f"{prefix}n_scored": len(scores)}
    for name, one in (("", scores.forecast), ("flat_", scores.flat)):
        known = one if len(scores) else None
        found[f"{prefix}{name}n_covered"] = known and int(known.covered.sum())
        found[f"{prefix}{name}interval_score_sum"] = known and float(known.interval_scores.sum())
    return found


def comparison(parts: dict[str, ScoreResult]) -> pd.DataFrame:
    """Return a row for each prior in each of these sets of replications."""
    return pd.DataFrame(
        {
            "replications": part,
            "forecast": name,
            "n": len(scores),
            "coverage": one.coverage,
            "mean_width": float(np.mean(one.z_upper - one.z_lower)),
            "interval_score": one.interval_score,
            "expected_significant": float(one.prob_significant.sum()),
            "n_significant": int(one.significant.sum()),
            "brier_score": one.brier_score,
        }
        for part, scores in parts.items()
        for name, one in _by_name(scores).items()
        if len(scores)
    )


def calibration(scores: ScoreResult) -> pd.DataFrame:
    """Return how often intervals of each level would have covered."""
    named = {"coverage": scores.forecast, "flat_coverage": scores.flat}
    shares = {name: list(map(one.coverage_at, _LEVELS)) for name, one in named.items() if one}
    return pd.DataFrame({"level": _LEVELS, **shares, "n": len(scores)})


def reliability(scores: ScoreResult) -> pd.DataFrame:
    """Return how often replications succeeded, among those that were given like chances."""
    rows = []
    for name, one in _by_name(scores).items():
        band = np.digitize(one.prob_significant, _CHANCE_EDGES[1:-1])
        for alike in (one[band == number] for number in np.unique(band)):
            chance, share = alike.prob_significant.mean(), alike.significant.mean()
            rows.append((name, len(alike.z_rep), chance, share))
    return pd.DataFrame(rows, columns=["forecast", "n", "mean_chance", "share_significant"])


def _by_name(scores: ScoreResult) -> dict[str, Scores]:
    return {"this prior": scores.forecast} | ({"flat prior": scores.flat} if scores.flat else {})
