"""One repeat: draw an outcome, analyse it as a run would, and see what it claims."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.methods.doublethink.calibration.truth import Truth
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import count_variables, fit_seconds
from posterity.methods.doublethink.model.fits import Fitter, weighting_of
from posterity.methods.doublethink.model.surrogate import choose_centre, expand
from posterity.methods.doublethink.posterior import enumeration, groups, sampling
from posterity.methods.doublethink.posterior.odds import Enumerated, Posterior, Sets
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group
from posterity.methods.doublethink.report.discoveries import list_discoveries

LISTS = ("discoveries", "variables")
Claims: TypeAlias = tuple[Sets, Sets]
"""For each of `LISTS`, the sets in which it says that some variable has an effect."""

_SAMPLER_SECONDS = 0.02


def is_enumerated(design: Design) -> bool:
    """Return whether a repeat fits every model, which it does where sampling costs as much."""
    n_variables = count_variables(design)
    most = max(_SAMPLER_SECONDS / fit_seconds(design, n_variables / 2), 512)
    return n_variables <= math.log2(most)


@dataclass(frozen=True, kw_only=True)
class Trials:
    """What all repeats share."""

    design: Design
    info: DesignInfo
    truth: Truth
    information: Floats
    """At the true model. It only guides the search, so one matrix serves every outcome."""
    groups: list[Group]
    """Those that do not depend on the outcome."""

    def run(self, rng: np.random.Generator, taus: Sequence[float]) -> list[Claims]:
        """Return what is claimed at each threshold."""
        design = self.truth.draw(self.design, rng)
        weighting = weighting_of(self.info.prior, design)
        try:
            centre = choose_centre(design, weighting)
            fitter = Fitter(design, expand(design, centre, self.information), weighting)
        except InputError:  # there was no case, say, and a run would have been refused
            return [([], [])] * len(taus)
        posterior: Posterior
        if is_enumerated(design):
            units = enumeration.first_states(design)
            posterior, _ = enumeration.merge(
                [enumeration.advance(fitter, unit).state for unit in units]
            )
        else:
            seed = int(rng.integers(2**53))
            posterior = sampling.rough_posterior(fitter, centre["centre_model"], seed)
        return self._claims(fitter, posterior, taus)

    def _claims(self, fitter: Fitter, posterior: Posterior, taus: Sequence[float]) -> list[Claims]:
        names = self.info.variables
        # No set has better odds than all variables together, and with no effects those are poor.
        if _log_odds(posterior, [range(len(names))])[0] <= math.log(min(taus)):
            return [([], [])] * len(taus)
        tested = groups.with_found(self.groups, names, {"post-hoc": groups.competing(posterior)})
        singles = [[variable] for variable in range(len(names))]
        log_odds = _log_odds(posterior, [*singles, *(group.members for group in tested)])
        ranked = np.argsort(-log_odds, kind="stable")

        claims: list[Claims] = []
        for tau in taus:
            findings = [
                tested[at - len(names)]
                if at >= len(names)
                else Group(name=names[at], origin="variable", members=[at])
                for at in ranked[log_odds[ranked] > math.log(tau)].tolist()
            ]
            found = list_discoveries(fitter, posterior, self.info, findings, tau).listed
            alone = [finding.members for finding in findings if finding.origin == "variable"]
            claims.append(([discovery.members for discovery in found], alone))
        return claims


def _log_odds(posterior: Posterior, sets: Sets) -> Floats:
    """Return each set's log odds, which need only be right near a threshold."""
    if not isinstance(posterior, Enumerated):
        return special.logit(posterior.odds(sets).pip)
    weights = np.exp(posterior.log_weights - posterior.log_weights.max())
    masks = np.array([sum(1 << member for member in members) for members in sets])
    has_any = masks[:, None] & np.arange(len(weights)) != 0
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(has_any @ weights) - np.log(~has_any @ weights))
