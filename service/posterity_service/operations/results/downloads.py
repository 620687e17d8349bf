"""A result's tables and arrays as files: as they are stored, or written for a spreadsheet or R."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from sqlalchemy.orm import Session

from posterity.result import attachments_path, table_path
from posterity.tables import Source, open_table
from posterity.tables.source import as_main_file
from posterity.tables.writing import TableFormat, require_room_for, write_table
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.results.results import RowChoice, filters_for, run_with_table
from posterity_service.operations.runs.runs import succeeded_run
from posterity_service.operations.studies import audit
from posterity_service.operations.tasks.asking import Download, file_from
from posterity_service.operations.tasks.task import BYTES_READ_A_SECOND, Task, queue_for
from posterity_store.access import Access
from posterity_store.inputs import StoredDataset, StoredResult, source
from posterity_store.models.queue import Queue
from posterity_store.models.runs import Run

ROWS_WRITTEN_A_SECOND = {"csv": 200_000, "tsv": 200_000, "parquet": 200_000, "xlsx": 100_000}


class TableDownload(RowChoice):
    format: TableFormat = "csv"
    own_columns: bool = True
    """Whether your file's columns follow ours, where the table has a row for each of its rows."""


def download_table(caller: Caller, run_id: int, table: str, wanted: TableDownload) -> Download:
    """Return the rows that are wanted, with the user's own columns if they may read those."""

    def plan(session: Session) -> _TableFile:
        run = run_with_table(session, caller.access, run_id, table)
        if not (wanted.where or wanted.search):
            require_room_for(run.table_sizes[table], wanted.format)
        joins = wanted.own_columns and kind_named(run.analysis.kind).listing(table).follows_input
        return _TableFile(
            result=StoredResult.of(run),
            parameters=run.parameters,
            data=readable_files(caller.access, run).get("data") if joins else None,
            table=table,
            wanted=wanted,
        )

    task, file = file_from(caller, plan)
    joined = [task.data.id] if task.data else []
    audit.note_result_download(caller, run_id, f"table {table}", with_datasets=joined)
    return Download.of(file, f"run-{run_id}-{table}.{wanted.format}", caller, plan, task)


def download_stored_table(caller: Caller, run_id: int, table: str) -> Download:
    def plan(session: Session) -> StoredResult:
        return StoredResult.of(run_with_table(session, caller.access, run_id, table))

    return _as_stored(caller, plan, lambda folder: table_path(folder, table), f"table {table}")


def download_attachments(caller: Caller, run_id: int) -> Download:
    def plan(session: Session) -> StoredResult:
        return StoredResult.of(succeeded_run(session, caller.access, run_id))

    return _as_stored(caller, plan, attachments_path, "attachments")


def readable_files(access: Access, run: Run) -> dict[str, StoredDataset]:
    """Return those of a run's files that are left, and that the user may read."""
    return {
        file.slot: StoredDataset.of(file.dataset)
        for file in run.files
        if access.may_read(file.dataset) and not file.dataset.erased_at
    }


def as_it_was_read(lab: Lab, data: StoredDataset, kind: str, parameters: dict[str, Any]) -> Source:
    return as_main_file(source(lab.storage, data), kind_named(kind).parse(parameters))


def _as_stored(
    caller: Caller, plan: Callable[[Session], StoredResult], file: Callable[[Path], Path], part: str
) -> Download:
    with caller.database.reading() as session:
        result = plan(session)
    path = file(result.saved(caller.storage).folder)
    audit.note_result_download(caller, result.run_id, part)
    return Download.of(path, f"run-{result.run_id}-{path.name}", caller, plan, result)


class _TableFile(Task):
    activity = "Writing the table"

    result: StoredResult
    parameters: dict[str, Any]
    data: StoredDataset | None
    table: str
    wanted: TableDownload

    @property
    def queue(self) -> Queue | None:
        writing = self.result.table_sizes[self.table] / ROWS_WRITTEN_A_SECOND[self.wanted.format]
        return queue_for(writing + (self.data.size / BYTES_READ_A_SECOND if self.data else 0))

    def write(self, lab: Lab, path: Path) -> None:
        kind = kind_named(self.result.kind)
        saved = self.result.saved(lab.storage).table(self.table, kind.columns)
        tests = filters_for(saved, kind.listing(self.table), self.wanted)
        data = as_it_was_read(lab, self.data, kind.name, self.parameters) if self.data else None
        write_table(
            saved,
            path,
            self.wanted.format,
            own=open_table(data) if data else None,
            only=saved.passing(tests) if tests else None,
            logarithms=saved.logarithms,
        )
