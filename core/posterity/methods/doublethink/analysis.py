"""An analysis as stages: prepare, multiply the columns, enumerate or sample, weigh large odds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from posterity.arrays import Arrays
from posterity.cohorts.files import Files
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import (
    Design,
    pack,
    stack_models,
    stack_sets,
    unpadded,
    unstack_sets,
)
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import count_variables
from posterity.methods.doublethink.model.expansion import choose_centre, expand
from posterity.methods.doublethink.model.fits import weighting_of
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import (
    chains,
    enumeration,
    groups,
    large_odds,
    sampling,
)
from posterity.methods.doublethink.posterior.convergence import diagnose
from posterity.methods.doublethink.prepare.design_info import Account
from posterity.methods.doublethink.prepare.preparation import prepare, prepare_if_small
from posterity.methods.doublethink.report import attachments
from posterity.methods.doublethink.report.conclusion import (
    Computed,
    conclude,
    sets_discovered,
    sets_tested,
)
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.methods.doublethink.shared_state import Kept, as_bytes
from posterity.stages import Checkpoint, Fork, Turn

R = TypeVar("R")

_PREPARED, _WEIGHED = 0.1, 0.97  # of the progress bar
_WEIGHING = "Weighing odds that are too large to count"
_NEEDED_LATER = ("centre_model", "centre_coefficients", "centre_dispersion")


def check(files: Files, options: Options, earlier: Arrays | None = None) -> None:
    """Refuse what the header shows to be wrong and, in a small table, all that preparing would."""
    if earlier is not None:
        attachments.chains_in(earlier)
    if prepared := prepare_if_small(files, options):
        _check_prepared(*prepared, options, earlier)


@dataclass(frozen=True)
class Analysis(Generic[R]):
    """The `Staged` computation. Each unit's state shows by its keys which stage it belongs to."""

    files: Files
    options: Options
    present: Callable[[DoublethinkResult], R]
    earlier: Arrays | None = None
    """The attachments of a run whose chains this one carries on."""

    def start(self, turn: Turn) -> Fork:
        turn.report(activity="Preparing the table")
        design, account = prepare(self.files, self.options, turn.report)
        return Fork(
            activity="Multiplying the columns",
            units=[groups.first_state(), gram.first_state()],
            keep={
                **pack("design", design),
                **pack("weighting", weighting_of(account.prior, design)),
                **_check_prepared(design, account, self.options, self.earlier),
                "account": as_bytes(account),
            },
            span=(_PREPARED, sampling.BEGUN),
        )

    def advance(self, kept: Arrays, state: Arrays, turn: Turn) -> Checkpoint:
        shared = Kept(kept)
        if "correlated" in state:
            return groups.advance(shared.design, state, turn)
        if "n_chunks" in state:
            return self._expand(shared, state, turn)
        if "numbers" in state:
            return enumeration.advance(shared.fitter, state, turn)
        if "discovered" in state:
            return self._discover(shared, turn)
        if "without" in state:
            sampler = shared.sampler(kept["last_tuning"])
            return large_odds.advance(sampler, kept, self.options.seed, state, turn)
        return shared.sampler(state["tuning"]).advance(state, turn)

    def merge(self, kept: Arrays, states: Sequence[Arrays], turn: Turn) -> R | Fork:
        turn.report()
        shared = Kept(kept)
        if "correlated" in states[0]:
            return self._after_expanding(shared, {**states[0], **states[1]})
        if "numbers" in states[0]:
            posterior, moments = enumeration.merge(states)
            _refuse_saturation(shared.design, int(posterior.log_weights.argmax()).bit_count())
            return self._finish(
                shared, Computed(posterior, moments, shared.groups(posterior)), turn
            )
        if "discovered" in states[0]:
            return self._after_discovering(shared, states[0], states[1:], turn)
        if "without" in states[0]:
            return self._after_weighing(shared, states, turn)
        if states[0]["n_greedy"]:
            sampler = shared.sampler(states[0]["tuning"])
            return self._rounds(shared).after_warm_up(sampler, states)
        return self._after_sampling(shared, states, turn)

    def _expand(self, kept: Kept, state: Arrays, turn: Turn) -> Checkpoint:
        """Find a good model, expand the likelihood there, and tune the sampler if it is new."""
        design = kept.design
        if "centre_weights" not in state:
            state = {**state, **choose_centre(design, kept.weighting, turn.report)}
        checkpoint = gram.advance(design, state["centre_weights"], state, turn)
        if not checkpoint.finished:
            return checkpoint
        keep = {name: state[name] for name in _NEEDED_LATER}
        keep |= pack("expansion", expand(design, state, checkpoint.state["products"]))
        if self.earlier is None and not enumeration.is_chosen(design, self.options.method):
            keep |= self._rounds(kept.adding(keep)).tune(np.array(state["centre_model"]), turn)
        return Checkpoint(state=keep, finished=True)

    def _after_expanding(self, kept: Kept, keep: Arrays) -> Fork:
        kept = kept.adding(keep)
        if self.earlier is not None:
            fork = self._rounds(kept).carry_on(*attachments.chains_in(self.earlier))
        elif enumeration.is_chosen(kept.design, self.options.method):
            units = enumeration.first_states(kept.design)
            fork = Fork(activity="Fitting every model", units=units, span=(sampling.BEGUN, 1))
        else:
            first, size = kept.sampler(0), len(keep["centre_model"])
            fork = self._rounds(kept).begin(first.surrogate, first.tuning, size)
        return replace(fork, keep={**keep, **fork.keep})

    def _after_sampling(self, kept: Kept, states: Sequence[Arrays], turn: Turn) -> R | Fork:
        draws = chains.gather(states)
        best = draws.models.reshape(draws.log_weights.size, -1)[draws.log_weights.argmax()]
        _refuse_saturation(kept.design, len(unpadded(best)))
        diagnostics = diagnose(draws, self.options.target_se)
        if more := self._rounds(kept).more(states, diagnostics):
            return more
        turn.report()
        keep = {
            **pack("draws", draws),
            "diagnostics": as_bytes(diagnostics),
            "last_tuning": states[0]["tuning"],
        }
        kept = kept.adding(keep)
        if not self.options.large_odds:
            return self._finish(kept, kept.sampled(), turn)
        sets = sets_tested(kept.account, kept.sampled())
        units = large_odds.first_states(kept.counted, sets, len(kept.account.variables))
        units.insert(0, {"discovered": stack_models()})
        return Fork(activity=_WEIGHING, units=units, keep=keep, span=(sampling.SAMPLED, _WEIGHED))

    def _discover(self, kept: Kept, turn: Turn) -> Checkpoint:
        """List the discoveries as the chains alone show them, since they too may be large odds."""
        kept.fitter.report = turn.report
        sets = sets_discovered(kept.fitter, kept.account, self.options, kept.sampled())
        return Checkpoint(
            state={"discovered": stack_sets(sets), **kept.fitter.memory()}, finished=True
        )

    def _after_discovering(
        self, kept: Kept, found: Arrays, weighed: Sequence[Arrays], turn: Turn
    ) -> R | Fork:
        sets, n_variables = unstack_sets(found["discovered"]), len(kept.account.variables)
        if more := large_odds.first_states(kept.counted, sets, n_variables, weighed):
            return Fork(activity=_WEIGHING, units=[*weighed, *more], keep=found, span=(_WEIGHED, 1))
        return self._after_weighing(kept.adding(found), weighed, turn)

    def _after_weighing(self, kept: Kept, weighed: Sequence[Arrays], turn: Turn) -> R:
        kept.fitter.recall(kept.arrays)
        return self._finish(kept, kept.sampled(large_odds.merge(kept.counted, weighed)), turn)

    def _rounds(self, kept: Kept) -> sampling.Rounds:
        return sampling.Rounds(kept.fitter, self.options)

    def _finish(self, kept: Kept, computed: Computed, turn: Turn) -> R:
        kept.fitter.report = turn.report
        dispersion = float(kept.arrays["centre_dispersion"])
        return self.present(conclude(kept.fitter, kept.account, self.options, computed, dispersion))


def _check_prepared(
    design: Design, account: Account, options: Options, earlier: Arrays | None
) -> Arrays:
    """Refuse a method or an earlier run that does not suit a table, and return its fingerprint."""
    enumeration.is_chosen(design, options.method)
    origin = attachments.describe_origin(design, account)
    if earlier is not None:
        if options.method == "exact":
            raise InputError("The exact method cannot extend a sampled run.", field="method")
        attachments.refuse_other_origin(earlier, origin)
    return origin


def _refuse_saturation(design: Design, best_size: int) -> None:
    """Refuse a posterior whose best model uses over half of the degrees of freedom.

    As a model nears one variable for each row, its likelihood outgrows any prior, even on noise.
    """
    if 2 * best_size > design.n_rows - design.n_fixed:
        raise InputError(
            f"{design.n_rows:,} rows are too few for {count_variables(design):,} variables: the "
            f"best model holds {best_size}, and so many can fit any outcome by chance. "
            "Test fewer columns, chosen without looking at the outcome.",
            field="exclude",
        )
