"""The kind `score`: how a forecast fared against the replications."""

from typing import Annotated

from posterity.columns import Chance, LowerEnd
from posterity.errors import InputError
from posterity.kind import EarlierSlot, FileSlot, Job, Listing, ShortKind
from posterity.kinds.score import figures, report
from posterity.kinds.score.reading import Forecast, Outcomes, join
from posterity.kinds.score.track_record import track_record
from posterity.methods.scoring import score_studies
from posterity.options import RARE, Sides, TestsParameters
from posterity.previews import COLUMNS_LISTING, preview_columns
from posterity.result import Result
from posterity.scans import PValues, assign_roles, read_p_values
from posterity.scans.pairs import PairedColumns
from posterity.tables import Table, open_table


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


def _outcomes(
    job: Job[ScoreParameters], forecast: Forecast, table: Table
) -> tuple[PValues, Outcomes]:
    options = job.parameters
    tests = read_p_values(table, chosen=_chosen(table, options), test=options.test)
    return tests, join(forecast, tests, sides=options.sides, aligned=options.aligned)


def _check(job: Job[ScoreParameters]) -> None:
    table = _open(job)
    if job.earlier[0].summary["n_used"] <= 100_000:
        forecast = Forecast.of(job.earlier[0])
        if table.is_small:
            _outcomes(job, forecast, table)


def _preview(job: Job[ScoreParameters]) -> Result:
    table = _open(job)
    roles = assign_roles(table, _chosen(table, job.parameters))
    return preview_columns(table, roles, roles.columns)


def _compute(job: Job[ScoreParameters]) -> Result:
    options, table = job.parameters, _open(job)
    forecast = Forecast.of(job.earlier[0])
    tests, found = _outcomes(job, forecast, table)
    model, level = forecast.model, forecast.level
    scores = score_studies(
        model,
        found.log_p,
        found.at_actual_sizes() if options.actual_sizes else found.sizes,
        found.z_rep,
        level=level,
        signed=found.is_signed,
    )
    new, training = scores[~found.was_training], scores[found.was_training]
    shown = new if len(new) else training
    own, flat = (new.forecast, new.flat) if len(new) else (None, None)
    return Result(
        headline=report.headline(shown, model, is_new=len(new) > 0),
        summary={
            "source": table.name,
            "prior": model.prior.describe(),
            "level": level,
            "alpha": model.alpha,
            "family": model.family,
            "directions_known": found.is_signed,
            "expected_significant": own and float(own.prob_significant.sum()),
            "n_significant": own and int(own.significant.sum()),
            "coverage": own and own.coverage,
            "flat_coverage": flat and flat.coverage,
            "interval_score": own and own.interval_score,
            "flat_interval_score": flat and flat.interval_score,
            **report.totals(new),
            **report.totals(training, "training_"),
            "n_left_out": len(found.left_out) - len(scores),
            "n_unforecast": found.matches.n_unforecast,
            "n_by_position": found.matches.n_by_position or None,
            "n_by_frequency": found.matches.n_by_frequency or None,
            "columns": tests.columns,
        },
        tables={
            "comparison": report.comparison({"new": new, "training": training}),
            "scores": report.each_row(forecast.table["id"], found, scores),
            "calibration": report.calibration(shown),
            "reliability": report.reliability(shown),
        },
        warnings=[
            *tests.warnings,
            *report.cautions(found, len(shown), actual_sizes=options.actual_sizes),
        ],
    )


_TOTALS = {"n_scored": "scored", "n_covered": "covered", "interval_score_sum": "sum of scores"}


KIND = ShortKind(
    name="score",
    question="How well did a forecast meet the replication's results?",
    parameters=ScoreParameters,
    method=report.method,
    files=(
        FileSlot(help="The replication's results, with the ids or the positions of the forecast."),
    ),
    earlier=EarlierSlot(
        kinds=("intervals", "plan"),
        help="The run that made the forecast: intervals, or a plan for a given size.",
    ),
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
    columns={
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
        "n_by_position": "joined by position",
        "n_by_frequency": "turned by allele frequency",
        "z": "original z",
        "z_lower": LowerEnd("forecast from", upper="z_upper"),
        "z_upper": "to",
        "z_rep": "replication z",
        "n_significant": "significant",
        "brier_score": "Brier score",
        "prob_significant": Chance(),
    },
    figures={
        "calibration": figures.calibration,
        "reliability": figures.reliability,
        "outcomes": figures.outcomes,
    },
)
