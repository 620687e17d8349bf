"""The arrays that the steps of an analysis hand on, read back as what they stand for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import SupportsInt

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter
from pydantic_core import to_json

from posterity.arrays import Arrays
from posterity.methods.doublethink.kernels.records import (
    Design,
    Draws,
    Expansion,
    LargeOdds,
    Surrogate,
    Tuning,
    Weighting,
    unpack,
    unstack_sets,
)
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.posterior import groups
from posterity.methods.doublethink.posterior.chains import Sampler
from posterity.methods.doublethink.posterior.convergence import Diagnostics
from posterity.methods.doublethink.posterior.odds import NONE_WEIGHED, Posterior, Sampled
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group
from posterity.methods.doublethink.report.attachments import Chains
from posterity.methods.doublethink.report.conclusion import Computed

_DIAGNOSTICS = TypeAdapter(Diagnostics)


def as_bytes(record: DesignInfo | Diagnostics) -> NDArray[np.uint8]:
    """Return a record as an array, to be kept."""
    return np.frombuffer(to_json(record), np.uint8)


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
    def design(self) -> Design:
        return unpack(Design, "design", self.arrays)

    @cached_property
    def weighting(self) -> Weighting:
        return unpack(Weighting, "weighting", self.arrays)

    @cached_property
    def fitter(self) -> Fitter:
        expansion = unpack(Expansion, "expansion", self.arrays)
        return Fitter(self.design, expansion, self.weighting)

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

    def sampled(self, large_odds: LargeOdds = NONE_WEIGHED) -> Computed:
        """Return all that a sampled run has found."""
        posterior = replace(self.counted, large_odds=large_odds)
        moments = self.chains.draws.moments.sum(axis=0)
        return Computed(posterior, moments, self.groups(posterior), self.chains)
