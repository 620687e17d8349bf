"""What a posterior means, and what it rests on, in sentences and tables."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from posterity.kinds.posterior.reading import studies_in
from posterity.methods.posterior import PosteriorResult, Question
from posterity.methods.posterior.studies import Counts
from posterity.notation import count_of, format_chance
from posterity.references import Paragraph

_HETEROGENEITY_ALPHA = 0.05
_LEAST_POINTS_IN_INTERVAL = 10
_USUAL_LEVELS = (0.5, 0.8, 0.95, 0.99)
_CURVE_POINTS = 401


def headline(question: Question, result: PosteriorResult) -> str:
    """Return one sentence on the range."""
    idealistic, finite = map(format_chance, (result.idealistic, result.prob_replication))
    if question.lower is None and question.upper is None:
        span = "between {} and {}".format(
            *rounded_ends(result.credible_lower, result.credible_upper)
        )
        idealistic = idealistic if question.grid_points else f"{100 * result.level:g}%"
    else:
        span = describe_range(result.lower, result.upper)
    if question.n_rep:
        size = f"of {count_of(question.n_rep, 'trial')}"
    else:
        size = f"with an SE of {question.se_rep:g}" if question.se_rep else "of the same size"
    count = len(question.studies)
    return (
        f"{f'With {count:,} studies pooled, the' if count > 1 else 'The'} chance "
        f"that the true {question.studies.quantity} is {span} is {idealistic}, "
        f"and the chance that a replication {size} lands there is {finite}."
    )


def describe_range(lower: float | None, upper: float | None) -> str:
    """Return a range that was typed, with all its digits."""
    if lower is None or upper is None:
        return f"at least {lower:.12g}" if upper is None else f"at most {upper:.12g}"
    return f"{lower:.12g}" if lower == upper else f"between {lower:.12g} and {upper:.12g}"


def rounded_ends(lower: float, upper: float) -> tuple[str, str]:
    """Return an interval's ends with enough digits to tell them apart, and three at least."""
    size = max(abs(lower), abs(upper))
    digits = 3 + (round(math.log10(size / (upper - lower))) if upper > lower else 0)
    digits = max(digits, 3, len(f"{size:.0f}") if size < 1e9 else 0)
    return f"{lower:#.{digits}g}".rstrip("."), f"{upper:#.{digits}g}".rstrip(".")


def cautions(question: Question, result: PosteriorResult) -> Iterator[str]:
    """Yield each assumption that the data speak against."""
    if result.p_heterogeneity is not None and result.p_heterogeneity < _HETEROGENEITY_ALPHA:
        yield (
            "The studies differ by more than chance explains (P < 0.05). Pooling assumes that "
            "they share one true value, so the posterior is probably too narrow."
        )
    if isinstance(question.studies, Counts) and (points := question.grid_points):
        lower, upper = question.studies.pooled().interval(0.95)
        if (upper - lower) * points < _LEAST_POINTS_IN_INTERVAL:
            yield (
                f"A grid of {points:,} points is too coarse for this many trials. Leave grid and "
                "likelihood out for the exact posterior."
            )


def method(summary: Mapping[str, Any], *, level: float) -> Paragraph:
    """Return the paragraph for a methods section."""
    pooled = summary["n_studies"] > 1
    return Paragraph(
        f"The posterior distribution of the true {summary['quantity']} was computed under a flat "
        "prior (Llewelyn 2019)"
        + (f", pooling {summary['n_studies']} studies by their likelihoods" if pooled else "")
        + (f", on a grid of {summary['grid']} points" if summary["grid"] else "")
        + f". We report its {100 * level:g}% credible interval, and its mass in the range "
        "of interest as the idealistic probability of replication.",
        cites=("Llewelyn 2019",),
    )


def tables(
    question: Question, result: PosteriorResult, studies: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """Return the credible intervals, the studies, and the densities for the figure."""
    levels = sorted({*_USUAL_LEVELS, result.level})
    return {
        "credible": pd.DataFrame(
            [(level, *result.belief.interval(level)) for level in levels],
            columns=["level", "credible_lower", "credible_upper"],
        ),
        "studies": studies,
        "density": _curves(question, result, studies[studies["earlier"]]),
    }


def _curves(question: Question, result: PosteriorResult, earlier: pd.DataFrame) -> pd.DataFrame:
    """Return the densities over the posterior's bulk, and the null and limits if they are near."""
    beliefs = {"posterior": result.belief}
    if len(earlier):
        beliefs["prior"] = question.belief_from(studies_in(earlier))
    first, last = result.belief.interval(0.95)
    width = last - first or 1 / (question.grid_points or 1)
    marks = [mark for mark in (result.null, result.lower, result.upper) if mark is not None]
    near = [mark for mark in marks if first - 2 * width <= mark <= last + 2 * width]
    ends = [
        first - width / 2,
        last + width / 2,
        *np.add(near, width / 8),
        *np.subtract(near, width / 8),
    ]
    span = np.clip([min(ends), max(ends)], *question.studies.support)
    values = np.union1d(np.linspace(span[0], span[1], _CURVE_POINTS), near)
    return pd.DataFrame({"value": values} | {n: b.density(values) for n, b in beliefs.items()})
