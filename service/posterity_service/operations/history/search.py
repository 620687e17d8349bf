"""What every analysis said about a name, or a region of the genome.

The database has the discoveries and strongest rows of every run. The other rows are read from the
results' files, newest run first, for as long as a budget lasts.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from sqlalchemy import Select
from sqlalchemy.orm import Session, joinedload, undefer

from posterity import progress
from posterity.errors import InputError
from posterity.saved.findings import NamedRow, named_tables, words_in
from posterity.saved.regions import Region
from posterity.saved.result import SavedResult
from posterity_client import records
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.requests import Line
from posterity_service.operations.runs.scopes import Scope, refuse_unknown_values, runs_in
from posterity_service.operations.tasks.asking import answer_to
from posterity_service.operations.tasks.task import Inquiry, queue_to_read
from posterity_store.access import Access
from posterity_store.inputs import StoredResult
from posterity_store.models.findings import Finding
from posterity_store.models.queue import Queue
from posterity_store.models.runs import Run
from posterity_store.search import findings
from posterity_store.storage import DamagedFileError

MOST_ROWS_READ = 20_000_000
MOST_RUNS_READ = 200
_MOST_OF_A_NAME, _MOST_IN_A_REGION = 100, 10  # rows of one table
_MOST_TABLES = 4
_RELEASES_WITHOUT_ALIASES = ("0.1.0", "0.2.0")

_Table: TypeAlias = tuple[int, str]
"""A run, and the name of one of its tables."""


class FindingFilter(Scope):
    name: Line
    """A name or some whole words of it, in any letter case. Or a region, as `chr3:52-53Mb`."""
    thorough: bool = False
    """End a page where its budget does, so that all pages together read every row."""


def find(caller: Caller, wanted: FindingFilter) -> records.Search:
    """Return what the runs from `before` down to `next` said. A page never splits a run."""
    if not words_in(wanted.name):
        raise InputError(f"{wanted.name!r} has no letter or digit to search by.", field="name")
    region, access = Region.parse(wanted.name), caller.access
    with caller.database.reading() as session:
        runs = runs_in(session, access, wanted)
        runs = runs.where(Run.id < wanted.before) if wanted.before else runs
        indexed = _from_index(session, access, runs, wanted)
        partly_indexed = runs.where(Run.partly_indexed, Run.id >= (indexed.oldest or 0))
        newest_first = partly_indexed.order_by(Run.id.desc()).limit(MOST_RUNS_READ + 1)
        whole = newest_first.options(joinedload(Run.analysis), undefer(Run.result_files))
        unread = {run.id: run for run in session.scalars(whole)}
        if not indexed.page and not unread:
            refuse_unknown_values(session, access, wanted)

    def plan(session: Session) -> _Reading:
        still_seen = runs.where(Run.id.in_(unread), Run.state == "succeeded")
        seen = set(session.scalars(still_seen.with_only_columns(Run.id)) if unread else ())
        return _Reading(
            name=wanted.name,
            limit=wanted.limit,
            results=[StoredResult.of(run) for run in unread.values() if run.id in seen],
            listed=[(one.run, one.table, one.row) for one in indexed.page],
            crowded=sorted(indexed.crowded),
        )

    read, oldest, strongest_only_before = answer_to(caller, plan), indexed.oldest, None
    if read.stopped_at and (read.is_full or wanted.thorough):
        oldest = read.stopped_at + 1
    elif read.stopped_at:
        strongest_only_before = read.stopped_at + 1
    found = indexed.page + [
        _finding(access, unread[run_id], row, table=row.table, row=row.offset, rank=None)
        for run_id, row in read.rows
    ]
    searched = runs.where(Run.id >= (oldest or 0))
    return records.Search(
        items=sorted((one for one in found if one.run >= (oldest or 0)), key=lambda one: -one.run),
        next=oldest,
        searched=records.Searched(
            region=region and str(region),
            before=wanted.before,
            back_to=oldest,
            strongest_only_before=strongest_only_before,
            tables_read=read.n_tables,
            rows_read=read.n_rows,
            crowded_runs=sorted({run for run, _ in read.crowded if run >= (oldest or 0)}),
            damaged_runs=sorted(read.damaged),
            lacks_aliases=not region and _reaches_back_before_aliases(caller, searched),
        ),
    )


def _reaches_back_before_aliases(caller: Caller, runs: Select[Run]) -> bool:
    oldest = runs.where(Run.state == "succeeded").order_by(Run.id).limit(1)
    with caller.database.reading() as session:
        software = session.scalar(oldest.with_only_columns(Run.software)) or {}
    return software.get("posterity") in _RELEASES_WITHOUT_ALIASES


class _Indexed(NamedTuple):
    page: list[records.Finding]
    oldest: int | None
    """The page's oldest run, unless it is the last page."""
    crowded: set[_Table]
    """Where more rows match than are listed."""


