"""Listing runs, and reading their tables, figures and findings."""

import pandas as pd
import pytest

from posterity.errors import InputError
from tests.support.processes import PATIENCE


def echo(client, **options):
    return client.wait(client.submit("echo", **{"study": "s"} | options).id, timeout=PATIENCE)


def test_pages_of_runs_do_not_shift_when_runs_are_added(client, http):
    newest_first = [client.submit("echo", study="s").id for _ in range(4)][::-1]

    first = http.get("/runs", params={"limit": 2}).json()
    client.submit("echo", study="s")
    second = http.get("/runs", params={"limit": 2, "before": first["next"]}).json()

    assert [run["id"] for run in first["items"] + second["items"]] == newest_first
    assert second["next"] is None


def test_runs_are_filtered(client):
    named, elsewhere = echo(client, name="a"), echo(client, study="other")
    failed = client.wait(client.submit("tally", study="s", trouble="bad input").id)

    assert client.runs(study="other") == [elsewhere]
    assert client.runs(study="s", name="a") == [named]
    assert client.runs(kind="tally") == client.runs(state="failed") == [failed]
    assert client.runs(limit=2) == [failed, elsewhere]
    assert [study.name for study in client.studies()] == ["other", "s"]


def test_only_the_rows_that_meet_a_condition_are_saved_with_their_own_columns(client, tmp_path):
    scan = pd.DataFrame({"id": ["a", "b", "c"], "p": [0.5, 0.001, 0.002], "gene": ["X", "Y", "Z"]})
    run = client.wait(client.submit("fdr", scan, study="s").id)

    hits = pd.read_csv(client.save_table(run.id, "tests", tmp_path / "hits.csv", where="p<0.01"))
    none = pd.read_csv(client.save_table(run.id, "tests", tmp_path / "none.csv", where="p>0.9"))

    assert hits[["id", "gene"]].values.tolist() == [["b", "Y"], ["c", "Z"]]
    assert (len(none), list(none)) == (0, list(hits))


def test_a_long_table_is_paged_in_either_order_and_downloaded_whole(client):
    run = echo(client, rows=70_000)

    across_groups = client.rows(run.id, "genes", offset=65_535, limit=2)
    strongest = client.rows(run.id, "genes", offset=1, limit=2, strongest_first=True)
    result = client.result(run.id)

    assert across_groups["gene"].tolist() == ["Géne65535", "Géne65536"]
    assert strongest["gene"].tolist() == ["Géne69998", "Géne69997"]
    assert client.rows(run.id, "genes", offset=70_000).shape == (0, 2)
    assert run.table_sizes == {"genes": 70_000, "pairs": 2}
    assert len(result.tables["genes"]) == len(result.attachments["numbers"]) == 70_000
    assert result.tables["pairs"]["members"].tolist() == [["left", "right"], ["left"]]
    assert (result.headline, result.warnings) == ("You said hello.", ["This is only an echo."])


def test_findings_are_found_by_name_in_any_case_with_their_rank_or_none(client):
    short, long = echo(client, rows=3), echo(client, rows=200)

    weak, strong = client.find("GÉNE2").items

    assert (strong.run, strong.name, strong.rank, strong.row) == (short.id, "Géne2", 1, 2)
    assert (weak.run, weak.rank, weak.row, weak.evidence) == (long.id, None, 2, {"score": 1.0})
    assert [(found.run, found.rank) for found in client.find("géne100").items] == [(long.id, 100)]
    assert client.find("Géne%").items == []
    alone, pair = client.find("left", limit=2).items
    assert (pair.group_size, pair.evidence, alone.group_size) == (2, {"score": None}, 1)
    everything = client.find("left", limit=1, everything=True)
    assert [found.run for found in everything.items] == [long.id] * 2 + [short.id] * 2
    assert everything.searched.statement == "Searched every row of every result."


def test_rows_are_sorted_and_filtered_on_the_server(client):
    run = echo(client, rows=120)

    rows = client.rows(run.id, "genes", sort="-score", search="NE1", where="score<55", limit=2)

    assert rows["gene"].tolist() == ["Géne109", "Géne108"]
    assert rows.attrs["total"] == len([1, *range(10, 20), *range(100, 110)])
    with pytest.raises(InputError, match="Did you mean 'score'"):
        client.rows(run.id, "genes", sort="scor")


def test_figures_are_drawn_in_each_format(client):
    run = echo(client)

    assert b"<svg" in client.figure(run.id, "scores")
    assert client.figure(run.id, "scores", "png").startswith(b"\x89PNG")
    assert client.figure(run.id, "scores", "pdf").startswith(b"%PDF")
    with pytest.raises(InputError, match="nothing to show"):
        client.figure(run.id, "blank")
    with pytest.raises(InputError, match="Did you mean 'scores'"):
        client.figure(run.id, "score")
    with pytest.raises(InputError, match="Did you mean 'genes'"):
        client.rows(run.id, "gene")
