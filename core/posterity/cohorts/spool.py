"""Reading a wide table column by column, without holding it or parsing it twice."""

import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from tempfile import SpooledTemporaryFile

import pyarrow as pa

from posterity.tables import Cells, Table
from posterity.tables.formats.parquet import ParquetTable
from posterity.tables.table import FrameTable

_CELLS_AT_ONCE = 8_000_000  # few enough for each read to reuse the last one's memory
_COLUMNS_PER_SHEAF = 16
_MOST_BYTES_IN_MEMORY = 128 * 2**20


def by_columns(table: Table) -> Table:
    """Return the same table, in a form from which a few columns can be read cheaply."""
    return table if isinstance(table, ParquetTable | FrameTable) else _Spool(table)


def each_column(table: Table, names: Sequence[str], n_rows: int) -> Iterator[Cells]:
    """Yield each of these columns by itself, while another core decodes the next few."""
    at_once = max(_CELLS_AT_ONCE // n_rows, 1)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(table.read, names[:at_once])
        for end in range(at_once, len(names) + at_once, at_once):
            cells = coming.result()
            if end < len(names):
                coming = reader.submit(table.read, names[end : end + at_once])
            for index in range(cells.values.num_columns):
                yield replace(cells, values=cells.values.select([index]))


class _Spool(Table):
    """A table's cells in sheaves of columns, which overflow into a temporary file."""

    def __init__(self, table: Table) -> None:
        self.name, self.columns, self.is_small = table.name, table.columns, table.is_small
        self._file = SpooledTemporaryFile(_MOST_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # A name that two columns share is a fault only once it is asked for.
        names = [name for name, count in Counter(table.columns).items() if count == 1]
        self._sheaf_of = {name: at // _COLUMNS_PER_SHEAF for at, name in enumerate(names)}
        self._pieces: dict[int, list[tuple[int, int]]] = defaultdict(list)
        self._latest: dict[int, pa.Table] = {}
        places = []
        for batch in table.batches(names):
            places.append(replace(batch, values=batch.values.select([0]).rename_columns(["_"])))
            for first in range(0, len(names), _COLUMNS_PER_SHEAF):
                sheaf = batch.values.select(names[first : first + _COLUMNS_PER_SHEAF])
                self._write(first // _COLUMNS_PER_SHEAF, sheaf)
        self._places = Cells.joined(places)

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        wanted = {self._sheaf_of[name] for name in columns}
        self._latest = {at: self._latest.get(at) or self._load(at) for at in wanted}
        values = [self._latest[self._sheaf_of[name]][name] for name in columns]
        yield replace(self._places, values=pa.table(values, columns))

    def _write(self, sheaf: int, values: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, values.schema) as writer:
            writer.write_table(values)
        self._pieces[sheaf].append((self._file.tell(), self._file.write(sink.getvalue())))

    def _load(self, sheaf: int) -> pa.Table:
        pieces = []
        for start, length in self._pieces[sheaf]:
            self._file.seek(start)
            pieces.append(pa.ipc.open_stream(self._file.read(length)).read_all())
        return pa.concat_tables(pieces, promote_options="permissive").combine_chunks()
