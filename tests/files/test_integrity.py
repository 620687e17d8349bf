"""Nothing is computed from a file that is not as recorded, and one bad file harms no other."""

import os
import time

import pytest
from sqlalchemy import select

from posterity_service.operations.history import search
from posterity_service.operations.history.search import FindingFilter
from posterity_service.operations.results import exporting, figures, results
from posterity_service.operations.results.exporting import Export
from posterity_service.operations.results.results import RowRange
from posterity_service.operations.studies import datasets, erasing
from posterity_store.models.studies import Dataset
from posterity_store.storage import DamagedFileError, FolderStorage
from posterity_store.upkeep import check, installation
from tests.files.test_audit import log
from tests.support.bench import csv

# 200 rows, so that some are not among the 100 that the database indexes. By Benjamini and Hochberg
# exactly the last ten are discoveries.
SCAN = csv(id=[f"rs{row}" for row in range(200)], p=[0.9] * 190 + [1e-9] * 10)
CUT = SCAN[: SCAN.index("rs195")]


def key_of(bench, dataset):
    with bench.caller.database.reading() as session:
        return session.scalar(select(Dataset.key).where(Dataset.id == dataset.id))


def replace(bench, key, content):
    """Change what is stored, as a failing disk would for a machine that has no copy yet."""
    bench.caller.storage.remove(key)
    if content is not None:
        bench.caller.storage.write(key, [content.encode()])


@pytest.mark.parametrize(
    "left", [CUT, SCAN.replace("1e-09", "1e-01"), None], ids=["cut", "changed", "lost"]
)
def test_a_damaged_dataset_gives_no_answer_until_it_is_uploaded_again(bench, left):
    waiting = bench.submit("fdr", data := bench.upload(SCAN))
    replace(bench, key_of(bench, data), left)

    bench.work()
    assert "scan.csv@1 is damaged" in bench.get(waiting.id).error
    for use in (
        lambda: bench.submit("fdr", data),
        lambda: datasets.download_dataset(bench.caller, data.id),
    ):
        with pytest.raises(DamagedFileError, match="Upload the same file"):
            use()

    assert bench.upload(SCAN) == data
    assert bench.run("fdr", data).summary["n_discoveries_bh"] == 10
    assert log(bench, action="mended") == [("ada", "mended", "dataset scan.csv@1")]


def test_an_upload_mends_an_earlier_version_but_never_brings_back_an_erased_one(bench, monkeypatch):
    first, second = bench.upload(SCAN), bench.upload(CUT)
    key, storage = key_of(bench, first), bench.caller.storage
    replace(bench, key, None)
    bench.upload(SCAN)
    assert b"".join(storage.read(key)).decode() == SCAN

    def erase_first(*arguments):
        erasing.erase(bench.caller, first.id, erasing.Extent())
        return check.stored_fault(*arguments)

    monkeypatch.setattr(datasets, "stored_fault", erase_first)
    again = bench.upload(SCAN)

    assert {file.key for file in storage.files()} == {key_of(bench, again), key_of(bench, second)}


@pytest.mark.parametrize("stack", ["lab"])
def test_a_machine_does_not_keep_a_bad_copy_of_a_good_file(bench):
    data, storage = bench.upload(SCAN), bench.caller.storage
    storage.path(key_of(bench, data)).write_text(CUT)

    assert bench.run("fdr", data).summary["n_discoveries_bh"] == 10


def test_a_change_that_keeps_a_files_size_and_date_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("posterity_store.storage.integrity._CLOCK_TICK_NS", 0)
    storage = FolderStorage(tmp_path)
    recorded = storage.write("datasets/a", [b"0.01"])
    before = (path := storage.intact("datasets/a", recorded)).stat()

    time.sleep(0.02)  # a tick of the kernel's clock
    path.write_bytes(b"0.91")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(DamagedFileError, match="datasets/a has changed"):
        storage.intact("datasets/a", recorded)


def test_a_result_that_lacks_a_file_is_named_and_stops_no_search(bench):
    caller, data = bench.caller, bench.upload(SCAN)
    whole, before = bench.run("fdr", data), set(installation.recorded_files(caller.database))
    harmed, after = bench.run("fdr", data), set(installation.recorded_files(caller.database))
    (lost,) = (key for key in after - before if "tests.parquet" in key)
    replace(bench, lost, None)

    weak, strong = (search.find(caller, FindingFilter(name=name)) for name in ("rs150", "rs199"))

    assert [one.run for one in weak.items] == [whole.id]
    assert [one.run for one in strong.items] == [harmed.id, whole.id]
    assert f"a file is damaged: {harmed.id}." in weak.searched.statement
    for use in (
        lambda: results.read_rows(caller, harmed.id, "tests", RowRange()),
        lambda: figures.draw_figure(caller, harmed.id, "qq", "svg"),
        lambda: exporting.export_run(caller, harmed.id, Export()),
    ):
        with pytest.raises(DamagedFileError, match=f"{lost} is missing"):
            use()
    assert check.damaged_files(caller.database, caller.storage) == {lost: "is missing"}


@pytest.mark.parametrize("stack", ["embedded"])
def test_a_disk_that_is_not_mounted_is_no_damage(bench, settings):
    data, root = bench.upload(SCAN), settings.storage_folder
    root.rename(root.with_name("away"))

    with pytest.raises(OSError, match="files are not there"):
        datasets.download_dataset(bench.caller, data.id)
