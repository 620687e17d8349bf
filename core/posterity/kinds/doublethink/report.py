"""A Doublethink result as it is stored, and its methods paragraph."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.report.result import CHANGES, DoublethinkResult
from posterity.notation import count_of
from posterity.references import Paragraph
from posterity.result import Result

_TABLES = (
    *("variables", "groups", "discoveries", "members"),
    *("models", "sizes", "chains", "traces", "changes", "preparation", "excluded_rows"),
)
_CHANGES = {
    "dropped": "These columns were dropped",
    "filled": "These had gaps filled",
    "recoded": "These were recoded",
}


def as_result(found: DoublethinkResult) -> Result:
    tables = {name: getattr(found, name) for name in _TABLES}
    return Result(
        headline=found.headline,
        summary={
            "outcome": found.outcome,
            "family": found.family,
            "case": found.case,
            "n": found.n,
            "n_cases": found.n_cases,
            **found.design.model_dump(exclude_none=True),
            **({} if found.n_for_prior == found.n else {"n_for_prior": found.n_for_prior}),
            "n_left_out": len(found.excluded_rows),
            "cluster": found.cluster,
            "n_clusters": found.n_clusters,
            "recipe": found.recipe,
            **{change: found.changed(change) for change in CHANGES},
            "dispersion": found.dispersion,
            "n_variables": found.n_variables,
            "n_discoveries": len(found.discoveries),
            "mean_model_size": found.variables["pip"].sum(),
            "mu": found.prior.mu,
            "h": found.prior.h,
            "tau": found.tau,
            "fdr": found.fdr,
            "fwer": found.fwer,
            "method": "mcmc" if found.diagnostics else "exact",
            "converged": found.converged,
            **(asdict(found.diagnostics) if found.diagnostics else {}),
        },
        tables={name: table for name, table in tables.items() if table is not None},
        warnings=found.warnings,
        attachments=found.attachments,
    )


def method(options: Options, summary: Mapping[str, Any]) -> Paragraph:
    """Say what was done, and which steps are the published method's and which are not."""
    sentences = [
        _the_data(options, summary),
        _the_recipe(options, summary),
        *(f"{words}: {summary[name]}." for name, words in _CHANGES.items() if summary.get(name)),
        _the_posterior(summary),
    ]
    if "recipe" in summary:  # a result without one is older than the confirmation test
        sentences.append(_the_confirmation(summary))
    return Paragraph(" ".join(sentences), cites=("Fryer et al. 2023", "Arning et al. 2026"))


def _the_data(options: Options, summary: Mapping[str, Any]) -> str:
    counts = [f"n = {summary['n']:,}"]
    if summary["n_cases"] is not None:
        counts.append(f"with {count_of(summary['n_cases'], 'event')}")
    if summary["n_left_out"]:
        counts.append(f"after leaving out {count_of(summary['n_left_out'], 'row')}")
    forced = f", adjusted for {', '.join(options.force)}," if options.force else ""
    return (
        f"Direct effects of {count_of(summary['n_variables'], 'variable')} on {summary['outcome']} "
        f"({', '.join(counts)}){forced} were tested with Doublethink (Fryer et al. 2023)."
    )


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


def _the_posterior(summary: Mapping[str, Any]) -> str:
    how = "every model was fitted"
    if summary["method"] == "mcmc":
        how = (
            f"models were sampled by Posterity's own sampler, in {summary['n_chains']} Markov "
            f"chains with {summary['n_draws']:,} draws in all, which "
            f"{'converged' if summary['converged'] else 'had NOT converged'} "
            f"(largest Monte Carlo standard error {summary['max_pip_se']:.2g})"
        )
    return (
        f"As published, evidence was averaged over {FAMILIES[summary['family']].regression} "
        f"regressions with mu = {summary['mu']:.3g} and h = {summary['h']:g}; {how}. Posterior "
        f"odds above {summary['tau']:.3g} were significant, which holds the Bayesian false "
        f"discovery rate at {summary['fdr']:.2g}."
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
