"""The kind `learn-prior`: how large the effects in a field tend to be."""

from typing import Annotated, Literal

from pydantic import Field

from posterity.columns import Chance, Log10, LowerEnd
from posterity.errors import InputError
from posterity.kind import EarlierSlot, FileSlot, Job, Listing, ShortKind
from posterity.kinds._replication.only import corrected
from posterity.kinds._replication.options import SampleSizeParameters, Threshold
from posterity.kinds._replication.reading import StudyTable
from posterity.kinds._replication.samples import tests_in
from posterity.kinds._scans.findings import doubt_of_learning
from posterity.kinds._scans.options import InflationParameters
from posterity.kinds._scans.wording import after_inflation
from posterity.kinds.learn_prior import figures, report
from posterity.kinds.learn_prior.reading import Reading, read_earlier, read_pairs
from posterity.kinds.score.figures import calibration
from posterity.methods.learning import learn
from posterity.methods.learning.gathering import gather
from posterity.options import NAMES_COLUMNS, RARE, Df, Sides, Size, TestsParameters
from posterity.previews import COLUMNS_LISTING, NO_FILE, preview_columns
from posterity.priors import LearnFromData, Scale
from posterity.result import Result
from posterity.scans import assign_roles
from posterity.scans.pairs import PairedColumns
from posterity.tables import Table, open_table


class _LearningParameters(TestsParameters):
    selected_below: Threshold | None = None
    """The P-value below which no test was left out of the table, such as 5e-8, or 1 for a full
    scan. A clean cut is found without it."""
    scale: Scale | None = None
    """What the prior is on. By default, tests with standard errors show how their effects grow with
    those; others are on standardized effects if there are sizes, else z. Pairs are on z."""
    family: Annotated[Literal["z", "t"] | None, RARE] = None
    """The tests' statistic. By default t, if the file's own numbers show it, and otherwise z."""
    df: Annotated[Df | None, RARE] = Field(default=None, title="Degrees of freedom")
    """Of every t test, if the file does not show them."""
    hold_out: Annotated[str | None, NAMES_COLUMNS] = None
    """For pairs: a column, such as the project, each of whose groups is forecast from the others
    as a check. By default each fifth of the pairs is."""
    sides: Sides = 2
    """Whether the P-values given are one- or two-sided."""


class LearnPriorParameters(InflationParameters, SampleSizeParameters, _LearningParameters):
    n: Size | None = Field(default=None, title="Sample size")
    """The effective sample size of every test, if the file has no column for it."""
    rho: Annotated[float | None, RARE] = Field(default=None, ge=0, le=1)
    """The correlation to assume between the true effects of a study and its replication. By
    default pairs estimate it, and without pairs it is 1."""


def _table(job: Job[LearnPriorParameters]) -> Table | None:
    if ("data" in job.files) == bool(job.earlier):
        raise InputError("Give either a file to learn from, or earlier runs.", field="data")
    return None if job.earlier else open_table(job.files["data"])


def _refuse(options: LearnPriorParameters, names: tuple[str, ...], case: str) -> None:
    for name in names:
        if getattr(options, name) != LearnPriorParameters.model_fields[name].default:
            raise InputError(f"{name} does not apply to {case}.", field=name)


def _as_tests(table: Table, options: LearnPriorParameters) -> StudyTable:
    return StudyTable(
        table, options, LearnFromData(), options.family, options.sides, with_replication=False
    )


def _read(job: Job[LearnPriorParameters], table: Table | None) -> Reading:
    options = job.parameters
    if table is None:
        _refuse(
            options,
            ("hold_out", "sides", "n", "n1", "n2", "column", "family", "df", "inflation"),
            "earlier runs",
        )
        return read_earlier(job.earlier, options.selected_below)
    paired = PairedColumns.find(table, options.column)
    if paired.has_outcomes:
        _refuse(
            options,
            ("selected_below", "n", "n1", "n2", "family", "df", "inflation"),
            f"the pairs in {table.name}",
        )
        return read_pairs(table, paired, options.sides, options.hold_out, options.test)
    _refuse(options, ("hold_out",), f"{table.name}, which has no column such as p_rep or z_rep")
    studies = _as_tests(table, options)
    rows = corrected(studies.read(), options)
    return Reading(
        samples=[tests_in(rows, options.selected_below)],
        n_rows=len(rows.log_p),
        columns=studies.columns(),
        warnings=rows.warnings,
        tests=rows.tests,
    )


