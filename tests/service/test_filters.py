"""Picking runs, on both databases."""

from datetime import timedelta

import pytest

from posterity.errors import InputError
from posterity_service.operations.studies import studies
from posterity_service.operations.studies.studies import NewStudy, StudyChange, StudyFilter
from tests.support.bench import csv


def test_each_filter_picks_its_runs(bench):
    studies.create_study(bench.caller, NewStudy(name="mood", tags=["GWAS", "pilot"]))
    bench.add_prior("lab", "normal:0,0.01")
    first = bench.run("intervals", p="0.01", n=50, prior="lab", study="mood")
    bench.add_prior("lab", "normal:0,0.04")
    second = bench.rerun(first)
    builtin = bench.submit("intervals", p="0.01", prior="builtin:replication-projects").id
    old, new = (bench.submit("fdr", csv(p=[0.1, p])).id for p in (0.2, 0.3))
    bench.as_user("grace").submit("intervals", p="0.01", n=50, prior="lab", study="mood")
    today, everything = first.created_at.date(), [new, old, builtin, second.id, first.id]

    assert bench.ids(tag="gwas") == bench.ids(prior="lab") == [second.id, first.id]
    assert bench.ids(prior="lab@1") == [first.id]
    assert bench.ids(prior="builtin:replication-projects") == [builtin]
    assert bench.ids(dataset="scan.csv") == bench.ids(kind="fdr") == [new, old]
    assert bench.ids(dataset="scan.csv@1") == [old]
    assert bench.ids(state="queued", kind="intervals") == [builtin]
    assert bench.ids(author="ada") == bench.ids(since=str(today)) == everything
    assert first.id in bench.ids(until=str(today))
    assert bench.ids(until=str(today - timedelta(days=1))) == []
    assert bench.ids(since=second.created_at.isoformat()) == everything[:-1]
    assert bench.ids(tag="pilot", before=second.id) == [first.id]


def test_any_parameter_or_summary_value_filters(bench):
    # With lambda = 0.5, pi0 is twice the share of P-values above it: 0.5, and then 1.
    def scan(above):
        p_values = [0.001] * (200 - above) + [0.75] * above
        return bench.run("fdr", csv(p=p_values), pi0_method="fixed", column={"p": "p"}).id

    rich, poor = scan(50), scan(100)
    typed = bench.run("intervals", p="7e-641", prior="flat", level=0.8).id
    pooled = bench.run("posterior", k=[50, 31], n=[100, 60]).id
    picks = {
        "pi0<0.9": [rich],
        "pi0 >= 0.5": [poor, rich],
        "summary.pi0=1": [poor],
        "pi0!=1": [rich],
        "pi0-method=fixed": [poor, rich],
        "pfdr=no": [poor, rich],
        "column.p=p": [poor, rich],
        "parameters.level<0.9": [typed],
        "p<5e-8": [typed],
        "p=7e-641": [typed],
        "p<1e-600": [typed],
        "p<1e-700": [],
        "k=31": [pooled],
        "k!=31": [],
        "family<3": [],
    }

    assert {text: bench.ids(where=[text]) for text in picks} == picks
    assert bench.ids(where=["pi0>0.4", "pi0<0.6"]) == [rich]
    with pytest.raises(InputError, match=r"called 'pi00'\. Did you mean 'pi0'"):
        bench.ids(where=["pi00<0.9"])


def test_text_is_searched_in_names_and_headlines_in_any_case(bench):
    done = bench.run("fdr", csv(p=[0.001, 0.6]), name="Größe über 100%").id
    waiting = bench.submit("intervals", p="0.01", prior="flat", name="ÉTUDE_2").id
    bench.as_user("grace").submit("intervals", p="0.01", prior="flat", name="étude")
    picks = {
        "GRÖSSE ÜBER": [done],
        "Discovery among": [done],
        "e\N{COMBINING ACUTE ACCENT}tude": [waiting],
        "_": [waiting],
        "e%": [],
    }

    assert {text: bench.ids(search=text) for text in picks} == picks
    assert bench.ids(search="étude", state="succeeded") == []


def test_an_analysis_that_nobody_has_is_refused_with_a_hint_from_ones_own(bench):
    naps = bench.submit("intervals", p="0.01", prior="flat", name="naps").id

    assert bench.ids(name="naps") == bench.ids(name="naps", study="s") == [naps]
    with pytest.raises(InputError, match=r"no analysis called 'nap'\. Did you mean 'naps'"):
        bench.ids(name="nap")
    with pytest.raises(InputError, match=r"no analysis called 'naps'\. There are none"):
        bench.as_user("grace").ids(name="naps")


def test_tags_and_descriptions_change(bench):
    study = studies.create_study(bench.caller, NewStudy(name="mood", tags=["a", "b"]))
    change = StudyChange(description="Sleep", add_tags=["C", "a"], remove_tags=["B"])

    changed = studies.update_study(bench.caller, study.id, change)

    assert (changed.description, changed.tags) == ("Sleep", ["a", "c"])
    assert studies.list_studies(bench.caller, StudyFilter(tag="c")).items == [changed]
    with pytest.raises(InputError, match=r"no tag called 'a'\. There are none"):
        bench.as_user("grace").ids(tag="a")
