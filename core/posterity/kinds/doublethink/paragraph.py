"""The methods paragraph. It answers STROBE's items 11 to 13, as far as the data can."""

from collections.abc import Iterator, Mapping
from typing import Any

from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.options import Options
from posterity.notation import count_of, format_value
from posterity.references import Paragraph

_CHANGES = {
    "dropped": "These columns were dropped",
    "filled": "These had gaps filled",
    "recoded": "These were recoded",
}
_IF_FEW = "Satterthwaite's degrees of freedom and, below 100 of those, an allowance for skew"
_THE_CHECK_OF_HAZARDS = (
    "Proportional hazards were checked for each of those columns, by a score test of a trend in "
    "its effect over time (Grambsch and Therneau 1994)."
)


def paragraph(options: Options, summary: Mapping[str, Any]) -> Paragraph:
    """Say what was done, and which steps are the published method's and which are not."""
    sentences = [
        _the_data(options, summary),
        *_the_follow_up(summary),
        _the_recipe(options, summary),
        *(f"{words}: {summary[name]}." for name, words in _CHANGES.items() if summary.get(name)),
        *_the_screening(summary),
        _the_posterior(summary),
    ]
    if "recipe" in summary:  # a result without one is older than the confirmation test
        sentences.append(_the_confirmation(summary))
    cites = ["Fryer et al. 2023", "Arning et al. 2026"]
    if summary.get("n_effects"):
        sentences += _the_effects(options, summary)
        cites.append("Belloni et al. 2014")
        if summary.get("time"):
            sentences.append(_THE_CHECK_OF_HAZARDS)
            cites.append("Grambsch and Therneau 1994")
    return Paragraph(" ".join(sentences), cites=cites)


def _the_data(options: Options, summary: Mapping[str, Any]) -> str:
    counts = [f"n = {summary['n']:,}"]
    if summary["n_cases"] is not None:
        case = f" of {summary['outcome']} = {summary['case']}" if summary["case"] else ""
        counts.append(f"with {count_of(summary['n_cases'], 'event')}{case}")
    if summary["n_left_out"]:
        why = f": {summary['left_out']}" if summary.get("left_out") else ""
        counts.append(f"after leaving out {count_of(summary['n_left_out'], 'row')}{why}")
    forced = f", adjusted for {', '.join(options.force)}," if options.force else ""
    return (
        f"Direct effects of {count_of(summary['n_variables'], 'variable')} on {summary['outcome']} "
        f"({', '.join(counts)}){forced} were tested with Doublethink (Fryer et al. 2023)."
    )


def _the_follow_up(summary: Mapping[str, Any]) -> Iterator[str]:
    unit = summary.get("time_unit") or f"units of {summary.get('time') or summary.get('exposure')}"
    if summary.get("time"):
        start = f"from {summary['entry']} " if summary.get("entry") else ""
        yield (
            f"Rows were at risk {start}until {summary['time']}, and were censored then if they had "
            "not had the event. Ties were handled by Efron's method."
        )
        if summary.get("median_follow_up") is not None:
            median = format_value(summary["median_follow_up"])
            yield f"The median follow-up was about {median} {unit}."
    if summary.get("exposure"):
        yield f"The logarithm of {summary['exposure']} was an offset."
    if summary.get("person_time"):
        yield f"The person-time was {format_value(summary['person_time'])} {unit}."
    if summary.get("strata"):
        count, names = f"{summary['n_strata']:,}", summary["strata"]
        if summary.get("time"):
            yield f"Each of {count} strata ({names}) had its own baseline hazard."
        else:
            yield f"The likelihood was conditioned on {count} matched sets ({names})."


def _the_recipe(options: Options, summary: Mapping[str, Any]) -> str:
    if not options.is_robust:
        return (
            "The table was prepared as in Arning et al. 2026: a number entered as a line, columns "
            "over 15% missing were dropped, and other gaps were given the mean or no indicator."
        )
    dispersion = summary["dispersion"]
    scaled = (
        f" The likelihood was scaled for a dispersion of {dispersion:.3g}." if dispersion else ""
    )
    return (
        "The table was prepared by Posterity's own recipe, which departs from Arning et al. 2026: "
        "given enough rows, a number also offered curved terms or its levels, tested together "
        "with its line, and gaps were filled by regression on other columns, never on the "
        f"outcome, and given an indicator.{scaled}"
    )


