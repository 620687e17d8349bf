"""A table in a Parquet file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from posterity.errors import InputError
from posterity.progress import stop_if_asked
from posterity.tables.cells import Cells
from posterity.tables.limits import (
    MOST_LINE_LENGTH,
    MOST_UNPACKED_BYTES,
    SMALL_BYTES,
    SMALL_CELLS,
    too_much_unpacked,
)
from posterity.tables.source import Source
from posterity.tables.table import Table

_PANDAS_ROW_NAMES = "__index_level_0__"
_CELLS_PER_BATCH = 1_000_000
_BYTES_PER_BATCH = 2**28
_TEXT = "BYTE_ARRAY"
_WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4}


class _Room(NamedTuple):
    """Bytes in memory: of all rows, and at most of any one."""

    total: int
    widest: int


class ParquetTable(Table):
    """Its size says little: a repeated value takes no room on disk, and is copied in memory."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.name = source.name
        with self._file() as file:
            self._schema, facts = file.schema_arrow, file.metadata
            size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        self._check_length(facts.num_rows)
        if size > MOST_UNPACKED_BYTES:
            raise too_much_unpacked(source)
        stored = self._schema.names
        names = ["" if name == _PANDAS_ROW_NAMES else name for name in stored]
        self._stored_name = dict(zip(names, stored, strict=True))
        self._ranges = _named_ranges(self._schema, facts.num_rows)
        self.columns = (*names, *self._ranges)
        self._facts = facts
        self._leaves = {facts.schema.column(at).path: at for at in range(facts.num_columns)}
        self._room: dict[str, _Room] = {}
        self.is_small = (
            facts.num_rows * len(stored) <= SMALL_CELLS
            and size <= SMALL_BYTES
            and self._room_for(stored).total <= 4 * SMALL_BYTES
        )

    @cached_property
    def plain_columns(self) -> list[str]:
        nested = {field.name for field in self._schema if pa.types.is_nested(field.type)}
        return [column for column in super().plain_columns if column not in nested]

    def _read(self, columns: Sequence[str]) -> Cells:
        stored = self._stored(columns)
        self._room_for(stored)
        with self._file(metadata=self._facts) as file:
            values = file.read(stored, use_threads=False)
        return self._cells(values, columns, 0)

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        stored, rows_above = self._stored(columns), 0
        widest = self._room_for(stored).widest
        rows_per_batch = min(_CELLS_PER_BATCH // len(columns), _BYTES_PER_BATCH // (widest + 1))
        with self._file() as file:
            for batch in file.iter_batches(rows_per_batch or 1, columns=stored, use_threads=False):
                yield self._cells(pa.table(batch), columns, rows_above)
                rows_above += len(batch)

    def _cells(self, values: pa.Table, columns: Sequence[str], rows_above: int) -> Cells:
        def column(name: str) -> pa.Array | pa.ChunkedArray:
            if name in self._ranges:
                part = self._ranges[name][rows_above : rows_above + len(values)]
                return pa.arange(part.start, part.stop, part.step)
            cells = values[self._stored_name[name]]
            # Some writers do not mark their text as text.
            if cells.type == pa.binary():
                with suppress(pa.ArrowInvalid):
                    return cells.cast(pa.string())
            return cells

        table = pa.table(list(map(column, columns)), list(columns))
        return Cells(self.name, table, None, ".", rows_above=rows_above)

    def _room_for(self, stored: Sequence[str]) -> _Room:
        """Return what some columns take in memory, or refuse them if that is too much."""
        total = widest = 0
        for room in self._rooms([name for name in stored if name in self._leaves]):
            total, widest = total + room.total, widest + room.widest
            if total > MOST_UNPACKED_BYTES:
                raise too_much_unpacked(self._source)
        return _Room(total, widest)

    def _rooms(self, names: Sequence[str]) -> Iterator[_Room]:
        yield from (self._room[name] for name in names if name in self._room)
        if new := [name for name in names if name not in self._room]:
            packed = [name for name in new if self._can_pack(name)]
            with self._file(metadata=self._facts, read_dictionary=packed) as file:
                for name in new:
                    self._room[name] = self._measure(file, name)
                    yield self._room[name]

    def _measure(self, file: pq.ParquetFile, name: str) -> _Room:
        column = self._facts.schema.column(self._leaves[name])
        if column.physical_type != _TEXT:
            width = column.length or _WIDTHS.get(column.physical_type, 8)
            return _Room(self._facts.num_rows * width, width)
        total = widest = 0
        for lengths in self._text_lengths(file, name):
            stop_if_asked()
            total += pc.sum(lengths, min_count=0).as_py()
            widest = max(widest, pc.max(lengths).as_py() or 0)
            if widest > MOST_LINE_LENGTH:
                limit = f"the limit of {MOST_LINE_LENGTH / 2**20:g} MB"
                raise InputError(f"Column {name!r} of {self.name} has a cell longer than {limit}.")
            if total > MOST_UNPACKED_BYTES:
                break
        return _Room(total, widest)

    def _text_lengths(self, file: pq.ParquetFile, name: str) -> Iterator[pa.Array]:
        """Yield the lengths of a column's cells, without laying out many copies of a long one."""
        rows = _CELLS_PER_BATCH if self._can_pack(name) else _BYTES_PER_BATCH // MOST_LINE_LENGTH
        for batch in file.iter_batches(rows, columns=[name], use_threads=False):
            if pa.types.is_dictionary((cells := batch[0]).type):
                yield pc.binary_length(cells.dictionary).take(cells.indices)
            else:
                yield pc.binary_length(cells.cast(pa.large_binary()))

    def _can_pack(self, name: str) -> bool:
        """Return whether Arrow can keep a column as a dictionary: any text not stored as deltas."""
        facts, leaf = self._facts, self._leaves[name]
        if facts.schema.column(leaf).physical_type != _TEXT:
            return False
        groups = map(facts.row_group, range(facts.num_row_groups))
        return not any("DELTA" in str(group.column(leaf).encodings) for group in groups)

    def _stored(self, columns: Sequence[str]) -> list[str]:
        stored = [self._stored_name[column] for column in columns if column not in self._ranges]
        for name in stored:
            if pa.types.is_nested(self._schema.field(name).type):
                raise InputError(f"Column {name!r} of {self.name} holds lists, not single values.")
        return stored

    @contextmanager
    def _file(self, **options: Any) -> Iterator[pq.ParquetFile]:
        try:
            with self._source.open() as stream, pq.ParquetFile(stream, **options) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError):
            message = f"{self.name} is a Parquet file that is cut short or damaged. Copy it again."
            raise InputError(message) from None


def _named_ranges(schema: pa.Schema, n_rows: int) -> dict[str, range]:
    """Return the index of evenly spaced ids that pandas describes, and does not store."""
    with suppress(LookupError, TypeError, ValueError):  # the description is anyone's JSON
        (index,) = schema.pandas_metadata["index_columns"]
        name, ids = index["name"], range(index["start"], index["stop"], index["step"])
        fits = max(map(abs, (ids.start, ids.stop, ids.step))) < 2**61 and len(ids) == n_rows
        if fits and isinstance(name, str) and name not in schema.names:
            return {name: ids}
    return {}
