"""How a long computation is cut into stages, and how to run those in this process.

A computation starts, forks into the units of a stage, which may run anywhere, and merges them; a
merge may fork again. Between steps it has no state but arrays, so any step can be repeated on
another machine after a crash. The workers and `run_here` drive the same steps and get the same
numbers.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from posterity.arrays import Arrays, read_only
from posterity.progress import Stopped, Watcher, watched_by
from posterity.threads import count_cores

R = TypeVar("R")
S = TypeVar("S")

OnProgress: TypeAlias = Callable[[float, str], None]
"""Told the share of a whole computation that is done, and what it is doing."""

_STAGE = "stage"  # the entry of a unit's state that names its stage, and then its fork's


@dataclass(frozen=True, kw_only=True)
class Fork:
    """The units of a stage, to run side by side before its merge."""

    stage: str
    units: Sequence[Arrays]
    """Each unit's first state. There is at least one, here or in `meanwhile`."""
    meanwhile: Mapping[str, Arrays] = field(default_factory=dict)
    """A unit of each of some stages that have no merge. Its last state is added to `kept`."""
    keep: Arrays = field(default_factory=dict)
    """Added to `kept`, which every later step reads. Written once and shared, so it may be big."""
    activity: str
    span: tuple[float, float]
    """The share of the whole computation that is done before and after these units."""

    @property
    def states(self) -> list[Arrays]:
        """All the first states, each marked with its stage."""
        named = [*self.meanwhile.items(), *((self.stage, state) for state in self.units)]
        return [{**state, _STAGE: np.array([stage, self.stage])} for stage, state in named]


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """Where a unit stands when it has finished, or a checkpoint was due."""

    state: Arrays
    finished: bool


@dataclass(frozen=True)
class Stage(Generic[R]):
    """One sort of unit. Both functions are given `kept` first."""

    advance: Callable[[Arrays, Arrays], Checkpoint]
    """Carries a unit on. Its last state must not depend on where it checkpointed."""
    merge: Callable[[Arrays, Sequence[Arrays]], R | Fork] | None = None
    """Combines the units' last states, in order, into the answer or the next stage."""


@dataclass(frozen=True)
class Computation(Generic[R]):
    """A start, and its stages by name. It is rebuilt for each step, so it remembers nothing."""

    start: Callable[[], R | Fork]
    """Reads the input, and gives the answer or the first stage."""
    stages: Mapping[str, Stage[R]] = field(default_factory=dict)

    def advance(self, kept: Arrays, state: Arrays) -> Checkpoint:
        """Carry one of a fork's `states` on."""
        checkpoint = self.stages[state[_STAGE][0]].advance(kept, _unmarked(state))
        return replace(checkpoint, state={**checkpoint.state, _STAGE: state[_STAGE]})

    def merge(self, kept: Arrays, states: Sequence[Arrays]) -> R | Fork:
        """Combine the last states of a fork."""
        stage = states[0][_STAGE][1]
        units = [_unmarked(state) for state in states if state[_STAGE][0] == stage]
        meanwhile = (_unmarked(state) for state in states if state[_STAGE][0] != stage)
        found = {name: values for state in meanwhile for name, values in state.items()}
        merge = self.stages[stage].merge
        assert merge is not None
        outcome = merge({**kept, **found}, units)
        if isinstance(outcome, Fork):
            return replace(outcome, keep={**found, **outcome.keep})
        return outcome

    def then(self, convert: Callable[[R], S]) -> "Computation[S]":
        """Return the same computation, with its answer converted."""

        def ending(step: Callable[..., R | Fork]) -> Callable[..., S | Fork]:
            def converted(*arguments: Any) -> S | Fork:
                outcome = step(*arguments)
                return outcome if isinstance(outcome, Fork) else convert(outcome)

            return converted

        stages = {
            name: Stage(stage.advance, ending(stage.merge) if stage.merge else None)
            for name, stage in self.stages.items()
        }
        return Computation(ending(self.start), stages)


def run_here(
    computation: Computation[R],
    *,
    threads: int | None = None,
    on_progress: OnProgress | None = None,
) -> R:
    """Run a computation to its end on this machine's cores.

    Units run in threads: their kernels release the GIL, and threads share one copy of the data.
    """
    board = _Board(on_progress or (lambda progress, activity: None))
    kept: dict[str, NDArray[Any]] = {}

    def finish_unit(index: int, first_state: Arrays) -> Arrays:
        state = {name: np.array(values) for name, values in first_state.items()}
        checkpoint = Checkpoint(state=state, finished=False)
        with watched_by(_LocalWatcher(board, index)):
            while not checkpoint.finished:
                checkpoint = computation.advance(kept, checkpoint.state)
        board.post(index, 1.0, None)
        return checkpoint.state

    pool = ThreadPoolExecutor(threads or count_cores())
    with repeatable_arithmetic(), watched_by(_LocalWatcher(board)), pool:
        try:
            outcome = computation.start()
            while isinstance(outcome, Fork):
                # Read-only as a worker's memory-mapped copy is, so both run the same compiled code.
                kept |= {name: read_only(values) for name, values in outcome.keep.items()}
                board.open(outcome)
                units = [pool.submit(finish_unit, *unit) for unit in enumerate(outcome.states)]
                for done in wait(units, return_when=FIRST_EXCEPTION).done:
                    done.result()
                outcome = computation.merge(kept, [unit.result() for unit in units])
        finally:
            board.stopped.set()
            pool.shutdown(cancel_futures=True)
    return outcome


def repeatable_arithmetic() -> Any:
    """Return a context with single-threaded BLAS, whose sums do not depend on the core count."""
    return threadpool_limits(1)


def _unmarked(state: Arrays) -> Arrays:
    return {name: values for name, values in state.items() if name != _STAGE}


class _Board:
    """Adds up the progress of the units that are running."""

    def __init__(self, on_progress: OnProgress) -> None:
        self.stopped = threading.Event()
        self._on_progress = on_progress
        self._span, self._done, self._activity = (0.0, 0.0), [0.0], "Starting"

    def open(self, fork: Fork) -> None:
        self._span, self._done = fork.span, [0.0] * len(fork.states)
        self.post(None, None, fork.activity)

    def post(self, unit: int | None, done: float | None, activity: str | None) -> None:
        if self.stopped.is_set():
            raise Stopped
        if unit is not None and done is not None:
            self._done[unit] = max(done, self._done[unit])
        self._activity = activity or self._activity
        (before, after), share = self._span, sum(self._done) / len(self._done)
        self._on_progress(before + (after - before) * share, self._activity)


@dataclass(frozen=True)
class _LocalWatcher(Watcher):
    board: _Board
    unit: int | None = None

    def hear(self, done: float | None, activity: str | None) -> None:
        self.board.post(self.unit, done, activity)
