"""A full disk gives a clear error and damages nothing. docs/contributing.md has SMALL_DISK."""

import gc
import io
import os
import shutil
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from posterity_store.accounts import users
from posterity_store.models.accounts import User
from posterity_store.upkeep.check import damaged_files
from tests.files.cohorts import BRIEFLY_SAMPLED, cohort
from tests.files.pauses import end_pauses

SCAN = "id,p\na,0.01\nb,0.5\n"


@pytest.fixture
def stack():
    return "embedded"


@pytest.fixture
def settings(settings, tmp_path):
    with tempfile.TemporaryDirectory(dir=os.environ.get("SMALL_DISK", tmp_path)) as folder:
        yield settings.model_copy(update={"storage_url": str(Path(folder).absolute())})


@pytest.fixture
def full_disk(settings, monkeypatch):
    root = settings.storage_folder

    @contextmanager
    def filled():
        with (root / "ballast").open("wb", buffering=0) as file, suppress(OSError):
            while True:
                file.write(bytes(4096))
        yield
        (root / "ballast").unlink()

    @contextmanager
    def diverted():
        real_open, usage = io.open, shutil.disk_usage(root)

        def to_dev_full(file, mode="r", *arguments, **options):
            if "w" in mode and str(file).startswith(str(root)):
                file, options["opener"] = "/dev/full", None
            return real_open(file, mode, *arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(io, "open", to_dev_full)
            patch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
            yield

    return filled if "SMALL_DISK" in os.environ else diverted


@pytest.fixture
def web(bench):
    """Sends requests as the bench's user, who is signed in to the pages too."""
    with bench.caller.database.writing() as session:
        token = users.issue_token(session, session.get_one(User, bench.caller.access.user_id))
    app = bench.app()
    app.config["WTF_CSRF_METHODS"] = ()
    with closing(app.extensions["lab"].database):
        (browser := app.test_client()).post("/sign-in", data={"token": token})
        browser.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
        yield browser


def files(settings):
    return {path for path in settings.storage_folder.rglob("*") if path.is_file()}


def test_uploads_and_downloads_are_refused_until_there_is_room(bench, web, settings, full_disk):
    run = bench.run("fdr", SCAN)
    # Arrow writes the others itself, and so only a real disk can refuse them.
    endings = ("xlsx", "csv", "parquet") if "SMALL_DISK" in os.environ else ("xlsx",)

    def requests():
        form = {"kind": "fdr", "study": "s", "upload.data": (io.BytesIO(SCAN.encode()), "c.csv")}
        yield web.post("/api/v1/datasets?study=s&name=b.csv", data=SCAN)
        yield web.post("/new", data=form)
        yield web.get(f"/api/v1/runs/{run.id}/export")
        for ending in endings:
            yield web.get(f"/api/v1/runs/{run.id}/tables/tests/file?format={ending}")

    before = files(settings)
    with full_disk():
        refusals = list(requests())
        assert web.get(f"/api/v1/datasets/{run.files['data'].id}/content").text == SCAN
        gc.collect()

    assert {(one.status_code, b"disk is full" in one.data) for one in refusals} == {(507, True)}
    assert files(settings) == before
    assert all(answer.status_code < 400 for answer in requests())


@pytest.mark.parametrize("step", ["start", "advance", "merge"])
def test_a_run_waits_for_room_and_gives_the_same_numbers(bench, full_disk, step):
    options = {"data": bench.upload(cohort()), **BRIEFLY_SAMPLED}
    undisturbed, run = bench.run("doublethink", **options), bench.submit("doublethink", **options)
    while (attempt := bench.worker._claim()).step != step:
        bench.worker._carry_out(attempt)

    with full_disk():
        bench.worker._carry_out(attempt)

    assert "disk is full" in bench.get(run.id).activity
    end_pauses(bench)
    assert bench.finish(run).summary == undisturbed.summary
    assert damaged_files(bench.caller.database, bench.caller.storage) == {}


def test_a_full_disk_does_not_stop_the_erasure_that_frees_it(bench, web, full_disk):
    data = bench.upload(SCAN)

    with full_disk():
        bench.caller.storage.check()
        assert web.post(f"/api/v1/datasets/{data.id}/erasure", json={}).json["is_complete"]

    assert list(bench.caller.storage.files()) == []
