import numpy as np
import pytest

from posterity.errors import InputError
from posterity.kinds import get_kind
from posterity.priors import FlatPrior
from posterity.progress import Stopped, stop_if_asked
from posterity.stages import Checkpoint, Computation, Fork, Stage, run_here


def start():
    units = [{"at": np.array(at), "steps": np.array(0)} for at in range(10)]
    keep = {"x": np.arange(10)}
    return Fork(stage="square", units=units, keep=keep, activity="Squaring", span=(0.2, 1))


def square(kept, state):
    """Take two steps to square one number."""
    assert not kept["x"].flags.writeable
    state = {**state, "steps": state["steps"] + 1, "square": kept["x"][state["at"]] ** 2}
    return Checkpoint(state=state, finished=state["steps"] == 2)


def gather(kept, states):
    return [int(state["square"]) for state in states]


def fail_or_dawdle(kept, state):
    if state["at"] == 1:
        raise InputError("unit 1 is bad")
    while True:
        stop_if_asked()


SQUARES = Computation(start, {"square": Stage(square, gather)})


@pytest.mark.parametrize("n_units", [0, 2])
def test_a_unit_that_runs_meanwhile_is_kept_for_every_later_stage(n_units):
    def fork(stage, **units):
        return Fork(stage=stage, activity="", span=(0, 1), **units)

    def same(kept, state):
        return Checkpoint(state=state, finished=True)

    stages = {
        "aside": Stage(same),
        "first": Stage(same, lambda kept, states: fork("last", units=[{"n": len(states)}])),
        "last": Stage(same, lambda kept, states: kept["found"] + states[0]["n"]),
    }
    first = fork("first", units=[{}] * n_units, meanwhile={"aside": {"found": np.array(40)}})
    assert run_here(Computation(lambda: first, stages).then(str)) == str(40 + n_units)


@pytest.mark.parametrize("threads", [1, 3])
def test_units_are_merged_in_order_however_many_threads_run_them(threads):
    assert run_here(SQUARES, threads=threads) == [at**2 for at in range(10)]


def test_progress_crosses_the_span_of_a_fork():
    heard = []
    run_here(SQUARES, threads=1, on_progress=lambda *report: heard.append(report))
    assert [done for done, _ in heard] == pytest.approx(np.linspace(0.2, 1, 11))
    assert {activity for _, activity in heard} == {"Squaring"}


def test_a_unit_that_fails_stops_the_others_and_gives_its_own_reason():
    with pytest.raises(InputError, match="unit 1 is bad"):
        run_here(Computation(start, {"square": Stage(fail_or_dawdle, gather)}), threads=2)


def test_a_short_kind_can_be_stopped_once_it_has_begun():
    kind, heard = get_kind("intervals"), []

    def stop_the_second_time(progress, activity):
        heard.append(activity)
        if len(heard) == 2:
            raise Stopped

    job = kind.job({"p": "0.01"}, files={}, prior=FlatPrior())
    with pytest.raises(Stopped):
        run_here(kind.stages(job), on_progress=stop_the_second_time)