def _check(job: Job[LearnPriorParameters]) -> None:
    if (table := _table(job)) is None:
        return
    assign_roles(table, PairedColumns.find(table, job.parameters.column).original)
    if table.is_small:
        gather(_read(job, table).samples, job.parameters.scale)


def _preview(job: Job[LearnPriorParameters]) -> Result:
    options = job.parameters
    if (table := _table(job)) is None:
        return NO_FILE
    paired = PairedColumns.find(table, options.column)
    if not paired.has_outcomes:
        return _as_tests(table, options).preview()
    roles = assign_roles(table, paired.original)
    columns = roles.columns | {f"{role}_rep": name for role, name in paired.replication.items()}
    if options.hold_out is not None:
        columns["hold_out"] = table.find(options.hold_out, field="hold_out")
    return preview_columns(table, roles, columns)


def _compute(job: Job[LearnPriorParameters]) -> Result:
    reading = _read(job, _table(job))
    learned = learn(reading.samples, scale=job.parameters.scale, rho=job.parameters.rho)
    summary = report.summary(learned)
    doubt = doubt_of_learning(reading.tests, job.parameters) if summary["share_real_lower"] else []
    return Result(
        headline=" ".join([report.headline(learned), *doubt]),
        summary=summary
        | {"n_left_out": reading.n_rows - summary["n_used"], "columns": reading.columns},
        tables=report.tables(learned),
        warnings=[*reading.warnings, *learned.warnings],
        learned_prior=learned.prior,
    )


KIND = ShortKind(
    name="learn-prior",
    question="How large do effects tend to be here, going by a scan, its hits or replications?",
    parameters=LearnPriorParameters,
    method=lambda options, summary: after_inflation(report.method(options, summary), options),
    files=(
        FileSlot(
            help="A scan, its hits, or originals with their replications (as p and p_rep).",
            required=False,
        ),
    ),
    earlier=EarlierSlot(
        kinds=("fdr", "intervals", "score"),
        help="An earlier run to learn from, in place of a file. May be repeated.",
        required=False,
    ),
    check=_check,
    preview=_preview,
    compute=_compute,
    makes_prior=True,
    listings=(
        COLUMNS_LISTING,
        Listing(table="sources", columns=("source", "design", "rows", "selected_log10_p")),
        Listing(table="prior", columns=("mean", "sd", "weight")),
        Listing(table="calibration", columns=("level", "coverage", "flat_coverage")),
    ),
    columns={
        "n_used": "rows used",
        "n_left_out": "rows left out",
        "se_exponent": "effects grow as SE to the power",
        "df": "degrees of freedom",
        "moderation_df": "of which from moderation",
        "share_null": "share with no effect",
        "share_real": "share with an effect",
        "share_real_lower": LowerEnd("at least (95%)", upper="share_real_upper"),
        "share_real_upper": "at most, since tiny ones look null",
        "is_skewed": "skewed",
        "rho": "rho, between true effects",
        "rho_lower": LowerEnd("rho at least (95%)", upper="rho_upper"),
        "rho_upper": "rho at most (95%)",
        "fits": "passed its check",
        "largest_gap": "largest gap in fit",
        "held_out_coverage": "95% coverage, held out",
        "held_out_interval_score": "interval score, held out",
        "flat_coverage": "coverage by flat",
        "flat_interval_score": "interval score by flat",
        "selected_log10_p": Log10("selected at P"),
        "sd": "SD",
        "prob_wrong_sign": Chance(),
    },
    figures={"prior": figures.prior, "fit": figures.fit, "calibration": calibration},
)
