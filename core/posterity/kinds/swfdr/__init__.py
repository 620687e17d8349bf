"""The kind `swfdr`: what share of a literature's significant results is false."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from posterity.abstracts.formats import Export
from posterity.columns import Log10, LowerEnd
from posterity.kind import FileSlot, Job, Listing, ShortKind
from posterity.kinds.swfdr import figures, reading, report
from posterity.kinds.swfdr.report import Fit
from posterity.methods.swfdr import beta_uniform, normal
from posterity.methods.swfdr.mixture import Likelihood
from posterity.methods.swfdr.normal import NormalSwfdrResult
from posterity.methods.swfdr.reports import Reports, TooFewReportsError
from posterity.methods.swfdr.resampling import DEFAULT_RESAMPLES, FEWEST_RESAMPLES, count_papers
from posterity.options import COMMA_SEPARATED, NAMES_COLUMNS, RARE, FileParameters, Pairs, Seed
from posterity.result import Result

_UNKNOWN_GROUP = "(not given)"
_RATE = ("swfdr", "swfdr_lower", "swfdr_upper")
_WORST_CASE = ("worst_case", "worst_case_lower", "worst_case_upper")


class SwfdrParameters(FileParameters):
    model: Literal["beta-uniform", "normal"] = "beta-uniform"
    """What counts as false: `beta-uniform` counts results with no effect at all, and `normal`
    those from studies with power below 50%."""
    by: Annotated[str | None, NAMES_COLUMNS] = Field(default=None, title="Split by")
    """Also give an estimate for each `journal` or `year`, or each value of a table's column."""
    likelihood: Likelihood = "conditioned"
    """For `beta-uniform`. `published` reproduces Jager and Leek's, which rounding biases low."""
    window: Annotated[tuple[float, ...], COMMA_SEPARATED] = Field(
        default=normal.DEFAULT_WINDOW, min_length=2, max_length=2
    )
    """For `normal`: the range of nonsignificant P-values to fit, as in 0.1,0.9."""
    level: float = Field(default=0.95, ge=0.5, le=0.999)
    """The confidence level of the intervals."""
    resamples: Annotated[int, RARE] = Field(
        default=DEFAULT_RESAMPLES, ge=FEWEST_RESAMPLES, le=10_000
    )
    """How many times to resample the papers for an interval."""
    seed: Annotated[Seed, RARE] = 0
    """Where the resampling starts. The same seed gives the same intervals."""
    column: Annotated[Pairs, RARE] = Field(default={})
    """Which of a table's columns holds what, where it is not the usual, as in p=PVAL or id=Paper.
    Others are abstract, censored, relation, journal and year. A bare id= means none."""

    @model_validator(mode="after")
    def _options_fit_the_model(self) -> Self:
        if self.model == "normal" and self.likelihood != "conditioned":
            raise ValueError("likelihood is for the model 'beta-uniform' alone")
        if self.model != "normal" and self.window != normal.DEFAULT_WINDOW:
            raise ValueError("window is for the model 'normal' alone")
        normal.window_in_hundredths(self.ends)
        return self

    @property
    def ends(self) -> tuple[float, float]:
        return self.window[0], self.window[1]

    def fit(self, reports: Reports) -> Fit:
        """Fit the chosen model."""
        interval: dict[str, Any] = self.model_dump(include={"level", "resamples", "seed"})
        if self.model == "normal":
            return normal.swfdr_normal(reports, window=self.ends, **interval)
        return beta_uniform.swfdr(reports, likelihood=self.likelihood, **interval)

    def left_out(self, reports: Reports) -> "pd.Categorical[str]":
        """Return why the chosen model does not fit each report."""
        if self.model == "normal":
            return normal.left_out(reports, self.ends)
        return beta_uniform.left_out(reports, self.likelihood)


def _estimate(reports: Reports, options: SwfdrParameters) -> tuple[Fit | None, dict[str, Any]]:
    """Return a fit if one can be made, and the numbers that a group and the whole both show."""
    usable = reports.take(np.asarray(options.left_out(reports).isna()))
    numbers: dict[str, Any] = dict.fromkeys(_rates(options))
    numbers |= {"n_used": len(usable), "n_papers": count_papers(usable.papers)}
    try:
        fit = options.fit(reports)
    except TooFewReportsError as error:
        return None, numbers | {"interval_method": None, "no_estimate": str(error)}
    numbers.update(zip(_RATE, (fit.swfdr, *(fit.interval or ())), strict=True))
    if isinstance(fit, NormalSwfdrResult):
        worst = fit.worst_case, *(fit.worst_case_interval or ())
        numbers.update(zip(_WORST_CASE, worst, strict=True))
    return fit, numbers | {"interval_method": fit.interval_method, "no_estimate": None}


