"""One of a saved result's tables, read a group of rows at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from posterity.arrays import Bools, Ints
from posterity.columns import UNDECLARED, Columns, Log10, labelled, logarithms_in
from posterity.saved.ordering import OFFSET, window_in_order
from posterity.threads import in_parallel


@dataclass(frozen=True)
class RowFilter:
    """A test that rows must pass, and the columns that it reads."""

    columns: tuple[str, ...]
    passes: Callable[[pa.Table], pa.ChunkedArray]


Filters: TypeAlias = Sequence[RowFilter]


@dataclass(frozen=True, kw_only=True)
class TablePage:
    rows: pa.Table
    offsets: Ints
    """Where each row is in the whole table."""
    n_matching: int


class SavedTable:
    """A Parquet file. Only a sorted page takes memory for its rows: those that come before it."""

    def __init__(self, path: Path, columns: Columns = UNDECLARED) -> None:
        self.path, self._columns = path, columns
        with pq.ParquetFile(path) as file:
            self.schema: pa.Schema = file.schema_arrow
            self._footer = file.metadata
            sizes = [file.metadata.row_group(i).num_rows for i in range(file.num_row_groups)]
        self._starts = np.cumsum([0, *sizes])
        self._last_group: tuple[int, pa.Table] | None = None

    def __len__(self) -> int:
        return int(self._starts[-1])

    @property
    def column_names(self) -> list[str]:
        return list(self.schema.names)

    @property
    def logarithms(self) -> dict[str, str]:
        """Its columns that are logarithms, under the names of what they measure."""
        declared = logarithms_in(self._columns).items()
        return {plain: name for plain, name in declared if name in self.schema.names}

    def labelled(self, typed: str) -> list[str]:
        """Return the names that a reader may mean by a column's heading."""
        return labelled(self._columns, self.column_names, typed)

    def bound_of(self, name: str) -> str | None:
        """Return the column that bounds this one where it is empty, if there is one."""
        column = self._columns.get(name)
        bound = column.bound if isinstance(column, Log10) else None
        return bound if bound in self.schema.names else None

    def groups(
        self, columns: Sequence[str] | None = None, filters: Filters = ()
    ) -> Iterator[pa.Table]:
        """Yield some columns of the rows that pass, with where each row is as `OFFSET`."""
        wanted = list(dict.fromkeys(self.column_names if columns is None else columns))
        read = list({*wanted, *(name for test in filters for name in test.columns)})

        def passing(number: int) -> pa.Table:
            group = self._read(number, read)
            group = group.append_column(OFFSET, pa.arange(*self._starts[number : number + 2]))
            for test in filters:
                group = group.filter(test.passes(group))
            return group.select([*wanted, OFFSET])

        yield from filter(len, in_parallel(passing, range(len(self._starts) - 1)))

    def passing(self, filters: Filters) -> Bools:
        """Return whether each row passes."""
        passes = np.zeros(len(self), bool)
        for group in self.groups([], filters):
            passes[group[OFFSET].to_numpy()] = True
        return passes

    def page(
        self, *, offset: int = 0, limit: int, order: Sequence[str] = (), filters: Filters = ()
    ) -> TablePage:
        """Return some of the rows that pass the filters. `order` is as in `first_in_order`."""
        order = [key for key in order if key.removeprefix("-") in self.schema.names]
        columns = [key.removeprefix("-") for key in order]
        bounds = {name: bound for name in columns if (bound := self.bound_of(name))}
        if order or filters:
            groups = self.groups([*columns, *bounds.values()], filters)
            offsets, n_matching = window_in_order(
                (_comparable(group, bounds) for group in groups),
                order,
                start=offset,
                stop=offset + limit,
            )
        else:
            offsets, n_matching = np.arange(offset, min(offset + limit, len(self))), len(self)
        return TablePage(rows=self.take(offsets), offsets=offsets, n_matching=n_matching)

    def slice(self, offset: int, length: int) -> pa.Table:
        """Return consecutive rows, as Arrow's own `slice` does."""
        first = int(np.searchsorted(self._starts, offset, side="right")) - 1
        stop = int(np.searchsorted(self._starts[:-1], offset + length))
        groups = [self._group(number) for number in range(first, stop)]
        rows = pa.concat_tables(groups or [self.schema.empty_table()])
        return rows.slice(offset - self._starts[first], length)

    def select(self, columns: Sequence[str]) -> "SavedTable":
        """Return the table with only these columns."""
        some = SavedTable(self.path, self._columns)
        some.schema = pa.schema([self.schema.field(name) for name in columns])
        return some

    def _group(self, number: int) -> pa.Table:
        # The next slice usually begins in the group in which the last one ended.
        if self._last_group is None or self._last_group[0] != number:
            self._last_group = number, self._read(number)
        return self._last_group[1]

    def _read(self, number: int, columns: Sequence[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.path, metadata=self._footer) as file:
            wanted = self.column_names if columns is None else columns
            return file.read_row_group(number, wanted, use_threads=False)

    def take(self, offsets: Ints) -> pa.Table:
        """Return these rows, in this order."""
        if not len(offsets):
            return self.schema.empty_table()
        groups = np.searchsorted(self._starts, offsets, side="right") - 1

        def part(group: int) -> pa.Table:
            return self._read(group).take(offsets[groups == group] - self._starts[group])

        parts = list(in_parallel(part, np.unique(groups).tolist()))
        place_among_parts = np.argsort(np.argsort(groups, kind="stable"))
        return pa.concat_tables(parts).take(place_among_parts)


def is_numeric(column_type: pa.DataType) -> bool:
    return bool(pa.types.is_floating(column_type) or pa.types.is_integer(column_type))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column as a reader sees it, with `a, b` for a list."""
    if pa.types.is_list(column.type):
        return pc.binary_join(column.cast(pa.list_(pa.string())), ", ")
    return column.cast(pa.string())


def _comparable(group: pa.Table, bounds: Mapping[str, str]) -> pa.Table:
    columns = {
        name: column if is_numeric(column.type) else as_text(column)
        for name, column in zip(group.column_names, group.columns, strict=True)
    }
    return pa.table(columns | {n: pc.coalesce(group[n], group[b]) for n, b in bounds.items()})
