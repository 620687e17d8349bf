"""Doublethink's error rates on a user's own table, as a kind of analysis."""

from collections.abc import Mapping
from typing import Any

from posterity.columns import LowerEnd
from posterity.kind import Listing, LongKind
from posterity.kinds import doublethink
from posterity.methods.doublethink.calibration import stages
from posterity.methods.doublethink.calibration.rates import CalibrationResult
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.options import CalibrationOptions
from posterity.references import Paragraph
from posterity.result import Result


def _as_result(found: CalibrationResult) -> Result:
    return Result(
        headline=found.headline,
        summary={
            "outcome": found.outcome,
            "family": found.family,
            "n": found.n,
            "recipe": found.recipe,
            "n_variables": len(found.variables),
            "n_real": found.n_real,
            "n_repeats": found.n_repeats,
            "mu": found.prior.mu,
            "h": found.prior.h,
            "tau": found.tau,
            "stated_fwer": found.stated_fwer,
            "fwer": found.rate("fwer").estimate,
            "verdict": found.verdict,
            "fdr": found.rate("fdr").estimate,
            "power": found.rate("power").estimate if found.n_real else None,
            "mean_members": found.mean_members,
            "method": "exact" if found.is_exact else "mcmc",
        },
        tables={"rates": found.rates, "variables": found.variables},
        warnings=found.warnings,
    )


def _method(options: CalibrationOptions, summary: Mapping[str, Any]) -> Paragraph:
    how = "fitting every model" if summary["method"] == "exact" else "short Markov chains"
    noise = ""
    if "recipe" in summary:  # a result without one drew its noise from the model
        noise = (
            "They kept the real outcome's own noise, with its skew, dispersion, unequal spread "
            "and any clustering. "
        )
    return Paragraph(
        "The error rates of Doublethink (Fryer et al. 2023) were measured on "
        f"{summary['n_repeats']:,} outcomes, simulated for the {summary['n']:,} rows from "
        f"a {FAMILIES[summary['family']].regression} model, in which {summary['n_real']:,} of the "
        f"{summary['n_variables']:,} variables had an effect. {noise}"
        f"Each was analysed under the {options.recipe} recipe by {how}, with "
        f"mu = {summary['mu']:.3g}, h = {summary['h']:.3g} and a "
        f"threshold of {summary['tau']:.3g} on the posterior odds. A discovery counted as false if "
        "none of its members had an effect. Intervals are 95% Clopper-Pearson intervals.",
        cites=("Fryer et al. 2023",),
    )


KIND = LongKind(
    name="calibrate",
    question="Do Doublethink's stated error rates hold for this table, and what is its power?",
    parameters=CalibrationOptions,
    method=_method,
    files=doublethink.KIND.files,
    prior=doublethink.KIND.prior,
    check=lambda job: stages.check(job.files, job.parameters.with_prior(job.prior)),
    plan=lambda job: stages.plan_calibration(job.files, job.parameters.with_prior(job.prior)).then(
        _as_result
    ),
    listings=(
        Listing(
            table="rates",
            columns=("tau", "list", "measure", "stated", "estimate", "lower", "upper", "verdict"),
        ),
        Listing(
            table="variables",
            columns=("variable", "label", "effect", "in_a_discovery", "alone"),
            strongest_first=("-in_a_discovery", "-alone"),
        ),
    ),
    columns={
        "n": "rows used",
        "n_variables": "variables",
        "n_real": "with a real effect",
        "n_repeats": "repeats",
        "stated_fwer": "stated familywise error rate",
        "fwer": "real familywise error rate",
        "fdr": "real FDR",
        "mean_members": "columns in a discovery",
        "estimate": "real",
        "effect": "true effect",
        "alone": "significant alone",
        "lower": LowerEnd(upper="upper"),
    },
)