def _by_group(reports: Reports, groups: "pd.Series[str]", options: SwfdrParameters) -> pd.DataFrame:
    """Return a row of estimates for each group, in the order of their names."""
    names = groups.fillna(_UNKNOWN_GROUP)
    # Databases differ in a journal's capitals, accents and full stops: "Br. Med. J.", "BR MED J".
    keys = names.str.normalize("NFKC").str.casefold().str.replace(r"\.( |$)", r"\1", regex=True)
    members = names.groupby(keys).indices
    rows = [
        {"group": names.iloc[rows[0]], **_estimate(reports.take(np.asarray(rows)), options)[1]}
        for _, rows in sorted(members.items())
    ]
    types = {"group": "str", **dict.fromkeys(_rates(options), "float64"), "n_used": "int64"}
    types |= {"n_papers": "Int64", "interval_method": "str", "no_estimate": "str"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _rates(options: SwfdrParameters) -> tuple[str, ...]:
    return _RATE + _WORST_CASE if options.model == "normal" else _RATE


def _open(job: Job[SwfdrParameters]) -> tuple[Export | reading.Listed, str | None]:
    return reading.open_file(job.files["data"], job.parameters.column, job.parameters.by)


def _compute(job: Job[SwfdrParameters]) -> Result:
    options, (opened, by) = job.parameters, _open(job)
    tables, about_the_file = reading.read(opened)
    found = tables["reports"]
    reports = reading.reports_of(found)
    fit, estimate = _estimate(reports, options)

    found["id"] = found["id"].fillna(pd.Series(found.index + 1, dtype="str"))
    reasons = found["left_out"].fillna(pd.Series(options.left_out(reports), dtype="str"))
    found["left_out"] = reasons
    tables["reasons"] = reasons.value_counts().rename_axis("reason").reset_index()
    if by is not None:
        tables["groups"] = _by_group(reports, found[by], options)
    headline, warnings = "There are too few P-values for an estimate.", [estimate["no_estimate"]]
    if fit is not None:
        tables["histogram"] = fit.histogram(reports)
        headline = report.headline(fit, options.level)
        warnings = report.cautions(fit, tables["histogram"])
    return Result(
        headline=headline,
        summary={
            "model": options.model,
            **estimate,
            "level": options.level,
            **(report.details(fit) if fit else {}),
            "by": options.by,
            "n_reports": len(found),
            "n_left_out": int(reasons.notna().sum()),
            **about_the_file,
            "columns": dict(opened.columns),
        },
        tables=tables,
        warnings=warnings,
    )


KIND = ShortKind(
    name="swfdr",
    question="What share of a literature's significant results is false?",
    parameters=SwfdrParameters,
    method=lambda options, summary: report.method(
        summary, likelihood=options.likelihood, window=options.ends, resamples=options.resamples
    ),
    files=(
        FileSlot(
            help="Abstracts (PubMed XML, MEDLINE, RIS, Europe PMC JSON, or a table with a column "
            "'abstract'), or a table of the P-values that papers report."
        ),
    ),
    check=lambda job: reading.check(_open(job)[0]),
    compute=_compute,
    listings=(
        Listing(table="reports", columns=("id", "relation", "log10_p", "snippet", "left_out")),
        Listing(table="reasons", columns=("reason", "count")),
        Listing(
            table="groups",
            columns=(
                *("group", "swfdr", "swfdr_lower", "swfdr_upper", "worst_case", "n_used"),
                "no_estimate",
            ),
            strongest_first=("-n_used",),
            finding="group",
        ),
    ),
    quoting_tables=("reports", "skipped"),
    columns={
        "swfdr": "share false",
        "swfdr_lower": LowerEnd("lower", upper="swfdr_upper"),
        "swfdr_upper": "upper",
        "worst_case_lower": LowerEnd("worst case, lower", upper="worst_case_upper"),
        "worst_case_upper": "worst case, upper",
        "n_used": "reports usable",
        "n_papers": "their papers",
        "interval_method": "interval from",
        "share_significant": "significant, expected",
        "observed_share": "significant, observed",
        "rate_wrong_sign": "share with the wrong sign",
        "n_reports": "reports found",
        "n_left_out": "reports left out",
        "n_abstracts": "abstracts searched",
        "n_without_abstract": "records with no abstract",
        "n_duplicates": "duplicate records",
        "id": "paper",
        "log10_p": Log10("P"),
        "reasons": "reports left out",
    },
    figures={"fit": figures.fit, "groups": figures.groups},
)
