"""What people see while they wait. The server has no worker but the one that a test moves."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import select, update

from posterity_client import Client
from posterity_store.columns import now
from posterity_store.models.accounts import User
from posterity_store.models.runs import Run
from posterity_store.models.tasks import TaskEntry
from posterity_store.queue import tasks, workers
from posterity_worker.tasks import claim_task
from tests.pages.browsing import audit, choose, field, fill, press, upload
from tests.support.bench import Bench, csv
from tests.support.line import Line
from tests.support.peers import paused_download, request_of, the_rest
from tests.support.processes import Server, eventually
from tests.support.stacks import new_settings

ROWS = 11_000  # too many for a request to write as a workbook
SCAN = csv(id=range(ROWS), p=[(n + 0.5) / ROWS for n in range(ROWS)])
COHORT = csv(died=[0, 1, 1, 0] * 20, age=[40 + n * 7 % 23 for n in range(80)])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with closing(Server(new_settings(tmp_path_factory.mktemp("waiting")), workers=0)) as it:
        yield it


@pytest.fixture
def bench(server, client):
    with Bench.open(server.settings) as it:
        yield it.as_user(client.me().name)
        with it.caller.database.writing() as session:
            workers.leave(session, it.context.identity.name)
            tasks.drop(session)


@pytest.fixture
def run(bench):
    return bench.run("fdr", SCAN)


def wanted(bench):
    with bench.caller.database.reading() as session:
        return session.scalars(
            select(TaskEntry).where(tasks.IS_WANTED, TaskEntry.digest > "")
        ).all()


def seconds_wanted(bench):
    return max((task.wanted_until for task in wanted(bench)), default=0) - time.time()


def workbook_of(run):
    return f"/api/v1/runs/{run.id}/tables/tests/file?format=xlsx"


def test_a_slow_download_shows_its_progress_can_be_cancelled_and_arrives(page, bench, run):
    page.goto(table := f"/runs/{run.id}/tables/tests")
    page.get_by_role("link", name="Excel").click()
    expect(page.get_by_role("status")).to_contain_text("Waiting for a worker")
    audit(page)
    assert seconds_wanted(bench) > 60
    press(page, "Cancel")
    assert page.url.endswith(table)
    assert seconds_wanted(bench) < 10

    page.get_by_role("link", name="Excel").click()
    expect(page.get_by_role("status")).to_contain_text("Writing the table")
    claimed = claim_task(bench.context)
    with bench.caller.database.writing() as session:
        tasks.HeldTask(session, claimed).renew(seconds=60, progress=0.4, activity=None)
    expect(page.get_by_role("status")).to_contain_text("40%")
    with bench.caller.database.writing() as session:
        tasks.HeldTask(session, claimed).give_back()
    with page.expect_download() as saving:
        bench.work()
    assert saving.value.suggested_filename == f"run-{run.id}-tests.xlsx"
    assert saving.value.path().read_bytes().startswith(b"PK")
    expect(page.get_by_role("status")).to_contain_text("Done")


def test_a_slow_check_keeps_the_form_and_starts_no_run(page, bench, client):
    page.goto("/new")
    upload(page, COHORT)
    choose(page, "doublethink")
    fill(page, outcome="died", name="mine")
    press(page, "Check the columns")
    press(page, "Cancel the check")
    expect(field(page, "name")).to_have_value("mine")
    assert seconds_wanted(bench) < 10

    press(page, "Check the columns")
    expect(page.locator("[data-task]")).to_contain_text("Checking the columns")
    bench.work()
    expect(page.locator("#step-check .headline")).to_contain_text("in 80 rows")
    expect(page.get_by_role("button", name="Run the analysis")).to_be_visible()
    assert client.runs() == []


def test_the_queue_tells_waiting_from_work(page, bench):
    run, line = bench.submit("doublethink", COHORT, outcome="died"), Line(bench.caller.database)
    line.fork(line.claim())  # which leaves it a fifth done
    with bench.caller.database.writing() as session:
        began = {"started_at": now() - timedelta(hours=5), "worked_seconds": 75}
        session.execute(update(Run).where(Run.id == run.id).values(began))
    page.goto("/queue")
    entry = page.locator("#queue li")
    expect(entry.locator(".state")).to_have_text("Waiting")
    expect(entry).to_contain_text("about 5 minutes of work left")

    lease = line.claim()
    expect(entry.locator(".state")).to_have_text("Running")
    expect(entry).to_contain_text("Sampling")
    line.record(lease, "give_back")
    line.do(workers.leave, bench.context.identity.name)
    expect(page.locator("#queue .note")).to_contain_text("No worker is running")
    page.goto(f"/runs/{run.id}")
    expect(page.locator("#progress h2")).to_have_text("No worker is running")
    press(page, "Cancel the run")


def test_the_client_reports_progress_and_an_interruption_cancels(
    server, token, bench, run, tmp_path
):
    def saved(hear):
        with Client(server.url, token, progress=contextmanager(lambda: (yield hear))) as client:
            return client.save_table(run.id, "tests", tmp_path / "tests.xlsx")

    def interrupt(done, activity):
        raise KeyboardInterrupt(activity)

    with pytest.raises(KeyboardInterrupt, match="Waiting for a worker"):
        saved(interrupt)
    assert seconds_wanted(bench) < 10
    assert saved(lambda done, activity: bench.work()).read_bytes().startswith(b"PK")


def test_a_plain_request_waits_and_one_that_hangs_up_is_not_worked_for(
    server, token, http, bench, run
):
    with request_of(server, f"GET {workbook_of(run)}&own_columns=false", token=token):
        eventually(lambda: wanted(bench))
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(http.get, server.url + workbook_of(run))
        eventually(lambda: len(wanted(bench)) == 2)
        eventually(lambda: len(wanted(bench)) == 1)
        bench.work()
        assert (answer.result().status_code, answer.result().content[:2]) == (200, b"PK")


def test_nothing_more_leaves_for_someone_who_is_disabled(server, token, bench, run):
    large = bench.upload(content := b"id,p\n" + b"a,0.5\n" * 4_000_000)
    with (
        paused_download(server, large.id, token) as begun,
        request_of(server, f"GET {workbook_of(run)}", token=token) as being_made,
    ):
        eventually(lambda: wanted(bench))
        with bench.caller.database.writing() as session:
            session.get_one(User, bench.caller.access.user_id).is_disabled = True
        bench.work()
        assert the_rest(being_made).startswith(b"HTTP/1.1 401")
        time.sleep(1)  # for which a download's rights are taken as checked
        assert len(the_rest(begun)) < len(content) / 2
    assert " ERROR " not in server.log()
