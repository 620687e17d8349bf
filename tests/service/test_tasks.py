"""Heavy work is done by a worker, once, and only while someone wants it and may have it."""

import errno
import io
from contextlib import closing
from dataclasses import dataclass, replace

import openpyxl
import pytest
from sqlalchemy import select, update

from posterity.errors import InputError
from posterity_service.operations.errors import ForbiddenError, NotFoundError, UnavailableError
from posterity_service.operations.history import refreshing, search
from posterity_service.operations.history.refreshing import RefreshRequest
from posterity_service.operations.lab import Asker
from posterity_service.operations.results import downloads, exporting, figures, overview
from posterity_service.operations.results.downloads import TableDownload
from posterity_service.operations.results.exporting import Export
from posterity_service.operations.runs import checks, submitting
from posterity_service.operations.runs.requests import Submission
from posterity_service.operations.studies import dropped, erasing, previews, sharing
from posterity_service.operations.studies.dropped import DroppedFile
from posterity_service.operations.studies.erasing import Extent
from posterity_service.operations.studies.previews import Look
from posterity_service.operations.tasks import asking
from posterity_service.operations.tasks.asking import PendingError
from posterity_store.accounts import users
from posterity_store.models.tasks import TaskEntry
from posterity_store.queue import tasks, workers
from posterity_store.upkeep.cleanup import clean_up
from posterity_worker.tasks import carry_out_task, claim_task
from tests.support.bench import csv

ROWS = 1500
SCAN = csv(id=[f"rs{n}" for n in range(ROWS)], p=[(n + 0.5) / ROWS for n in range(ROWS)])
SCAN = SCAN.replace("\n", ",private\n")
COHORT = csv(y=[0, 1] * 20, x=range(40))


@pytest.fixture(autouse=True)
def _slow_workbooks(monkeypatch):
    """So that even these few rows are too many for a request to write."""
    monkeypatch.setitem(downloads.ROWS_WRITTEN_A_SECOND, "xlsx", ROWS)


class NoWorkerHears:
    def notify(self, queue, times=1):
        pass


class ComesBack(Asker):
    def waits(self, seconds):
        return False


@dataclass
class Meanwhile(Asker):
    """Has things happen, one at each wait."""

    events: list

    def waits(self, seconds):
        self.events.pop(0)()
        return True


def unheard(bench, asker):
    return replace(bench.caller, notifier=NoWorkerHears(), asker=asker)


def workbook(caller, run, **wanted):
    asked = TableDownload(format="xlsx", **wanted)
    with downloads.download_table(caller, run.id, "tests", asked).file as file:
        book = openpyxl.load_workbook(io.BytesIO(file.read()), read_only=True)
    return list(book.active.values)


def pending(bench, run, **wanted):
    with pytest.raises(PendingError) as raised:
        workbook(unheard(bench, ComesBack()), run, **wanted)
    return raised.value.task


def entries(bench):
    with bench.caller.database.reading() as session:
        return session.scalars(select(TaskEntry).order_by(TaskEntry.queued_at)).all()


def age(bench, seconds):
    times = {name: getattr(TaskEntry, name) - seconds for name in ("wanted_until", "leased_until")}
    with bench.caller.database.writing() as session:
        session.execute(update(TaskEntry).values(queued_at=TaskEntry.queued_at - seconds, **times))


def task_files(bench):
    clean_up(bench.caller.database, bench.caller.storage)
    return [file for entry in entries(bench) for file in bench.caller.storage.files(entry.folder)]


def study_of(owner):
    with owner.caller.database.reading() as session:
        return session.scalars(owner.caller.access.own_studies()).one().id


def share(owner, **terms):
    sharing.share(owner.caller, study_of(owner), "bob", sharing.Grant(role="reader", **terms))


@pytest.fixture
def run(bench):
    return bench.run("fdr", SCAN)


