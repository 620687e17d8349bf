"""What a fit means, in words."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import pandas as pd

from posterity.methods.swfdr.beta_uniform import SwfdrResult
from posterity.methods.swfdr.histogram import misfits
from posterity.methods.swfdr.mixture import A_RANGE, B_RANGE, Likelihood
from posterity.methods.swfdr.normal import MU_RANGE, SIGMA_RANGE, NormalSwfdrResult
from posterity.methods.swfdr.resampling import FEWEST_PAPERS
from posterity.notation import count_of
from posterity.references import Paragraph

_WIDE_INTERVAL = 0.3

Fit: TypeAlias = SwfdrResult | NormalSwfdrResult


def headline(fit: Fit, level: float) -> str:
    """Return the share of results that are false, with what counts as false."""
    assert fit.interval is not None
    (lower, upper), interval = fit.interval, f"{100 * level:g}% interval"
    if isinstance(fit, SwfdrResult):
        # Its likelihood is a ridge, along which chance moves the summit from end to end.
        return (
            f"Between {lower:.1%} and {upper:.1%} of significant results ({interval}) are false, "
            "meaning that there is no effect at all."
        )
    return (
        f"An estimated {fit.swfdr:.1%} of significant results ({interval} {lower:.1%} to "
        f"{upper:.1%}) come from studies with power below 50%; at worst {fit.worst_case:.1%}, "
        "if every significant result beyond the expected number is false too."
    )


def cautions(fit: Fit, histogram: pd.DataFrame) -> list[str]:
    """Return what a reader must know before quoting the estimate."""
    notes = _of_mixture(fit) if isinstance(fit, SwfdrResult) else _of_normal(fit)
    if len(far := misfits(histogram)):
        worst = far.iloc[0]
        notes.append(
            f"The model does not fit well: {worst['found']:,.0f} reports lie between "
            f"{worst['p_from']:g} and {worst['p_to']:g}, where it expects "
            f"{worst['expected']:,.0f}. The interval does not allow for a wrong model."
        )
    if fit.interval_method not in (None, "papers resampled"):
        why = (
            "no papers are named"
            if fit.n_papers is None
            else f"under {FEWEST_PAPERS} papers gave them"
        )
        notes.append(
            f"The interval treats the P-values as independent, because {why}. "
            "It is too narrow if one paper's P-values are alike."
        )
    if fit.interval is not None and fit.interval[1] - fit.interval[0] > _WIDE_INTERVAL:
        notes.append(
            "These reports say little about the rate: quote the interval, not the estimate."
        )
    return notes


def details(fit: Fit) -> dict[str, Any]:
    """Return the fitted model's own numbers."""
    if isinstance(fit, SwfdrResult):
        return {name: getattr(fit, name) for name in ("likelihood", "a", "b", "log_likelihood")}
    derived = ("mu", "sigma", "tau", "share_significant", "observed_share", "rate_wrong_sign")
    return {
        "window": fit.window,
        **{name: getattr(fit.literature, name) for name in derived},
        "log_likelihood": fit.log_likelihood,
    }


def method(
    summary: Mapping[str, Any],
    *,
    likelihood: Likelihood,
    window: tuple[float, float],
    resamples: int,
) -> Paragraph:
    """Return the paragraph for a methods section."""
    is_normal = summary["model"] == "normal"
    if is_normal:
        model = (
            "The share of significant results that come from studies with power below 50% was "
            "estimated with a normal model of the z statistics (Alea Deum 2013), fitted to the "
            f"reported P-values between {window[0]:g} and {window[1]:g}."
        )
    else:
        model = (
            "The share of significant results with no real effect was estimated with a "
            "beta-uniform mixture that allows for rounded and censored reports (Jager and Leek "
            "2014), by maximum likelihood"
        )
        conditioned = ", conditioned on P < 0.045 to avoid the bias from rounding to 0.05."
        model += conditioned if likelihood == "conditioned" else "."
    if how := summary["interval_method"]:
        drawn = "whole papers" if how == "papers resampled" else "the reports"
        widened = ", widened to hold the profile likelihood's where the model fits badly"
        resampled = f"{resamples:,} resamples of {drawn}{'' if is_normal else widened}"
        source = "the profile likelihood" if how == "profile likelihood" else resampled
        model += f" The {100 * summary['level']:g}% interval is from {source}."
    if "n_abstracts" in summary:
        abstracts = count_of(summary["n_abstracts"], "abstract")
        model = f"P-values were extracted from {abstracts}. {model}"
    return Paragraph(model, cites=("Alea Deum 2013" if is_normal else "Jager and Leek 2014",))


def _of_mixture(fit: SwfdrResult) -> list[str]:
    notes = [
        "The two models count different things as false. This one counts results with no effect at "
        "all; the normal model counts those from underpowered studies, most of which are real."
    ]
    if fit.likelihood == "published":
        notes.append(
            "The published likelihood is biased low where P-values are rounded. "
            "Use it only to reproduce Jager and Leek's analysis."
        )
    if _is_at(fit.a, *A_RANGE) or _is_at(fit.b, B_RANGE[1]):
        notes.append(_at_limit(f"a = {fit.a:.3g}, b = {fit.b:.3g}"))
    return notes


def _of_normal(fit: NormalSwfdrResult) -> list[str]:
    studies = fit.literature
    notes = [
        "The two models count different things as false. This one counts results from underpowered "
        f"studies, even if they are real: {studies.rate_wrong_sign:.1%} of significant "
        "results have the wrong sign. The beta-uniform model counts only those with no effect.",
        "The normal model takes P-values as one-sided, and is very sensitive to its window. "
        "Try another, such as 0.1,0.9.",
    ]
    if studies.observed_share < studies.share_significant:
        notes.append("Fewer results are significant than expected, so the worst case adds nothing.")
    if _is_at(studies.mu, *MU_RANGE) or _is_at(studies.sigma, *SIGMA_RANGE):
        notes.append(_at_limit(f"mu = {studies.mu:.3g}, sigma = {studies.sigma:.3g}"))
    return notes


def _is_at(value: float, *limits: float) -> bool:
    return any(math.isclose(value, limit, rel_tol=1e-6, abs_tol=1e-9) for limit in limits)


def _at_limit(parameters: str) -> str:
    return f"The fit is at a limit of the model ({parameters}), which may not suit these P-values."
