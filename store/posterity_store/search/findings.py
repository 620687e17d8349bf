"""The index of results' strongest rows, by which a name or a region is found in all history."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Select, Subquery, delete, func, insert, select
from sqlalchemy.orm import Session

from posterity.kind import Kind
from posterity.saved.findings import (
    ALIAS,
    STRONGEST,
    NamedRow,
    NamedTable,
    named_tables,
    spaced,
)
from posterity.saved.regions import Region
from posterity.saved.result import SavedResult
from posterity_store.columns import clean, probe
from posterity_store.models.findings import Finding, FindingTerm, IndexedTable
from posterity_store.models.runs import Run

MOST_INDEXED = 100_000
"""Of one table's rows: above any transcriptome, and any scan's loci."""
MOST_AT_ONCE = 10_000  # since on SQLite all other writers wait meanwhile

_MOST_WORDS = 500  # a larger group is looked for in its file
_LONGEST_TERM = 200  # an index has no room for a word such as a whole sequence of bases

_Records = list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class Instalment:
    """The next of a table's strongest rows. The index is due 100, or all that stand out."""

    table: dict[str, Any]
    """Its row of `indexed_tables`, once these are stored."""
    findings: _Records
    is_whole: bool
    """Whether the table then has no name left that the index lacks."""

    @classmethod
    def of(cls, table: NamedTable, n_listed: int = 0) -> "Instalment":
        """Do all the work that needs no transaction."""
        tests, size = table.standing_out, len(table.saved)
        passes = None if tests is None else table.saved.passing(tests)
        n_standing_out = None if passes is None else int(passes.sum())
        n_due = min(max(n_standing_out or 0, STRONGEST), size, MOST_INDEXED)
        # A list that needs instalments anyway does not hold up its run for a long first one.
        most = STRONGEST if n_listed == 0 and n_due > MOST_AT_ONCE else MOST_AT_ONCE
        rows = table.strongest(min(n_due - n_listed, most), after=n_listed)
        findings = [
            _record(row, rank, None if passes is None else bool(passes[row.offset]))
            for rank, row in enumerate(rows, n_listed + 1)
        ]
        n_listed += len(rows)
        return cls(
            table={
                "table_name": table.listing.table,
                "n_listed": n_listed,
                "n_standing_out": n_standing_out,
                "is_cut": None if n_listed < n_due else n_listed < (n_standing_out or 0),
            },
            findings=findings,
            is_whole=len(rows) == size
            and all(len(_terms(row.words)) <= _MOST_WORDS for row in rows),
        )


@dataclass(frozen=True)
class Strongest:
    """An instalment of each of some tables. A result is recorded with the first of each."""

    instalments: Sequence[Instalment]

    @classmethod
    def of(cls, result: SavedResult, kind: Kind[Any]) -> "Strongest":
        return cls([Instalment.of(table) for table in named_tables(result, kind)])

    @property
    def is_partial(self) -> bool:
        """Whether the result names other rows too."""
        return not all(one.is_whole for one in self.instalments)

    def store(self, session: Session, run_id: int) -> None:
        last = session.scalar(select(func.max(Finding.number)).where(Finding.run_id == run_id))
        rows = [row for one in self.instalments for row in one.findings]
        # Each table's first 100 keep the numbers that they had when the index held no others.
        rows.sort(key=lambda row: row["rank"] > STRONGEST)
        findings: _Records = [row | {"number": n} for n, row in enumerate(rows, (last or 0) + 1)]
        terms = [
            {"number": row["number"], "term": term}
            for row in findings
            if len(own := _terms(row["words"])) <= _MOST_WORDS
            for term in own
        ]
        for one in self.instalments:
            session.merge(IndexedTable(run_id=run_id, **one.table))
        for model, records in ((Finding, findings), (FindingTerm, terms)):
            if records:
                session.connection().execute(insert(model).values(run_id=run_id), records)


def forget(session: Session, run_id: int) -> None:
    """Take a run out of the index."""
    for model in (FindingTerm, Finding, IndexedTable):
        session.execute(delete(model).where(model.run_id == run_id))


def named(words: Sequence[str], runs: Select[Run], most: int) -> Select[Finding]:
    """Return the first findings of these runs that have the words in a row, newest run first."""
    finding = select(Finding).where(
        Finding.run_id == FindingTerm.run_id,
        Finding.number == FindingTerm.number,
        Finding.words.contains(spaced(words)),
    )
    terms = select(FindingTerm.run_id, FindingTerm.number).where(
        FindingTerm.term == max(words, key=len)[:_LONGEST_TERM],
        probe(runs.where(Run.id == FindingTerm.run_id)),
        probe(finding.correlate(FindingTerm)),
    )
    in_order = terms.order_by(FindingTerm.run_id.desc(), FindingTerm.number)
    return _with_keys(in_order.limit(most).subquery())


def within(region: Region, runs: Select[Run], most: int, *, of_a_table: int) -> Select[Finding]:
    """Return the same for a region, with only the strongest few of each table."""
    place = func.row_number().over(
        partition_by=(Finding.run_id, Finding.table_name), order_by=Finding.rank
    )
    inside = select(Finding.run_id, Finding.number, place.label("place")).where(
        Finding.chromosome == region.chromosome,
        Finding.last_base >= region.start,
        Finding.first_base <= region.end,
    )
    found = inside.subquery()
    strongest = select(found.c.run_id, found.c.number).where(
        found.c.place <= of_a_table, probe(runs.where(Run.id == found.c.run_id))
    )
    in_order = strongest.order_by(found.c.run_id.desc(), found.c.number)
    return _with_keys(in_order.limit(most).subquery())


def _with_keys(keys: Subquery) -> Select[Finding]:
    is_one = (Finding.run_id == keys.c.run_id) & (Finding.number == keys.c.number)
    return select(Finding).join(keys, is_one).order_by(Finding.run_id.desc(), Finding.number)


def _record(row: NamedRow, rank: int, stands_out: bool | None) -> dict[str, Any]:
    place = row.place
    return {
        "name": row.name,
        "alias": row.evidence.get(ALIAS),
        "words": row.words,
        "table_name": row.table,
        "row_offset": row.offset,
        "rank": rank,
        "group_size": row.group_size,
        "stands_out": stands_out,
        "chromosome": place and place.chromosome[:_LONGEST_TERM],
        "first_base": place and place.start,
        "last_base": place and place.end,
        "evidence": _cleaned(to_jsonable_python(row.evidence)),
    }


def _terms(words: str) -> set[str]:
    return {word[:_LONGEST_TERM] for word in words.replace("|", "").split()}


def _cleaned(value: Any) -> Any:
    # PostgreSQL would store a NUL in JSON, and then refuse to take the JSON apart.
    match value:
        case dict():
            return {key: _cleaned(item) for key, item in value.items()}
        case list():
            return [_cleaned(item) for item in value]
    return clean(value) if isinstance(value, str) else value
