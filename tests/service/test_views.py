"""The SQL views, as someone who works in SQL or R meets them on either database."""

import math
import re
from pathlib import Path

import pytest
from sqlalchemy import inspect, text
from sqlalchemy.exc import DatabaseError

from posterity_service.operations.history import verifying
from posterity_service.operations.studies import studies
from posterity_service.operations.studies.studies import NewStudy
from tests.support.bench import csv

MANUAL = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()


def ask(bench, query):
    with bench.caller.database.reading() as session:
        return [tuple(row) for row in session.execute(text(query))]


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
    for example in re.findall(r"```sql\n(SELECT.*?)```", MANUAL, re.DOTALL):
        ask(bench, example)


def test_every_view_is_read_only_and_in_the_manual(bench):
    schema = inspect(bench.caller.database.engine)

    assert len(schema.get_view_names()) == MANUAL.count("| `history_")
    for view in schema.get_view_names():
        (line,) = (line for line in MANUAL.splitlines() if line.startswith(f"| `{view}`"))
        documented = re.findall(r"`(\w+)`", line.split("|")[3])
        assert documented == [column["name"] for column in schema.get_columns(view)]
        with pytest.raises(DatabaseError), bench.caller.database.writing() as session:
            session.execute(text(f"DELETE FROM {view}"))
