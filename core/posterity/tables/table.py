"""A table in a file, of which only the header has been read."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pandas as pd
import pyarrow as pa

from posterity.errors import InputError, suggest
from posterity.progress import stop_if_asked
from posterity.tables.cells import Cells
from posterity.tables.limits import MOST_ROWS, too_many_rows

_POSITION = re.compile(r"(?:#|column )?([1-9][0-9]{0,5})")


class Table(ABC):
    """A file's columns, which are read when they are asked for."""

    name: str
    columns: tuple[str, ...]
    """In the file's order. The row names that R and pandas write are the column `""`."""
    is_small: bool
    """Whether reading it all is quick enough for someone to wait."""

    @property
    def positions(self) -> Sequence[str | None]:
        """The columns as a spreadsheet would count them, with None for an empty one."""
        return self.columns

    @cached_property
    def plain_columns(self) -> list[str]:
        """The columns that can be read."""
        return [column for column, count in Counter(self.columns).items() if count == 1]

    def find(self, name: str, *, field: str | None = None) -> str:
        """Return the column that a name or a position means, or raise an error about `field`."""
        if name in self.columns:
            return name
        alike = self._by_key.get(_key(name), [])
        typed = name.strip().casefold()
        found = [one for one in alike if typed in (one.casefold(), _unnumbered(one).casefold())]
        found = found or self._at_position(typed)
        if len(found) > 1:
            raise self._ambiguity(found, field)
        if not found:
            message = f"{self.name} has no column {name!r}. {suggest(name, self.columns)}"
            raise InputError(message, field=field)
        return found[0]

    def first_of(self, aliases: Iterable[str], *, field: str | None = None) -> str | None:
        """Return the column that goes by the earliest alias, ignoring case and punctuation."""
        for alias in aliases:
            if len(found := self.all_of([alias])) > 1:
                raise self._ambiguity(found, field)
            if found:
                return found[0]
        return None

    def all_of(self, aliases: Iterable[str]) -> list[str]:
        """Return each column that goes by an alias. An exact spelling outranks the others."""
        found = []
        for alias in aliases:
            alike = self._by_key.get(_key(alias), [])
            found += [alias] if alias in alike else alike
        return list(dict.fromkeys(found))

    def read(self, columns: Iterable[str] | None = None) -> Cells:
        """Return these columns, or all. Every choice of columns has the same rows."""
        cells = self._read(self._wanted(columns))
        self._check_length(cells.n_rows)
        return cells

    def batches(self, columns: Iterable[str] | None = None) -> Iterator[Cells]:
        """Yield the same rows as `read`, a few megabytes at a time."""
        n_rows = 0
        for batch in self._batches(self._wanted(columns)):
            stop_if_asked()
            if batch.n_rows:
                n_rows += batch.n_rows
                self._check_length(n_rows)
                yield batch
        self._check_length(n_rows)

    def _at_position(self, typed: str) -> list[str]:
        if not (position := _POSITION.fullmatch(typed)):
            return []
        # Beside a column 2443-0.0, a bare 2443 is more likely a slip for UK Biobank's field.
        numbers = (re.findall(r"[0-9]{2,}", _unnumbered(column)) for column in self.columns)
        if any(typed in some for some in numbers):
            return []
        return [one for one in self.positions[int(position[1]) - 1 :][:1] if one is not None]

    def _read(self, columns: Sequence[str]) -> Cells:
        return Cells.joined(list(self.batches(columns)))

    @abstractmethod
    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]: ...

    def _wanted(self, columns: Iterable[str] | None) -> list[str]:
        wanted = list(dict.fromkeys(self.columns if columns is None else columns))
        counts = Counter(self.columns)
        for column in wanted:
            if counts[column] > 1:
                message = f"{self.name} has {counts[column]} columns called {column!r}. Rename one."
                raise InputError(message)
        return wanted

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        columns: dict[str, list[str]] = {}
        for column in self.columns:
            for key in {_key(column), _key(_unnumbered(column))}:
                columns.setdefault(key, []).append(column)
        return columns

    def _ambiguity(self, columns: Sequence[str], field: str | None) -> InputError:
        listed = " and ".join(map(repr, columns))
        remedy = f"Name one exactly as {field}." if field else "Rename one."
        return InputError(
            f"{self.name} has columns {listed}: which is meant? {remedy}", field=field
        )

    def _check_length(self, n_rows: int) -> None:
        if n_rows == 0:
            raise InputError(f"{self.name} has a header but no rows.")
        if n_rows > MOST_ROWS:
            raise too_many_rows(self.name)


def numbered(names: Sequence[str | None]) -> tuple[str | None, ...]:
    """Return a header in which names that occur twice have their positions after them."""
    counts = Counter(names)
    return tuple(
        f"{name} (column {position})" if name and counts[name] > 1 else name
        for position, name in enumerate(names, 1)
    )


def _unnumbered(name: str) -> str:
    return re.sub(r" \(column \d+\)$", "", name)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name


class FrameTable(Table):
    """A DataFrame's columns. Its index is ignored."""

    def __init__(self, frame: pd.DataFrame, name: str = "the table") -> None:
        self.name = name
        self.columns = tuple(map(str, frame.columns))
        self.is_small = False
        self._frame = frame.set_axis(self.columns, axis="columns")

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        values = pa.table({column: _as_arrow(self._frame[column]) for column in columns})
        yield Cells(self.name, values, None, ".")


def _as_arrow(column: "pd.Series[Any]") -> pa.Array:
    # A column of objects may mix numbers with text, which Arrow refuses.
    is_mixed = pd.api.types.infer_dtype(column).startswith("mixed")
    return pa.array(column.astype("str") if is_mixed else column, from_pandas=True)
