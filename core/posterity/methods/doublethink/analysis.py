"""An analysis as stages: prepare, multiply the columns, enumerate or sample, weigh large odds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posterity import progress
from posterity.arrays import Arrays
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import (
    Design,
    pack,
    stack_sets,
    unpadded,
    unstack_sets,
)
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import count_variables
from posterity.methods.doublethink.model.fits import weighting_of
from posterity.methods.doublethink.model.surrogate import choose_centre, expand
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import (
    chains,
    enumeration,
    groups,
    large_odds,
    sampling,
)
from posterity.methods.doublethink.posterior.convergence import diagnose
from posterity.methods.doublethink.prepare import Files
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.methods.doublethink.prepare.preparation import prepare, prepare_if_small
from posterity.methods.doublethink.report import attachments
from posterity.methods.doublethink.report.conclusion import (
    Computed,
    conclude,
    sets_discovered,
    sets_tested,
)
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.methods.doublethink.shared_state import SharedState, as_bytes
from posterity.stages import Checkpoint, Computation, Fork, Stage

_PREPARED, _WEIGHED = 0.1, 0.97  # of the progress bar
_WEIGHING = "Weighing odds that are too large to count"
_NEEDED_LATER = ("centre_model", "centre_coefficients", "centre_dispersion")


def check(files: Files, options: Options, earlier: Arrays | None = None) -> None:
    """Refuse what the header shows to be wrong and, in a small table, all that preparing would."""
    if earlier is not None:
        attachments.chains_in(earlier)
    if prepared := prepare_if_small(files, options):
        _check_prepared(*prepared, options, earlier)


def plan_analysis(
    files: Files, options: Options, earlier: Arrays | None = None
) -> Computation[DoublethinkResult]:
    """Return the computation. `earlier` is the attachments of a run whose chains it carries on."""
    steps = _Steps(files, options, earlier)
    stages: dict[str, Stage[DoublethinkResult]] = {
        "correlate": Stage(correlate),
        "expand": Stage(steps.expand, steps.after_expanding),
        "enumerate": Stage(_enumerate, steps.after_enumerating),
        "warm up": Stage(_sample, steps.after_warm_up),
        "sample": Stage(_sample, steps.after_sampling),
        "discover": Stage(steps.discover),
        "weigh": Stage(steps.weigh, steps.after_weighing),
        "weigh discoveries": Stage(steps.weigh, steps.after_weighing_discoveries),
    }
    return Computation(steps.start, stages)


def correlate(kept: Arrays, state: Arrays) -> Checkpoint:
    """Carry on the unit that finds the groups of correlated variables."""
    return groups.advance(SharedState(kept).design, state)


def _enumerate(kept: Arrays, state: Arrays) -> Checkpoint:
    return enumeration.advance(SharedState(kept).fitter, state)


def _sample(kept: Arrays, state: Arrays) -> Checkpoint:
    return SharedState(kept).sampler(state["tuning"]).advance(state)


@dataclass(frozen=True)
class _Steps:
    files: Files
    options: Options
    earlier: Arrays | None

    def start(self) -> Fork:
        progress.report(activity="Preparing the table")
        design, info = prepare(self.files, self.options)
        return Fork(
            stage="expand",
            units=[gram.first_state()],
            meanwhile={"correlate": gram.first_state()},
            keep={
                **pack("design", design),
                **pack("weighting", weighting_of(info.prior, design)),
                **_check_prepared(design, info, self.options, self.earlier),
                "info": as_bytes(info),
            },
            activity="Multiplying the columns",
            span=(_PREPARED, sampling.BEGUN),
        )

    def expand(self, kept: Arrays, state: Arrays) -> Checkpoint:
        """Find a good model, expand the likelihood there, and tune the sampler if it is new."""
        shared = SharedState(kept)
        design = shared.design
        if not state["n_chunks"]:
            state = {**state, **choose_centre(design, shared.weighting)}
        checkpoint = gram.advance(design, state["centre_weights"], state)
        if not checkpoint.finished:
            return checkpoint
        keep = {name: state[name] for name in _NEEDED_LATER}
        keep |= pack("expansion", expand(design, state, checkpoint.state["products"]))
        if self.earlier is None and not enumeration.is_chosen(design, self.options.method):
            keep |= self._rounds(shared.adding(keep)).tune(np.array(state["centre_model"]))
        return Checkpoint(state=keep, finished=True)

    def after_expanding(self, kept: Arrays, states: Sequence[Arrays]) -> Fork:
        (keep,) = states
        shared = SharedState(kept).adding(keep)
        if self.earlier is not None:
            fork = self._rounds(shared).carry_on(*attachments.chains_in(self.earlier))
        elif enumeration.is_chosen(shared.design, self.options.method):
            fork = Fork(
                stage="enumerate",
                units=enumeration.first_states(shared.design),
                activity="Fitting every model",
                span=(sampling.BEGUN, 1),
            )
        else:
            first, size = shared.sampler(0), len(keep["centre_model"])
            fork = self._rounds(shared).begin(first.surrogate, first.tuning, size)
        return replace(fork, keep={**keep, **fork.keep})

    def after_enumerating(self, kept: Arrays, states: Sequence[Arrays]) -> DoublethinkResult:
        shared, (posterior, moments) = SharedState(kept), enumeration.merge(states)
        _refuse_saturation(shared.design, int(posterior.log_weights.argmax()).bit_count())
        return self._finish(shared, Computed(posterior, moments, shared.groups(posterior)))

    def after_warm_up(self, kept: Arrays, states: Sequence[Arrays]) -> Fork:
        shared = SharedState(kept)
        return self._rounds(shared).after_warm_up(shared.sampler(states[0]["tuning"]), states)

    def after_sampling(self, kept: Arrays, states: Sequence[Arrays]) -> DoublethinkResult | Fork:
        shared, draws = SharedState(kept), chains.gather(states)
        best = draws.models.reshape(draws.log_weights.size, -1)[draws.log_weights.argmax()]
        _refuse_saturation(shared.design, len(unpadded(best)))
        diagnostics = diagnose(draws, self.options.target_se)
        if more := self._rounds(shared).more(states, diagnostics):
            return more
        progress.stop_if_asked()
        keep = {
            **pack("draws", draws),
            "diagnostics": as_bytes(diagnostics),
            "last_tuning": states[0]["tuning"],
        }
        shared = shared.adding(keep)
        if not self.options.large_odds:
            return self._finish(shared, shared.sampled())
        sets = sets_tested(shared.info, shared.sampled())
        units = large_odds.first_states(shared.counted, sets, len(shared.info.variables))
        return Fork(
            stage="weigh",
            units=units,
            meanwhile={"discover": {}},
            keep=keep,
            activity=_WEIGHING,
            span=(sampling.SAMPLED, _WEIGHED),
        )

    def discover(self, kept: Arrays, state: Arrays) -> Checkpoint:
        """List the discoveries as the chains alone show them, since they too may be large odds."""
        shared = SharedState(kept)
        sets = sets_discovered(shared.fitter, shared.info, self.options, shared.sampled())
        found = {"discovered": stack_sets(sets), **shared.fitter.memory()}
        return Checkpoint(state=found, finished=True)

    def weigh(self, kept: Arrays, state: Arrays) -> Checkpoint:
        sampler = SharedState(kept).sampler(kept["last_tuning"])
        return large_odds.advance(sampler, kept, self.options.seed, state)

    def after_weighing(self, kept: Arrays, weighed: Sequence[Arrays]) -> DoublethinkResult | Fork:
        shared, sets = SharedState(kept), unstack_sets(kept["discovered"])
        n_variables = len(shared.info.variables)
        if more := large_odds.first_states(shared.counted, sets, n_variables, weighed):
            units = [*weighed, *more]
            return Fork(
                stage="weigh discoveries", units=units, activity=_WEIGHING, span=(_WEIGHED, 1)
            )
        return self.after_weighing_discoveries(kept, weighed)

    def after_weighing_discoveries(
        self, kept: Arrays, weighed: Sequence[Arrays]
    ) -> DoublethinkResult:
        shared = SharedState(kept)
        shared.fitter.recall(kept)
        return self._finish(shared, shared.sampled(large_odds.merge(shared.counted, weighed)))

    def _rounds(self, shared: SharedState) -> sampling.Rounds:
        return sampling.Rounds(shared.fitter, self.options)

    def _finish(self, shared: SharedState, computed: Computed) -> DoublethinkResult:
        dispersion = float(shared.arrays["centre_dispersion"])
        return conclude(shared.fitter, shared.info, self.options, computed, dispersion)


def _check_prepared(
    design: Design, info: DesignInfo, options: Options, earlier: Arrays | None
) -> Arrays:
    """Refuse a method or an earlier run that does not suit a table, and return its fingerprint."""
    enumeration.is_chosen(design, options.method)
    origin = attachments.describe_origin(design, info)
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
