"""The kind `score`: how a forecast fared against the replications."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import numpy as np
import pandas as pd

from posterity.errors import InputError
from posterity.kind import EarlierSlot, FileSlot, Job, Listing, ShortKind
from posterity.kinds.score import figures, report
from posterity.kinds.score.reading import Outcomes, join
from posterity.kinds.score.track_record import track_record
from posterity.methods.scoring import ScoreResult, score_studies
from posterity.notation import count_of, format_percent
from posterity.numerics import LN10
from posterity.options import RARE, Sides, TestsParameters
from posterity.previews import COLUMNS_LISTING, preview_columns
from posterity.result import Result
from posterity.scans import PValues, assign_roles, read_p_values
from posterity.scans.matching import NO_FORECAST, NOT_REPLICATED
from posterity.scans.pairs import PairedColumns
from posterity.tables import Table, open_table

_FEW_REPLICATIONS = 30
_SIZE_TOLERANCE = 1.25


class ScoreParameters(TestsParameters):
    sides: Sides = 2
    """Whether the replications' P-values are two-sided, or one-sided as the forecast's are."""
    actual_sizes: bool = False
    """Redo the forecast at the sizes that the replications really had, to judge the prior alone."""
    aligned: Annotated[bool, RARE] = False
    """The replication's effects are already positive wherever they agree with the original's."""


def _chosen(table: Table, options: ScoreParameters) -> dict[str, str]:
    """Return the replication's columns, which in a table of pairs are not the usual ones."""
    paired = PairedColumns.find(table, options.column)
    is_named = options.column.keys() & {"p", "log10_p", "z", "effect", "odds_ratio"}
    return paired.replication_alone() if paired.has_outcomes and not is_named else options.column


def _open(job: Job[ScoreParameters]) -> Table:
    if len(job.earlier) != 1:
        raise InputError("One forecast is scored at a time.", field="earlier")
    table = open_table(job.files["data"])
    assign_roles(table, _chosen(table, job.parameters))
    return table


def _outcomes(job: Job[ScoreParameters], table: Table) -> tuple[PValues, Outcomes]:
    options = job.parameters
    tests = read_p_values(table, chosen=_chosen(table, options), test=options.test)
    return tests, join(job.earlier[0], tests, sides=options.sides, aligned=options.aligned)


def _check(job: Job[ScoreParameters]) -> None:
    table = _open(job)
    if table.is_small and job.earlier[0].summary["n_used"] <= 100_000:
        _outcomes(job, table)


def _preview(job: Job[ScoreParameters]) -> Result:
    table = _open(job)
    roles = assign_roles(table, _chosen(table, job.parameters))
    return preview_columns(table, roles, roles.columns)


def _compute(job: Job[ScoreParameters]) -> Result:
    options, table = job.parameters, _open(job)
    tests, found = _outcomes(job, table)
    question = found.question
    scores = score_studies(
        question,
        found.forecasts["log10_p"].to_numpy() * LN10,
        found.at_actual_sizes() if options.actual_sizes else found.design,
        found.z_rep,
        signed=found.is_signed,
    )
    new, training = scores[~found.was_training], scores[found.was_training]
    shown = new if len(new) else training
    own, flat = (new.forecast, new.flat) if len(new) else (None, None)
    return Result(
        headline=_headline(shown, is_new=len(new) > 0),
        summary={
            "source": table.name,
            "prior": question.prior.describe(),
            "level": question.level,
            "alpha": question.alpha,
            "family": question.family,
            "directions_known": found.is_signed,
            "coverage": own and own.coverage,
            "flat_coverage": flat and flat.coverage,
            "interval_score": own and own.interval_score,
            "flat_interval_score": flat and flat.interval_score,
            **report.totals(new),
            **report.totals(training, "training_"),
            "n_left_out": len(found.left_out) - len(scores),
            "n_unforecast": found.n_unforecast,
            "columns": tests.columns,
        },
        tables={
            "comparison": report.comparison({"new": new, "training": training}),
            "scores": _each_row(job.earlier[0].tables["intervals"]["id"], found, scores),
            "calibration": report.calibration(shown),
            "reliability": report.reliability(shown),
        },
        warnings=[*tests.warnings, *_cautions(found, options, len(shown))],
    )


