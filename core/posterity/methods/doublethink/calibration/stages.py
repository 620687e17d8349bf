"""A calibration as stages: prepare, multiply the columns, then repeat."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from posterity.arrays import Arrays
from posterity.cohorts.files import Files
from posterity.methods.doublethink.calibration import rates
from posterity.methods.doublethink.calibration.options import CalibrationOptions
from posterity.methods.doublethink.calibration.trial import LISTS, Trials, is_enumerated
from posterity.methods.doublethink.calibration.truth import Truth, chosen_variables, make_truth
from posterity.methods.doublethink.kernels.records import pack, read_only, unstack_sets
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.posterior import groups
from posterity.methods.doublethink.prepare.preparation import prepare, prepare_if_small
from posterity.methods.doublethink.shared_state import Kept, as_bytes
from posterity.stages import Checkpoint, Fork, Turn

R = TypeVar("R")

_MOST_UNITS = 16
_FEWEST_REPEATS_PER_UNIT = 10
_MULTIPLIED = 0.02  # of the progress bar


def check(files: Files, options: CalibrationOptions) -> None:
    """Refuse what the header shows to be wrong and, in a small table, all that preparing would."""
    if prepared := prepare_if_small(files, options):
        chosen_variables(prepared[1], options)


@dataclass(frozen=True)
class Calibration(Generic[R]):
    """The `Staged` computation. A repeat depends only on the seed and its own number."""

    files: Files
    options: CalibrationOptions
    present: Callable[[rates.CalibrationResult], R]

    def start(self, turn: Turn) -> Fork:
        turn.report(activity="Preparing the table")
        design, account = prepare(self.files, self.options, turn.report)
        truth = make_truth(design, account, self.options)
        return Fork(
            activity="Multiplying the columns",
            units=[groups.first_state(), gram.first_state()],
            keep={**pack("design", design), **truth._asdict(), "account": as_bytes(account)},
            span=(0, _MULTIPLIED),
        )

    def advance(self, kept: Arrays, state: Arrays, turn: Turn) -> Checkpoint:
        design = Kept(kept).design
        if "correlated" in state:
            return groups.advance(design, state, turn)
        if "n_chunks" in state:
            return gram.advance(design, _truth(kept).weights(design), state, turn)
        return self._repeat(_trials(Kept(kept)), state, turn)

    def merge(self, kept: Arrays, states: Sequence[Arrays], turn: Turn) -> R | Fork:
        turn.report()
        design, account = Kept(kept).design, Kept(kept).account
        if "correlated" not in states[0]:
            counts = np.concatenate([state["counts"] for state in states])
            times_found = np.sum([state["times_found"] for state in states], axis=0)
            effects = kept["coefficients"] * account.units
            is_exact = is_enumerated(design)
            return self.present(
                rates.conclude(account, self.options, effects, counts, times_found, is_exact)
            )
        n_taus, n_repeats = len(rates.thresholds(account, self.options)), self.options.repeats
        nothing_yet: Arrays = {
            "counts": np.empty((0, n_taus, len(LISTS), len(rates.COUNTS)), np.int32),
            "times_found": np.zeros((len(LISTS), len(account.variables)), np.int64),
        }
        n_units = min(math.ceil(n_repeats / _FEWEST_REPEATS_PER_UNIT), _MOST_UNITS)
        edges = np.linspace(0, n_repeats, n_units + 1).astype(np.int64)
        return Fork(
            activity="Analysing simulated outcomes",
            units=[{"repeats": np.array(ends), **nothing_yet} for ends in pairwise(edges)],
            keep={"information": states[1]["products"], **states[0]},
            span=(_MULTIPLIED, 1),
        )

    def _repeat(self, trials: Trials, state: Arrays, turn: Turn) -> Checkpoint:
        taus = rates.thresholds(trials.account, self.options)
        real = set(np.flatnonzero(trials.truth.coefficients).tolist())
        first, end = map(int, state["repeats"])
        counts, times_found = [state["counts"]], np.array(state["times_found"])
        done = first + len(state["counts"])
        while done < end:
            rng = np.random.default_rng([self.options.seed, done])
            claims = trials.run(rng, taus, partial(turn.report, (done - first) / (end - first)))
            counts.append(np.array([[[rates.count(sets, real) for sets in c] for c in claims]]))
            for tally, sets in zip(times_found, claims[0], strict=True):
                tally[list(set().union(*sets))] += 1
            done += 1
            if turn.is_over():
                break
        progress = {"counts": np.concatenate(counts, dtype=np.int32), "times_found": times_found}
        return Checkpoint(state={**state, **progress}, finished=done == end)


def _truth(kept: Arrays) -> Truth:
    return Truth._make(kept[name] for name in Truth._fields)


def _trials(kept: Kept) -> Trials:
    correlated = unstack_sets(kept.arrays["correlated"])
    return Trials(
        design=kept.design,
        account=kept.account,
        truth=_truth(kept.arrays),
        information=read_only(kept.arrays["information"]),
        groups=groups.with_found(
            kept.account.groups, kept.account.variables, {"prior": correlated}
        ),
    )
