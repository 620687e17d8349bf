"""The kind `groups`: more sets of variables, tested against a Doublethink run's stored models."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from pydantic import Field

from posterity.errors import InputError
from posterity.kind import EarlierSlot, Job, Listing, ShortKind
from posterity.methods.doublethink.report.attachments import posterior_in
from posterity.methods.doublethink.report.evidence import (
    COLUMNS,
    COLUMNS_SHOWN,
    STRONGEST_FIRST,
    find_groups,
    weigh_groups,
)
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.notation import count_of, some_of
from posterity.options import Groups, Parameters
from posterity.references import Paragraph
from posterity.result import Result

_MOST_GROUPS = 10_000
_INHERITED = ("outcome", "n", "n_variables", "mu", "h", "tau", "fdr", "fwer", "method", "converged")


class GroupsParameters(Parameters):
    group: Groups = Field(min_length=1, max_length=_MOST_GROUPS)
    """Variables to test together. A factor's name stands for all its levels."""


def _the_run(job: Job[GroupsParameters]) -> Result:
    if len(job.earlier) > 1:
        raise InputError("Groups are tested against one run at a time.", field="earlier")
    return job.earlier[0]


def _check(job: Job[GroupsParameters]) -> None:
    find_groups(_the_run(job).tables["variables"], job.parameters.group)


def _compute(job: Job[GroupsParameters]) -> Result:
    run = _the_run(job)
    summary = {name: run.summary[name] for name in _INHERITED}
    table = weigh_groups(
        posterior_in(run.attachments),
        Thresholds.of(run.summary),
        run.tables["variables"],
        job.parameters.group,
        converged=summary["converged"],
    )
    at_least = table["log10_odds_bound"].where(table["log10_odds_bound"] > 0)
    is_above = table["log10_odds"].fillna(at_least) > math.log10(summary["tau"])
    # What is doubtful about the run is as doubtful about its groups.
    warnings = list(run.warnings)
    if len(unproven := table["group"][at_least.notna() & ~is_above]):
        warnings.append(
            f"The odds of {some_of(unproven.tolist())} are only bounded, and may be above tau. "
            "For a number, extend the run with these groups."
        )
    return Result(
        headline=_headline(table, table["group"][is_above].tolist(), summary),
        summary={"n_groups": len(table), "n_significant": int(is_above.sum()), **summary},
        tables={"groups": table},
        warnings=warnings,
    )


def _headline(table: pd.DataFrame, significant: list[str], summary: Mapping[str, Any]) -> str:
    opening = "Of" if summary["converged"] else "Not converged, so only provisional: of"
    found = count_of(len(significant), "has", "have") if significant else "none has"
    names = f": {some_of([f'({name})' for name in significant])}" if significant else ""
    return (
        f"{opening} {count_of(len(table), 'group')}, {found} posterior odds above "
        f"{summary['tau']:.3g} of holding a direct effect on {summary['outcome']}, "
        f"given the other columns{names}."
    )


def _method(options: GroupsParameters, summary: Mapping[str, Any]) -> Paragraph:
    caveat = "" if summary["converged"] else ", whose chains had NOT converged"
    return Paragraph(
        f"The posterior of a Doublethink analysis of {summary['outcome']} (Fryer et al. 2023; "
        f"Arning et al. 2026){caveat} was used to test {count_of(summary['n_groups'], 'group')} "
        f"of variables, at posterior odds of {summary['tau']:.3g}. The test is closed, so its "
        "error rates hold however many groups are tried.",
        cites=("Fryer et al. 2023", "Arning et al. 2026"),
    )


KIND = ShortKind(
    name="groups",
    question="Does a set of variables hold a direct effect, by an earlier Doublethink run?",
    parameters=GroupsParameters,
    method=_method,
    earlier=EarlierSlot(kinds=("doublethink",), help="The doublethink run whose models to use."),
    check=_check,
    compute=_compute,
    listings=(
        Listing(
            table="groups",
            columns=("group", *COLUMNS_SHOWN, "caution"),
            strongest_first=STRONGEST_FIRST,
            finding="columns",
        ),
    ),
    columns={
        **COLUMNS,
        "n": "rows used",
        "n_variables": "variables",
        "n_groups": "groups",
        "n_significant": "significant",
    },
)
