"""Priors that runs learn: how they are stored, who may see what, and their track records."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

from posterity.errors import InputError
from posterity_service.operations.history import comparing, lineage, refreshing, track_records
from posterity_service.operations.history.comparing import PriorPair
from posterity_service.operations.history.lineage import Subject
from posterity_service.operations.history.refreshing import RefreshRequest
from posterity_service.operations.priors import stored
from posterity_service.operations.priors.stored import PriorFilter, PriorName, PriorReference
from posterity_service.operations.studies import studies
from posterity_service.operations.studies.studies import NewStudy
from posterity_store.queue import transitions
from tests.support.bench import csv

only_embedded = pytest.mark.parametrize("stack", ["embedded"])


def scan(seed, size=400):
    z = np.random.default_rng(seed).normal(0, 1.5, size).round(4)
    return csv(id=[f"patient{seed}x{row}" for row in range(size)], z=z, n=[100] * size)


def versions(bench, name):
    listed = stored.list_priors(bench.caller, PriorFilter(name=name)).items
    return [(prior.version, prior.origin_run) for prior in listed]


def track_record(bench, prior):
    return track_records.track_record(bench.caller, PriorReference(prior=prior))


def test_each_run_adds_one_version_even_if_two_finish_at_once(bench):
    first = bench.submit("learn-prior", scan(1), name="field")
    second = bench.submit("learn-prior", scan(2), name="other", save_prior_as="field")
    stale = bench.worker._claim()
    with bench.caller.database.writing() as session:
        transitions.Held(session, stale.lease).give_back()
    attempts = [stale, bench.worker._claim(), bench.worker._claim()]

    with ThreadPoolExecutor(3) as workers:
        list(workers.map(bench.worker._carry_out, attempts))
    third = bench.rerun(second)

    made = {bench.get(run.id).learned_prior_name: run.id for run in (first, second, third)}
    assert versions(bench, "field") == [(n, made[f"field@{n}"]) for n in (3, 2, 1)]
    assert third.learned_prior_name == "field@3"


def test_a_name_that_is_anothers_is_refused_at_submission(bench):
    grace = bench.as_user("grace")
    grace.add_prior("hers", "flat")
    grace.submit("learn-prior", scan(1), name="soon hers")

    for name, reason in (("hers", "Only grace"), ("soon hers", "is taken"), ("flat", "itself")):
        with pytest.raises(InputError, match=reason):
            bench.submit("learn-prior", scan(1), name=name)
    with pytest.raises(InputError, match="is taken"):
        bench.add_prior("soon hers", "flat")
    with pytest.raises(InputError, match="no belief yet"):
        bench.add_prior("mine", "learn")
    assert bench.ids() == []


@only_embedded
def test_publishing_gives_a_colleague_the_belief_and_nothing_of_the_study(bench):
    data = bench.upload(scan(1), study="secret trial", name="secret cohort.csv")
    learned = bench.rerun(bench.run("learn-prior", data, study="secret trial"))
    grace, name = bench.as_user("grace"), learned.learned_prior_name
    for version in (1, 2):
        stored.publish_prior(bench.caller, f"learned prior@{version}")
    forecast = grace.run("intervals", p="0.01", n=100, prior=name)

    seen = [
        forecast,
        stored.get_prior(grace.caller, name),
        stored.list_priors(grace.caller, PriorFilter()),
        lineage.lineage(grace.caller, Subject(run=forecast.id)),
        comparing.diff_priors(grace.caller, PriorPair(after=name)),
        track_record(grace, name),
    ]

    attached = b"".join(
        array.tobytes() for array in grace.saved(forecast).open().attachments.values()
    )
    for text in (
        *(record.model_dump_json() for record in seen),
        attached.replace(b"\0", b"").decode(),
    ):
        assert "secret" not in text
        assert "patient" not in text
    assert versions(grace, name) == [(2, None), (1, None)]
    assert grace.run("learn-prior", scan(2)).learned_prior_name == "learned prior (2)@1"


@only_embedded
def test_a_prior_may_be_looked_at_first_and_saved_later(bench):
    run = bench.run("learn-prior", scan(1), save_prior=False)
    assert stored.list_priors(bench.caller, PriorFilter()).items == []

    for _ in range(2):
        stored.save_learned_prior(bench.caller, run.id, PriorName(name="kept"))

    assert versions(bench, "kept") == [(1, run.id)]
    with pytest.raises(InputError, match="already saved, as kept@1"):
        stored.save_learned_prior(bench.caller, run.id, PriorName(name="again"))


def test_a_study_or_tag_picks_each_piece_of_evidence_once(bench):
    for name in ("one", "two"):
        studies.create_study(bench.caller, NewStudy(name=name, tags=["mood"]))
    bench.add_prior("lab", "normal:0,0.01")
    latest = bench.rerun(bench.run("fdr", scan(1), study="one"))
    _, under_lab = (
        bench.run("intervals", scan(2), study="two", prior=it) for it in ("flat", "lab")
    )
    bench.run("fdr", scan(3), study="untagged")
    alone = bench.run("posterior", k=5, n=10, study="one")
    pooled = bench.run("posterior", k=7, n=10, study="one", earlier=[alone.id])

    by_tag = bench.run("learn-prior", earlier_tag="mood", name="lab")

    assert by_tag.earlier == [latest.id, under_lab.id]
    assert by_tag.summary["n_used"] == 800
    assert bench.rerun(by_tag, earlier_study="one").earlier == [latest.id]
    assert bench.submit("posterior", k=1, n=10, earlier_study="one").earlier == [pooled.id]
    with pytest.raises(InputError, match="no result of posterior"):
        bench.submit("posterior", k=1, n=10, earlier_study="two")


@only_embedded
def test_a_refresh_never_revises_the_prior_itself(bench):
    bench.add_prior("lab", "normal:0,0.01")
    forecast = bench.run("intervals", scan(1), prior="lab")
    bench.run("learn-prior", earlier=[forecast.id], name="lab")

    rerun, learning = refreshing.refresh(bench.caller, RefreshRequest(prior="lab")).items

    assert (rerun.run, learning.new_run) == (forecast.id, None)
    assert "never revised unasked" in learning.skipped


def test_a_track_record_counts_each_forecast_once(bench):
    bench.add_prior("lab", "normal:0,0.01")
    z = {"a": 3.0, "b": 4.0, "c": 5.0}
    z_rep = {"a": 1.0, "b": 9.0, "c": -0.1}
    hits = csv(id=z, z=z.values(), n=[100] * 3)
    first, twin = (bench.run("intervals", hits, prior="lab") for _ in range(2))

    def score(forecast, names, **options):
        table = csv(id=names, z=[z_rep[name] for name in names])
        return bench.run("score", table, earlier=[forecast.id], **options)

    bench.rerun(score(first, "ab"))
    score(twin, "bc")
    score(bench.run("intervals", hits, prior="flat"), "abc")
    record = track_record(bench, "lab")

    def coverage(shrink):
        half = stats.norm.isf(0.025) * (1 + shrink) ** 0.5
        return np.mean([abs(z_rep[name] - shrink * z[name]) <= half for name in z])

    (scored,) = record.scores
    assert (scored.replications, scored.level, scored.n_scored) == ("new", 0.95, 3)
    assert (scored.coverage, scored.flat_coverage) == (coverage(0.5), coverage(1))
    assert (record.n_analyses, [run.id for run in record.used_by]) == (2, [twin.id, first.id])
    assert track_record(bench.as_user("grace"), "lab").scores == []


def test_a_run_that_is_named_twice_is_built_on_once(bench):
    first = bench.run("posterior", k=5, n=10)

    pooled = bench.run("posterior", k=3, n=12, earlier=[first.id, first.id])

    assert (pooled.earlier, pooled.summary["n_rep"]) == ([first.id], 22)
