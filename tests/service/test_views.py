"""The SQL views, as someone who works in SQL or R meets them on either database."""

import math
import re
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import inspect, text
from sqlalchemy.exc import DatabaseError

from posterity_service.operations.history import verifying
from posterity_service.operations.studies import studies
from posterity_service.operations.studies.studies import NewStudy
from posterity_store.search import findings
from posterity_store.upkeep.indexing import Indexing
from tests.support.bench import csv

MANUAL = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()
EXAMPLES = re.findall(r"```sql\n(SELECT.*?)```", MANUAL, re.DOTALL)


def ask(bench, query):
    with bench.caller.database.reading() as session:
        return [tuple(row) for row in session.execute(text(query))]


def index_the_rest(bench):
    indexing = Indexing(bench.caller.database, bench.caller.storage)
    for _ in range(5):  # each is two seconds' work, or nothing if it is all done
        indexing.advance()


def test_the_views_give_the_same_rows_on_both(bench):
    studies.create_study(bench.caller, NewStudy(name="mood", tags=["gwas"]))
    bench.add_prior("lab", "normal:0,0.01")
    scan = csv(id=["rs1", "rs2"], p=["7e-641", 0.5], n=[9, 9])
    run = bench.run("intervals", scan, study="mood", name="hits", prior="lab")
    verifying.verify(bench.caller, run.id)
    bench.work()
    submitted, sha256 = f"{run.created_at:%Y-%m-%d %H:%M:%S}", run.files["data"].sha256

    columns = "run, study, analysis, version, kind, author, prior, prior_version, submitted_at"
    assert ask(bench, f"SELECT {columns} FROM history_runs") == [
        (run.id, "mood", "hits", 1, "intervals", "ada", "lab", 1, submitted)
    ]
    assert ask(bench, "SELECT * FROM history_inputs") == [
        (run.id, "data", "scan.csv", 1, sha256, None)
    ]
    assert ask(bench, "SELECT * FROM history_values WHERE name = 'level' ORDER BY section") == [
        (run.id, section, "level", 0.95, None) for section in ("parameters", "summary")
    ]
    assert ask(bench, "SELECT name, rank FROM history_findings ORDER BY rank") == [
        ("rs1", 1),
        ("rs2", 2),
    ]
    of_rs1 = "SELECT number FROM history_evidence WHERE name = 'rs1' AND measure = 'log10_p'"
    assert ask(bench, of_rs1) == [(pytest.approx(math.log10(7) - 641),)]
    assert ask(bench, "SELECT prior, prior_version, content FROM history_priors") == [
        ("lab", 1, '{"form": "normal", "mean": 0.0, "variance": 0.01}')
    ]
    assert ask(bench, "SELECT study, tag FROM history_tags") == [("mood", "gwas")]
    for example in EXAMPLES:
        ask(bench, example)


def test_every_discovery_is_listed_and_a_cut_shows(bench, monkeypatch):
    p = np.concatenate([np.logspace(-30, -8, 1499), np.linspace(0.5, 1, 2000)])
    scan = csv(id=[f"rs{row}" for row in range(len(p))], p=p)
    runs = [bench.run("fdr", scan, study=study) for study in ("one", "two")]
    monkeypatch.setattr(findings, "MOST_INDEXED", 1000)
    monkeypatch.setattr(findings, "MOST_AT_ONCE", 400)
    cut = bench.run("fdr", scan, study="one")
    assert ask(bench, f"SELECT n_listed, is_cut FROM history_tables WHERE run = {cut.id}") == [
        (100, None)
    ]
    index_the_rest(bench)

    (example,) = (one for one in EXAMPLES if "-7.3" in one)
    assert len(ask(bench, example)) == 1499
    assert ask(bench, "SELECT * FROM history_tables ORDER BY run") == [
        *((run.id, "tests", 3499, 1499, 1499, 0) for run in runs),
        (cut.id, "tests", 3499, 1499, 1000, 1),
    ]
    counts = "SELECT sum(stands_out), max(rank) FROM history_findings GROUP BY run ORDER BY run"
    assert ask(bench, counts) == [(1499, 1499), (1499, 1499), (1000, 1000)]


def test_a_run_that_was_indexed_by_100_rows_is_indexed_anew(bench, monkeypatch):
    scan = csv(id=[f"7:{1000 + row}" for row in range(300)], p=[1e-9] * 150 + [0.9] * 150)
    with monkeypatch.context() as patch:
        patch.setattr(findings, "MOST_INDEXED", 100)
        lost, whole = bench.run("fdr", scan), bench.run("fdr", scan)
    with bench.caller.database.writing() as session:  # as the migration leaves them
        session.execute(text("UPDATE indexed_tables SET is_cut = NULL, n_standing_out = NULL"))
    (bench.saved(lost).folder / "tests.parquet").unlink()
    first = "SELECT * FROM history_findings WHERE rank <= 100 ORDER BY run, finding"
    before = ask(bench, first)

    index_the_rest(bench)

    tests = (
        "SELECT run, n_listed, is_cut FROM history_tables WHERE table_name = 'tests' ORDER BY run"
    )
    assert ask(bench, tests) == [(lost.id, 100, None), (whole.id, 150, 0)]
    assert ask(bench, first) == before


def test_every_view_is_read_only_and_in_the_manual(bench):
    schema = inspect(bench.caller.database.engine)

    assert len(schema.get_view_names()) == MANUAL.count("| `history_")
    for view in schema.get_view_names():
        (line,) = (line for line in MANUAL.splitlines() if line.startswith(f"| `{view}`"))
        documented = re.findall(r"`(\w+)`", line.split("|")[3])
        assert documented == [column["name"] for column in schema.get_columns(view)]
        with pytest.raises(DatabaseError), bench.caller.database.writing() as session:
            session.execute(text(f"DELETE FROM {view}"))
