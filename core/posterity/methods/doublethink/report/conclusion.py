"""From a posterior to a result: its tables, and what must be said about them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.methods.doublethink.model import effects
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import LARGEST_MODEL, Fitter
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import large_odds
from posterity.methods.doublethink.posterior.odds import Posterior, Sampled, Sets
from posterity.methods.doublethink.prepare import leakage
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group, steps_table
from posterity.methods.doublethink.prepare.outcome import Outcome
from posterity.methods.doublethink.report import evidence, model_tables
from posterity.methods.doublethink.report.attachments import Chains, attach
from posterity.methods.doublethink.report.discoveries import discovery_tables, find_discoveries
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.methods.doublethink.thresholds import LARGEST_P
from posterity.notation import count_of, some_of

_MOST_DISPERSION = 1.5
_FEWEST_ROWS_PER_VARIABLE = 5


@dataclass(frozen=True)
class Computed:
    """What enumeration or sampling found."""

    posterior: Posterior
    moments: Floats
    """Of the effects."""
    groups: list[Group]
    chains: Chains | None = None


def sets_tested(info: DesignInfo, computed: Computed) -> Sets:
    """Return each variable on its own, and each group."""
    singles = [[variable] for variable in range(len(info.variables))]
    return [*singles, *(group.members for group in computed.groups)]


def sets_discovered(fitter: Fitter, info: DesignInfo, options: Options, computed: Computed) -> Sets:
    """Return each discovery with its stand-ins."""
    tables, tau = _weigh_all(info, computed), options.tau_for(info.thresholds)
    found = find_discoveries(fitter, computed.posterior, info, *tables, tau)
    return [discovery.members for discovery in found.listed]


def conclude(
    fitter: Fitter, info: DesignInfo, options: Options, computed: Computed, dispersion: float
) -> DoublethinkResult:
    """Return the result."""
    posterior, chains, thresholds = computed.posterior, computed.chains, info.thresholds
    variables, groups = _weigh_all(info, computed)
    tau = options.tau_for(thresholds)
    fwer = options.fwer or thresholds.familywise_error_rate(tau)
    found = find_discoveries(fitter, posterior, info, variables, groups, tau)
    weigh = partial(evidence.weigh, posterior, thresholds)
    discoveries, members = discovery_tables(found.listed, weigh, variables)

    draws = chains.draws if chains else None
    models = model_tables.models_table(posterior, draws, info.variables)

    faults = _sampling_faults(computed, info)
    warnings = [*faults, *_joint_leak(fitter, info, models["members"][0]), *info.warnings]
    warnings += _cautions(info, variables, computed.moments, dispersion)
    if passed_over := [finding.name for finding in found.overstated]:
        warnings.append(
            f"The odds of {some_of(passed_over)} are overstated and make no discovery, as they "
            "rest on few rows or on a few extreme outcomes. The outcome's logarithm may help."
        )
    if (discoveries["log10_odds_bound"] < np.log10(tau)).any():
        warnings.append(
            f"The draws are too few to prove odds above {tau:.3g} for every discovery: "
            "see log10_odds_bound, and lower target_se for more draws."
        )
    if fwer is None:
        warnings.append(
            f"Odds of {tau:.3g} do not hold the familywise error rate below {LARGEST_P} "
            "here. For that, give fwer in place of tau, or lower mu."
        )
    marked = partial(evidence.with_caution, converged=not faults)
    return DoublethinkResult(
        variables=marked(variables),
        groups=marked(groups),
        discoveries=marked(discoveries),
        members=marked(members),
        models=marked(models),
        sizes=marked(model_tables.sizes_table(posterior)),
        chains=marked(model_tables.chains_table(draws)) if draws else None,
        traces=marked(model_tables.traces_table(draws)) if draws else None,
        preparation=steps_table(info.steps, info.labels),
        excluded_rows=info.rows_table(),
        outcome=info.outcome,
        family=info.family,
        case=info.case,
        n=info.n_rows,
        n_cases=info.n_cases,
        prior=info.prior,
        tau=tau,
        fwer=fwer,
        converged=not faults,
        diagnostics=chains.diagnostics if chains else None,
        warnings=tuple(warnings),
        posterior=posterior,
        attachments=attach(posterior, chains),
    )


def _weigh_all(info: DesignInfo, computed: Computed) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `variables` and `groups`."""
    posterior = computed.posterior
    variables = evidence.variables_table(posterior, info, computed.moments)
    return variables, evidence.groups_table(posterior, info.thresholds, variables, computed.groups)


def _sampling_faults(computed: Computed, info: DesignInfo) -> list[str]:
    if computed.chains is None or not isinstance(computed.posterior, Sampled):
        return []
    faults, measured = [], computed.chains.diagnostics
    complaints = measured.complaints()
    for members in large_odds.missed_by_chains(computed.posterior)[:1]:
        names = some_of([info.variables[member] for member in members])
        complaints.append(f"they misjudged the models without {names}")
    if complaints:
        faults.append(
            f"The chains had not converged after {measured.n_draws:,} draws: "
            f"{'; '.join(complaints)}. Extend the run before relying on these numbers."
        )
    if measured.largest_model >= LARGEST_MODEL:
        faults.append(
            f"The chains reached the limit of {LARGEST_MODEL} variables in a model, so the "
            "posterior is cut short. Lower mu, or force the variables that are beyond doubt."
        )
    return faults


def _joint_leak(fitter: Fitter, info: DesignInfo, best_model: list[str]) -> list[str]:
    design = fitter.design
    if design.n_rows < leakage.FEWEST_ROWS:
        return []
    fit = fitter.fit(np.array([*map(info.variables.index, best_model)], np.int16))
    values = design.outcome[: design.n_rows]
    outcome = Outcome(name=info.outcome, family=family_of(design), values=values)
    if not (leak := leakage.joint_leak(design, outcome, fit)):
        return []
    names = " and ".join(repr(info.variables[variable]) for variable in leak[0])
    return [
        f"Together, {names} ({leak[1]}) give away the outcome {info.outcome!r}, and hide every "
        "other effect. If they only record it, exclude them and run again."
    ]


def _cautions(
    info: DesignInfo, variables: pd.DataFrame, moments: Floats, dispersion: float
) -> list[str]:
    cautions = []
    separated = variables["variable"][effects.is_separated(moments) & (variables["pip"] > 0.01)]
    if len(separated):
        cautions.append(
            f"Separation leaves no finite effect size for {some_of(separated.tolist())}. "
            "The odds use the supremum of the likelihood."
        )
    if dispersion > _MOST_DISPERSION:
        cautions.append(
            f"The counts vary {dispersion:.1f} times as much as a Poisson model allows, so the "
            "evidence is overstated. Consider the gaussian family."
        )
    informative, noun = info.n_rows, "row"
    if info.n_cases is not None:
        informative, noun = min(info.n_cases, informative - info.n_cases), "rarer outcome"
    if informative < _FEWEST_ROWS_PER_VARIABLE * (size := variables["pip"].sum()):
        cautions.append(
            f"Models of about {size:.0f} variables rest on only {count_of(informative, noun)}. "
            "The method is meant for large samples, and may overstate the evidence."
        )
    return cautions
