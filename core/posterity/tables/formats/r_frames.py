"""A data frame or a matrix that R saved with `saveRDS` or `save`."""

import re
import struct
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.errors import InputError
from posterity.tables.cells import Cells
from posterity.tables.formats.labels import Labels
from posterity.tables.limits import (
    MOST_COLUMNS,
    MOST_UNPACKED_BYTES,
    MOST_WORKBOOK_BYTES,
    SMALL_BYTES,
    too_many_columns,
    too_much_unpacked,
    unpacked_size,
)
from posterity.tables.source import Source, only_sheet, unpacked
from posterity.tables.table import Table, numbered

if TYPE_CHECKING:
    from rdata.parser import RObject

R_MARK = re.compile(rb"(RDX[23]\n)?X\n(?=\0\0\0[\2\3])")
_BYTES_PER_BATCH = 2**28
_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, AssertionError, OverflowError),
    *(NotImplementedError, RecursionError, struct.error, pa.ArrowException),
)


class RTable(Table):
    """Factors, dates, and haven's labels and codes for missing are kept. Lists are passed over."""

    def __init__(self, source: Source, head: bytes) -> None:
        from posterity.tables.formats import r_objects

        self.name, self._source = source.name, source
        size, mark = unpacked_size(source, MOST_WORKBOOK_BYTES), R_MARK.match(head)
        assert mark is not None
        try:
            if size > MOST_WORKBOOK_BYTES:
                raise r_objects.TooLargeError
            with unpacked(source) as stream:
                stream.read(mark.end())
                saved = r_objects.parse(stream, MOST_WORKBOOK_BYTES)
            self._values = _as_table(_chosen(saved, source, is_workspace=bool(mark[1])), source)
        except r_objects.TooLargeError:
            message = f"{self.name} is larger than the limit for R's files. Save it as Parquet."
            raise InputError(message) from None
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{self.name} cannot be read as a table from R: {error}.") from None
        self.columns = tuple(self._values.column_names)
        self.is_small = self._values.nbytes <= SMALL_BYTES

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        values = self._values.select(columns)
        factors = (cells.chunk(0) for cells in values.columns if pa.types.is_dictionary(cells.type))
        # A factor's level is copied for each row that is read as text.
        width = 1 + sum(pc.max(pc.binary_length(one.dictionary)).as_py() or 0 for one in factors)
        if width * len(values) > MOST_UNPACKED_BYTES:
            raise too_much_unpacked(self._source)
        for start in range(0, len(values), length := max(_BYTES_PER_BATCH // width, 1)):
            yield Cells(self.name, values.slice(start, length), None, ".", rows_above=start)


def _facts(thing: "RObject") -> dict[str, Any]:
    from posterity.tables.formats.r_objects import attributes_of

    return attributes_of(thing)


def _chosen(saved: "RObject", source: Source, *, is_workspace: bool) -> "RObject":
    from posterity.tables.formats.r_objects import named_in

    things = named_in(saved) if is_workspace else {"": saved}
    tables = {
        name: thing
        for name, thing in things.items()
        if {"names", "row.names"} <= _facts(thing).keys() or "dimnames" in _facts(thing)
    }
    if not tables:
        raise InputError(f"{source.name} holds no data frame. In R, save as.data.frame() of it.")
    return tables[only_sheet(source, list(tables), what="data frame") if is_workspace else ""]


def _as_table(frame: "RObject", source: Source) -> pa.Table:
    facts = _facts(frame)
    if "dimnames" in facts and "names" not in facts:
        (n_rows, n_columns), (row_names, names) = facts["dim"].value, facts["dimnames"].value
        cells = _plain(frame)
        starts = range(0, min(n_columns, MOST_COLUMNS + 1) * int(n_rows), n_rows)
        columns = [cells[start : start + n_rows] for start in starts]
    else:
        row_names, names = facts["row.names"], facts["names"]
        columns = list(map(_column, frame.value))
    if len(columns) > MOST_COLUMNS:
        raise too_many_columns(source.name)
    headings = [name or f"column {at}" for at, name in enumerate(names.value, 1)]
    named = dict(zip(numbered(list(map(str, headings))), columns, strict=True))
    if isinstance(row_names.value, list):
        named = {"": _plain(row_names)} | named
    return pa.table({name: cells for name, cells in named.items() if cells is not None})


def _column(vector: "RObject") -> pa.Array | None:
    facts = _facts(vector)
    if vector.info.type.name not in ("LGL", "INT", "REAL", "STR"):
        return None
    if "dim" in facts and np.prod(facts["dim"].value[1:]) != 1:
        return None
    classes = facts["class"].value if "class" in facts else []
    if "integer64" in classes:
        whole = vector.value.view(np.int64)
        return pa.array(whole, mask=whole == np.iinfo(np.int64).min)
    values = _plain(vector)
    if "factor" in classes:
        levels = _plain(facts["levels"]).cast(pa.string()).dictionary_encode()
        places = levels.indices.take(pc.subtract(values.cast(pa.int32()), 1))
        return pa.DictionaryArray.from_arrays(places, levels.dictionary)
    if "Date" in classes:
        return pc.floor(values).cast(pa.int32()).cast(pa.date32())
    if "POSIXct" in classes:
        return pc.floor(values).cast(pa.int64()).cast(pa.timestamp("s"))
    if "na_values" in facts:
        is_code = pc.is_in(values, _plain(facts["na_values"]).cast(values.type))
        values = pc.if_else(is_code, None, values)
    if "na_range" in facts:
        low, high = map(float, facts["na_range"].value)
        is_code = pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high))
        values = pc.if_else(is_code, None, values)
    if "labels" in facts and "names" in _facts(facts["labels"]):
        codes, words = _plain(facts["labels"]).to_pylist(), _facts(facts["labels"])["names"].value
        known = {
            code: str(word) for code, word in zip(codes, words, strict=True) if code is not None
        }
        return Labels.of(known, values).applied_to(values)
    return values


def _plain(vector: "RObject") -> pa.Array:
    if isinstance(vector.value, list):
        return pa.array(vector.value, pa.string())
    values = np.ma.getdata(vector.value)
    is_missing = np.isnan(values) if values.dtype.kind == "f" else np.ma.getmaskarray(vector.value)
    return pa.array(values, mask=is_missing)
