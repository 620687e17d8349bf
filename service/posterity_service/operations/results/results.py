"""Reading a result: its tables' rows and learned prior, and the run in words."""

from typing import Any, Literal

from pydantic import Field
from sqlalchemy.orm import Session

from posterity.errors import InputError, suggest
from posterity.kind import Kind, Listing
from posterity.result import as_rows
from posterity.saved import filters
from posterity.saved.conditions import Condition
from posterity.saved.result import SavedResult
from posterity.saved.table import Filters, SavedTable, is_numeric
from posterity_client import recipes, records
from posterity_service.operations import rights
from posterity_service.operations.errors import NotFoundError
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.requests import Conditions, Line, Request
from posterity_service.operations.runs.runs import get_run, succeeded_run
from posterity_service.operations.tasks.asking import answer_to
from posterity_service.operations.tasks.task import Inquiry, queue_to_look
from posterity_store.access import Access
from posterity_store.inputs import StoredResult
from posterity_store.models.queue import Queue
from posterity_store.models.runs import Run

_ROWS_SEARCHED_A_SECOND = 3 * 10**6


class RowChoice(Request):
    search: Line | None = None
    """Text that a row's name must hold, in any letter case."""
    where: Conditions = Field(default=[])
    """Conditions on columns, such as `q<=0.05`. One on `p` also applies to `log10_p`."""


class RowRange(RowChoice):
    offset: int = Field(default=0, ge=0, lt=2**53)
    limit: int = Field(default=100, ge=1, le=10_000)
    order: Literal["input", "strongest"] = "input"
    sort: Line | None = None
    """A column to sort by in place of `order`, with `-` before it to descend."""


def read_rows(caller: Caller, run_id: int, table: str, wanted: RowRange) -> records.Rows:
    """Return part of a table. One that its kind does not rank has no strongest rows."""

    def plan(session: Session) -> _Page:
        run = run_with_table(session, caller.access, run_id, table)
        return _Page(result=StoredResult.of(run), table=table, wanted=wanted)

    return answer_to(caller, plan)


class _Page(Inquiry[records.Rows]):
    activity = "Going through the rows"

    result: StoredResult
    table: str
    wanted: RowRange

    @property
    def queue(self) -> Queue | None:
        wanted = self.wanted
        reads_all = wanted.where or wanted.search or wanted.sort or wanted.order != "input"
        n_rows = self.result.table_sizes[self.table] if reads_all else 0
        return queue_to_look(n_rows / _ROWS_SEARCHED_A_SECOND)

    def answer(self, lab: Lab) -> records.Rows:
        kind = kind_named(self.result.kind)
        return rows_of(kind, self.result.saved(lab.storage), self.table, self.wanted)


def rows_of(kind: Kind[Any], result: SavedResult, table: str, wanted: RowRange) -> records.Rows:
    saved, listing = result.table(table, kind.columns), kind.listing(table)
    tests, order = filters_for(saved, listing, wanted), _order(saved, listing, wanted)
    page = saved.page(offset=wanted.offset, limit=wanted.limit, order=order, filters=tests)
    return records.Rows(
        columns=saved.column_names,
        rows=as_rows(page.rows),
        positions=page.offsets.tolist(),
        offset=wanted.offset,
        total=page.n_matching,
        table_size=len(saved),
    )


def learned_prior(caller: Caller, run_id: int) -> records.LearnedPrior:
    with caller.database.reading() as session:
        result = StoredResult.of(succeeded_run(session, caller.access, run_id))
    return records.LearnedPrior(prior=result.saved(caller.storage).head["learned_prior"])


def run_with_table(session: Session, access: Access, run_id: int, table: str) -> Run:
    run = succeeded_run(session, access, run_id)
    rights.require_table(access, run, table)
    if table not in run.table_sizes:
        message = f"Run {run_id} has no table {table!r}. {suggest(table, run.table_sizes)}"
        raise NotFoundError(message, field="table")
    return run


def filters_for(table: SavedTable, listing: Listing, wanted: RowChoice) -> Filters:
    tests = [filters.meeting(Condition.parse(text), table) for text in wanted.where]
    if wanted.search:
        tests.append(filters.containing(wanted.search, _searched_columns(table, listing)))
    return tests


def _order(table: SavedTable, listing: Listing, wanted: RowRange) -> tuple[str, ...]:
    if wanted.sort is None:
        return listing.strongest_first if wanted.order == "strongest" else ()
    column = wanted.sort.removeprefix("-")
    if column not in table.column_names:
        message = f"There is no column {column!r}. {suggest(column, table.column_names)}"
        raise InputError(message, field="sort")
    # Where x may be beyond a float it is 0 or text, and only its logarithm has the true order.
    if logarithm := table.logarithms.get(column):
        return wanted.sort.replace(column, logarithm), wanted.sort
    return (wanted.sort,)


def _searched_columns(table: SavedTable, listing: Listing) -> list[str]:
    if listing.finding in table.column_names:
        return [str(listing.finding)]
    if texts := [column.name for column in table.schema if not is_numeric(column.type)]:
        return texts
    raise InputError(f"The table {listing.table} has no text to search.", field="search")


def methods(caller: Caller, run_id: int) -> records.Methods:
    with caller.database.reading() as session:
        return records.Methods.model_validate(succeeded_run(session, caller.access, run_id).methods)


def recipe(caller: Caller, run_id: int) -> records.Recipe:
    return recipe_of(get_run(caller, run_id))


def recipe_of(run: records.Run) -> records.Recipe:
    kind = kind_named(run.kind)
    return records.Recipe(
        command=recipes.submit_command(kind, run), python=recipes.python_code(kind, run)
    )
