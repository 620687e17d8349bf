"""The kind `intervals`: where the P-value of a replication will fall."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, PriorSlot, ShortKind
from posterity.kinds._replication import stored
from posterity.kinds._replication.reading import (
    Rows,
    StudyParameters,
    outline,
    preview_rows,
    read_rows,
    rows_if_quick,
)
from posterity.kinds.intervals import figures, report
from posterity.kinds.intervals.corrections import effect_columns
from posterity.kinds.learn_prior import figures as learning_figures
from posterity.kinds.learn_prior import report as learning_report
from posterity.kinds.learn_prior.reading import Threshold, tests_in
from posterity.methods.learning import ANY_PRIOR, LearningResult, learn
from posterity.methods.learning.gathering import gather
from posterity.methods.replication.design_checks import check_n_rep
from posterity.methods.replication.model import Question
from posterity.methods.replication.sizes import scale_of
from posterity.numerics.levels import HIGHEST_LEVEL
from posterity.options import RARE, Df, Size
from posterity.previews import COLUMNS_LISTING, NO_FILE
from posterity.priors import EFFECT_FORMS, SCALES, LearnFromData, Scale, as_effect_prior
from posterity.result import Result
from posterity.tables import open_table


class IntervalsParameters(StudyParameters):
    level: float = Field(default=0.95, gt=0, le=HIGHEST_LEVEL)
    """The chance that the interval covers the replication."""
    n_rep: Size | None = None
    """The replication's size, on the scale of n. By default it is the study's."""
    n1_rep: Annotated[Size | None, RARE] = None
    """The size of the replication's first group, if the study has n1 and n2."""
    n2_rep: Annotated[Size | None, RARE] = None
    """The size of the replication's second group."""
    se_rep: Annotated[Size | None, RARE] = None
    """The standard error that the replication will have, in place of its size."""
    df_rep: Annotated[Df | None, RARE] = None
    """The replication's degrees of freedom. By default the study's, grown with its size."""
    selected_below: Annotated[Threshold | None, RARE] = None
    """For the prior `learn`: the P-value below which no test was left out of the file, or 1 for a
    full scan. A clean cut is found without it."""
    scale: Annotated[Scale | None, RARE] = None
    """What the prior is to be on. `learn` learns on it, and a prior on another is refused."""


def _question(job: Job[IntervalsParameters]) -> Question:
    """Return the job's question, with a stand-in for a prior that is yet to be learned."""
    options = job.parameters
    assert job.prior is not None
    if isinstance(job.prior, LearnFromData):
        if "data" not in job.files or options.family not in ("z", "t"):
            raise InputError("A prior is learned from a file of z or t tests.", field="prior")
        prior = as_effect_prior(ANY_PRIOR)
    else:
        prior = as_effect_prior(job.prior)
        if options.selected_below is not None:
            message = "selected_below is for the prior learn. No other depends on the selection."
            raise InputError(message, field="selected_below")
        if options.scale and (scale := scale_of(prior)) and scale != options.scale:
            message = f"This prior ({prior.describe()}) describes {SCALES[scale]}, and so says"
            raise InputError(f"{message} nothing about {SCALES[options.scale]}.", field="prior")
    return Question(
        prior=prior,
        family=options.family,
        given_sides=options.sides,
        level=options.level,
        alpha=options.alpha,
    )


def _learn(job: Job[IntervalsParameters], rows: Rows, sides: int) -> LearningResult | None:
    if not isinstance(job.prior, LearnFromData):
        return None
    options = job.parameters
    return learn([tests_in(rows, sides, options.selected_below)], scale=options.scale, rho=None)


def _check_n_rep(job: Job[IntervalsParameters], question: Question) -> None:
    if job.parameters.n_rep is not None:
        check_n_rep(outline(job.files.get("data"), job.parameters, question), question.prior)


def _check(job: Job[IntervalsParameters]) -> None:
    question = _question(job)
    _check_n_rep(job, question)
    if rows := rows_if_quick(job.files.get("data"), job.parameters, question):
        if isinstance(job.prior, LearnFromData):
            tests = tests_in(rows, question.sides, job.parameters.selected_below)
            gather([tests], job.parameters.scale)
        rows = rows.fit_for(question)
        question.check(rows.log_p, rows.design)