@pytest.fixture
def browser(bench):
    with bench.caller.database.writing() as session:
        token = users.issue_token(session, users.ensure_user(session, "ada"))
    app = bench.app()
    app.config["WTF_CSRF_METHODS"] = []
    with closing(app.extensions["lab"].database):
        (browser := app.test_client()).post("/sign-in", data={"token": token})
        yield browser


def test_equal_requests_share_one_task(bench, run):
    bob = bench.as_user("bob")
    share(bench, data=True)
    assert pending(bench, run).id == pending(bob, run).id
    bench.work()
    assert asking.follow(bob.caller, entries(bench)[0].id).state == "ended"
    for person in (bench, bob):
        rows = workbook(unheard(person, ComesBack()), run)
        assert (len(rows), rows[1][0], rows[1][-1]) == (ROWS + 1, "rs0", "private")
    assert [entry.attempt for entry in entries(bench)] == [1]


def test_what_was_made_for_the_owner_is_not_sent_to_a_reader(bench, run):
    bob = bench.as_user("bob")
    share(bench)
    assert "private" in workbook(bench.caller, run)[1]
    assert "private" not in workbook(bob.caller, run)[1]


def test_rights_are_asked_again_after_the_wait(bench, run):
    bob = bench.as_user("bob")
    share(bench, data=True)
    events = [lambda: (bench.work(), share(bench)), bench.work]
    assert "private" not in workbook(unheard(bob, Meanwhile(events)), run)[1]

    events = [lambda: (bench.work(), sharing.unshare(bench.caller, study_of(bench), "bob"))]
    with pytest.raises(NotFoundError):
        exporting.export_run(unheard(bob, Meanwhile(events)), run.id, Export())


@pytest.mark.parametrize("moment", ["queued", "being made", "made"])
def test_an_erasure_takes_what_was_made_from_the_data(bench, run, moment):
    def erase():
        claimed = moment == "being made" and claim_task(bench.context)
        if moment == "made":
            bench.work()
        erasing.erase(bench.caller, run.files["data"].id, Extent())
        if claimed:
            carry_out_task(bench.context, claimed)
        assert task_files(bench) == []

    rows = workbook(unheard(bench, Meanwhile([erase, bench.work])), run)
    assert (len(rows), "private" in rows[1]) == (ROWS + 1, False)


def test_a_replaced_file_takes_its_first_rows_with_it(bench):
    content = b"id,p\n" + b"private,0.5\n" * 50_000
    file = dropped.drop(bench.caller, DroppedFile(name="a.csv"), iter([content]), len(content))
    assert previews.preview(bench.caller, file.id, Look()).top.rows[0] == ["private", "0.5"]
    assert len(task_files(bench)) == 1
    dropped.discard(bench.caller, file.id)
    assert (task_files(bench), entries(bench)) == ([], [])


def test_an_erasure_spares_other_work(bench, run):
    other = bench.upload("id,p\na,0.5\n", name="other.csv")
    task = pending(bench, run)
    erasing.erase(bench.caller, other.id, Extent())
    assert asking.follow(bench.caller, task.id).state == "queued"


def test_a_download_is_cut_short_by_an_unsharing(bench, run):
    bob = bench.as_user("bob")
    share(bench, data=True)
    download = downloads.download_table(bob.caller, run.id, "tests", TableDownload())
    with download.file:
        download.confirm()
        share(bench)
        with pytest.raises(InputError, match="changed while it was being sent"):
            download.confirm()


@pytest.mark.parametrize("how", ["cancelled", "abandoned"])
def test_what_nobody_wants_is_stopped_and_removed(bench, run, how):
    task = pending(bench, run)
    claimed = claim_task(bench.context)
    if how == "cancelled":
        asking.cancel(bench.caller, task.id)
    age(bench, 10 if how == "cancelled" else 130)
    carry_out_task(bench.context, claimed)
    assert [entry.state for entry in entries(bench)] == ["running"]
    assert list(bench.caller.storage.files(claimed.folder)) == []
    age(bench, 60)
    assert (task_files(bench), entries(bench)) == ([], [])


