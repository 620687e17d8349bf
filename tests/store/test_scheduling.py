"""Whose turn it is."""

from random import Random

import pytest
from sqlalchemy import update

from posterity_store.models.runs import Run
from posterity_store.queue import recovery, scheduling
from tests.support.line import worker


def slice_of(line):
    """Give a turn to a run that never ends, and return its id."""
    return line.fork(line.claim())


@pytest.mark.parametrize("served", ["short", "long"])
def test_a_newcomer_is_next_however_much_another_has_queued(line, served):
    backlog = line.add("ada", 50, served)
    line.finish(line.claim())

    for person in ("grace", "mary", "grace"):
        (new,) = line.add(person, 1, served)
        assert line.finish(line.claim()) == new
        assert line.finish(line.claim()) in backlog


def test_a_free_worker_goes_to_whoever_holds_fewest(line):
    ada, grace = line.add("ada", 9), line.add("grace", 9)
    assert line.claim().run_id in ada

    assert all(line.finish(line.claim()) in grace for _ in range(3))


def test_a_worker_for_short_jobs_takes_no_long_one(line):
    line.add()
    short = line.add(served="short")

    assert [line.claim(worker(takes_long=False)).run_id] == short
    assert line.claim(worker(takes_long=False)) is None


def test_marathons_go_one_after_another_and_their_authors_small_job_passes_them(line):
    first, second, *_, eighth, ninth, tenth = line.add(runs=10)

    for newest in (tenth, ninth, eighth):
        assert [slice_of(line) for _ in range(4)] == [first, newest] * 2
        assert line.run(newest).worked_seconds > 0
        spend = update(Run).where(Run.id == newest).values(worked_seconds=scheduling.TRIAL_SECONDS)
        line.do(lambda session, spend=spend: session.execute(spend))
    assert [slice_of(line) for _ in range(4)] == [first] * 4

    (small,) = line.add()
    assert [line.finish(line.claim()) for _ in range(3)] == [small, first, second]


def test_marathons_that_arrive_one_by_one_do_not_all_keep_their_files(line):
    (first,) = line.add()
    slice_of(line)
    later = []
    for _ in range(5):
        later += line.add()
        assert [slice_of(line), slice_of(line)] == [later[-1], first]

    assert sorted(line.do(recovery.surplus_trials)) == later[:2]


def test_runs_that_save_a_prior_keep_their_order(line):
    versions = line.add(runs=4, served="short", saves_prior_as="lab")

    assert [line.finish(line.claim()) for _ in versions] == versions


@pytest.mark.parametrize("seed", range(4))
def test_places_foretell_the_order_of_the_claims(line, seed):
    random, served = Random(seed), ["short", "long"][seed % 2]
    for _ in range(8):
        person, saves = random.choice(["ada", "grace", "mary"]), random.choice([None, None, "lab"])
        line.add(person, random.randint(1, 4), served, saves_prior_as=saves)
        if random.random() < 0.5:
            line.finish(line.claim())

    places = line.do(scheduling.places)

    taken = [line.finish(lease) for lease in iter(line.claim, None)]
    assert [(place.ahead, place.run_id) for place in places] == list(enumerate(taken))


def test_places_count_a_long_run_that_will_be_back_and_put_last_one_that_cannot_start(line):
    (held,) = line.add()
    line.claim()
    (dependent,) = line.add(after=held)
    (free,) = line.add(saves_prior_as="lab")

    places = [(place.run_id, place.workers, place.ahead) for place in line.do(scheduling.places)]

    assert places == [(held, 1, 0), (free, 0, 1), (dependent, 0, 2)]
