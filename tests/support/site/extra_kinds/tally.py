"""A long kind that adds up squares, so that a step lost or repeated shows in its total."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info

from posterity import progress
from posterity.errors import InputError
from posterity.kind import LongKind
from posterity.options import Parameters
from posterity.result import Result
from posterity.stages import Checkpoint, Computation, Fork, Stage


class TallyParameters(Parameters):
    units: int = 3
    steps: int = 10
    rounds: int = 1
    pause: float = 0.0
    gate: str = "."
    """A file without which no unit gets past halfway."""
    trouble: Literal["none", "bad input", "bug", "crash", "greed", "endless start"] = "none"


@dataclass
class Tally:
    """Each unit of each round adds up 0, 1, 4 … (steps - 1)²."""

    asked: TallyParameters

    def start(self):
        while self.asked.trouble == "endless start":
            progress.report(activity="Dawdling")
            time.sleep(0.01)
        keep = {"squares": np.arange(self.asked.steps) ** 2, "nothing": np.empty(0)}
        return self._fork(0, keep | {"total": np.array(0)})

    def advance(self, kept, state):
        self._make_trouble()
        for values in kept.values():
            assert type(values) is np.ndarray
            assert not values.flags.writeable
        assert all(pool["num_threads"] == 1 for pool in threadpool_info())

        step, total = state["step"], state["total"]
        while step < self.asked.steps:
            time.sleep(self.asked.pause)
            if step < self.asked.steps // 2 or Path(self.asked.gate).exists():
                total += kept["squares"][step]
                step += 1
            progress.report(step / self.asked.steps)
            if progress.checkpoint_is_due():
                break
        workers = np.append(state["workers"], os.getpid())
        return Checkpoint(state={**state, "workers": workers}, finished=step == self.asked.steps)

    def merge(self, kept, states):
        total = kept["total"] + sum(state["total"] for state in states)
        rounds_done = int(states[0]["round"]) + 1
        if rounds_done < self.asked.rounds:
            return self._fork(rounds_done, {"total": np.array(total)})
        units = pd.DataFrame({"position": [int(state["position"]) for state in states]})
        workers = np.concatenate([state["workers"] for state in states])
        summary = {"total": total, "slices": len(workers), "workers": len(set(workers))}
        return Result(headline=f"The total is {total}.", summary=summary, tables={"units": units})

    def _fork(self, number, keep):
        first = {"step": np.array(0), "total": np.array(0), "workers": np.empty(0, int)}
        units = [
            first | {"round": np.array(number), "position": np.array(position)}
            for position in range(self.asked.units)
        ]
        span = (number / self.asked.rounds, (number + 1) / self.asked.rounds)
        return Fork(stage="add", activity="Adding", units=units, keep=keep, span=span)

    def _make_trouble(self):
        match self.asked.trouble:
            case "bad input":
                raise InputError("Row 7 holds \0, which is no number.")
            case "bug":
                float("a participant's secret")
            case "greed":
                np.empty(2**60, np.int8)
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)


def _plan(job):
    tally = Tally(job.parameters)
    return Computation(tally.start, {"add": Stage(tally.advance, tally.merge)})


KIND = LongKind(
    name="tally",
    question="What do the squares add up to?",
    parameters=TallyParameters,
    plan=_plan,
)
