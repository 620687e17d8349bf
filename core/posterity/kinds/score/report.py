"""Scores in words and tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from posterity.kinds.score.reading import Outcomes
from posterity.methods.replication.model import ReplicationModel
from posterity.methods.scoring import ScoreResult, Scores
from posterity.notation import count_of, format_alpha, format_percent
from posterity.references import Paragraph
from posterity.scans.matching import NO_FORECAST, NOT_REPLICATED

_FEW_REPLICATIONS = 30
_SIZE_TOLERANCE = 1.25
_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CHANCE_EDGES = np.linspace(0, 1, 6)


def each_row(ids: "pd.Series[str]", found: Outcomes, scores: ScoreResult) -> pd.DataFrame:
    """Return a row for each of the forecast's, with its scores or why it has none."""
    own, flat = scores.forecast, scores.flat
    columns: dict[str, Any] = {"z": found.z, **own.columns()}
    columns |= {"covered": own.covered, "interval_score": own.interval_scores}
    if flat:
        columns |= {"flat_covered": flat.covered, "flat_interval_score": flat.interval_scores}
    columns |= {"was_training": found.was_training, "size_ratio": found.actual_ratio}
    columns |= found.sizes.of_originals().named
    truths = {"significant", "covered", "flat_covered", "was_training"} & columns.keys()
    is_scored = found.left_out.isna()

    def in_every_row(name: str) -> Any:
        values = np.full(len(ids), False if name in truths else np.nan)
        values[is_scored] = columns[name]
        return pd.arrays.BooleanArray(values, ~is_scored) if name in truths else values

    table = pd.DataFrame({"id": ids} | {name: in_every_row(name) for name in columns}, copy=False)
    return table if is_scored.all() else table.assign(left_out=found.left_out)


def headline(scores: ScoreResult, model: ReplicationModel, *, is_new: bool) -> str:
    """Return a sentence on the intervals, beside a flat prior's, and one on the successes."""
    own, sided = scores.forecast, "one-sided " if model.distribution.signed else ""
    expected = own.prob_significant.sum()
    return (
        f"{_on_intervals(scores, is_new=is_new)} At {sided}P ≤ {format_alpha(model.alpha)}, "
        f"{own.significant.sum():,.0f} replicated, and the forecast was "
        f"{expected:,.{int(expected < 10)}f}."
    )


def _on_intervals(scores: ScoreResult, *, is_new: bool) -> str:
    own, flat = scores.forecast, scores.flat
    whose = "" if is_new else " that the prior was learned from"
    opening = (
        f"The {100 * own.level:g}% intervals covered {own.covered.sum():,} of "
        f"{count_of(len(scores), 'replication')}{whose} ({format_percent(own.coverage)}), "
        f"with an interval score of {own.interval_score:.1f}"
    )
    if flat is None or np.array_equal(flat.z_upper, own.z_upper):
        return f"{opening} (lower is better)."
    return (
        f"{opening}; a flat prior's covered {format_percent(flat.coverage)} and scored "
        f"{flat.interval_score:.1f} (lower is better)."
    )


def cautions(found: Outcomes, n_shown: int, *, actual_sizes: bool) -> Iterator[str]:
    """Yield what was not scored, and what could make the scores mislead."""
    for reason, count in found.left_out.value_counts().items():
        if count and reason != NO_FORECAST:
            risk = " Any that were dropped for failing would flatter the scores."
            note = f"Did not score {count_of(count, 'forecast')}: {reason}."
            yield note + risk if reason == NOT_REPLICATED else note
    if found.are_alleles_assumed:
        yield (
            "Only one of the two tables names its effect alleles, so they were taken to be the "
            "same in both. Where they are not, a success counts as a reversal."
        )
    if unforecast := found.matches.n_unforecast:
        yield f"The forecast has nothing on {count_of(unforecast, 'replication')}."
    if found.may_share_people:
        yield (
            "The replications are closer to the originals than independent studies could be. If "
            "they include the same people, as a meta-analysis does, they confirm nothing."
        )
    if seen := int(found.was_training.sum()):
        yield (
            f"The prior was learned from {seen:,} of these replications. Their scores flatter it, "
            "so they are kept apart and are no part of its track record."
        )
    if not found.is_signed:
        yield (
            "The directions of the original or of the replication are unknown, so the forecasts of "
            "|z| were scored, and a reversal counts like a success. Give both files their effects; "
            "or set aligned, or sides 1, if the replication's already follow the original's."
        )
    change = np.abs(np.log(found.actual_ratio / found.planned_ratio))
    if (resized := int(np.sum(change > np.log(_SIZE_TOLERANCE)))) and not actual_sizes:
        yield (
            f"The size of {count_of(resized, 'replication')} is over a quarter off what the "
            "forecast assumed. It was scored as it was made; actual_sizes judges the prior alone."
        )
    if n_shown < _FEW_REPLICATIONS:
        yield f"With {count_of(n_shown, 'replication')}, luck decides much of these scores."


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
        for alike in (band == number for number in np.flatnonzero(np.bincount(band))):
            chance, share = one.prob_significant[alike].mean(), one.significant[alike].mean()
            rows.append((name, np.count_nonzero(alike), chance, share))
    return pd.DataFrame(rows, columns=["forecast", "n", "mean_chance", "share_significant"])


def _by_name(scores: ScoreResult) -> dict[str, Scores]:
    return {"this prior": scores.forecast} | ({"flat prior": scores.flat} if scores.flat else {})


def method(options: object, summary: Mapping[str, Any]) -> Paragraph:
    """Return the sentences for a methods section."""
    return Paragraph(
        f"The {100 * summary['level']:g}% prediction intervals were compared with the "
        "replications' results by their coverage and their interval score on the z scale (Gneiting "
        "and Raftery 2007), beside those of a flat prior (Cumming 2008).",
        cites=("Gneiting and Raftery 2007", "Cumming 2008"),
    )