def _each_row(ids: "pd.Series[str]", found: Outcomes, scores: ScoreResult) -> pd.DataFrame:
    own, flat = scores.forecast, scores.flat
    columns: dict[str, Any] = {"z": found.z, **own.columns()}
    columns |= {"covered": own.covered, "interval_score": own.interval_scores}
    if flat:
        columns |= {"flat_covered": flat.covered, "flat_interval_score": flat.interval_scores}
    columns |= {"was_training": found.was_training, "size_ratio": found.actual_ratio}
    columns |= {name: size for name, size in found.design.sizes.items() if "_rep" not in name}
    truths = {"significant", "covered", "flat_covered", "was_training"} & columns.keys()
    table = pd.DataFrame(columns, index=found.forecasts.index)
    table = table.astype(dict.fromkeys(truths, "boolean")).reindex(ids.index)
    table.insert(0, "id", ids)
    return table if found.left_out.isna().all() else table.assign(left_out=found.left_out)


def _headline(scores: ScoreResult, *, is_new: bool) -> str:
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


def _cautions(found: Outcomes, options: ScoreParameters, n_shown: int) -> Iterator[str]:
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
    if found.n_unforecast:
        yield f"The forecast has nothing on {count_of(found.n_unforecast, 'replication')}."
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
    if (resized := int(np.sum(change > np.log(_SIZE_TOLERANCE)))) and not options.actual_sizes:
        yield (
            f"The size of {count_of(resized, 'replication')} is over a quarter off what the "
            "forecast assumed. It was scored as it was made; actual_sizes judges the prior alone."
        )
    if n_shown < _FEW_REPLICATIONS:
        yield f"With {count_of(n_shown, 'replication')}, luck decides much of these scores."


_TOTALS = {"n_scored": "scored", "n_covered": "covered", "interval_score_sum": "sum of scores"}


def _method(options: ScoreParameters, summary: Mapping[str, Any]) -> str:
    return (
        f"The {100 * summary['level']:g}% prediction intervals were compared with the "
        "replications' results by their coverage and their interval score on the z scale (Gneiting "
        "and Raftery 2007), beside those of a flat prior (Cumming 2008)."
    )


KIND = ShortKind(
    name="score",
    question="How well did a forecast meet the replication's results?",
    parameters=ScoreParameters,
    method=_method,
    files=(FileSlot(help="The replication's results, under the ids of the forecast."),),
    earlier=EarlierSlot(kinds=("intervals",), help="The run of intervals that made the forecast."),
    check=_check,
    preview=_preview,
    compute=_compute,
    track_record=track_record,
    listings=(
        COLUMNS_LISTING,
        Listing(
            table="scores",
            columns=("id", "z", "z_lower", "z_upper", "z_rep", "covered", "interval_score"),
            strongest_first=("-z",),
            finding="id",
        ),
        Listing(
            table="comparison",
            columns=(
                *("replications", "forecast", "n", "coverage", "mean_width", "interval_score"),
                *("expected_significant", "n_significant", "brier_score"),
            ),
        ),
    ),
    labels={
        **{
            f"{part}{prior}{name}": f"{label}{by}{among}"
            for name, label in _TOTALS.items()
            for prior, by in (("", ""), ("flat_", " by flat"))
            for part, among in (("", ""), ("training_", ", in training data"))
        },
        "flat_coverage": "coverage by flat",
        "flat_interval_score": "interval score by flat",
        "n_left_out": "forecasts not scored",
        "n_unforecast": "replications not forecast",
        "z": "original z",
        "z_lower": "forecast from",
        "z_upper": "to",
        "z_rep": "replication z",
        "n_significant": "significant",
        "brier_score": "Brier score",
    },
    figures={
        "calibration": figures.calibration,
        "reliability": figures.reliability,
        "outcomes": figures.outcomes,
    },
)
