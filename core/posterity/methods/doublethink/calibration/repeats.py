"""One repeat: draw an outcome, analyse it as a run would, and see what it claims."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from posterity.errors import InputError
from posterity.methods.doublethink.analysis import correlate
from posterity.methods.doublethink.calibration.truth import Truth
from posterity.methods.doublethink.confirmation.leads import find_leads, is_above, members_of
from posterity.methods.doublethink.confirmation.procedure import Confirmer, listed, settle
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import count_variables, fit_seconds
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import Fitter, weighting_of
from posterity.methods.doublethink.model.forward_selection import measure_dispersion
from posterity.methods.doublethink.model.regression import with_response
from posterity.methods.doublethink.model.surrogate import choose_centre, expand
from posterity.methods.doublethink.options import DiscoveryOptions
from posterity.methods.doublethink.posterior import enumeration, sampling
from posterity.methods.doublethink.posterior.odds import Posterior, Sets
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group
from posterity.methods.doublethink.screening import search
from posterity.methods.doublethink.screening.working_set import Pool
from posterity.methods.doublethink.shared_state import SharedState, to_keep
from posterity.methods.doublethink.thresholds import Thresholds

LISTS = ("discoveries", "variables")
Claims: TypeAlias = tuple[Sets, Sets]
"""For each of `LISTS`, the sets in which it says that some variable has an effect."""

_SAMPLER_SECONDS = 0.02


class Level(NamedTuple):
    """A threshold on the odds, and the familywise error rate that is stated for it."""

    tau: float
    fwer: float

    @classmethod
    def of(cls, options: DiscoveryOptions, thresholds: Thresholds) -> "Level":
        return cls(options.tau_for(thresholds), options.fwer_for(thresholds))


def is_enumerated(design: Design) -> bool:
    """Return whether a repeat fits every model, which it does where sampling costs as much."""
    n_variables = count_variables(design)
    most = max(_SAMPLER_SECONDS / fit_seconds(design, n_variables / 2), 512)
    return n_variables <= math.log2(most)


def run_repeat(
    shared: SharedState, truth: Truth, rng: np.random.Generator, levels: Sequence[Level]
) -> tuple[list[Claims], DesignInfo]:
    """Return what is claimed of one new outcome at each threshold, and of which variables.

    Those are the table's, followed by any that screening admits for this outcome.
    """
    design, info = truth.draw(shared.design, shared.terms.clusters, rng), shared.info
    weighting = weighting_of(info.prior, design, info.prior_odds)
    try:
        if info.is_robust and family_of(design).can_be_overdispersed:
            design = design._replace(dispersion=measure_dispersion(design, weighting))
        if info.screened.total_odds:
            shared = _screened(shared, design)
            design, info = shared.design, shared.info
            weighting = weighting_of(info.prior, design, info.prior_odds)
        centre = choose_centre(design, weighting)
        # The truth's information only guides the search, so one matrix serves every outcome.
        information = shared.arrays.get("information")
        if information is None:  # but for columns that are this outcome's own
            first = gram.first_state()
            sums = gram.advance_information(design, centre["centre_weights"], first).state
            information = sums["products"]
        fitter = Fitter(design, expand(design, centre, information), weighting)
    except InputError:  # there was no case, say, and a run would have been refused
        return [([], [])] * len(levels), info
    posterior: Posterior
    if is_enumerated(design):
        units = enumeration.first_states(design)
        posterior, _ = enumeration.merge([enumeration.advance(fitter, u).state for u in units])
    else:
        seed = int(rng.integers(2**53))
        posterior = sampling.rough_posterior(fitter, centre["centre_model"], seed)

    # No set has better odds than all variables together, and with no effects those are poor.
    singles = [[variable] for variable in range(len(info.variables))]
    if not is_above(posterior.odds([range(len(singles))]), min(levels).tau)[0]:
        return [([], [])] * len(levels), info
    if "covariance" not in shared.arrays:
        shared = shared.adding(correlate(shared.arrays, gram.first_state()).state)
    tested, odds = shared.groups(posterior), posterior.odds(singles)
    return [
        (
            discovered(shared.confirmer(fitter), posterior, tested, level),
            [singles[variable] for variable in np.flatnonzero(is_above(odds, level.tau))],
        )
        for level in levels
    ], info


def _screened(shared: SharedState, design: Design) -> SharedState:
    """Return the table with the working set that a run would start from, given an outcome."""
    whole = with_response(shared.whole, design)._replace(dispersion=design.dispersion)
    pool = Pool(replace(shared.prepared, whole=whole))
    tried = search.advance(pool, search.first_state(shared.info)).state["tried"]
    return SharedState(to_keep(pool.widened(tried)))


def discovered(
    confirmer: Confirmer, posterior: Posterior, tested: Sequence[Group], level: Level
) -> Sets:
    """Return the members of each discovery, as a run would list them."""
    leads = find_leads(confirmer.fitter, posterior, confirmer.info, tested, level.tau)
    found = listed(
        settle([confirmer.test(lead, level.fwer, len(leads)) for lead in leads], level.fwer)
    )
    return [members_of(verdict.columns, confirmer.info) for verdict in found]
