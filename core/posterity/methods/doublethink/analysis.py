"""An analysis as stages: prepare, expand, enumerate or sample, weigh large odds, confirm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from pydantic import TypeAdapter

from posterity import progress
from posterity.arrays import Arrays
from posterity.errors import InputError
from posterity.methods.doublethink.confirmation.leads import Lead, find_leads, members_of
from posterity.methods.doublethink.confirmation.procedure import Tested, Verdict, listed, settle
from posterity.methods.doublethink.kernels.records import (
    Design,
    pack,
    stack_sets,
    unpadded,
)
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import (
    count_variables,
    degrees_of_freedom,
    observations_in,
)
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import weighting_of
from posterity.methods.doublethink.model.forward_selection import measure_dispersion
from posterity.methods.doublethink.model.neighbours import centred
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
from posterity.methods.doublethink.posterior.large_odds import Totals
from posterity.methods.doublethink.posterior.odds import Sampled, Sets
from posterity.methods.doublethink.prepare import Files
from posterity.methods.doublethink.prepare.codings import references_in, units_in
from posterity.methods.doublethink.prepare.preparation import Prepared, prepare, prepare_if_small
from posterity.methods.doublethink.report import attachments
from posterity.methods.doublethink.report.conclusion import (
    Computed,
    conclude,
)
from posterity.methods.doublethink.report.result import DoublethinkResult
from posterity.methods.doublethink.shared_state import SharedState, as_bytes, to_keep
from posterity.stages import Checkpoint, Computation, Fork, Stage

_Outcome: TypeAlias = DoublethinkResult | Fork

_VERDICTS = TypeAdapter(list[Verdict])
_PREPARED, _WEIGHED, _CONFIRMED = 0.1, 0.85, 0.97  # of the progress bar
_WEIGHING = "Weighing odds that are too large to count"
_NEEDED_LATER = ("centre_model", "centre_coefficients")


def check(files: Files, options: Options, earlier: Arrays | None = None) -> None:
    """Refuse what the header shows to be wrong and, in a small table, all that preparing would."""
    if earlier is not None:
        attachments.chains_in(earlier)
    if prepared := prepare_if_small(files, options):
        _check_prepared(_dispersed(prepared)[0], options, earlier)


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
        "weigh": Stage(steps.weigh, steps.after_weighing),
        "confirm": Stage(steps.confirm, steps.after_confirming),
        "weigh discoveries": Stage(steps.weigh, steps.after_weighing_discoveries),
    }
    return Computation(steps.start, stages)


def correlate(kept: Arrays, state: Arrays) -> Checkpoint:
    """Carry on the unit that finds how the terms go together, whatever the outcome."""
    shared = SharedState(kept)
    checkpoint = gram.advance(shared.whole, np.ones(shared.whole.n_rows), state)
    if not checkpoint.finished:
        return checkpoint
    products = checkpoint.state["products"]
    found: Arrays = {
        "correlated": stack_sets(groups.correlated(shared.design, products)),
        "covariance": centred(shared.whole, products),
    }
    return Checkpoint(state=found, finished=True)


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
        prepared, dispersion = _dispersed(prepare(self.files, self.options))
        return Fork(
            stage="expand",
            units=[gram.first_state()],
            meanwhile={"correlate": gram.first_state()},
            keep={
                **to_keep(prepared),
                **pack("weighting", weighting_of(prepared.info.prior, prepared.design)),
                **_check_prepared(prepared, self.options, self.earlier),
                "dispersion": np.array(dispersion),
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
        checkpoint = gram.advance_information(design, state["centre_weights"], state)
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
                span=(sampling.BEGUN, _WEIGHED),
            )
        else:
            first, size = shared.sampler(0), len(keep["centre_model"])
            fork = self._rounds(shared).begin(first.surrogate, first.tuning, size)
        return replace(fork, keep={**keep, **fork.keep})

    def after_enumerating(self, kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
        shared, (posterior, moments) = SharedState(kept), enumeration.merge(states)
        _refuse_saturation(shared.design, int(posterior.log_weights.argmax()).bit_count())
        keep: Arrays = {
            "is_enumerated": np.array(True),
            "log_weights": posterior.log_weights,
            "moments": moments,
            "groups": as_bytes(shared.groups(posterior)),
        }
        return self._confirm_leads(shared, keep)

    def after_warm_up(self, kept: Arrays, states: Sequence[Arrays]) -> Fork:
        shared = SharedState(kept)
        return self._rounds(shared).after_warm_up(shared.sampler(states[0]["tuning"]), states)

    def after_sampling(self, kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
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
        counted = shared.adding(keep).counted
        tested = shared.groups(counted)
        keep |= {"is_enumerated": np.array(False), "groups": as_bytes(tested)}
        singles = [[variable] for variable in range(len(shared.info.variables))]
        if units := self._to_weigh(counted, [*singles, *(one.members for one in tested)], shared):
            span = sampling.SAMPLED, _WEIGHED
            return Fork(stage="weigh", units=units, keep=keep, activity=_WEIGHING, span=span)
        return self._confirm_leads(shared, {**keep, **pack("totals", large_odds.NO_TOTALS)})

    def weigh(self, kept: Arrays, state: Arrays) -> Checkpoint:
        sampler = SharedState(kept).sampler(kept["last_tuning"])
        return large_odds.advance(sampler, kept, self.options.seed, state)

    def after_weighing(self, kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
        keep = pack("totals", large_odds.NO_TOTALS.adding(states))
        return self._confirm_leads(SharedState(kept), keep)

    def confirm(self, kept: Arrays, state: Arrays) -> Checkpoint:
        shared, lead = SharedState(kept), Lead.model_validate_json(state["lead"].tobytes())
        error_rate = self.options.fwer_for(shared.info.thresholds)
        tested = shared.confirmer(shared.fitter).test(lead, error_rate, int(kept["n_leads"]))
        return Checkpoint(state={"tested": as_bytes(tested)}, finished=True)

    def after_confirming(self, kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
        """Finish, unless a discovery with its stand-ins has large odds that are not yet weighed."""
        shared = SharedState(kept)
        tested = [Tested.model_validate_json(state["tested"].tobytes()) for state in states]
        verdicts = settle(tested, self.options.fwer_for(shared.info.thresholds))
        sets = [members_of(verdict.columns, shared.info) for verdict in listed(verdicts)]
        if not kept["is_enumerated"] and (
            units := self._to_weigh(shared.counted, sets, shared, shared.totals)
        ):
            return Fork(
                stage="weigh discoveries",
                units=units,
                keep={"verdicts": as_bytes(verdicts)},
                activity=_WEIGHING,
                span=(_CONFIRMED, 1),
            )
        return self._finish(shared, shared.computed(), verdicts)

    def after_weighing_discoveries(self, kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
        shared, verdicts = SharedState(kept), _VERDICTS.validate_json(kept["verdicts"].tobytes())
        return self._finish(shared, shared.computed(states), verdicts)

    def _to_weigh(
        self, counted: Sampled, sets: Sets, shared: SharedState, done: Totals = large_odds.NO_TOTALS
    ) -> list[Arrays]:
        if not self.options.large_odds:
            return []
        return large_odds.first_states(counted, sets, len(shared.info.variables), done)

    def _confirm_leads(self, shared: SharedState, keep: Arrays) -> _Outcome:
        shared = shared.adding(keep)
        computed, tau = shared.computed(), self.options.tau_for(shared.info.thresholds)
        leads = find_leads(shared.fitter, computed.posterior, shared.info, computed.groups, tau)
        if not leads:
            return self._finish(shared, computed, [])
        return Fork(
            stage="confirm",
            units=[{"lead": as_bytes(lead)} for lead in leads],
            keep={**keep, "n_leads": np.array(len(leads))},
            activity="Confirming the discoveries",
            span=(_WEIGHED, _CONFIRMED),
        )

    def _rounds(self, shared: SharedState) -> sampling.Rounds:
        return sampling.Rounds(shared.fitter, self.options)

    def _finish(
        self, shared: SharedState, computed: Computed, verdicts: Sequence[Verdict]
    ) -> DoublethinkResult:
        dispersion = float(shared.arrays["dispersion"])
        problem = shared.prepared, shared.arrays["covariance"], shared.fitter
        return conclude(*problem, self.options, computed, verdicts, dispersion)


def _dispersed(prepared: Prepared) -> tuple[Prepared, float]:
    """Return a table whose model has the outcome's real dispersion, if robust, and that or NaN."""
    design, info = prepared.design, prepared.info
    if not family_of(design).can_be_overdispersed:
        return prepared, math.nan
    dispersion = measure_dispersion(design, weighting_of(info.prior, design))
    if info.is_robust:
        prepared = replace(prepared, whole=prepared.whole._replace(dispersion=dispersion))
    return prepared, dispersion


def _check_prepared(prepared: Prepared, options: Options, earlier: Arrays | None) -> Arrays:
    """Refuse options or an earlier run that do not suit a table, and return its fingerprint."""
    enumeration.is_chosen(prepared.design, options.method)
    references_in(prepared.info.codings, options.reference)
    units_in(prepared.info.codings, options.per)
    origin = attachments.describe_origin(prepared.design, prepared.info)
    if earlier is not None:
        if options.method == "exact":
            raise InputError("The exact method cannot extend a sampled run.", field="method")
        attachments.refuse_other_origin(earlier, origin)
    return origin


def _refuse_saturation(design: Design, best_size: int) -> None:
    """Refuse a posterior whose best model uses over half of the degrees of freedom.

    As a model nears one variable for each row, its likelihood outgrows any prior, even on noise.
    """
    if 2 * best_size > degrees_of_freedom(design):
        raise InputError(
            f"{observations_in(design)} are too few for {count_variables(design):,} variables: "
            f"the best model holds {best_size}, and so many can fit any outcome by chance. "
            "Test fewer columns, chosen without looking at the outcome.",
            field="exclude",
        )