def _the_screening(summary: Mapping[str, Any]) -> Iterator[str]:
    if "n_admitted" not in summary:
        return
    if summary["n_pairs"]:
        yield (
            f"Each of {count_of(summary['n_pairs'], 'pair')} of variables was also tested for an "
            "interaction, as their product less its regression on both columns' own terms."
        )
    if summary["n_rare_flags"]:
        flags = count_of(summary["n_rare_flags"], "rare flag")
        yield f"The candidates included {flags}, held by five people or more and by at most 0.2%."
    yield (
        f"These had prior odds of {summary['screened_odds']:.2g} in all, which the adjusted "
        "P-values allow for. In a step that is Posterity's own, they were screened by score tests, "
        f"and {summary['n_admitted']:,} entered the models."
    )
    if summary["sum_outside"]:
        yield (
            "Beside the posterior, the others had probabilities of at most "
            f"{summary['largest_outside']:.1g} each, and {summary['sum_outside']:.1g} in all."
        )


def _the_posterior(summary: Mapping[str, Any]) -> str:
    how = "every model was fitted"
    if summary["method"] == "mcmc":
        how = (
            f"models were sampled by Posterity's own sampler, in {summary['n_chains']} Markov "
            f"chains with {summary['n_draws']:,} draws in all, which "
            f"{'converged' if summary['converged'] else 'had NOT converged'} "
            f"(largest Monte Carlo standard error {summary['max_pip_se']:.2g})"
        )
    worth = f" against n = {summary['n_for_prior']:,}" if summary.get("n_for_prior") else ""
    return (
        f"As published, evidence was averaged over {FAMILIES[summary['family']].regression} "
        f"regressions with mu = {summary['mu']:.3g} and h = {summary['h']:g}{worth}; {how}. "
        f"Posterior odds above {summary['tau']:.3g} were significant, which holds the Bayesian "
        f"false discovery rate at {summary['fdr']:.2g}."
    )


def _the_confirmation(summary: Mapping[str, Any]) -> str:
    variance = "a robust variance"
    if summary["cluster"]:
        variance += f" for {summary['n_clusters']:,} clusters ({summary['cluster']})"
    elif not FAMILIES[summary["family"]].has_free_dispersion:
        variance = "a small-sample likelihood ratio"
    return (
        "In a step that is Posterity's and not part of the published method, each significant "
        f"column was then tested again with {variance}, adjusted flexibly for the columns that "
        f"predict it, at a familywise error rate of {summary['fwer']:.2g}. It was reported only "
        "if confirmed, and together with any columns from which it could not be told."
    )


def _the_effects(options: Options, summary: Mapping[str, Any]) -> Iterator[str]:
    family, variance = FAMILIES[summary["family"]], "Wald intervals"
    if summary["cluster"] or family.has_free_dispersion:
        sandwich = "a cluster-robust" if summary["cluster"] else "the HC3 robust"
        variance = f"from {sandwich} variance, with {_IF_FEW}"
    elif family.has_times:
        variance += f", or where it was over 5% wider from the robust variance, with {_IF_FEW}"
    yield (
        f"Adjusted {family.effect.lower()}s of the discovered and forced columns were then "
        f"estimated by {family.regression} regression on those columns, on the rest of the best "
        "model, and on a score of the other columns that predict each, chosen without the outcome "
        "(double selection; Belloni et al. 2014). Of columns that shared their evidence, each "
        f"was estimated without the others. The 95% confidence intervals are {variance}. They are "
        "not adjusted for the search."
    )
    if others := summary.get("also_adjusted_for"):
        yield f"The other columns so adjusted for were {others}."
    chosen = "; ".join(f"{level} for {column}" for column, level in options.reference.items())
    yield (
        "Categories were compared with the first of two or else the commonest"
        f"{f', unless a reference was chosen ({chosen})' if chosen else ''}. Measurements were "
        "not categorized: each entered as a line, or where the data showed a bend, as a "
        "restricted cubic spline, or on a short scale by its values."
    )
