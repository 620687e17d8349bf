"""The index of results' strongest rows, by which a name is found across all history."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Select, insert, select
from sqlalchemy.orm import Session

from posterity.kind import Kind
from posterity.saved.findings import STRONGEST, NamedRow, named_tables, spaced, words_in
from posterity.saved.result import SavedResult
from posterity_store.columns import clean, probe
from posterity_store.models.findings import Finding, FindingTerm
from posterity_store.models.runs import Run

_MOST_WORDS = 500
_LONGEST_TERM = 200  # an index has no room for a word such as a whole sequence of bases


@dataclass(frozen=True)
class Strongest:
    """A result's strongest rows, each with its rank."""

    rows: Sequence[tuple[int, NamedRow]]
    is_partial: bool
    """Whether the result names other rows too."""

    @classmethod
    def of(cls, result: SavedResult, kind: Kind[Any]) -> "Strongest":
        tables = named_tables(result, kind)
        rows = [
            (rank, row)
            for table in tables
            for rank, row in enumerate(table.strongest(STRONGEST), 1)
            if len(row.words.split()) <= _MOST_WORDS
        ]
        return cls(rows, is_partial=len(rows) < sum(len(table.saved) for table in tables))

    def records(self, run_id: int) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
        """Return the rows of `findings` and of `finding_terms`."""
        findings, terms = [], []
        for number, (rank, row) in enumerate(self.rows, 1):
            key = {"run_id": run_id, "number": number}
            findings.append(
                key
                | {"name": row.name, "words": row.words, "table_name": row.table, "rank": rank}
                | {"row_offset": row.offset, "group_size": row.group_size}
                | {"evidence": _cleaned(to_jsonable_python(row.evidence))}
            )
            each = {term for name in row.names for term in _terms(words_in(name))}
            terms += [key | {"term": term} for term in sorted(each)]
        return findings, terms

    def store(self, session: Session, run_id: int) -> None:
        for model, rows in zip((Finding, FindingTerm), self.records(run_id), strict=True):
            if rows:
                session.execute(insert(model), rows)


def terms_with(words: Sequence[str], runs: Select[Run]) -> Select[FindingTerm]:
    """Return an entry of the index for each finding of these runs that has the words in a row."""
    finding = select(Finding).where(
        Finding.run_id == FindingTerm.run_id,
        Finding.number == FindingTerm.number,
        Finding.words.contains(spaced(words)),
    )
    return select(FindingTerm).where(
        FindingTerm.term == max(_terms(words), key=len),
        probe(runs.where(Run.id == FindingTerm.run_id)),
        probe(finding.correlate(FindingTerm)),
    )


def _terms(words: Sequence[str]) -> list[str]:
    return [term[:_LONGEST_TERM] for term in (*words, *map(" ".join, pairwise(words)))]


def _cleaned(value: Any) -> Any:
    # PostgreSQL would store a NUL in JSON, and then refuse to take the JSON apart.
    match value:
        case dict():
            return {key: _cleaned(item) for key, item in value.items()}
        case list():
            return [_cleaned(item) for item in value]
    return clean(value) if isinstance(value, str) else value