def test_one_who_cancels_does_not_cancel_for_another(bench, run):
    task = pending(bench, run)
    asking.cancel(bench.caller, task.id)
    asking.follow(bench.as_user("bob").caller, task.id)
    age(bench, 10)
    bench.work()
    assert [entry.state for entry in entries(bench)] == ["answered"]
    assert len(task_files(bench)) == 1
    age(bench, 3600)
    folder = entries(bench)[0].folder
    assert (task_files(bench), list(bench.caller.storage.files(folder))) == ([], [])


def test_short_tasks_come_first_and_people_take_turns(bench, run):
    bob = bench.as_user("bob")
    share(bench)
    ours = [pending(bench, run, where=[f"q<={n}"]).id for n in (1, 2, 3)]
    theirs = pending(bob, run)
    assert (theirs.state, theirs.ahead) == ("queued", 1)
    with bench.caller.database.writing() as session:
        session.get_one(TaskEntry, ours[0]).queue = "long"
    with bench.caller.database.reading() as session:
        assert tasks.in_turn(session, ["short", "long"]) == [ours[1], theirs.id, ours[2], ours[0]]
        assert ours[0] not in tasks.in_turn(session, ["short"])


def test_a_task_outlives_a_worker_but_not_three(bench, run):
    def lose_a_worker():
        claim_task(bench.context)
        with bench.caller.database.writing() as session:
            tasks.release(session, bench.context.identity.name)

    assert len(workbook(unheard(bench, Meanwhile([lose_a_worker, bench.work])), run)) == ROWS + 1
    with pytest.raises(UnavailableError, match="out of memory"):
        workbook(unheard(bench, Meanwhile([lose_a_worker] * 4)), run, own_columns=False)
    assert len(workbook(bench.caller, run, own_columns=False)) == ROWS + 1  # it is tried afresh


def test_a_lost_or_cut_file_is_made_again(bench, run):
    first = figures.draw_figure(bench.caller, run.id, "qq", "png")
    bench.caller.storage.remove(entries(bench)[0].folder)
    assert figures.draw_figure(bench.caller, run.id, "qq", "png") == first
    bench.caller.storage.path(entries(bench)[-1].file).write_bytes(first[:100])
    assert figures.draw_figure(bench.caller, run.id, "qq", "png") == first


def test_a_search_calls_a_result_damaged_only_while_it_is(bench, run, monkeypatch):
    monkeypatch.setattr(search, "queue_to_read", lambda results: "short")
    wanted, file = search.FindingFilter(name="rs1400"), bench.saved(run).folder / "tests.parquet"
    moved = file.rename(bench.caller.settings.home / "aside")
    assert search.find(bench.caller, wanted).searched.damaged_runs == [run.id]
    moved.rename(file)
    assert [found.name for found in search.find(bench.caller, wanted).items] == ["rs1400"]


def test_a_worker_that_died_at_rest_is_not_waited_for(bench, run):
    with bench.caller.database.writing() as session:
        workers.attend(session, bench.context.identity, seconds=300, is_resting=True)
    task = pending(bench, run)
    age(bench, 6)
    assert asking.follow(bench.caller, task.id).state == "ended"
    with pytest.raises(UnavailableError, match="none is running"):
        workbook(unheard(bench, ComesBack()), run)


def test_a_workers_refusal_and_full_disk_reach_the_asker(bench, run, monkeypatch):
    with pytest.raises(InputError, match="no such column") as refusal:
        workbook(bench.caller, run, where=["nothing<1"])
    assert refusal.value.field == "where"

    def fill_the_disk(*arguments, **options):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(downloads, "write_table", fill_the_disk)
    with pytest.raises(OSError, match="No space left"):
        workbook(bench.caller, run)


