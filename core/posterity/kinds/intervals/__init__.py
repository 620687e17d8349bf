"""The kind `intervals`: where the P-value of a replication will fall."""

from typing import Annotated

from pydantic import Field

from posterity.columns import Chance, Log10, LowerEnd
from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, PriorSlot, ShortKind
from posterity.kinds._replication import stored
from posterity.kinds._replication.forecasting import (
    basis_of,
    check_rows,
    open_under_prior,
    preview_of,
)
from posterity.kinds._replication.only import (
    OnlyParameters,
    choose,
    with_choice,
)
from posterity.kinds._replication.options import (
    PRIOR_HELP,
    ReplicationSizeParameters,
    StudyParameters,
    Threshold,
)
from posterity.kinds._replication.reading import (
    Rows,
    StudyTable,
    model_of,
    read_rows,
    rows_if_quick,
)
from posterity.kinds._replication.report import cautions, conflict_first
from posterity.kinds._scans.options import LOCI_FILE
from posterity.kinds.intervals import effects, figures, report
from posterity.kinds.learn_prior import figures as learning_figures
from posterity.kinds.learn_prior import report as learning_report
from posterity.methods.intervals import forecast
from posterity.numerics.levels import HIGHEST_LEVEL
from posterity.options import RARE
from posterity.previews import COLUMNS_LISTING
from posterity.priors import EFFECT_FORMS, SCALES, LearnFromData, Scale
from posterity.result import Result


class IntervalsParameters(OnlyParameters, ReplicationSizeParameters, StudyParameters):
    level: float = Field(default=0.95, gt=0, le=HIGHEST_LEVEL)
    """The chance that the interval covers the replication."""
    selected_below: Annotated[Threshold | None, RARE] = None
    """For the prior `learn`: the P-value below which no test was left out of the file, or 1 for a
    full scan. A clean cut is found without it."""
    scale: Annotated[Scale | None, RARE] = None
    """What the prior is to be on. `learn` learns on it, and a prior on another is refused."""


def _open(job: Job[IntervalsParameters]) -> Rows | StudyTable:
    options, studies = job.parameters, open_under_prior(job, with_replication=True)
    if not isinstance(job.prior, LearnFromData):
        prior = model_of(options, job.prior, studies).prior
        if options.selected_below is not None:
            message = "selected_below is for the prior learn. No other depends on the selection."
            raise InputError(message, field="selected_below")
        if options.scale and prior.scale and prior.scale != options.scale:
            message = f"This prior ({prior.describe()}) describes {SCALES[prior.scale]}, and so"
            raise InputError(
                f"{message} says nothing about {SCALES[options.scale]}.", field="prior"
            )
    return studies


def _check(job: Job[IntervalsParameters]) -> None:
    if rows := rows_if_quick(_open(job)):
        check_rows(job, choose(rows, job), job.parameters.selected_below, job.parameters.scale)


def _compute(job: Job[IntervalsParameters]) -> Result:
    options, source = job.parameters, job.files.get("data")
    choice = choose(read_rows(_open(job)), job)
    basis = basis_of(job, choice, options.selected_below, options.scale)
    model, rows, learned = basis.model, basis.rows, basis.learned
    answer = forecast(model, rows.log_p, rows.sizes, options.level)
    table = rows.table(
        answer.columns() | effects.columns(rows, answer) | stored.size_columns(choice.chosen.sizes)
    )
    _, size = rows.sizes.n_under(model.prior)
    if size is None:
        del table["posterior_mean"]
    used = table.loc[rows.left_out.isna(), list(report.COLUMNS_READ)]
    conflict = None if learned else answer.conflict()
    return Result(
        headline=conflict_first(conflict, rows.ids, report.headline(model, options.level, used)),
        summary={
            "source": source and source.name,
            "prior": model.prior.describe(),
            **choice.summary,
            "selected_below": options.selected_below,
            "family": model.family,
            "sides": model.sides,
            "level": options.level,
            "alpha": model.alpha,
            "size": size,
            "n_used": len(used),
            "n_left_out": len(table) - len(used),
            "expected_significant": float(used["prob_significant"].sum()),
            "expected_by_chance": report.by_chance(model.alpha, used),
            "n_corrected": int(table["effect_corrected"].count())
            if "effect_corrected" in table
            else None,
            "prior_conflict": conflict and conflict.chance,
            "columns": rows.columns,
        },
        tables={"intervals": table}
        | figures.forest_table(table)
        | effects.posterior_tables(rows, answer)
        | (learning_report.tables(learned) if learned else {}),
        warnings=[*basis.warnings, *cautions(model, rows.sizes, used)],
        attachments=stored.attach(model),
    )


KIND = ShortKind(
    name="intervals",
    question="Where will the P-value of a replication fall?",
    parameters=IntervalsParameters,
    method=lambda options, summary: with_choice(report.method(options, summary), options, summary),
    files=(
        FileSlot(
            help="A table of P-values, in which each row may have its own n, n1, n2, n_rep and df.",
            required=False,
        ),
        LOCI_FILE,
    ),
    prior=PriorSlot(
        forms=(*EFFECT_FORMS, "learn"),
        help=f"{PRIOR_HELP} With a scan or its hits, learn fits one to the file.",
    ),
    preview=lambda job: preview_of(job, _open(job), _check),
    check=_check,
    compute=_compute,
    listings=(
        COLUMNS_LISTING,
        Listing(
            table="intervals",
            columns=(
                *("id", "alias", "log10_p", "log10_p_lower", "log10_p_upper", "prob_significant"),
                *("effect", "effect_corrected", "effect_corrected_lower", "effect_corrected_upper"),
                *("posterior_mean", "prob_wrong_sign"),
                *("log10_flat_p_lower", "log10_flat_p_upper"),
            ),
            strongest_first=("-prob_significant", "log10_p"),
            finding="id",
            standing_out="prob_significant>=0.5",
            follows_input=True,
        ),
        Listing(table="effect", columns=("quantity", "observed", "corrected", "lower", "upper")),
    ),
    columns={
        "n_tests": "tests in the scan",
        "n_used": "rows used",
        "n_left_out": "rows left out",
        "expected_significant": "expected to be significant",
        "expected_by_chance": "of which by chance",
        "n_corrected": "effects corrected",
        "prior_conflict": Chance("prior's chance of such a result"),
        "log10_p": Log10("P"),
        "log10_p_lower": Log10("replication P from"),
        "log10_p_upper": Log10("to"),
        "prob_significant": Chance("chance significant"),
        "posterior_mean": "effect on prior's scale",
        "prob_effect_le_0": Chance("chance effect≤0"),
        "effect_corrected": "corrected",
        "effect_corrected_lower": LowerEnd("effect from", upper="effect_corrected_upper"),
        "effect_corrected_upper": "to",
        "odds_ratio_corrected_lower": LowerEnd(upper="odds_ratio_corrected_upper"),
        "lower": LowerEnd("from", upper="upper"),
        "upper": "to",
        "prob_wrong_sign": Chance("chance wrong sign"),
        "log10_flat_p_lower": Log10("flat prior from"),
        "log10_flat_p_upper": Log10("to"),
        "log10_two_sided_p_lower": Log10(),
        "log10_two_sided_p_upper": Log10(),
        "selected_log10_p": Log10(),
        "stat_lower": LowerEnd(upper="stat_upper"),
    },
    figures={
        "forest": figures.forest,
        "effect": figures.effect,
        "prior": learning_figures.prior,
        "fit": learning_figures.fit,
    },
)
