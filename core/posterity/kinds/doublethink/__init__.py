"""Doublethink as a kind of analysis."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from posterity.arrays import Arrays
from posterity.cohorts.files import MORE_FILES
from posterity.errors import InputError
from posterity.kind import EarlierSlot, FileSlot, Job, Listing, LongKind, PriorSlot
from posterity.kinds.doublethink.figures import FIGURES
from posterity.kinds.doublethink.preview import PREVIEW_LABELS, PREVIEW_LISTINGS, preview
from posterity.methods.doublethink import analysis
from posterity.methods.doublethink.model.families import (
    FAMILIES,
)
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.report.evidence import COLUMNS_SHOWN, LABELS, STRONGEST_FIRST
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.notation import count_of
from posterity.result import Result
from posterity.stages import Computation

_TABLES = (
    *("variables", "groups", "discoveries", "members"),
    *("models", "sizes", "chains", "traces", "preparation", "excluded_rows"),
)
_EFFECT = ("effect", "effect_sd", "caution")


def _options(job: Job[Options]) -> Options:
    return job.parameters.with_prior(job.prior)


def _chains_to_extend(job: Job[Options]) -> Arrays | None:
    if len(job.earlier) > 1:
        raise InputError("Only one run can be extended at a time.", field="earlier")
    return job.earlier[0].attachments if job.earlier else None


def _check(job: Job[Options]) -> None:
    analysis.check(job.files, _options(job), _chains_to_extend(job))


def _plan(job: Job[Options]) -> Computation[Result]:
    return analysis.plan_analysis(job.files, _options(job), _chains_to_extend(job)).then(_as_result)


def _as_result(found: DoublethinkResult) -> Result:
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


def _method(options: Options, summary: Mapping[str, Any]) -> str:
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
    return (
        f"Direct effects of {count_of(summary['n_variables'], 'variable')} on {summary['outcome']} "
        f"(n = {summary['n']:,}{forced}) were tested with Doublethink (Fryer et al. 2023; "
        f"Arning et al. 2026), averaging over {regression} regressions with "
        f"mu = {summary['mu']:.3g} and h = {summary['h']:g}; {how}. Posterior odds above "
        f"{summary['tau']:.3g} were significant, which holds the Bayesian false discovery rate "
        f"at {summary['fdr']:.2g}{familywise}."
    )


KIND = LongKind(
    name="doublethink",
    question="Which of many correlated variables directly affect an outcome?",
    parameters=Options,
    files=(
        FileSlot(help="A table with a row for each person."),
        *(FileSlot(name=name, help=words, required=False) for name, words in MORE_FILES.items()),
    ),
    prior=PriorSlot(
        forms=("doublethink",),
        help="Doublethink's mu and h, as doublethink:MU,H or a stored prior's name.",
        required=False,
    ),
    earlier=EarlierSlot(
        kinds=("doublethink",),
        help="A sampled run of the same table and prior, whose chains are carried on.",
        required=False,
    ),
    method=_method,
    check=_check,
    preview=lambda job: preview(job.files, _options(job)),
    plan=_plan,
    listings=(
        Listing(
            table="discoveries",
            columns=("discovery", *COLUMNS_SHOWN, *_EFFECT),
            strongest_first=STRONGEST_FIRST,
            finding="members",
        ),
        Listing(
            table="members",
            columns=("discovery", "variable", "label", "role", "share", "effect", "caution"),
        ),
        Listing(
            table="variables",
            columns=("variable", "label", *COLUMNS_SHOWN, *_EFFECT),
            strongest_first=STRONGEST_FIRST,
            finding="variable",
            standing_out="pip>=0.5",
        ),
        Listing(
            table="groups",
            columns=("group", "origin", *COLUMNS_SHOWN, "caution"),
            strongest_first=STRONGEST_FIRST,
            finding="members",
        ),
        *PREVIEW_LISTINGS,
    ),
    quoting_tables=("preparation", "excluded_rows"),
    labels={
        **PREVIEW_LABELS,
        **LABELS,
        "n": "rows used",
        "n_cases": "cases",
        "n_left_out": "rows left out",
        "n_variables": "variables",
        "n_discoveries": "discoveries",
        "n_chains": "chains",
        "n_draws": "draws",
        "r_hat": "R-hat",
        "ess": "effective sample size",
        "max_pip_se": "largest SE",
        "target_se": "target SE",
        "models": "best models",
        "sizes": "model sizes",
        "log10_odds_to_best": "weight beside the best",
        "effect_sd": "SD",
    },
    figures=FIGURES,
)