def _preview(job: Job[IntervalsParameters]) -> Result:
    if "data" in job.files and job.parameters.p is None:
        _check_n_rep(job, question := _question(job))
        return preview_rows(open_table(job.files["data"]), job.parameters, question)
    _check(job)
    return NO_FILE


def _compute(job: Job[IntervalsParameters]) -> Result:
    question, source = _question(job), job.files.get("data")
    given = read_rows(source, job.parameters, question)
    if learned := _learn(job, given, question.sides):
        question = replace(question, prior=learned.prior)
    rows = given.fit_for(question)
    answer = question.answer(rows.log_p, rows.design)
    table = rows.table(
        answer.columns()
        | (effect_columns(rows.tests, answer) if rows.tests else {})
        | stored.design_columns(given.design)
    )
    size = report.size_meaning(question, rows.design)
    if size is None:
        del table["posterior_mean"]
    used = table.loc[rows.left_out.isna(), list(report.COLUMNS_READ)]
    return Result(
        headline=report.headline(question, used),
        summary={
            "source": source and source.name,
            "prior": question.prior.describe(),
            "selected_below": job.parameters.selected_below,
            "family": question.family,
            "sides": question.sides,
            "level": question.level,
            "alpha": question.alpha,
            "size": size,
            "n_used": len(used),
            "n_left_out": len(table) - len(used),
            "expected_significant": float(used["prob_significant"].sum()),
            "columns": rows.columns,
        },
        tables={"intervals": table}
        | figures.forest_table(table)
        | (learning_report.tables(learned) if learned else {}),
        warnings=[
            *rows.warnings,
            *(learned.warnings if learned else ()),
            *report.cautions(question, rows.design, used),
        ],
        attachments=stored.attach(question),
    )


def _method(options: IntervalsParameters, summary: Mapping[str, Any]) -> str:
    source = "Cumming 2008" if summary["prior"] == "flat" else "Vsevolozhskaya et al. 2017"
    return (
        f"We computed {100 * options.level:g}% prediction intervals for the one-sided P-value of a "
        f"replication ({source}), from {('one', 'two')[summary['sides'] - 1]}-sided P-values of "
        f"{options.family} tests, and the chance that it is at most {options.alpha:g}."
    )


KIND = ShortKind(
    name="intervals",
    question="Where will the P-value of a replication fall?",
    parameters=IntervalsParameters,
    method=_method,
    files=(
        FileSlot(
            help="A table of P-values, in which each row may have its own n, n1, n2, n_rep and df.",
            required=False,
        ),
    ),
    prior=PriorSlot(
        forms=(*EFFECT_FORMS, "learn"),
        help=f"{report.PRIOR_HELP} With a scan or its hits, learn fits one to the file.",
    ),
    preview=_preview,
    check=_check,
    compute=_compute,
    listings=(
        COLUMNS_LISTING,
        Listing(
            table="intervals",
            columns=(
                *("id", "log10_p", "log10_p_lower", "log10_p_upper", "prob_significant"),
                *("effect", "effect_corrected", "posterior_mean", "prob_wrong_sign"),
                *("log10_flat_p_lower", "log10_flat_p_upper"),
            ),
            strongest_first=("-prob_significant", "log10_p"),
            finding="id",
            standing_out="prob_significant>=0.5",
            follows_input=True,
        ),
    ),
    labels={
        "n_used": "rows used",
        "n_left_out": "rows left out",
        "expected_significant": "expected to replicate",
        "log10_p": "P",
        "log10_p_lower": "replication P from",
        "log10_p_upper": "to",
        "prob_significant": "chance significant",
        "posterior_mean": "effect on prior's scale",
        "prob_effect_le_0": "chance effect≤0",
        "effect_corrected": "corrected",
        "prob_wrong_sign": "chance wrong sign",
        "log10_flat_p_lower": "flat prior from",
        "log10_flat_p_upper": "to",
    },
    figures={
        "forest": figures.forest,
        "prior": learning_figures.prior,
        "fit": learning_figures.fit,
    },
)
