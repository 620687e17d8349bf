"""What a run's page shows of its result's files: the top of each table, and which figures."""

from sqlalchemy.orm import Session

from posterity.drawing import drawable
from posterity_client.records import Record, Rows
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.results.results import RowRange, rows_of
from posterity_service.operations.runs.runs import succeeded_run
from posterity_service.operations.tasks.asking import answer_to
from posterity_service.operations.tasks.task import Inquiry, queue_to_read
from posterity_store.inputs import StoredResult
from posterity_store.models.queue import Queue

_ROWS_SHOWN, _ROWS_OF_AN_ANSWER = 12, 200


class Top(Record):
    rows: Rows
    is_ranked: bool


class Overview(Record):
    figures: tuple[str, ...]
    tables: dict[str, Top]
    has_manuscript: bool = False


def overview(caller: Caller, run_id: int) -> Overview:
    def plan(session: Session) -> _Survey:
        run = succeeded_run(session, caller.access, run_id)
        return _Survey(result=StoredResult.of(run), withheld=caller.access.withheld_tables(run))

    return answer_to(caller, plan)


class _Survey(Inquiry[Overview]):
    activity = "Finding the strongest rows"
    is_remembered = True

    result: StoredResult
    withheld: list[str]

    @property
    def queue(self) -> Queue | None:
        return queue_to_read([self.result])

    def answer(self, lab: Lab) -> Overview:
        kind, saved, tables = kind_named(self.result.kind), self.result.saved(lab.storage), {}
        for listing in kind.listings:
            size = self.result.table_sizes.get(listing.table)
            if size and listing.table not in self.withheld:
                # A table that is shown whole keeps the order that its user gave it.
                is_ranked = size > _ROWS_SHOWN or not listing.follows_input
                most = _ROWS_OF_AN_ANSWER if listing.is_answer else _ROWS_SHOWN
                wanted = RowRange(limit=most, order="strongest" if is_ranked else "input")
                rows = rows_of(kind, saved, listing.table, wanted)
                tables[listing.table] = Top(rows=rows, is_ranked=is_ranked)
        result = saved.open()
        return Overview(
            figures=drawable(kind.figures, result),
            tables=tables,
            has_manuscript=bool(kind.manuscript and kind.manuscript(result)),
        )
