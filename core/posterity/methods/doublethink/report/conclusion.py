"""From a posterior to a result: its tables, and what must be said about them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.methods.doublethink.confirmation.procedure import Verdict, listed
from posterity.methods.doublethink.effects.small_numbers import telling_variables
from posterity.methods.doublethink.effects.table import estimate_effects
from posterity.methods.doublethink.model import effects
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import LARGEST_MODEL, Fitter
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import large_odds
from posterity.methods.doublethink.posterior.odds import Posterior, Sampled
from posterity.methods.doublethink.prepare import leakage
from posterity.methods.doublethink.prepare.design_info import (
    DesignInfo,
    Group,
    changes_table,
    steps_table,
)
from posterity.methods.doublethink.prepare.outcome import Outcome
from posterity.methods.doublethink.prepare.preparation import Prepared
from posterity.methods.doublethink.report import evidence, model_tables, proportional_hazards, skew
from posterity.methods.doublethink.report.attachments import Chains, attach
from posterity.methods.doublethink.report.discoveries import (
    confirmations,
    discovery_tables,
    doubt_of,
)
from posterity.methods.doublethink.report.flow import flow_table
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.methods.doublethink.screening.search import NEGLIGIBLE, Screening
from posterity.notation import some_of

_MOST_DISPERSION = 1.5
_MOST_DOUBTS = 5  # the rest are in their rows


@dataclass(frozen=True)
class Computed:
    """What enumeration or sampling found."""

    posterior: Posterior
    moments: Floats
    """Of the effects."""
    groups: list[Group]
    chains: Chains | None = None
    screening: Screening | None = None


def conclude(
    prepared: Prepared,
    covariance: Floats,
    fitter: Fitter,
    options: Options,
    computed: Computed,
    verdicts: Sequence[Verdict],
    dispersion: float,
) -> DoublethinkResult:
    """Return the result."""
    info = prepared.info
    posterior, chains, thresholds = computed.posterior, computed.chains, info.thresholds
    tau, found = options.tau_for(thresholds), listed(verdicts)
    variables = evidence.variables_table(posterior, info, computed.moments)
    variables.loc[telling_variables(prepared), ["effect", "effect_sd"]] = math.nan
    groups = evidence.groups_table(posterior, thresholds, variables, computed.groups)
    discoveries, members, discovered = discovery_tables(found, info, posterior, variables)
    variables["confirmation"] = confirmations(verdicts, info, variables["pip"].tolist(), tau)
    unjudged = variables["pip"].where(variables["confirmation"].isna(), 0).to_numpy()
    variables.loc[skew.inflated_by_skew(prepared, unjudged), "confirmation"] = skew.INFLATED

    draws = chains.draws if chains else None
    models = model_tables.models_table(posterior, draws, info.variables)
    best_model = model_tables.best_model(posterior, draws)

    faults = _sampling_faults(computed, info)
    warnings = [*faults, *_joint_leak(fitter, info, best_model), *info.warnings]
    sizes = estimate_effects(prepared, covariance, options, best_model, discovered)
    hazards = None
    if family_of(prepared.whole).has_times:
        holding = {column: one.lead.model for one in found for column in one.lead.columns}
        order = [*(row["column"] for row in sizes.rows), *holding]
        hazards = proportional_hazards.check(
            prepared, {column: holding.get(column, best_model) for column in order}
        )
        warnings += proportional_hazards.cautions(hazards)
    warnings += _cautions(info, variables, computed.moments, dispersion)
    warnings += [
        f"{' or '.join(one.lead.columns)} has high odds, but is no discovery: {doubt_of(one)}."
        for one in verdicts
        if one not in found
    ][:_MOST_DOUBTS]
    if (discoveries["log10_odds_bound"] < np.log10(tau)).any():
        warnings.append(
            f"The draws are too few to prove odds above {tau:.3g} for every discovery: "
            "see log10_odds_bound, and lower target_se for more draws."
        )
    if computed.screening and computed.screening.largest_outside > NEGLIGIBLE:
        warnings.append(
            "The working set could not take every pair or rare flag that may have an effect. One "
            f"outside it has a probability of {computed.screening.largest_outside:.2g}, and all "
            f"of them {computed.screening.sum_outside:.2g}."
        )
    marked = partial(evidence.with_caution, converged=not faults)
    return DoublethinkResult(
        variables=marked(variables),
        groups=marked(groups),
        discoveries=marked(discoveries),
        effects=marked(sizes.shared_table(info.labels)),
        withheld_effects=None if (withheld := sizes.withheld_table()) is None else marked(withheld),
        also_adjusted_for=tuple(sizes.others),
        curves=marked(sizes.curves_table()),
        proportional_hazards=hazards,
        flow=flow_table(info, {column for one in discovered for column in one.columns}),
        members=marked(members),
        models=marked(models),
        sizes=marked(model_tables.sizes_table(posterior)),
        chains=marked(model_tables.chains_table(draws)) if draws else None,
        traces=marked(model_tables.traces_table(draws)) if draws else None,
        preparation=steps_table(info.steps, info.labels),
        changes=changes_table(info.changes),
        excluded_rows=info.rows_table(),
        options=options,
        outcome=info.outcome,
        family=info.family,
        case=info.case,
        n=info.n_rows,
        n_cases=info.n_cases,
        n_for_prior=info.n_for_prior,
        design=info.design,
        recipe=info.recipe,
        cluster=info.cluster,
        n_clusters=info.n_clusters,
        dispersion=None if math.isnan(dispersion) else dispersion,
        prior=info.prior,
        screening=computed.screening,
        tau=tau,
        fwer=options.fwer_for(thresholds),
        converged=not faults,
        diagnostics=chains.diagnostics if chains else None,
        warnings=tuple(warnings),
        posterior=posterior,
        attachments=attach(posterior, chains),
    )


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


def _joint_leak(fitter: Fitter, info: DesignInfo, best_model: list[int]) -> list[str]:
    """Refuse columns that give the outcome away together, or under the paper's recipe say so."""
    design = fitter.design
    outcome = Outcome(name=info.outcome, response=design)
    if not leakage.is_beyond_chance(outcome, is_robust=info.is_robust):
        return []
    fit = fitter.fit(np.array(best_model, np.int16))
    leak = leakage.joint_leak(design, outcome, fit)
    columns = dict.fromkeys(info.columns[variable] for variable in leak[0]) if leak else {}
    if not leak or columns.keys() & info.allowed:
        return []
    names = " and ".join(map(repr, columns))
    fault = (
        f"Together, {names} ({leak[1]}) give away the outcome {info.outcome!r}, and hide every "
        "other effect. If they only record it, exclude them"
    )
    if info.is_robust:
        raise InputError(f"{fault}. Otherwise allow them.", field="exclude")
    return [f"{fault} and run again."]


def _cautions(
    info: DesignInfo, variables: pd.DataFrame, moments: Floats, dispersion: float
) -> list[str]:
    cautions = []
    is_separated = effects.is_separated(moments) & ~np.array(info.is_gap)
    separated = variables["variable"][is_separated & (variables["pip"] > 0.01)]
    if len(separated):
        cautions.append(
            f"Separation leaves no finite effect size for {some_of(separated.tolist())}. "
            "The odds use the supremum of the likelihood."
        )
    if dispersion > _MOST_DISPERSION and not info.is_robust:
        cautions.append(
            f"The outcome varies {dispersion:.1f} times as much as the paper's model allows, so "
            "the odds are overstated. The list of discoveries allows for that, and with the "
            "robust recipe so do the odds."
        )
    return cautions
