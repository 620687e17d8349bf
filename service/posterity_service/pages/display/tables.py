"""A result's tables and summary, ready for a template."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from posterity.kind import Kind
from posterity_service.pages.display import typesetting

_LONGEST_FACT = 40
_LONGEST_UNBROKEN = 32
_CAUTION = "caution"


@dataclass(frozen=True, kw_only=True)
class Column:
    name: str
    """What it is sorted and filtered by."""
    label: str
    texts: list[str]
    paddings: list[str] | None
    """Only numbers have them."""

    @property
    def is_caution(self) -> bool:
        return self.name == _CAUTION

    @property
    def is_prose(self) -> bool:
        return any(len(text) > _LONGEST_UNBROKEN for text in self.texts)


@dataclass(frozen=True, kw_only=True)
class Grid:
    """Some rows of a table, column by column."""

    title: str
    columns: list[Column]
    rows: Sequence[Mapping[str, Any]]
    finding: str | None = None

    @classmethod
    def of(
        cls, kind: Kind[Any], table: str, rows: Sequence[Mapping[str, Any]], *, whole: bool = False
    ) -> Self:
        """Return the columns that the kind lists and these rows fill, or else all of them."""
        listing = kind.listing(table)
        names = _each_quantity_once(rows)
        if listing.columns and not whole:
            filled = {name for row in rows for name, value in row.items() if value is not None}
            names = [name for name in listing.columns if name in filled]
        return cls(
            title=typesetting.upper_first(kind.label(table)),
            columns=_caution_first(columns_of(rows, {name: kind.label(name) for name in names})),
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
        for name, text in typesetting.values(summary).items()
        if summary[name] not in (None, [], {})
    }


def columns_of(rows: Sequence[Mapping[str, Any]], labels: Mapping[str, str]) -> list[Column]:
    """Return the columns that have these names, with their labels."""
    written, columns = [typesetting.values(row) for row in rows], []
    for name, label in labels.items():
        texts, logarithm = (
            [row.get(name, typesetting.value(None)) for row in written],
            f"log10_{name}",
        )
        worded = _is_worded(rows, name)
        if worded:
            texts = [typesetting.number(text) for text in texts]
        is_numeric = worded or any(type(row.get(name)) in (int, float) for row in rows)
        paddings = typesetting.paddings(texts) if is_numeric else None
        columns.append(
            Column(name=logarithm if worded else name, label=label, texts=texts, paddings=paddings)
        )
    return columns


def _is_worded(rows: Sequence[Mapping[str, Any]], name: str) -> bool:
    """Return whether a column is a number put in words, as a kind does if it may be a bound."""
    return any(isinstance(row.get(name), str) and f"log10_{name}" in row for row in rows)


def _each_quantity_once(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the columns' names. A number and its logarithm print alike, so one of them goes."""
    names = list(rows[0]) if rows else []
    repeats = {
        f"log10_{name}" if _is_worded(rows, name) else name
        for name in names
        if f"log10_{name}" in names
    }
    return [name for name in names if name not in repeats]


def _caution_first(columns: list[Column]) -> list[Column]:
    """Put a caution before the numbers, so that a narrow screen cannot show them without it."""
    start = next((index for index, column in enumerate(columns) if column.paddings), len(columns))
    return columns[:start] + sorted(columns[start:], key=lambda column: not column.is_caution)
