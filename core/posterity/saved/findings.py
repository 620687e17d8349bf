"""The rows of a saved result that are about something with a name: a SNP, a gene, a variable."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Ints
from posterity.kind import Kind, Listing
from posterity.result import as_rows
from posterity.saved.ordering import OFFSET
from posterity.saved.result import SavedResult
from posterity.saved.table import RowFilter, SavedTable, as_text

STRONGEST = 100
"""How many of a table's rows count as its strongest."""

_MEMBERS = "members"  # the column that lists the names in a finding that is a group
_WORD = re.compile(r"[^\W_]+")
_BETWEEN_WORDS = r"[^\pL\pN]"  # the same, as Arrow's regular expressions spell it


def words_in(name: str) -> list[str]:
    """Return a name's runs of letters and digits, in lower case."""
    return [word.lower() for word in _WORD.findall(name)]


def spaced(words: Sequence[str]) -> str:
    """Return words as a text that is part of another such only if they stand there in a row."""
    return f" {' '.join(words)} "


@dataclass(frozen=True, kw_only=True)
class NamedRow:
    table: str
    offset: int
    name: str
    members: Sequence[str]
    evidence: dict[str, Any]
    """The row's other columns."""

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([self.name, *self.members]))

    @property
    def words(self) -> str:
        return "|".join(spaced(words_in(name)) for name in self.names)

    @property
    def group_size(self) -> int:
        return len(self.members) or 1


@dataclass(frozen=True)
class NamedTable:
    """A table, and the column that names its rows."""

    saved: SavedTable
    listing: Listing
    column: str

    def strongest(self, count: int) -> list[NamedRow]:
        page = self.saved.page(limit=count, order=self.listing.strongest_first)
        return self._named(page.rows, page.offsets)

    def at(self, offsets: Ints) -> list[NamedRow]:
        return self._named(self.saved.take(offsets), offsets)

    def called(self, names: Iterable[str]) -> dict[str, NamedRow]:
        """Return the strongest row that has each of these names."""
        wanted = pa.array(set(names), pa.string())
        if not len(wanted):
            return {}
        test = RowFilter((self.column,), lambda rows: pc.is_in(as_text(rows[self.column]), wanted))
        page = self.saved.page(
            limit=10 * STRONGEST, order=self.listing.strongest_first, filters=[test]
        )
        return {row.name: row for row in reversed(self._named(page.rows, page.offsets))}

    def mentioning(self, text: str, most: int) -> list[NamedRow]:
        """Return the first rows whose name, or a member's, has a text's words in a row."""
        return list(islice(self._mentions(text), most))

    def _mentions(self, text: str) -> Iterator[NamedRow]:
        inside = f"{_BETWEEN_WORDS}+".join(_WORD.findall(text))
        pattern = f"(?:^|{_BETWEEN_WORDS}){inside}(?:$|{_BETWEEN_WORDS})"
        columns = {self.column, _MEMBERS}.intersection(self.saved.column_names)

        def passes(rows: pa.Table) -> pa.ChunkedArray:
            texts = (as_text(rows[column]) for column in columns)
            found = (pc.match_substring_regex(one, pattern, ignore_case=True) for one in texts)
            return reduce(pc.or_kleene, found)

        words = spaced(words_in(text))
        for group in self.saved.groups([], [RowFilter(tuple(columns), passes)]):
            for start in range(0, len(group), 2 * STRONGEST):
                rows = self.at(np.asarray(group[OFFSET].slice(start, 2 * STRONGEST)))
                yield from (row for row in rows if words in row.words)

    def _named(self, rows: pa.Table, offsets: Ints) -> list[NamedRow]:
        names = as_text(rows[self.column]).to_pylist()
        return [
            NamedRow(
                table=self.listing.table,
                offset=offset,
                name=name or "",
                members=[str(member) for member in row.get(_MEMBERS) or ()],
                evidence={column: value for column, value in row.items() if column != self.column},
            )
            for offset, name, row in zip(offsets.tolist(), names, as_rows(rows), strict=True)
        ]


def named_tables(result: SavedResult, kind: Kind[Any]) -> list[NamedTable]:
    """Return those of a result's tables whose rows are findings."""
    tables = [
        NamedTable(result.table(listing.table, kind.columns), listing, listing.finding)
        for listing in kind.listings
        if listing.finding and listing.table in result.table_names
    ]
    return [table for table in tables if table.column in table.saved.column_names]
