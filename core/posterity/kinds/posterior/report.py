"""What a posterior means, and what it rests on, in sentences."""

import math
from collections.abc import Iterator

from posterity.methods.posterior.analysis import PosteriorResult, Question
from posterity.methods.posterior.studies import Counts
from posterity.notation import count_of, format_chance

_HETEROGENEITY_ALPHA = 0.05
_LEAST_POINTS_IN_INTERVAL = 10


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
