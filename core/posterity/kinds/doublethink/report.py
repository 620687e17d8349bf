"""A Doublethink result as it is stored, and its methods paragraph."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

from posterity.methods.doublethink.posterior.convergence import Diagnostics
from posterity.methods.doublethink.report.result import CHANGES, DoublethinkResult
from posterity.result import Result

_TABLES = (
    *("variables", "groups", "discoveries", "effects", "curves", "members", "flow"),
    *("models", "sizes", "chains", "traces", "changes", "preparation", "excluded_rows"),
    *("proportional_hazards", "withheld_effects"),
)
_DIAGNOSTICS = (
    *(field.name for field in fields(Diagnostics)),
    *("method", "mean_model_size", "pip_se", "log10_odds_se", "inclusion", "traces"),
)
_MOST_ADJUSTED = 20  # that are named
_SETTINGS = ("mu", "h", "n_for_prior", "recipe", "fdr", "screened_odds")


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
            "left_out": _why_left_out(found),
            "cluster": found.cluster,
            "n_clusters": found.n_clusters,
            "recipe": found.recipe,
            **{change: found.changed(change) for change in CHANGES},
            "dispersion": found.dispersion,
            "n_variables": found.n_variables,
            **(asdict(found.screening) if found.screening else {}),
            "n_discoveries": len(found.discoveries),
            **_also_adjusted_for(found.also_adjusted_for),
            "n_effects": found.effects["column"].nunique(),
            **({"n_groups_asked": len(found.options.group)} if found.options.group else {}),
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


def _also_adjusted_for(names: Sequence[str]) -> dict[str, str]:
    more = f" and {len(names) - _MOST_ADJUSTED:,} more" if names[_MOST_ADJUSTED:] else ""
    return {"also_adjusted_for": ", ".join(names[:_MOST_ADJUSTED]) + more} if names else {}


def _why_left_out(found: DoublethinkResult) -> str | None:
    reasons = Counter(found.excluded_rows["reason"])
    return "; ".join(f"{reason} ({count:,})" for reason, count in reasons.items()) or None


def details(summary: Mapping[str, Any]) -> list[str]:
    """Name what most readers do not need. Without effects, the variables are all that there is."""
    names = [*_DIAGNOSTICS, *_SETTINGS, "members", "changes", "flow", "n_effects", "n_groups_asked"]
    if "n_effects" in summary:
        names += ["effect", "effect_sd", *(["variables"] if summary["n_discoveries"] else [])]
    return names if "n_groups_asked" in summary else [*names, "groups"]
