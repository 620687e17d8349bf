"""Lineage, and rerunning what rests on an outdated prior."""

import pytest

from posterity.priors import MixturePrior
from posterity_service.operations.history import lineage, refreshing
from posterity_service.operations.history.lineage import Subject
from posterity_service.operations.history.refreshing import RefreshRequest
from posterity_service.operations.runs import runs
from posterity_service.operations.runs.queue import list_queue
from tests.support.bench import csv

HITS = csv(id=["a", "b"], z=[3.0, 4.0], n=[100, 100])
REPLICATION = csv(id=["a", "b"], z=[1.0, 2.5], n=[100, 100])


@pytest.fixture
def chain(bench):
    """A forecast under lab@1 and its score. The prior has since moved on."""
    bench.add_prior("lab", "normal:0,0.01")
    forecast = bench.run("intervals", HITS, prior="lab", name="forecast")
    replication = bench.upload(REPLICATION, name="replication.csv")
    score = bench.run("score", replication, earlier=[forecast.id], name="score")
    bench.add_prior("lab", "normal:0,0.04")
    return forecast, score


def refresh(bench, **options):
    return refreshing.refresh(bench.caller, RefreshRequest(prior="lab", **options)).items


def test_lineage_goes_both_ways_and_stops_at_others_runs(bench, chain, monkeypatch):
    forecast, score = chain
    bench.as_user("grace").run("intervals", HITS, prior="lab@1")

    def relatives(direction, **subject):
        found = getattr(lineage.lineage(bench.caller, Subject(**subject)), direction)
        return {one.label: (one.distance, one.through) for one in found}

    assert relatives("upstream", run=score.id) == {
        "dataset replication.csv@1": (1, f"run {score.id}"),
        f"run {forecast.id}": (1, f"run {score.id}"),
        "dataset scan.csv@1": (2, f"run {forecast.id}"),
        "prior lab@1": (2, f"run {forecast.id}"),
    }
    below = [f"run {forecast.id}", f"run {score.id}"]
    assert list(relatives("downstream", prior="lab@1")) == below
    assert list(relatives("downstream", dataset=forecast.files["data"].id)) == below
    assert relatives("downstream", prior="lab") == {}
    monkeypatch.setattr(lineage, "MOST_RELATIVES", 3)
    assert not lineage.lineage(bench.caller, Subject(run=score.id)).is_complete


def test_a_refresh_reaches_through_earlier_runs_and_reruns_nothing_twice(bench, chain):
    forecast, score = chain
    pinned = bench.run("intervals", HITS, prior="lab@1")
    theirs = bench.as_user("grace").run("intervals", HITS, prior="lab@1")

    planned = refresh(bench, dry_run=True)
    assert bench.ids() == [pinned.id, score.id, forecast.id]
    first, second, third = refresh(bench)
    assert [item.run for item in refresh(bench)] == [pinned.id]
    queue = list_queue(bench.caller)
    bench.work()

    reasons = [(forecast.id, "lab@1"), (score.id, f"run {forecast.id}"), (pinned.id, "lab@1")]
    assert [(item.run, item.rests_on) for item in planned] == reasons
    assert [(item.run.id, item.ahead) for item in queue.items] == [
        (first.new_run, 0),
        (second.new_run, 1),
    ]
    assert (third.new_run, third.skipped) == (None, "It named that very version.")
    rescored = bench.get(second.new_run)
    assert bench.get(first.new_run).prior_name == "lab@2"
    assert (rescored.state, rescored.version, rescored.earlier) == ("succeeded", 2, [first.new_run])
    assert "variance 0.04" in rescored.summary["prior"]
    (moved,) = refresh(bench, include_pinned=True)
    assert moved.run == pinned.id != theirs.id
    assert refresh(bench, include_pinned=True) == []


def test_a_run_waits_for_its_earlier_run_and_fails_without_it(bench, chain):
    first, second = refresh(bench)
    held = bench.worker._claim()

    assert (held.lease.run_id, bench.worker._claim()) == (first.new_run, None)
    assert list_queue(bench.as_user("grace").caller).model_dump() == {
        "items": [],
        "total": 0,
        "others_running": 1,
        "others_waiting": 1,
    }
    runs.cancel_run(bench.caller, first.new_run)
    bench.work()
    assert (
        bench.get(second.new_run).error == f"It builds on run {first.new_run}, which has no result."
    )
    assert [item.run for item in refresh(bench) if item.new_run] == [run.id for run in chain]


@pytest.mark.parametrize("stack", ["embedded"])
@pytest.mark.parametrize(("changes", "follows"), [({}, True), ({"level": 0.8}, False)])
def test_a_run_follows_a_rerun_by_hand_only_if_that_asks_the_same(bench, chain, changes, follows):
    by_hand = bench.rerun(chain[0], parameters=changes)

    (item,) = refresh(bench)

    if follows:
        assert bench.get(item.new_run).earlier == [by_hand.id]
    else:
        assert "given other inputs" in item.skipped


@pytest.mark.parametrize("stack", ["embedded"])
def test_a_forecast_is_renewed_before_an_older_score_of_it_a_few_at_a_time(
    bench, chain, monkeypatch
):
    by_hand, other = bench.rerun(chain[0]), bench.run("intervals", HITS, prior="lab")
    bench.add_prior("lab", "normal:0,0.09")
    monkeypatch.setattr(refreshing, "MOST_RERUNS", 1)

    part = refreshing.refresh(bench.caller, RefreshRequest(prior="lab"))

    forecast, score = part.items
    assert (forecast.run, bench.get(score.new_run).earlier) == (by_hand.id, [forecast.new_run])
    assert not part.is_complete
    assert [item.run for item in refresh(bench)] == [other.id]


@pytest.mark.parametrize("stack", ["embedded"])
def test_an_analysis_that_refuses_the_new_version_is_left_with_the_reason(bench, chain):
    bench.add_prior("lab", MixturePrior(sizes="groups", means=(0,), sds=(0.1,), weights=(1,)))

    first, second = refresh(bench)

    assert "n1" in first.skipped
    assert second.skipped == f"It builds on run {first.run}, which is not rerun."
    assert len(bench.ids()) == 2
