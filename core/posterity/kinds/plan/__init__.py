"""The kind `plan`: how large a replication must be."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, PriorSlot, ShortKind
from posterity.kinds._replication.reading import (
    Rows,
    StudyParameters,
    preview_rows,
    read_rows,
    rows_if_quick,
)
from posterity.kinds.intervals import report as intervals_report
from posterity.kinds.plan import figures
from posterity.methods.planning import LARGEST_RATIO, PlanResult, check_chance, plan_studies
from posterity.methods.replication.model import Question
from posterity.methods.replication.sizes import REPLICATION_SIZES
from posterity.notation import format_chance, format_value
from posterity.numerics import LN10
from posterity.previews import COLUMNS_LISTING, NO_FILE
from posterity.priors import EFFECT_FORMS, FlatPrior, as_effect_prior
from posterity.result import Result
from posterity.tables import open_table

MOST_ROWS = {"z": 100_000, "t": 1000, "chi2": 1000, "f": 1000}

_POINTS_PER_DECADE = 10


class PlanParameters(StudyParameters):
    chance: float = Field(default=0.8, gt=0, lt=1)
    """The chance of a significant replication that you want."""


def _question(job: Job[PlanParameters]) -> Question:
    options = job.parameters
    check_chance(options.chance, options.alpha)
    assert job.prior is not None
    return Question(
        prior=as_effect_prior(job.prior),
        family=options.family,
        given_sides=options.sides,
        level=0.95,
        alpha=options.alpha,
    )


def _studies(rows: Rows, question: Question) -> Rows:
    """Return the rows without any replication's size, which is what the plan finds."""
    if len(rows.log_p) > (most := MOST_ROWS[question.family]):
        message = f"A plan takes up to {most:,} findings. Give those that you mean to replicate."
        raise InputError(message, field="data")
    sizes = {name: size for name, size in rows.design.sizes.items() if "_rep" not in name}
    dfs = {name: df for name, df in rows.design.dfs.items() if "_rep" not in name}
    columns = {role: column for role, column in rows.columns.items() if "_rep" not in role}
    design = replace(rows.design, sizes=sizes, dfs=dfs)
    return replace(rows, design=design, columns=columns).fit_for(question)


def _check(job: Job[PlanParameters]) -> None:
    question = _question(job)
    if rows := rows_if_quick(job.files.get("data"), job.parameters, question):
        rows = _studies(rows, question)
        question.check(rows.log_p, rows.design)


def _preview(job: Job[PlanParameters]) -> Result:
    if "data" in job.files and job.parameters.p is None:
        table = open_table(job.files["data"])
        return preview_rows(table, job.parameters, _question(job), with_replication=False)
    _check(job)
    return NO_FILE


def _compute(job: Job[PlanParameters]) -> Result:
    options, question = job.parameters, _question(job)
    rows = _studies(read_rows(job.files.get("data"), options, question), question)
    found = plan_studies(question, rows.log_p, rows.design, options.chance)
    table = rows.table(
        {
            "log10_p": rows.log_p / LN10,
            **found.sizes(),
            "size_ratio": found.size_ratio,
            "chance_at_same_size": found.chance_at_same_size,
            "chance_limit": found.chance_limit,
        }
    )
    used = table[rows.left_out.isna()]
    reachable = used.dropna(subset="size_ratio")
    summary: dict[str, Any] = {
        "prior": question.prior.describe(),
        "chance": options.chance,
        "alpha": options.alpha,
        "size": intervals_report.size_meaning(question, rows.design),
        "n_used": len(used),
        "n_left_out": len(table) - len(used),
        "n_reachable": len(reachable),
        "size_ratio": reachable["size_ratio"].item() if len(used) == len(reachable) == 1 else None,
        "chance_limit": float(used["chance_limit"].mean()),
        "columns": rows.columns,
    }
    return Result(
        headline=_headline(found, used, reachable),
        summary=summary,
        tables={"plan": table, "curve": _curve(found, summary["size_ratio"] or 1.0)},
        warnings=[*rows.warnings, *intervals_report.cautions(question, rows.design, used)],
    )


