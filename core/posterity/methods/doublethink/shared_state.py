"""The arrays that the steps of an analysis hand on, read back as what they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import SupportsInt

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from pydantic_core import to_json

from posterity.arrays import Arrays
from posterity.methods.doublethink.confirmation.procedure import Confirmer
from posterity.methods.doublethink.kernels.records import (
    Design,
    Draws,
    Expansion,
    Surrogate,
    Tuning,
    Weighting,
    pack,
    unpack,
    unstack_sets,
)
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.regression import with_response
from posterity.methods.doublethink.model.terms import Terms, modelled
from posterity.methods.doublethink.posterior import groups, large_odds
from posterity.methods.doublethink.posterior.chains import Sampler
from posterity.methods.doublethink.posterior.convergence import Diagnostics
from posterity.methods.doublethink.posterior.large_odds import Totals
from posterity.methods.doublethink.posterior.odds import (
    Enumerated,
    Posterior,
    Sampled,
)
from posterity.methods.doublethink.prepare.candidates import Candidates
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group
from posterity.methods.doublethink.prepare.holders import Holders
from posterity.methods.doublethink.prepare.preparation import Prepared
from posterity.methods.doublethink.report.attachments import Chains
from posterity.methods.doublethink.report.conclusion import Computed
from posterity.methods.doublethink.screening.search import Screening

_DIAGNOSTICS, _GROUPS = TypeAdapter(Diagnostics), TypeAdapter(list[Group])
_SCREENING = TypeAdapter(Screening)


def as_bytes(record: object) -> NDArray[np.uint8]:
    """Return a record as an array, to be kept."""
    return np.frombuffer(to_json(record), np.uint8)


def to_keep(prepared: Prepared) -> Arrays:
    """Return a prepared table as arrays."""
    return {
        **pack("design", prepared.whole),
        **pack("terms", prepared.terms),
        **pack("candidates", prepared.candidates),
        "info": as_bytes(prepared.info),
        **({} if (people := prepared.holders.people) is None else {"people": people}),
    }


@dataclass(frozen=True)
class SharedState:
    """Each part can be read once the stage that makes it is over."""

    arrays: Arrays

    def adding(self, more: Arrays) -> "SharedState":
        """Return what the next step will see."""
        return SharedState({**self.arrays, **more})

    @cached_property
    def info(self) -> DesignInfo:
        return DesignInfo.model_validate_json(self.arrays["info"].tobytes())

    @cached_property
    def whole(self) -> Design:
        return unpack(Design, "design", self.arrays)

    @cached_property
    def terms(self) -> Terms:
        return unpack(Terms, "terms", self.arrays)

    @property
    def prepared(self) -> Prepared:
        holders = Holders(self.arrays.get("people"))
        candidates = unpack(Candidates, "candidates", self.arrays)
        return Prepared(self.whole, self.terms, self.info, holders, candidates)

    @cached_property
    def design(self) -> Design:
        return modelled(self.whole, self.terms.n_modelled)

    @cached_property
    def weighting(self) -> Weighting:
        return unpack(Weighting, "weighting", self.arrays)

    @cached_property
    def fitter(self) -> Fitter:
        expansion = unpack(Expansion, "expansion", self.arrays)
        origin = [self.arrays[name] for name in sorted(self.arrays) if name.startswith("origin_")]
        parts = [*origin, expansion.target, self.weighting.per_variable] if origin else []
        fingerprint = b"".join(part.tobytes() for part in parts)
        return Fitter(self.design, expansion, self.weighting, fingerprint)

    def sampler(self, edition: SupportsInt) -> Sampler:
        """Return the sampler with one of its tunings."""
        tuning = unpack(Tuning, f"tuning{int(edition)}", self.arrays)
        return Sampler(self.fitter, unpack(Surrogate, "surrogate", self.arrays), tuning)

    @cached_property
    def chains(self) -> Chains:
        return Chains(
            draws=unpack(Draws, "draws", self.arrays),
            tuning=self.sampler(self.arrays["last_tuning"]).tuning,
            diagnostics=_DIAGNOSTICS.validate_json(self.arrays["diagnostics"].tobytes()),
            origin={name: self.arrays[name] for name in self.arrays if name.startswith("origin_")},
        )

    @cached_property
    def counted(self) -> Sampled:
        """The posterior as the chains alone give it."""
        return Sampled.of(self.chains.draws, self.chains.diagnostics.ess)

    def groups(self, posterior: Posterior) -> list[Group]:
        """Return every group that the run tests."""
        found = {
            "prior": unstack_sets(self.arrays["correlated"]),
            "post-hoc": groups.competing(posterior),
        }
        return groups.with_found(self.info.groups, self.info.variables, found)

    @property
    def totals(self) -> Totals:
        return unpack(Totals, "totals", self.arrays)

    def confirmer(self, fitter: Fitter) -> Confirmer:
        """Return the confirmation test for the outcome that a fitter fits."""
        return Confirmer(
            whole=with_response(self.whole, fitter.design),
            terms=self.terms,
            covariance=self.arrays["covariance"],
            info=self.info,
            fitter=fitter,
        )

    def computed(self, more_totals: Sequence[Arrays] = ()) -> Computed:
        """Return all that enumeration or sampling has found."""
        tested = _GROUPS.validate_json(self.arrays["groups"].tobytes())
        said = self.arrays.get("screening")
        screening = None if said is None else _SCREENING.validate_json(said.tobytes())
        if self.arrays["is_enumerated"]:
            exact = Enumerated(log_weights=self.arrays["log_weights"])
            return Computed(exact, self.arrays["moments"], tested, screening=screening)
        weighed = large_odds.merge(self.counted, self.totals.adding(more_totals))
        moments = self.chains.draws.moments.sum(axis=0)
        posterior = replace(self.counted, large_odds=weighed)
        return Computed(posterior, moments, tested, self.chains, screening)
