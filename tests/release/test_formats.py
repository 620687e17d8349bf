"""What each release stored opens whole today, and takes new work."""

import json
from contextlib import closing
from pathlib import Path

import pandas as pd
from click.testing import CliRunner
from lxml import html
from sqlalchemy import text

from posterity.kinds import get_kind
from posterity_cli.main import main
from posterity_migrations import schema
from posterity_store.database import Database
from tests.release.frozen import FORMATS, PASSWORD, answer, browser, send_form
from tests.support.kinds import check_declarations
from tests.support.processes import Server, eventually


def as_it_was(now, then):
    """Return today's answer without the fields, or the later sentences, that it has gained."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_it_was(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_it_was, now, then))
    has_more = isinstance(now, str) and str(then).endswith(".") and now.startswith(f"{then} ")
    return then if has_more else now


def admin(settings, *arguments):
    done = CliRunner().invoke(main, ["admin", *map(str, arguments)], env=settings.as_environment())
    assert done.exit_code == 0, done.output


def has_every_discovery(database):
    """Return whether the views count what each run of fdr said that it found."""
    counts = """SELECT number, n_standing_out FROM history_values JOIN history_tables USING (run)
        WHERE name = 'n_discoveries' AND table_name = 'tests'"""
    with database.reading() as session:
        return {said == counted for said, counted in session.execute(text(counts))} == {True}


def test_a_released_format_is_frozen():
    changes = Path(__file__).parents[2].joinpath("CHANGELOG.md").read_text()
    unreleased = changes.partition("## Unreleased")[2].partition("\n## ")[0]
    latest = schema.latest_revision()
    assert (latest in FORMATS) != (f"storage format is `{latest}`" in unreleased)


def check_the_first_release(analyst, reruns):
    """Its Doublethink is of the papers' recipe, and its variables verify. It kept no aliases."""
    run, again = next(pair for pair in reruns if pair[0].kind == "doublethink")
    assert run.parameters["recipe"] == "paper"
    assert b"95% CI" in analyst.figure(run.id, "effects")
    kind, summary = get_kind(run.kind), analyst.result(run.id).head()["summary"]
    assert "confirmed" not in kind.method(kind.parse(run.parameters), summary).text
    then, now = (analyst.result(it.id).tables["variables"] for it in (run, again))
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert "searched by id alone" in analyst.find("TP53").searched.statement


def test_a_frozen_lab_opens_whole_and_takes_new_work(old_settings, frozen):
    then = json.loads((frozen / "answers.json").read_text())
    with closing(Server(old_settings, workers=1)) as server, browser(server) as pages:
        for name, answers in then["answers"].items():
            with server.http(name) as http:
                for path, expected in answers.items():
                    assert as_it_was(answer(http, path), expected) == expected, f"{name}: {path}"
        events = [event.model_dump(mode="json") for event in server.client("owner").audit()]
        assert as_it_was(events[-len(then["events"]) :], then["events"]) == then["events"]

        analyst, drawn, reruns = server.client("analyst"), [], []
        assert send_form(pages, "/sign-in", name="analyst", password=PASSWORD).is_redirect
        for run in analyst.runs(study="Étude"):
            page = html.fromstring(pages.get(f"/runs/{run.id}").raise_for_status().text)
            if not old_settings.database_url:  # figures come from files, which are the same on both
                drawn += [pages.get(path).status_code for path in page.xpath("//main//img/@src")]
            kind = get_kind(run.kind)
            check_declarations(kind, kind.parse(run.parameters), analyst.result(run.id))
            reruns.append((run, again := analyst.rerun(run.id, same_versions=True)))
            assert again.version > run.version
        assert {analyst.wait(again.id).state for _, again in reruns} == {"succeeded"}
        if frozen.name == "0001":
            check_the_first_release(analyst, reruns)
        assert old_settings.database_url or set(drawn) == {200}
        with closing(Database(old_settings.database)) as database:
            eventually(lambda: has_every_discovery(database))
        assert server.client("colleague").wait(then["unfinished"]).state == "succeeded"
    admin(old_settings, "check", "--dry-run")


def test_a_frozen_backup_is_restored(settings, frozen):
    admin(settings, "restore", frozen / "backup")
    admin(settings, "check", "--dry-run")
    admin(settings, "backup", frozen / "again")
    then, now = (
        json.loads((frozen / it / "backup.json").read_text()) for it in ("backup", "again")
    )
    assert now["files"] == then["files"] != {}