def test_a_check_needs_a_worker_but_a_submission_does_not(bench):
    files, options = {"data": bench.upload(COHORT).id}, {"outcome": "z"}
    wrong = Submission(kind="doublethink", study="s", files=files, parameters=options)
    with pytest.raises(InputError, match="'z'") as refusal:
        submitting.submit(bench.caller, wrong)

    all_busy = Meanwhile([lambda: age(bench, 6)])
    late = submitting.submit(unheard(bench, all_busy), wrong)
    with bench.caller.database.writing() as session:
        workers.leave(session, bench.context.identity.name)
    with pytest.raises(UnavailableError, match="none is running"):
        checks.preview(bench.caller, wrong)
    with pytest.raises(InputError, match="needs a file"):
        submitting.submit(bench.caller, wrong.model_copy(update={"files": {}}))
    assert late.parameters["recipe"] == "robust"
    bench.work()
    assert bench.get(late.id).error == str(refusal.value)


def test_a_check_is_not_shown_to_someone_who_has_lost_the_data(bench):
    data, bob = bench.upload(COHORT), bench.as_user("bob")
    share(bench, data=True)
    asked = Submission(
        kind="doublethink", study="own", files={"data": data.id}, parameters={"outcome": "y"}
    )
    with pytest.raises(ForbiddenError):
        checks.preview(unheard(bob, Meanwhile([lambda: (bench.work(), share(bench))])), asked)


def test_one_who_would_come_back_is_not_held_by_a_check_that_no_worker_takes(bench):
    class ComesBackToABusyServer(Asker):
        def waits(self, seconds):
            age(bench, 3)
            return False

    files = {"data": bench.upload(COHORT).id}
    asked = Submission(kind="doublethink", study="s", files=files, parameters={"outcome": "y"})
    assert submitting.submit(unheard(bench, ComesBackToABusyServer()), asked).state == "queued"

    other = asked.model_copy(update={"parameters": {"outcome": "x"}})
    assert submitting.submit(unheard(bench, Meanwhile([])), other).state == "queued"  # at once


def test_a_refresh_that_meets_a_slow_check_tells_of_all_that_it_queued(bench):
    class LeavesOnceItIsBegun(Asker):
        def waits(self, seconds):
            claimed.append(claim_task(bench.context))
            return False

    bench.add_prior("lab", "normal:0,0.01")
    small = bench.submit("intervals", p="0.01", n=50, prior="lab")
    large = bench.submit("intervals", "p,n,note\n" + f"0.01,50,{'x' * 999}\n" * 600, prior="lab")
    bench.add_prior("lab", "normal:0,0.04")
    asked, claimed = RefreshRequest(prior="lab"), []

    first = refreshing.refresh(unheard(bench, LeavesOnceItIsBegun()), asked)
    carry_out_task(bench.context, claimed[0])
    rest = refreshing.refresh(bench.caller, asked)

    assert ([item.run for item in first.items], first.is_complete) == ([small.id], False)
    assert ([item.run for item in rest.items], rest.is_complete) == ([large.id], True)


def test_a_large_runs_page_leads_to_erasing_it_when_the_disk_is_full(browser, run, monkeypatch):
    def fill_the_disk(*arguments):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(overview, "queue_to_read", lambda results: "short")
    monkeypatch.setattr(overview, "rows_of", fill_the_disk)
    page = browser.get(f"/runs/{run.id}")

    assert page.status_code == 200
    assert "disk is full" in page.text
    assert f"/runs/{run.id}/erase" in page.text


def test_a_download_that_is_refused_tells_a_browser_so_on_a_page(bench, browser, run):
    with bench.caller.database.writing() as session:
        workers.leave(session, bench.context.identity.name)
    link = f"/api/v1/runs/{run.id}/export"

    followed, fetched = browser.get(link, headers={"Accept": "text/html"}), browser.get(link)

    assert (followed.status_code, followed.mimetype) == (503, "text/html")
    assert "none is running" in followed.text
    assert "none is running" in fetched.json["error"]["message"]
