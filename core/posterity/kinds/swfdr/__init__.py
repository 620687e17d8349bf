"""The kind `swfdr`: what share of a literature's significant results is false."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from posterity.abstracts.columns import find_columns
from posterity.abstracts.formats import Export, as_export, open_export
from posterity.abstracts.reports import DUPLICATE, audit_of, check_has_abstracts
from posterity.abstracts.tabular import read_listed, with_p_column
from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, ShortKind
from posterity.kinds.swfdr import figures, report, summaries
from posterity.kinds.swfdr.options import SwfdrParameters
from posterity.methods.swfdr.histogram import histogram
from posterity.methods.swfdr.resampling import IntervalMethod
from posterity.notation import count_of
from posterity.result import Result
from posterity.tables import Table

_OF_EVERY_PAPER = ("journal", "year")


@dataclass(frozen=True)
class _Listed:
    """A table of P-values, with its columns by role."""

    table: Table
    columns: Mapping[str, str]


def _open(job: Job[SwfdrParameters]) -> tuple[Export | _Listed, str | None]:
    """Return the file, and the column of its audit that `by` means."""
    options, opened = job.parameters, open_export(job.files["data"])
    by = None if options.by is None else options.by.strip().casefold()
    if isinstance(opened, Export):
        if options.column:
            message = f"{opened.name} is {opened.format}, which has no columns to name."
            raise InputError(message, field="column")
        if by is not None and by not in _OF_EVERY_PAPER:
            raise InputError(f"{opened.format} can be split by journal or year.", field="by")
        return opened, by
    columns = find_columns(opened, options.column)
    if options.by is not None and not (by in _OF_EVERY_PAPER and by in columns):
        columns["group"], by = opened.find(options.by, field="by"), "group"
    if "abstract" in columns:
        return as_export(opened, columns), by
    return _Listed(opened, with_p_column(opened, columns)), by


def _check(job: Job[SwfdrParameters]) -> None:
    opened, _ = _open(job)
    if isinstance(opened, Export):
        check_has_abstracts(opened)
    elif opened.table.is_small:
        read_listed(opened.table, opened.columns)


def _read(opened: Export | _Listed) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """Return the tables that account for the file, and what the summary says of it."""
    if isinstance(opened, _Listed):
        reports = read_listed(opened.table, opened.columns)
        return {"reports": reports}, {"format": "table of P-values"}
    audit = audit_of(opened)
    n_duplicates = int((audit.skipped["reason"] == DUPLICATE).sum())
    return {"reports": audit.reports, "skipped": audit.skipped}, {
        "format": opened.format,
        "n_abstracts": audit.n_abstracts,
        "n_without_abstract": len(audit.skipped) - n_duplicates,
        "n_duplicates": n_duplicates,
    }


def _compute(job: Job[SwfdrParameters]) -> Result:
    options, (opened, by) = job.parameters, _open(job)
    tables, about_the_file = _read(opened)
    audit = tables["reports"]
    reports = summaries.reports_of(audit)
    fit, estimate = summaries.estimate(reports, options)

    audit["id"] = audit["id"].fillna(pd.Series(audit.index + 1, dtype="str"))
    reasons = audit["left_out"].fillna(pd.Series(options.left_out(reports), dtype="str"))
    audit["left_out"] = reasons
    tables["reasons"] = reasons.value_counts().rename_axis("reason").reset_index()
    if by is not None:
        tables["groups"] = summaries.by_group(reports, audit[by], options)
    headline, warnings = "There are too few P-values for an estimate.", [estimate["no_estimate"]]
    if fit is not None:
        tables["histogram"] = histogram(reports, fit)
        headline = report.headline(fit, options.level)
        warnings = report.cautions(fit, tables["histogram"])
    return Result(
        headline=headline,
        summary={
            "model": options.model,
            **estimate,
            "level": options.level,
            **(summaries.details(fit) if fit else {}),
            "by": options.by,
            "n_reports": len(audit),
            "n_left_out": int(reasons.notna().sum()),
            **about_the_file,
            "columns": dict(opened.columns),
        },
        tables=tables,
        warnings=warnings,
    )


def _method(options: SwfdrParameters, summary: Mapping[str, Any]) -> str:
    if options.model == "normal":
        lower, upper = options.ends
        model = (
            "The share of significant results that come from studies with power below 50% was "
            "estimated with a normal model of the z statistics (Alea Deum 2013), fitted to the "
            f"reported P-values between {lower:g} and {upper:g}."
        )
    else:
        model = (
            "The share of significant results with no real effect was estimated with a "
            "beta-uniform mixture that allows for rounded and censored reports (Jager and Leek "
            "2014), by maximum likelihood"
        )
        conditioned = ", conditioned on P < 0.045 to avoid the bias from rounding to 0.05."
        model += conditioned if options.likelihood == "conditioned" else "."
    if source := summary["interval_method"]:
        model += f" The {100 * options.level:g}% interval is from {_describe(source, options)}."
    if "n_abstracts" not in summary:
        return model
    return f"P-values were extracted from {count_of(summary['n_abstracts'], 'abstract')}. {model}"


def _describe(interval_method: IntervalMethod, options: SwfdrParameters) -> str:
    if interval_method == "profile likelihood":
        return "the profile likelihood"
    drawn = "whole papers" if interval_method == "papers resampled" else "the reports"
    widened = ", widened to hold the profile likelihood's where the model fits badly"
    resamples = f"{options.resamples:,} resamples of {drawn}"
    return resamples if options.model == "normal" else resamples + widened


KIND = ShortKind(
    name="swfdr",
    question="What share of a literature's significant results is false?",
    parameters=SwfdrParameters,
    method=_method,
    files=(
        FileSlot(
            help="Abstracts (PubMed XML, MEDLINE, RIS, Europe PMC JSON, or a table with a column "
            "'abstract'), or a table of the P-values that papers report."
        ),
    ),
    check=_check,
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
    labels={
        "swfdr": "share false",
        "swfdr_lower": "lower",
        "swfdr_upper": "upper",
        "worst_case_lower": "worst case, lower",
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
        "log10_p": "P",
        "reasons": "reports left out",
    },
    figures={"fit": figures.fit, "groups": figures.groups},
)