def _from_index(
    session: Session, access: Access, runs: Select[Run], wanted: FindingFilter
) -> _Indexed:
    region, limit = Region.parse(wanted.name), wanted.limit
    each = _most_of_a_table(region)

    def first(most: int) -> Sequence[Finding]:
        if region:
            return session.scalars(findings.within(region, runs, most, of_a_table=each + 1)).all()
        return session.scalars(findings.named(words_in(wanted.name), runs, most)).all()

    rows = first(limit + 1)
    oldest = rows[limit - 1].run_id if len(rows) > limit else None
    if oldest and rows[limit].run_id == oldest:  # the page must end with all of that run
        rows = first(limit + _MOST_TABLES * (each + 1))
    by_table: dict[_Table, list[Finding]] = defaultdict(list)
    for row in rows:
        if row.run_id >= (oldest or 0):
            by_table[row.run_id, row.table_name].append(row)
    of_rows = runs.where(Run.id.in_({run_id for run_id, _ in by_table}))
    by_id = {run.id: run for run in session.scalars(of_rows.options(joinedload(Run.analysis)))}
    page = [
        _finding(access, by_id[run_id], row, table=table, row=row.row_offset, rank=row.rank)
        for (run_id, table), own in by_table.items()
        for row in own[:each]
    ]
    return _Indexed(page, oldest, {table for table, own in by_table.items() if len(own) > each})


@dataclass(kw_only=True)
class _Read:
    """What results' files had besides."""

    crowded: list[_Table]
    rows: list[tuple[int, NamedRow]] = field(default_factory=list)
    n_tables: int = 0
    n_rows: int = 0
    damaged: list[int] = field(default_factory=list)
    stopped_at: int | None = None
    """The newest run that was left unread."""
    is_full: bool = False
    """Whether that was for a full page, and not for the budget."""


class _Reading(Inquiry[_Read]):
    activity = "Searching the results"

    name: str
    limit: int
    results: list[StoredResult]
    """Newest first."""
    listed: list[tuple[int, str, int]]
    """The run, table and row of what the index has given."""
    crowded: list[_Table]

    @property
    def queue(self) -> Queue | None:
        return queue_to_read(self.results)

    def may_change(self, answer: _Read) -> bool:
        return bool(answer.damaged)

    def answer(self, lab: Lab) -> _Read:
        read = _Read(crowded=list(self.crowded))
        for n_read, result in enumerate(self.results):
            progress.report(max(n_read / len(self.results), min(read.n_rows / MOST_ROWS_READ, 1)))
            newer = len(read.rows) + sum(run_id > result.run_id for run_id, _, _ in self.listed)
            if newer >= self.limit or n_read == MOST_RUNS_READ or read.n_rows >= MOST_ROWS_READ:
                read.stopped_at, read.is_full = result.run_id, newer >= self.limit
                break
            try:
                self._add(read, result, result.saved(lab.storage))
            except DamagedFileError:
                read.damaged.append(result.run_id)
        return read

    def _add(self, read: _Read, result: StoredResult, saved: SavedResult) -> None:
        region, listed = Region.parse(self.name), set(self.listed)
        each = _most_of_a_table(region)
        for table in named_tables(saved, kind_named(result.kind)):
            if (key := (result.run_id, table.listing.table)) in read.crowded:
                continue
            read.n_tables += 1
            read.n_rows += len(table.saved)
            rows = (
                table.within(region, each + 1) if region else table.mentioning(self.name, each + 1)
            )
            if len(rows) > each:
                read.crowded.append(key)
            new = (row for row in rows[:each] if (*key, row.offset) not in listed)
            read.rows += [(result.run_id, row) for row in new]


def _most_of_a_table(region: Region | None) -> int:
    return _MOST_IN_A_REGION if region else _MOST_OF_A_NAME


def _finding(
    access: Access,
    run: Run,
    source: Finding | NamedRow,
    /,
    *,
    table: str,
    row: int,
    rank: int | None,
) -> records.Finding:
    return records.Finding(
        name=source.name,
        run=run.id,
        study=access.address_of(run.analysis.study),
        analysis=run.analysis.name,
        version=run.version,
        kind=run.analysis.kind,
        table=table,
        row=row,
        rank=rank,
        group_size=source.group_size,
        evidence=source.evidence,
        data_erased_at=run.data_erased_at,
    )
