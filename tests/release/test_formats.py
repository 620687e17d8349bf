"""What each release stored opens whole today, and takes new work."""

import json
from contextlib import closing
from pathlib import Path

from click.testing import CliRunner
from lxml import html

import posterity_migrations
from posterity.kinds import get_kind
from posterity_cli.main import main
from tests.release.frozen import FORMATS, PASSWORD, answer, browser, send_form
from tests.support.kinds import check_declarations
from tests.support.processes import Server


def as_it_was(now, then):
    """Return today's answer without the fields that it has gained."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_it_was(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_it_was, now, then))
    return now


def admin(settings, *arguments):
    done = CliRunner().invoke(main, ["admin", *map(str, arguments)], env=settings.as_environment())
    assert done.exit_code == 0, done.output


def test_the_latest_format_is_frozen():
    migrations = Path(posterity_migrations.__file__).with_name("versions").glob("[0-9]*.py")
    assert max(migrations).name.partition("_")[0] in FORMATS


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
            reruns.append(analyst.rerun(run.id, same_versions=True))
            assert reruns[-1].version > run.version
        assert {analyst.wait(run.id).state for run in reruns} == {"succeeded"}
        assert old_settings.database_url or set(drawn) == {200}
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
