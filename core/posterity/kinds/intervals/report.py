"""What a set of intervals means, and what it rests on, in sentences."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from posterity.methods.replication.model import Question
from posterity.methods.replication.sizes import Design, is_on_odds_ratios, scale_of
from posterity.notation import count_of, format_chance, format_log10
from posterity.priors import EffectTable, FlatPrior, MixturePrior, NormalPrior, OddsRatioTable

PRIOR_HELP = (
    "Give flat, builtin:NAME, normal:MEAN,VARIANCE, a table of effects or odds ratios with "
    "weights, or a statement such as '1% of odds ratios exceed 3'."
)
COLUMNS_READ = ("id", "log10_p", "log10_p_lower", "log10_p_upper", "prob_significant")

_THRESHOLD_SLACK = 0.3  # a factor of 2 in P


def a_percent(share: float) -> str:
    """Return a setting as in `a 95%` or `an 80%`."""
    percent = f"{100 * share:g}%"
    return f"{'an' if percent.startswith(('8', '11', '18')) else 'a'} {percent}"


def headline(question: Question, used: pd.DataFrame) -> str:
    """Return one sentence on the rows that have an interval."""
    best = used.iloc[int(np.argmax(used["prob_significant"]))]
    ends = f"{format_log10(best['log10_p_lower'])} and {format_log10(best['log10_p_upper'])}"
    ends = ends.replace(">", "over ")
    sided = "one-sided " if question.law.signed else ""
    interval = f"{a_percent(question.level)} chance of a {sided}P-value between {ends}"
    chance = format_chance(best["prob_significant"])
    threshold = f"P ≤ {question.alpha:g}"
    if len(used) == 1:
        return f"A replication has {interval}, and its chance of {threshold} is {chance}."
    expected = used["prob_significant"].sum()
    return (
        f"About {expected:,.{int(expected < 10)}f} of these {len(used):,} findings should "
        f"replicate at {sided}{threshold}; the likeliest, {best['id']} ({chance}), has {interval}."
    )


def size_meaning(question: Question, design: Design) -> str | None:
    """Return what the prior's effects were scaled by."""
    if (scale := scale_of(question.prior)) in ("raw", "z"):
        return "1/se" if scale == "raw" else "none, as the prior is on z"
    if is_on_odds_ratios(question.prior):
        if "n1" in design.sizes:
            return "the total n1 + n2, of which n1 are cases"
        return "n, as the total of cases and controls in equal numbers"
    if "n1" in design.sizes:
        return "n1 × n2 / (n1 + n2)"
    return "n, as the effective size" if "n" in design.sizes else None


def cautions(question: Question, design: Design, used: pd.DataFrame) -> Iterator[str]:
    """Yield each assumption that a user may not have meant to make."""
    prior, law = question.prior, question.law
    if isinstance(prior, FlatPrior):
        yield (
            "A flat prior takes the observed effect at face value. For a P-value that was chosen "
            "for being small, the interval is too hopeful and covers less often than it says."
        )
    if isinstance(prior, MixturePrior):
        yield from _limits_of_learning(prior, used["log10_p"] + math.log10(2 / question.sides))
        if not prior.is_symmetric and (question.sides == 1 or design.direction is not None):
            yield (
                "The prior is skewed, so a positive effect must mean what it meant where the prior "
                "was learned: the same allele, or the same order of groups."
            )
    if question.sides == 2 and design.direction is None and not _is_symmetric(question):
        yield (
            "The prior is not symmetric and a two-sided P-value has no sign, so the prior's "
            "positive effects were taken to lie in the observed direction. If they need not, "
            "give one-sided P-values with sides 1, or a file with the effects."
        )
    if isinstance(prior, OddsRatioTable) and prior.frequencies is None:
        yield (
            "The prior gives no frequencies, so each odds ratio was taken at the frequency that "
            "makes it easiest to detect. For rare exposures the intervals are too hopeful."
        )
    if question.sides == 1 and law.signed and (ones := int((used["log10_p"] == 0).sum())):
        yield (
            f"Took {count_of(ones, 'one-sided P-value')} of 1 as 1 − 1e-16, since 1 itself means "
            "an infinite statistic. If it was rounded, give more digits."
        )


def _limits_of_learning(prior: MixturePrior, log10_p: "pd.Series[float]") -> Iterator[str]:
    thresholds = [table.selected_log10_p for table in prior.learned_from]
    if thresholds and None not in thresholds:
        loosest = max(filter(None, thresholds), default=0)
        if beyond := int((log10_p > loosest + _THRESHOLD_SLACK).sum()):
            yield (
                f"The prior was learned from hits at P ≤ {format_log10(loosest)}, which say little "
                f"about weaker results. For {count_of(beyond, 'row')} here it is an extrapolation."
            )
    if prior.rho < 1:
        yield (
            "This prior lets a replication's true effect differ from the original's "
            f"(correlation {prior.rho:.2f}), so even a huge replication may fail."
        )


def _is_symmetric(question: Question) -> bool:
    match question.prior:
        case NormalPrior(mean=mean):
            return mean == 0
        case EffectTable(effects=atoms, weights=weights):
            effects = np.array(atoms)
        case OddsRatioTable(odds_ratios=atoms, weights=weights):
            effects = np.log(atoms)
        case _:
            return True
    order = np.argsort(effects)
    effects, shares = effects[order], np.array(weights)[order]
    # Loosely, as 0.67 is typed for the reciprocal of 1.5.
    mirrored = np.allclose(effects, -effects[::-1], rtol=0.03, atol=1e-12)
    return mirrored and np.allclose(shares, shares[::-1], rtol=0.03, atol=0)
