"""Units whose workers are gone, and runs whose software is."""

import pytest
from sqlalchemy import update

from posterity_store.models.queue import Unit
from posterity_store.queue import recovery, transitions, workers
from tests.support.line import worker


def end_rests(session):
    session.execute(update(Unit).values(rests_until=None))


def test_only_a_lease_that_has_run_out_is_recovered_and_its_holder_is_fenced_off(line):
    line.add()
    line.fork(line.claim(), 2)
    stale, _ = line.claim(seconds=-1), line.claim()

    assert line.do(recovery.expired) == [stale]
    line.do(recovery.recover, stale)

    assert line.claim().unit_id == stale.unit_id
    with pytest.raises(transitions.LeaseLostError):
        line.do(transitions.Held, stale)


def test_no_number_of_silences_fails_a_run_but_it_rests_between_them(line):
    (run_id,) = line.add()

    for _ in range(20):
        line.do(end_rests)
        line.do(recovery.recover, line.claim())

    run = line.run(run_id)
    assert run.state == "running"
    assert run.activity == "Waiting: it has lost its worker 20 times in a row"
    assert line.claim() is None


def test_deaths_in_a_row_fail_a_run_even_if_word_of_them_comes_late(line):
    def die(lease):
        line.do(recovery.recover, lease)
        successor = line.claim()
        line.do(recovery.blame, "w", "It died.")
        line.do(recovery.blame, "w", "It is told twice.")
        return successor

    (run_id,) = line.add()
    line.fork(line.claim())
    lease = die(die(die(die(line.claim()))))
    line.record(lease, "checkpoint", "later", progress=0.5, finished=False)
    lease = die(die(die(die(line.claim()))))
    assert line.run(run_id).state == "running"

    die(lease)

    assert line.run(run_id).error == "It died. The same step was tried 5 times."


def test_other_software_takes_new_runs_but_no_unit_of_one_under_way(line):
    upgraded = worker(software="2")
    line.add()
    line.fork(line.claim())
    (new,) = line.add()

    assert [line.claim(upgraded).run_id, line.claim(upgraded)] == [new, None]
    line.record(line.claim(), "checkpoint", "last", progress=1, finished=True)
    assert line.claim(upgraded) is None


def test_a_run_starts_over_once_no_worker_could_go_on_with_it(line):
    (run_id,) = line.add()
    line.fork(line.claim())
    line.do(workers.attend, worker("upgraded", software="2"), seconds=60)
    line.do(workers.attend, worker("short only", takes_long=False), seconds=60)
    line.do(workers.attend, worker("restarting"), seconds=60)
    line.do(workers.leave, "restarting")
    assert [entry.name for entry in line.do(workers.live)] == ["short only", "upgraded"]
    assert line.do(recovery.stranded) == []

    line.do(workers.attend, worker("restarting"), seconds=-1)

    assert line.do(recovery.stranded) == [run_id]
    files = line.do(
        lambda session: recovery.start_over(session, transitions.lock_run(session, run_id))
    )
    assert files == [f"table {run_id}", f"state {run_id}"]
    assert (line.run(run_id).state, line.run(run_id).progress) == ("queued", 0)
    held = line.do(transitions.Held, line.claim(worker(software="2")))
    assert (held.unit.step, transitions.kept(held.run)) == ("start", {})
