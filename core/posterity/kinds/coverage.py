"""The kind `coverage`: how often an interval really covers the replication."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import pandas as pd
from pydantic import Field

from posterity.columns import Log10, LowerEnd
from posterity.drawing import BLUE, GREY, ORANGE, new_figure
from posterity.errors import InputError
from posterity.kind import FileSlot, Job, Listing, PriorSlot, ShortKind
from posterity.kinds._replication.options import ReplicationSizeParameters, SizeParameters
from posterity.methods.coverage import (
    LEAST_DRAWS,
    MOST_DRAWS,
    CoverageResult,
    Experiment,
    IntervalCoverage,
    Method,
)
from posterity.methods.coverage.selection import MOST_TESTS, Selection
from posterity.methods.replication.prior_predictive import PRIOR_FORMS
from posterity.methods.replication.sizes import DFS, ERRORS, SIZES, Sizes
from posterity.notation import format_alpha, format_chance
from posterity.numerics import DistributionName
from posterity.numerics.levels import HIGHEST_LEVEL
from posterity.options import RARE, Parameters, Seed, Sides
from posterity.priors import as_effect_prior
from posterity.references import Paragraph
from posterity.result import Result
from posterity.tables import read_prior

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TITLES = {
    "right": "The right prior",
    "assumed": "The assumed prior",
    "flat": "A flat prior (the P-interval)",
    "bonferroni": "The Bonferroni P-interval",
}


class _SelectionParameters(Parameters):
    p_max: float = Field(default=1.0, gt=0, le=1, title="Largest P")
    """Replicate only the findings with P below this, such as 0.05 or 5e-8."""
    best_of: int = Field(default=1, ge=1, le=MOST_TESTS)
    """Each study makes this many independent tests, and replicates the one with the smallest P."""
    assumed: str | None = None
    """A prior that the analyst wrongly believes, such as normal:0,0.02. Flat is always tried."""
    level: float = Field(default=0.95, gt=0, le=HIGHEST_LEVEL)
    """The coverage that the intervals claim."""
    p_min: float = Field(default=0.0, ge=0, lt=1, title="Smallest P")
    """Replicate only the findings with P above this."""
    sides: Sides | None = None
    """Whether the P-values selected on are one- or two-sided. The default is 2 for z and t."""
    family: DistributionName = "z"
    """The test statistic."""


class CoverageParameters(ReplicationSizeParameters, SizeParameters, _SelectionParameters):
    method: Annotated[Method, RARE] = "auto"
    """By default, exact for z under normal priors, and simulated otherwise."""
    draws: Annotated[int | None, RARE] = Field(default=None, ge=LEAST_DRAWS, le=MOST_DRAWS)
    """How many selected studies to simulate. By default 10,000, or fewer for a very large prior."""
    seed: Annotated[Seed, RARE] = 0
    """The same seed gives the same simulation, and the same hundred intervals in the picture."""


def _experiment(job: Job[CoverageParameters]) -> Experiment:
    options = job.parameters.model_dump()
    assumed = options.pop("assumed")
    if "assumed_table" in job.files:
        if assumed is not None:
            raise InputError("Give assumed or assumed_table, not both.", field="assumed")
        try:
            assumed = read_prior(job.files["assumed_table"])
        except InputError as error:
            raise InputError(str(error), field="assumed_table") from None
    sizes = Sizes.of({name: options.pop(name) for name in (*SIZES, *ERRORS, *DFS)})
    assert job.prior is not None
    return Experiment(as_effect_prior(job.prior), assumed, sizes, **options)


def _compute(job: Job[CoverageParameters]) -> Result:
    experiment = _experiment(job)
    result, examples = experiment.result(), experiment.examples()
    table = pd.DataFrame(
        {"interval": name, "prior": experiment.rules[name].prior.describe(), **vars(interval)}
        for name, interval in result.intervals().items()
    ).astype({"coverage_se": float})
    widths = (examples["z_upper"] - examples["z_lower"]).groupby(examples["interval"]).mean()
    return Result(
        headline=_headline(experiment.selection, result),
        summary={
            "prior": experiment.rules["right"].prior.describe(),
            "family": job.parameters.family,
            "sides": experiment.selection.statistics.sides,
            "selection": _selected(experiment.selection),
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


def _method(options: CoverageParameters, summary: Mapping[str, Any]) -> Paragraph:
    draws = summary["draws"]
    how = f"estimated from {draws:,} simulated studies" if draws else "computed exactly"
    return Paragraph(
        f"The coverage of {100 * options.level:g}% prediction intervals for a replication "
        f"(Cumming 2008; Vsevolozhskaya et al. 2017) was {how}, for {options.family} statistics "
        f"and this selection: {summary['selection']}. True effects followed the prior.",
        cites=("Cumming 2008", "Vsevolozhskaya et al. 2017"),
    )


def _headline(selection: Selection, result: CoverageResult) -> str:
    """Return one sentence that sets the intervals against each other."""
    assumed = f"{_share(result.assumed)} under the assumed prior, " if result.assumed else ""
    return (
        f"Among {_selected(selection)}, {100 * result.level:g}% intervals cover "
        f"{_share(result.flat)} of replications under a flat prior, "
        f"{assumed}and {_share(result.right)} under the right one."
    )


def _selected(selection: Selection) -> str:
    """Return which studies were kept, as in `findings with P < 0.05`."""
    span, most = "", format_alpha(selection.p_max)
    if selection.p_min > 0:
        least = format_alpha(selection.p_min)
        span = f"{least} < P < {most}" if selection.p_max < 1 else f"P > {least}"
    elif selection.p_max < 1:
        span = f"P < {most}"
    if selection.best_of == 1:
        return f"findings with {span}" if span else "all findings, unselected"
    best = f"findings that are the best of {selection.best_of:,} tests"
    return f"{best} and have {span}" if span else best


def _share(interval: IntervalCoverage) -> str:
    share = format_chance(interval.coverage)
    return f"about {share}" if interval.coverage_se and share[0].isdigit() else share


def _draw_hundred(result: Result) -> "Figure":
    """Draw the same hundred studies once for each way of making their intervals."""
    examples, overall = result.tables["examples"], result.tables["coverage"]
    figure, unused = new_figure(width=7.5, height=1.0 + 1.9 * len(overall))
    unused.remove()
    panels = figure.subplots(len(overall), sharex=True, sharey=True)
    for axes, name, share in zip(panels, overall["interval"], overall["coverage"], strict=True):
        rows = examples[examples["interval"] == name]
        hits, misses = rows[rows["covered"]], rows[~rows["covered"]]
        for part, colour, marker, label in (
            (hits, BLUE, ".", "Replication, covered"),
            (misses, ORANGE, "x", "Replication, missed"),
        ):
            axes.vlines(part["study"], part["z_lower"], part["z_upper"], color=colour, alpha=0.45)
            axes.plot(part["study"], part["z_rep"], marker, color=colour, ms=4, label=label)
        axes.plot(rows["study"], rows["z"], "_", color="black", ms=3, label="The study itself")
        axes.axhline(0, color=GREY, linewidth=0.5, zorder=0)
        in_the_long_run = format_chance(1 - share)
        title = f"{_TITLES[name]}: misses {len(misses)} here, and {in_the_long_run} in the long run"
        axes.set_title(title, fontsize=9)
        axes.set_ylabel("z")
    panels[-1].set(xlim=(0, 101), xlabel="Selected studies, in order of their statistic")
    level = f"{100 * result.summary['level']:g}%"
    figure.suptitle(f"{level} intervals for {result.summary['selection']}", x=0.01, ha="left")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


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
    check=_experiment,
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
    columns={
        "selection": "replicated",
        "log10_share_selected": Log10("share of studies selected"),
        "coverage_se": "Monte Carlo SE",
        "missed_weaker": "replication too weak",
        "missed_stronger": "too strong",
        "z_width": "width in z",
        "z_lower": LowerEnd(upper="z_upper"),
    },
    figures={"hundred": _draw_hundred},
)
