"""The queue's transitions, raced from threads on both databases."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

from posterity_store.models.queue import Unit
from posterity_store.queue import transitions


def all_at_once(function, arguments):
    barrier = threading.Barrier(len(arguments))

    def after_the_barrier(argument):
        barrier.wait()
        return function(argument)

    with ThreadPoolExecutor(len(arguments)) as pool:
        return list(pool.map(after_the_barrier, arguments))


def test_one_of_many_claims_wins(line):
    run_ids = line.add()

    leases = all_at_once(lambda _: line.claim(), range(8))

    assert [lease.run_id for lease in leases if lease] == run_ids


def test_units_that_finish_together_start_exactly_one_merge(line):
    def finish(lease):
        line.record(lease, "checkpoint", "last", progress=1, finished=True)

    line.add()
    for _ in range(10):
        line.fork(line.claim(), 4)
        all_at_once(finish, [line.claim() for _ in range(4)])

        with line.database.reading() as session:
            waiting = session.scalars(select(Unit.step).where(Unit.state == "queued"))
            assert waiting.all() == ["merge"]


def test_a_lease_on_a_replaced_unit_never_fits_a_new_one(line):
    line.add()
    line.fork(start := line.claim())
    line.claim()

    with pytest.raises(transitions.LeaseLostError):
        line.do(transitions.Held, start)


def test_progress_is_the_units_mean_within_the_forks_span(line):
    (run_id,) = line.add()
    line.fork(line.claim(), 2)

    line.record(line.claim(), "renew", seconds=60, progress=0.5, activity=None)

    assert line.run(run_id).progress == pytest.approx(0.2 + 0.4 * 0.25)


def test_a_postponed_run_says_why_until_its_next_turn(line):
    (run_id,) = line.add()
    line.fork(line.claim(), 2)

    line.record(line.claim(), "postpone", seconds=1000, why="the disk is full")
    line.record(line.claim(), "postpone", seconds=-1, why="the disk is full")

    assert line.run(run_id).activity == "Waiting: the disk is full"
    assert line.claim()
    assert line.run(run_id).activity == "Sampling"
    assert line.claim() is None