def _curve(found: PlanResult, needed: float) -> pd.DataFrame:
    question = found.question
    first = min(-1, int(np.floor(np.log10(needed / 2))))
    last = np.clip(np.ceil(np.log10(needed * 2)), 2, np.log10(LARGEST_RATIO[question.family]))
    ratios = np.logspace(first, last, int(last - first) * _POINTS_PER_DECADE + 1)
    plans = {"chance": found}
    if question.family == "z" and not isinstance(question.prior, FlatPrior):
        plans["flat_chance"] = replace(found, question=replace(question, prior=FlatPrior()))
    chances = {
        name: [np.nanmean(one.chance_at(ratio)) for ratio in ratios] for name, one in plans.items()
    }
    return pd.DataFrame({"size_ratio": ratios, **chances})


def _headline(found: PlanResult, used: pd.DataFrame, reachable: pd.DataFrame) -> str:
    question = found.question
    sided = "one-sided " if question.law.signed else ""
    goal = f"{intervals_report.a_percent(found.chance)} chance of {sided}P ≤ {question.alpha:g}"
    if reachable.empty:
        limit = used["chance_limit"].max()
        whose = "the chance" if len(used) == 1 else "even the best one's chance"
        if limit > found.chance:
            most = LARGEST_RATIO[question.family]
            return f"No replication up to {most:,.0f} times the study's size has {goal}."
        return (
            f"No size gives {goal}: however large it is, {whose} stops at {format_chance(limit)}."
        )
    ratio = format_value("", float(reachable["size_ratio"].median()))
    if len(used) > 1:
        rest = "" if len(reachable) == len(used) else "; for the rest no size is enough"
        return (
            f"{len(reachable):,} of these {len(used):,} findings can have {goal}, with a median of "
            f"{ratio} times the study's size{rest}."
        )
    row = reachable.iloc[0]
    sizes = [f"{name[:-4]} = {row[name]:,.0f}" for name in REPLICATION_SIZES if name in row]
    size = f"{' and '.join(sizes)}, which is " if sizes else ""
    return f"For {goal}, a replication needs {size}{ratio} times the study's size."


def _method(options: PlanParameters, summary: Mapping[str, Any]) -> str:
    return (
        f"The replication's size was chosen to give a {100 * options.chance:g}% chance of a "
        f"one-sided P-value of at most {options.alpha:g}, averaged over the posterior distribution "
        "of the effect (Vsevolozhskaya et al. 2017)."
    )


KIND = ShortKind(
    name="plan",
    question="How large must a replication be, and is any size enough?",
    parameters=PlanParameters,
    method=_method,
    files=(FileSlot(help="A table of the findings to replicate.", required=False),),
    prior=PriorSlot(forms=EFFECT_FORMS, help=intervals_report.PRIOR_HELP),
    check=_check,
    preview=_preview,
    compute=_compute,
    listings=(
        COLUMNS_LISTING,
        Listing(
            table="plan",
            columns=(
                *("id", "log10_p", "n_rep", "n1_rep", "n2_rep", "size_ratio"),
                *("chance_at_same_size", "chance_limit"),
            ),
            strongest_first=("size_ratio", "log10_p"),
            finding="id",
            follows_input=True,
        ),
    ),
    labels={
        "chance": "chance wanted",
        "n_used": "rows used",
        "n_left_out": "rows left out",
        "n_reachable": "rows for which a size is enough",
        "log10_p": "P",
        "n_rep": "n needed",
        "n1_rep": "n1 needed",
        "n2_rep": "n2 needed",
        "size_ratio": "times the study's size",
        "chance_limit": "chance at any size, at most",
    },
    figures={"curve": figures.curve},
)
