"""Emptying the tables of a result that quote its data, such as the ids of rows left out.

A key is written once, so the result moves. It moves out of its run's folder, which a worker may
be clearing of all but the result that it last knew of.
"""

import errno
import shutil
import uuid
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from posterity.kinds import get_kind
from posterity.result import table_path
from posterity_store.database import Database
from posterity_store.models.runs import Run
from posterity_store.queue import transitions
from posterity_store.storage import Storage, checksums

REDACTED = "-redacted"


def redacted_result(database: Database, storage: Storage, run: Run) -> str | None:
    """Return the folder of an ended run's result, once no table in it quotes the data."""
    old, home = run.result_folder, run.folder + REDACTED
    if old is None or old.startswith(home):
        return old
    quoting = get_kind(run.analysis.kind).quoting_tables
    if not (tables := [name for name in quoting if run.table_sizes.get(name)]):
        return old
    with storage.creating(new := f"{home}/{uuid.uuid4().hex}") as draft:
        copy_with_tables_emptied(storage.path(old), draft, tables)
        # The other files keep their recorded checksums, so that any damage to them still shows.
        changed = {table_path(draft, name).name for name in tables}
        emptied = {name: sums for name, sums in checksums(draft).items() if name in changed}
    with database.writing() as session:
        run = transitions.lock_run(session, run.id)
        if run.result_folder == old:  # or another machine was quicker
            run.result_folder, run.result_files = new, run.result_files | emptied
            run.result_bytes = sum(file["size"] for file in run.result_files.values())
            run.table_sizes = run.table_sizes | dict.fromkeys(tables, 0)
        return run.result_folder


def copy_with_tables_emptied(result: Path, copy: Path, tables: Collection[str]) -> Path:
    shutil.copytree(result, copy, copy_function=shutil.copyfile)
    for name in tables:
        path = table_path(copy, name)
        try:
            pq.write_table(pq.read_schema(path).empty_table(), path)
        except pa.ArrowInvalid:
            raise OSError(errno.EBADMSG, "A stored table is damaged") from None
    return copy
