"""A run that was stored before its kind changed."""

import zipfile
from dataclasses import replace

import pytest

from posterity.kinds import fdr, intervals
from posterity_service.operations.history import comparing, refreshing, search, verifying
from posterity_service.operations.history.comparing import RunPair
from posterity_service.operations.history.refreshing import RefreshRequest
from posterity_service.operations.history.search import FindingFilter
from posterity_service.operations.results import exporting, results
from posterity_service.operations.results.exporting import Export
from posterity_store.models.runs import Run
from tests.support.bench import csv

pytestmark = pytest.mark.parametrize("stack", ["embedded"])


def add_an_option(monkeypatch, module):
    class Later(module.KIND.parameters):
        weighted: bool = False

    later = replace(module.KIND, parameters=Later, method=lambda *_: "We weighted the tests.")
    monkeypatch.setattr(module, "KIND", later)


def test_it_keeps_its_methods_and_is_exported_verified_rerun_and_compared(bench, monkeypatch):
    old = bench.run("fdr", csv(id=["a", "b", "c"], p=[0.001, 0.02, 0.6]), fdr_level=0.1)
    methods = results.methods(bench.caller, old.id)
    add_an_option(monkeypatch, fdr)

    new = bench.rerun(old)
    begun = verifying.verify(bench.caller, old.id)
    bench.work()
    with zipfile.ZipFile(exporting.export_run(bench.caller, old.id, Export()).file) as bundle:
        read_me = " ".join(bundle.read("README.txt").decode().split())

    assert "Storey" in methods.paragraph
    assert methods.paragraph in read_me
    assert "--fdr-level 0.1" in read_me
    assert results.methods(bench.caller, new.id).paragraph.startswith("We weighted")
    assert verifying.get_verification(bench.caller, begun.id).verdict == "identical"
    (change,) = comparing.diff_runs(bench.caller, RunPair(after=new.id)).settings
    assert (change.name, change.before, change.after) == ("weighted", None, False)


def test_a_refresh_still_reaches_what_builds_on_it(bench, monkeypatch):
    hits = csv(id=["a", "b"], p=[0.001, 0.02], n=[100, 200])
    bench.add_prior("lab", "normal:0,0.01")
    forecast = bench.run("intervals", hits, prior="lab")
    score = bench.run("score", csv(id=["a", "b"], p=[0.01, 0.3]), earlier=[forecast.id])
    bench.add_prior("lab", "normal:0,0.04")
    add_an_option(monkeypatch, intervals)

    done = refreshing.refresh(bench.caller, RefreshRequest(prior="lab"))

    assert [(one.run, one.skipped) for one in done.items] == [(forecast.id, None), (score.id, None)]


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_find_says_when_it_reaches_one_that_kept_no_symbols(bench, release):
    def statement(name, **scope):
        return search.find(bench.caller, FindingFilter(name=name, **scope)).searched.statement

    old, _ = (bench.run("fdr", csv(id=["a"], p=[0.01]), study=it) for it in ("old", "new"))
    with bench.caller.database.writing() as session:
        session.get_one(Run, old.id).software = {"posterity": release}

    assert "by id alone" in statement("TP53")
    assert "by id alone" not in statement("TP53", study="new") + statement("chr1:1-2Mb")
