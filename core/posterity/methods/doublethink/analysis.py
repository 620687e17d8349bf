"""An analysis as stages: prepare, screen, expand, enumerate or sample, weigh, confirm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from pydantic import TypeAdapter

from posterity import progress
from posterity.arrays import Arrays, Ints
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
from posterity.methods.doublethink.screening import search
from posterity.methods.doublethink.screening.working_set import Pool
from posterity.methods.doublethink.shared_state import SharedState, as_bytes, to_keep
from posterity.stages import Checkpoint, Computation, Fork, Stage

_Outcome: TypeAlias = DoublethinkResult | Fork

_VERDICTS = TypeAdapter(list[Verdict])
_PREPARED, _SCREENED, _WEIGHED, _CONFIRMED = 0.1, 0.15, 0.85, 0.97  # of the progress bar
_WEIGHING = "Weighing odds that are too large to count"
_SCREENING = "Screening pairs and rare flags"
_MOST_ENLARGEMENTS = 3
_MOST_ADMITTED_TO_ENUMERATE = 4  # since each doubles the work
_NEEDED_LATER = ("centre_model", "centre_coefficients")


def check(files: Files, options: Options, earlier: Arrays | None = None) -> None:
    """Refuse what the header shows to be wrong and, in a small table, all that preparing would."""
    plan_analysis(files, options, earlier)
    if prepared := prepare_if_small(files, options):
        _check_prepared(_dispersed(prepared)[0], options, earlier)


def plan_analysis(
    files: Files, options: Options, earlier: Arrays | None = None
) -> Computation[DoublethinkResult]:
    """Return the computation. `earlier` is the attachments of a run whose chains it carries on."""
    if earlier is not None:
        attachments.chains_in(earlier)
    steps = _Steps(files, options, earlier)
    stages: dict[str, Stage[DoublethinkResult]] = {
        "screen": Stage(steps.screen, steps.after_screening),
        "correlate": Stage(correlate),
        "expand": Stage(steps.expand, steps.after_expanding),
        "enumerate": Stage(_enumerate, steps.after_enumerating),
        "warm up": Stage(_sample, steps.after_warm_up),
        "sample": Stage(_sample, steps.after_sampling),
        "weigh": Stage(steps.weigh, steps.after_weighing),
        "screen the rest": Stage(steps.screen_the_rest, steps.after_screening_the_rest),
        "confirm": Stage(steps.confirm, steps.after_confirming),
        "weigh discoveries": Stage(steps.weigh, steps.after_weighing_discoveries),
    }
    return Computation(steps.start, {name: _never_back(stage) for name, stage in stages.items()})


def _never_back(stage: Stage[DoublethinkResult]) -> Stage[DoublethinkResult]:
    """Have a search that starts again with a larger working set fill what is left of the bar."""
    if (merge := stage.merge) is None:
        return stage

    def merged(kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
        if not isinstance(fork := merge(kept, states), Fork):
            return fork
        left = (1 - _WEIGHED) ** int(fork.keep.get("n_enlargements", kept["n_enlargements"]))
        return replace(fork, span=(1 - left + left * fork.span[0], 1 - left + left * fork.span[1]))

    return replace(stage, merge=merged)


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
        keep = {
            **_check_prepared(prepared, self.options, self.earlier),
            "dispersion": np.array(dispersion),
            "n_enlargements": np.array(0),
        }
        if not prepared.info.screened.total_odds:
            return _expansion(prepared, keep, _PREPARED)
        if self.earlier is not None:
            return _admission(prepared, self.earlier[attachments.TRIED], keep)
        return Fork(
            stage="screen",
            units=[search.first_state(prepared.info)],
            keep={**keep, **to_keep(prepared)},
            activity=_SCREENING,
            span=(_PREPARED, _SCREENED),
        )

    def screen(self, kept: Arrays, state: Arrays) -> Checkpoint:
        return search.advance(self._pool(SharedState(kept)), state)

    def after_screening(self, kept: Arrays, states: Sequence[Arrays]) -> Fork:
        return _admission(SharedState(kept).prepared, states[0]["tried"], {})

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
        shared = shared.adding(keep)
        counted = shared.counted
        tested = shared.groups(counted)
        keep |= {"is_enumerated": np.array(False), "groups": as_bytes(tested)}
        singles = [[variable] for variable in range(len(shared.info.variables))]
        if units := self._to_weigh(counted, [*singles, *(one.members for one in tested)], shared):
            span = sampling.SAMPLED, _WEIGHED
            return Fork(stage="weigh", units=units, keep=keep, activity=_WEIGHING, span=span)
        return self._confirm_leads(shared, {**keep, **pack("totals", large_odds.NO_TOTALS)})

    def weigh(self, kept: Arrays, state: Arrays) -> Checkpoint:
        sampler = SharedState(kept).sampler(kept["last_tuning"])
        return large_odds.advance(sampler, kept, self.options, state)

    def after_weighing(self, kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
        keep = pack("totals", large_odds.NO_TOTALS.adding(states))
        return self._confirm_leads(SharedState(kept), keep)

    def screen_the_rest(self, kept: Arrays, state: Arrays) -> Checkpoint:
        shared = SharedState(kept)
        problem = self._pool(shared), kept[attachments.TRIED], shared.fitter
        with progress.in_one_piece():
            screening, more = search.screen_the_rest(*problem, shared.computed().posterior)
        return Checkpoint(state={"screening": as_bytes(screening), "more": more}, finished=True)

    def after_screening_the_rest(self, kept: Arrays, states: Sequence[Arrays]) -> _Outcome:
        """Go on, or start again with a larger working set, which chains that carry on cannot."""
        shared, (found,), n_enlargements = SharedState(kept), states, int(kept["n_enlargements"])
        if len(found["more"]) and self.earlier is None and n_enlargements < _MOST_ENLARGEMENTS:
            tried = np.append(kept[attachments.TRIED], found["more"])
            keep = {"n_enlargements": np.array(n_enlargements + 1)}
            return _admission(shared.prepared, tried, keep)
        return self._confirm_leads(shared, {"screening": found["screening"]})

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
        is_spent = self.options.max_draws is None and shared.chains.diagnostics.complaints()
        if is_spent or not self.options.large_odds:
            return []
        return large_odds.first_states(counted, sets, len(shared.info.variables), done)

    def _confirm_leads(self, shared: SharedState, keep: Arrays) -> _Outcome:
        if shared.info.screened.total_odds and "screening" not in keep:
            span = _WEIGHED, _WEIGHED
            return Fork(
                stage="screen the rest", units=[{}], keep=keep, activity=_SCREENING, span=span
            )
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

    def _pool(self, shared: SharedState) -> Pool:
        if self.options.method != "exact":
            return Pool(shared.prepared)
        room = enumeration.MOST_VARIABLES - shared.info.n_unscreened
        return Pool(shared.prepared, min(room, _MOST_ADMITTED_TO_ENUMERATE))

    def _rounds(self, shared: SharedState) -> sampling.Rounds:
        return sampling.Rounds(shared.fitter, self.options)

    def _finish(
        self, shared: SharedState, computed: Computed, verdicts: Sequence[Verdict]
    ) -> DoublethinkResult:
        dispersion = float(shared.arrays["dispersion"])
        problem = shared.prepared, shared.arrays["covariance"], shared.fitter
        return conclude(*problem, self.options, computed, verdicts, dispersion)


def _admission(prepared: Prepared, tried: Ints, keep: Arrays) -> Fork:
    wider = Pool(prepared).widened(tried)
    return _expansion(wider, {**keep, attachments.TRIED: tried}, _SCREENED)


def _expansion(prepared: Prepared, keep: Arrays, done: float) -> Fork:
    weighting = weighting_of(prepared.info.prior, prepared.design, prepared.info.prior_odds)
    return Fork(
        stage="expand",
        units=[gram.first_state()],
        meanwhile={"correlate": gram.first_state()},
        keep={**keep, **to_keep(prepared), **pack("weighting", weighting)},
        activity="Multiplying the columns",
        span=(done, sampling.BEGUN),
    )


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
    origin = attachments.describe_origin(prepared.design, prepared.info, prepared.candidates)
    if earlier is not None:
        if options.method == "exact":
            raise InputError("The exact method cannot extend a sampled run.", field="method")
        attachments.refuse_other_origin(earlier, origin)
        for group in prepared.info.groups:
            if group.awaited and not np.isin(group.awaited, earlier[attachments.TRIED]).all():
                message = f"That run's working set lacks some of {group.name!r}. Start afresh."
                raise InputError(message, field="group")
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
