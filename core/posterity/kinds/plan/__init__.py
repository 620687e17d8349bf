"""The kind `plan`: how large a replication must be, or what to take to one of a given size."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import pandas as pd
from pydantic import Field, model_validator

from posterity.columns import Chance, Log10
from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, PriorSlot, ShortKind
from posterity.kinds._replication.forecasting import (
    basis_of,
    check_rows,
    open_under_prior,
    preview_of,
)
from posterity.kinds._replication.only import (
    Choice,
    OnlyParameters,
    choose,
    with_choice,
)
from posterity.kinds._replication.options import (
    PRIOR_HELP,
    ReplicationSizeParameters,
    StudyParameters,
)
from posterity.kinds._replication.reading import (
    Rows,
    StudyTable,
    read_rows,
    rows_if_quick,
)
from posterity.kinds._replication.report import cautions, conflict_first
from posterity.kinds._scans.options import LOCI_FILE
from posterity.kinds.plan import figures, list_to_take, size_needed
from posterity.methods.planning import check_chance
from posterity.methods.replication.conflict import find_conflict
from posterity.methods.replication.model import alpha_of
from posterity.methods.replication.sizes import OF_REPLICATION
from posterity.numerics import LN10
from posterity.options import Size
from posterity.previews import COLUMNS_LISTING
from posterity.priors import EFFECT_FORMS
from posterity.references import Paragraph
from posterity.result import Result

MOST_ROWS = {"z": 100_000, "t": 1000, "chi2": 1000, "f": 1000}

_USUAL_CHANCE = 0.8


class PlanParameters(OnlyParameters, ReplicationSizeParameters, StudyParameters):
    n_rep: Size | None = Field(default=None, title="Replication's size")
    """The replication's size, on the scale of n, if that is settled. The plan then says which
    findings to take, and how many will replicate after correcting for their number."""
    n1_rep: Size | None = Field(default=None, title="Replication's first group")
    """The replication's cases, or its first group, in place of n_rep."""
    n2_rep: Size | None = Field(default=None, title="Replication's second group")
    """The replication's controls, or its second group."""
    chance: float = Field(default=_USUAL_CHANCE, gt=0, lt=1)
    """The chance of a significant replication that you want, if its size is open."""
    most: int | None = Field(default=None, ge=1, lt=2**53, title="Most findings to take")
    """The most findings that a replication of a given size can test."""

    @property
    def is_sized(self) -> bool:
        """Whether the replication's size is given, and so is not the question."""
        return any(getattr(self, name) for name in OF_REPLICATION)

    @model_validator(mode="after")
    def _asks_one_question(self) -> Self:
        if self.is_sized and self.chance != _USUAL_CHANCE:
            raise ValueError("give the chance that you want or the replication's size, not both")
        if self.most and not self.is_sized:
            raise ValueError("most needs the replication's size, as n_rep, or n1_rep and n2_rep")
        return self


def _open(job: Job[PlanParameters]) -> Rows | StudyTable:
    options = job.parameters
    studies = open_under_prior(job, with_replication=options.is_sized)
    if not options.is_sized:
        check_chance(options.chance, alpha_of(studies.sides, options.alpha))
    return studies


def _choose(rows: Rows, job: Job[PlanParameters]) -> Choice:
    choice = choose(rows, job)
    if len(choice.chosen.log_p) > (most := MOST_ROWS[rows.family]):
        raise InputError(
            f"A plan takes up to {most:,} findings. Give those that you mean to replicate, or pick "
            "a scan's loci or discoveries with the option only.",
            field="data",
        )
    return choice


def _check(job: Job[PlanParameters]) -> None:
    if rows := rows_if_quick(_open(job)):
        check_rows(job, _choose(rows, job))


def _compute(job: Job[PlanParameters]) -> Result:
    options, choice = job.parameters, _choose(read_rows(_open(job)), job)
    basis = basis_of(job, choice)
    model, rows, given = basis.model, basis.rows, choice.chosen
    if options.is_sized:
        found = list_to_take.answer(model, given, rows, options.most, options.only or "findings")
    else:
        found = size_needed.answer(model, rows, options.chance)
    used = pd.DataFrame({"id": rows.ids, "log10_p": rows.log_p / LN10})[rows.left_out.isna()]
    studies = model.studies(rows.sizes, rows.log_p.shape)
    conflict = None if basis.learned else find_conflict(model, rows.log_p, studies)
    summary = {
        "prior": model.prior.describe(),
        **choice.summary,
        "alpha": model.alpha,
        "size": rows.sizes.n_under(model.prior)[1],
        "n_used": len(used),
        "n_left_out": len(rows.log_p) - len(used),
        **found.summary,
        "prior_conflict": conflict and conflict.chance,
        "columns": rows.columns,
    }
    return replace(
        found,
        headline=conflict_first(conflict, rows.ids, found.headline),
        summary=summary,
        warnings=[*basis.warnings, *cautions(model, rows.sizes, used)],
    )


def _method(options: PlanParameters, summary: Mapping[str, Any]) -> Paragraph:
    answer = list_to_take if options.is_sized else size_needed
    return with_choice(answer.method(summary), options, summary)


KIND = ShortKind(
    name="plan",
    question="How large must a replication be, and is any size enough?",
    parameters=PlanParameters,
    method=_method,
    files=(
        FileSlot(help="A table of the findings to replicate, or a whole scan.", required=False),
        LOCI_FILE,
    ),
    prior=PriorSlot(
        forms=(*EFFECT_FORMS, "learn"),
        help=f"{PRIOR_HELP} With a scan, learn fits one to the file.",
    ),
    check=_check,
    preview=lambda job: preview_of(job, _open(job), _check),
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
        Listing(
            table="shortlist",
            columns=(
                "id",
                "alias",
                "chromosome",
                "position",
                "log10_p",
                "take",
                "prob_significant",
            ),
            strongest_first=("-prob_significant", "log10_p"),
            finding="id",
            standing_out="take=true",
            follows_input=True,
        ),
    ),
    columns={
        "chance": "chance wanted",
        "n_used": "rows used",
        "n_left_out": "rows left out",
        "n_reachable": "rows for which a size is enough",
        "log10_p": Log10("P"),
        "n_rep": "n needed",
        "n1_rep": "n1 needed",
        "n2_rep": "n2 needed",
        "size_ratio": "times the study's size",
        "chance_limit": Chance("chance at any size, at most"),
        "chance_at_same_size": Chance(),
        "n_tests": "tests in the scan",
        "prior_conflict": Chance("prior's chance of such a result"),
        "n_taken": "taken",
        "alpha_each": "threshold for each",
        "expected_significant": "expected to replicate",
        "n_significant_lower": "from (95%)",
        "n_significant_upper": "to",
        "prob_significant": Chance("chance significant"),
    },
    figures={"curve": figures.curve, "by_count": figures.by_count, "by_size": figures.by_size},
)
