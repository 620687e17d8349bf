"""A calibration as stages: prepare, learn the outcome's noise, multiply the columns, repeat."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

import numpy as np

from posterity import progress
from posterity.arrays import Arrays
from posterity.methods.doublethink.analysis import correlate
from posterity.methods.doublethink.calibration import rates
from posterity.methods.doublethink.calibration.repeats import (
    LISTS,
    is_enumerated,
    run_repeat,
)
from posterity.methods.doublethink.calibration.truth import Truth, chosen_variables, make_truth
from posterity.methods.doublethink.kernels.records import pack, unpack
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.options import CalibrationOptions
from posterity.methods.doublethink.prepare import Files
from posterity.methods.doublethink.prepare.pair_names import whole_names
from posterity.methods.doublethink.prepare.preparation import Prepared, prepare, prepare_if_small
from posterity.methods.doublethink.screening import search
from posterity.methods.doublethink.screening.working_set import Pool
from posterity.methods.doublethink.shared_state import SharedState, to_keep
from posterity.stages import Checkpoint, Computation, Fork, Stage

_MOST_UNITS = 16
_FEWEST_REPEATS_PER_UNIT = 10
_MULTIPLIED = 0.02  # of the progress bar


def check(files: Files, options: CalibrationOptions) -> None:
    """Refuse what the header shows to be wrong and, in a small table, all that preparing would."""
    if prepared := prepare_if_small(files, options):
        chosen_variables(_with_the_named(prepared, options).info, options)


def plan_calibration(
    files: Files, options: CalibrationOptions
) -> Computation[rates.CalibrationResult]:
    """Return the computation. A repeat depends only on the seed and its own number."""
    steps = _Steps(files, options)
    stages: dict[str, Stage[rates.CalibrationResult]] = {
        "correlate": Stage(correlate, steps.after_correlating),
        "multiply": Stage(_multiply, steps.after_multiplying),
        "repeat": Stage(steps.repeat, steps.after_repeating),
    }
    return Computation(steps.start, stages)


def _with_the_named(prepared: Prepared, options: CalibrationOptions) -> Prepared:
    """Return a table with the pairs and rare flags that are given an effect, or are in a group."""
    real = whole_names(options.real, prepared.info.term_names)
    named = prepared.candidates.named([*real, *options.effect], prepared.info)
    wanted = [*search.first_state(prepared.info)["tried"], *chain(*named.values())]
    return Pool(prepared).widened(wanted)


def _multiply(kept: Arrays, state: Arrays) -> Checkpoint:
    design = SharedState(kept).design
    return gram.advance_information(design, unpack(Truth, "truth", kept).weights, state)


@dataclass(frozen=True)
class _Steps:
    files: Files
    options: CalibrationOptions

    def start(self) -> Fork:
        progress.report(activity="Preparing the table")
        prepared = _with_the_named(prepare(self.files, self.options), self.options)
        chosen_variables(prepared.info, self.options)
        return Fork(
            stage="correlate",
            units=[gram.first_state()],
            keep=to_keep(prepared),
            activity="Multiplying the columns",
            span=(0, _MULTIPLIED / 2),
        )

    def after_correlating(self, kept: Arrays, states: Sequence[Arrays]) -> Fork:
        shared, (found,) = SharedState(kept), states
        truth = make_truth(
            shared.whole, shared.terms, found["covariance"], shared.info, self.options
        )
        return Fork(
            stage="multiply",
            units=[gram.first_state()],
            keep={**found, **pack("truth", truth)},
            activity="Multiplying the columns",
            span=(_MULTIPLIED / 2, _MULTIPLIED),
        )

    def after_repeating(self, kept: Arrays, states: Sequence[Arrays]) -> rates.CalibrationResult:
        design, info = SharedState(kept).design, SharedState(kept).info
        counts = np.concatenate([state["counts"] for state in states])
        times_found = np.sum([state["times_found"] for state in states], axis=0)
        effects, is_exact = kept["truth_coefficients"] * info.units, is_enumerated(design)
        return rates.conclude(info, self.options, effects, counts, times_found, is_exact)

    def after_multiplying(self, kept: Arrays, states: Sequence[Arrays]) -> Fork:
        info = SharedState(kept).info
        n_taus, n_repeats = len(rates.levels_tried(info, self.options)), self.options.repeats
        nothing_yet: Arrays = {
            "counts": np.empty((0, n_taus, len(LISTS), len(rates.COUNTS)), np.int32),
            "times_found": np.zeros((len(LISTS), len(info.variables)), np.int64),
        }
        n_units = min(math.ceil(n_repeats / _FEWEST_REPEATS_PER_UNIT), _MOST_UNITS)
        edges = np.linspace(0, n_repeats, n_units + 1).astype(np.int64)
        return Fork(
            stage="repeat",
            activity="Analysing simulated outcomes",
            units=[{"repeats": np.array(ends), **nothing_yet} for ends in pairwise(edges)],
            keep={"information": states[0]["products"]},
            span=(_MULTIPLIED, 1),
        )

    def repeat(self, kept: Arrays, state: Arrays) -> Checkpoint:
        shared, truth = SharedState(kept), unpack(Truth, "truth", kept)
        levels = rates.levels_tried(shared.info, self.options)
        real = set(np.flatnonzero(truth.coefficients).tolist())
        first, end = map(int, state["repeats"])
        counts, times_found = [state["counts"]], np.array(state["times_found"])
        done = first + len(state["counts"])
        while done < end:
            rng = np.random.default_rng([self.options.seed, done])
            progress.report((done - first) / (end - first))
            with progress.in_one_piece():
                claims, info = run_repeat(shared, truth, rng, levels)
            count = partial(rates.count, real=real, info=info)
            counts.append(np.array([[[count(sets) for sets in lists] for lists in claims]]))
            for tally, sets in zip(times_found, claims[0], strict=True):
                tally[[one for one in set().union(*sets) if one < len(tally)]] += 1
            done += 1
            if progress.checkpoint_is_due():
                break
        so_far = {"counts": np.concatenate(counts, dtype=np.int32), "times_found": times_found}
        return Checkpoint(state={**state, **so_far}, finished=done == end)
