"""A result's tables and summary, ready for a template."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

from posterity.columns import UNDECLARED, Caution, Columns, filled_in, heading_of, logarithms_in
from posterity.kind import Kind
from posterity_service.pages.display import typesetting

_Rows: TypeAlias = Sequence[Mapping[str, Any]]

_LONGEST_FACT = 40
_LONGEST_UNBROKEN = 32


@dataclass(frozen=True, kw_only=True)
class GridColumn:
    name: str
    """What it is sorted and filtered by."""
    label: str
    texts: list[str]
    paddings: list[str] | None
    """Only numbers have them."""
    is_caution: bool

    @property
    def is_prose(self) -> bool:
        return any(len(text) > _LONGEST_UNBROKEN for text in self.texts)


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Some rows of a table, column by column."""

    title: str
    columns: list[GridColumn]
    rows: _Rows
    finding: str | None = None

    @classmethod
    def of(
        cls,
        kind: Kind[Any],
        table: str,
        rows: _Rows,
        *,
        whole: bool = False,
        hidden: Collection[str] = (),
    ) -> Self:
        """Return the columns that the kind lists and these rows fill, or else all of them."""
        listing = kind.listing(table).without(hidden)
        names = _each_quantity_once(kind.columns, rows)
        if listing.columns and not whole:
            names = listing.shown(filled_in(rows))
        return cls(
            title=typesetting.upper_first(kind.label(table)),
            columns=_caution_first(columns_of(rows, names, kind.columns)),
            rows=rows,
            finding=listing.finding,
        )


@dataclass(frozen=True)
class Fact:
    label: str
    text: str

    @property
    def is_long(self) -> bool:
        return len(self.text) > _LONGEST_FACT or " = " in self.text


def facts_of(kind: Kind[Any], summary: Mapping[str, Any]) -> dict[str, Fact]:
    """Return the values of a summary that are known, by name."""
    return {
        name: Fact(typesetting.upper_first(kind.label(name)), text)
        for name, text in typesetting.values(kind.columns, summary).items()
        if summary[name] not in (None, [], {})
    }


def columns_of(
    rows: _Rows, names: Iterable[str], declared: Columns = UNDECLARED
) -> list[GridColumn]:
    """Return the columns that have these names."""
    written, columns = [typesetting.values(declared, row) for row in rows], []
    worded = _worded(declared, rows)
    for name in names:
        texts = [row.get(name, typesetting.value(None)) for row in written]
        if name in worded:
            texts = [typesetting.number(text) for text in texts]
        is_numeric = name in worded or any(type(row.get(name)) in (int, float) for row in rows)
        columns.append(
            GridColumn(
                name=worded.get(name, name),
                label=heading_of(declared, name, rows),
                texts=texts,
                paddings=typesetting.paddings(texts) if is_numeric else None,
                is_caution=isinstance(declared.get(name), Caution),
            )
        )
    return columns


def _worded(declared: Columns, rows: _Rows) -> dict[str, str]:
    """Return the columns that put in words a number that may be a bound, with their logarithms."""
    return {
        name: logarithm
        for name, logarithm in logarithms_in(declared).items()
        if any(isinstance(row.get(name), str) and logarithm in row for row in rows)
    }


def _each_quantity_once(declared: Columns, rows: _Rows) -> list[str]:
    """Return the columns' names. A number and its logarithm print alike, so one of them goes."""
    names, worded = list(rows[0]) if rows else [], _worded(declared, rows)
    logarithms = logarithms_in(declared).items()
    repeats = {worded.get(name, name) for name, logarithm in logarithms if logarithm in names}
    return [name for name in names if name not in repeats]


def _caution_first(columns: list[GridColumn]) -> list[GridColumn]:
    """Put a caution before the numbers, so that a narrow screen cannot show them without it."""
    start = next((index for index, column in enumerate(columns) if column.paddings), len(columns))
    return columns[:start] + sorted(columns[start:], key=lambda column: not column.is_caution)
