"""A Doublethink result as it is stored, and its methods paragraph."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.notation import count_of
from posterity.references import Paragraph
from posterity.result import Result

_TABLES = (
    *("variables", "groups", "discoveries", "members"),
    *("models", "sizes", "chains", "traces", "preparation", "excluded_rows"),
)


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
            "n_left_out": len(found.excluded_rows),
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
    how = "every model was fitted"
    if summary["method"] == "mcmc":
        how = (
            f"models were sampled by {summary['n_chains']} Markov chains with "
            f"{summary['n_draws']:,} draws in all, which "
            f"{'converged' if summary['converged'] else 'had NOT converged'} "
            f"(largest Monte Carlo standard error {summary['max_pip_se']:.2g})"
        )
    regression = FAMILIES[summary["family"]].regression
    forced = f", adjusted for {', '.join(options.force)}" if options.force else ""
    fwer = summary["fwer"]
    familywise = f" and, asymptotically, the familywise error rate at {fwer:.2g}" if fwer else ""
    return Paragraph(
        f"Direct effects of {count_of(summary['n_variables'], 'variable')} on {summary['outcome']} "
        f"(n = {summary['n']:,}{forced}) were tested with Doublethink (Fryer et al. 2023; "
        f"Arning et al. 2026), averaging over {regression} regressions with "
        f"mu = {summary['mu']:.3g} and h = {summary['h']:g}; {how}. Posterior odds above "
        f"{summary['tau']:.3g} were significant, which holds the Bayesian false discovery rate "
        f"at {summary['fdr']:.2g}{familywise}.",
        cites=("Fryer et al. 2023", "Arning et al. 2026"),
    )
