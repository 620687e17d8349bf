"""A look into a dataset before any question is asked of it. Nothing else reads one for a form."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from pydantic import Field
from sqlalchemy.orm import Session

from posterity.abstracts.formats import Export, open_export
from posterity.errors import InputError
from posterity.options import FileParameters
from posterity.scans import assign_roles
from posterity.tables import Source, Table, open_table
from posterity.tables.formats import members_of
from posterity.tables.source import SheetError, as_main_file
from posterity_client.records import FirstRows, Problem, Record
from posterity_service.operations import rights
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.requests import Line, Request
from posterity_service.operations.studies import audit
from posterity_service.operations.tasks.asking import answer_to
from posterity_service.operations.tasks.task import (
    BYTES_READ_A_SECOND,
    Inquiry,
    queue_to_look,
)
from posterity_store.inputs import StoredDataset, refuse_if_erased, source
from posterity_store.models.queue import Queue

_MOST_COLUMNS_SHOWN = 200


class FirstRowsRange(Request, FileParameters):
    limit: int = Field(default=10, ge=1, le=100)
    sheet: Line | None = None


class Look(FirstRowsRange):
    chosen: dict[str, str] | None = None
    """To have each role's column found: the columns that the user has chosen, if any."""


class DatasetPreview(Record):
    """A table's top, or else the format of an export of abstracts, or else what is wrong."""

    top: FirstRows | None = None
    roles: dict[str, str] = Field(default={})
    abstracts_format: str | None = None
    problem: Problem | None = None
    parts: dict[str, list[str]] = Field(default={})
    """The choices for the options `member` and `sheet`, where the file has several."""


def preview(caller: Caller, dataset_id: int, look: Look) -> DatasetPreview:
    def plan(session: Session) -> _Looking:
        dataset = rights.readable_dataset(session, caller.access, dataset_id)
        refuse_if_erased(dataset)
        return _Looking(dataset=StoredDataset.of(dataset), look=look)

    seen = answer_to(caller, plan)
    audit.note_first_rows(caller, dataset_id)
    return seen


def first_rows(caller: Caller, dataset_id: int, wanted: FirstRowsRange) -> FirstRows:
    """Return the top of a dataset. Columns that cannot be read are left out."""
    seen = preview(caller, dataset_id, Look(**dict(wanted)))
    if seen.problem:
        raise InputError(seen.problem.message, field=seen.problem.field)
    if seen.top is None:
        raise InputError(f"This is no table, but abstracts as {seen.abstracts_format}.")
    return seen.top


class _Looking(Inquiry[DatasetPreview]):
    activity = "Reading the file"

    dataset: StoredDataset
    look: Look

    @property
    def queue(self) -> Queue | None:
        return queue_to_look(self.dataset.size / BYTES_READ_A_SECOND)

    def answer(self, lab: Lab) -> DatasetPreview:
        return look_into(source(lab.storage, self.dataset), self.look)


def look_into(file: Source, look: Look) -> DatasetPreview:
    """Read as much of a file as its preview needs, which for a workbook is a whole sheet."""
    file, members, sheets = as_main_file(file, look), list[str](), list[str]()
    try:
        members = members_of(file)
        if isinstance(content := _export_or_table(file), Export):
            seen = DatasetPreview(abstracts_format=content.format)
        else:
            seen = DatasetPreview(top=_top(content, look.limit), roles=_roles(content, look.chosen))
            sheets = _sheets(file) if file.sheet else []
    except InputError as error:
        seen = DatasetPreview(problem=Problem(message=str(error), field=error.field))
        sheets = list(error.names) if isinstance(error, SheetError) else []
    parts = {"member": members, "sheet": sheets}
    return seen.model_copy(update={"parts": {key: it for key, it in parts.items() if len(it) > 1}})


def _sheets(file: Source) -> list[str]:
    try:
        # No sheet has this name. Without one, each would be read to see whether it is empty.
        open_table(replace(file, sheet=""))
    except SheetError as error:
        return list(error.names)
    return []


def _export_or_table(file: Source) -> Export | Table:
    # Exports first, as XML or JSON would pass for a table of one column.
    with suppress(InputError):
        return open_export(file)
    return open_table(file)


def _top(table: Table, limit: int) -> FirstRows:
    columns = table.plain_columns[:_MOST_COLUMNS_SHOWN]
    top = next(table.batches(columns or None)).values.slice(0, limit)
    rows = zip(*(top[column].to_pylist() for column in columns), strict=True)
    return FirstRows(
        columns=columns,
        rows=[[None if cell is None else str(cell) for cell in row] for row in rows],
        n_columns=len(table.columns),
    )


def _roles(table: Table, chosen: Mapping[str, str] | None) -> dict[str, str]:
    if chosen is not None:
        with suppress(InputError):  # if it must be a table of tests, the check says what is wrong
            return assign_roles(table, chosen).columns
    return {}
