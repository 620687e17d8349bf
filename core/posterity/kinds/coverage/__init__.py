"""The kind `coverage`: how often an interval really covers the replication."""

from collections.abc import Mapping
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, PriorSlot, ShortKind
from posterity.kinds.coverage import figures, report
from posterity.methods.coverage import LEAST_DRAWS, MOST_DRAWS, Audit, Method
from posterity.methods.coverage.selection import MOST_TESTS
from posterity.methods.replication.design_checks import check_n_rep
from posterity.methods.replication.prior_predictive import PRIOR_FORMS
from posterity.methods.replication.sizes import DFS, ERRORS, SIZES, Design
from posterity.numerics import DistributionName
from posterity.numerics.levels import HIGHEST_LEVEL
from posterity.options import RARE, Df, Parameters, Seed, Sides, Size
from posterity.priors import as_effect_prior
from posterity.result import Result
from posterity.tables import read_prior


class CoverageParameters(Parameters):
    n: Size | None = None
    """The effective sample size; with a prior on odds ratios, the total of cases and controls."""
    p_max: float = Field(default=1.0, gt=0, le=1)
    """Replicate only the findings with P below this, such as 0.05 or 5e-8."""
    best_of: int = Field(default=1, ge=1, le=MOST_TESTS)
    """Each study makes this many independent tests, and replicates the one with the smallest P."""
    assumed: str | None = None
    """A prior that the analyst wrongly believes, such as normal:0,0.02. Flat is always tried."""
    level: float = Field(default=0.95, gt=0, le=HIGHEST_LEVEL)
    """The coverage that the intervals claim."""
    p_min: float = Field(default=0.0, ge=0, lt=1)
    """Replicate only the findings with P above this."""
    sides: Sides | None = None
    """Whether the P-values selected on are one- or two-sided. The default is 2 for z and t."""
    family: DistributionName = "z"
    """The test statistic."""
    n1: Size | None = None
    """The size of the first of two groups (the cases), in place of n."""
    n2: Size | None = None
    """The size of the second group (the controls)."""
    se: Annotated[Size | None, RARE] = None
    """The estimate's standard error, in place of n, for a learned prior on raw effects."""
    df: Df | None = None
    """The degrees of freedom: one number, or for F two, as in 3,44. Two groups have n1 + n2 − 2."""
    n_rep: Size | None = None
    """The replication's size, on the scale of n. By default it is the study's."""
    n1_rep: Annotated[Size | None, RARE] = None
    """The size of the replication's first group, if the study has n1 and n2."""
    n2_rep: Annotated[Size | None, RARE] = None
    """The size of the replication's second group."""
    se_rep: Annotated[Size | None, RARE] = None
    """The replication's standard error, in place of its size."""
    df_rep: Annotated[Df | None, RARE] = None
    """The replication's degrees of freedom. By default the study's, grown with its size."""
    method: Annotated[Method, RARE] = "auto"
    """By default, exact for z under normal priors, and simulated otherwise."""
    draws: Annotated[int | None, RARE] = Field(default=None, ge=LEAST_DRAWS, le=MOST_DRAWS)
    """How many selected studies to simulate. By default 10,000, or fewer for a very large prior."""
    seed: Annotated[Seed, RARE] = 0
    """The same seed gives the same simulation, and the same hundred intervals in the picture."""


def _audit(job: Job[CoverageParameters]) -> Audit:
    options = job.parameters.model_dump()
    assumed = options.pop("assumed")
    if "assumed_table" in job.files:
        if assumed is not None:
            raise InputError("Give assumed or assumed_table, not both.", field="assumed")
        try:
            assumed = read_prior(job.files["assumed_table"])
        except InputError as error:
            raise InputError(str(error), field="assumed_table") from None
    design = Design.single({name: options.pop(name) for name in (*SIZES, *ERRORS, *DFS)})
    assert job.prior is not None
    return Audit.of(as_effect_prior(job.prior), assumed, design, **options)


def _check(job: Job[CoverageParameters]) -> None:
    check_n_rep(Design.single(dict(job.parameters)), _audit(job).rules["right"].prior)


def _compute(job: Job[CoverageParameters]) -> Result:
    audit = _audit(job)
    result, examples = audit.result(), audit.examples()
    table = pd.DataFrame(
        {"interval": name, "prior": audit.rules[name].prior.describe(), **vars(interval)}
        for name, interval in result.intervals().items()
    ).astype({"coverage_se": float})
    widths = (examples["z_upper"] - examples["z_lower"]).groupby(examples["interval"]).mean()
    return Result(
        headline=report.headline(audit.selection, result),
        summary={
            "prior": audit.rules["right"].prior.describe(),
            "family": job.parameters.family,
            "sides": audit.selection.population.sides,
            "selection": report.selected(audit.selection),
            "log10_share_selected": result.log10_share_selected,
            "level": result.level,
            "method": "simulate" if result.draws else "exact",
            "draws": result.draws,
        },
        tables={
            "coverage": table.assign(z_width=table["interval"].map(widths)),
            "examples": examples,
        },
    )


def _method(options: CoverageParameters, summary: Mapping[str, Any]) -> str:
    draws = summary["draws"]
    how = f"estimated from {draws:,} simulated studies" if draws else "computed exactly"
    return (
        f"The coverage of {100 * options.level:g}% prediction intervals for a replication "
        f"(Cumming 2008; Vsevolozhskaya et al. 2017) was {how}, for {options.family} statistics "
        f"and this selection: {summary['selection']}. True effects followed the prior."
    )


KIND = ShortKind(
    name="coverage",
    question="How often does an interval really cover the replication of a selected finding?",
    parameters=CoverageParameters,
    method=_method,
    files=(
        FileSlot(
            name="assumed_table",
            help="In place of assumed: a table of effects or odds ratios, with weights.",
            required=False,
        ),
    ),
    prior=PriorSlot(
        forms=PRIOR_FORMS,
        help="Say how large effects really are: normal:MEAN,VARIANCE, a table with weights, "
        "or a statement such as '1% of odds ratios exceed 3'.",
    ),
    check=_check,
    compute=_compute,
    listings=(
        Listing(
            table="coverage",
            columns=(
                *("interval", "coverage", "coverage_se", "missed_weaker", "missed_stronger"),
                *("z_width", "prior"),
            ),
        ),
    ),
    labels={
        "selection": "replicated",
        "log10_share_selected": "share of studies selected",
        "coverage_se": "Monte Carlo SE",
        "missed_weaker": "replication too weak",
        "missed_stronger": "too strong",
        "z_width": "width in z",
    },
    figures={"hundred": figures.hundred},
)
