"""A result's table as a file for a spreadsheet or R, with the user's own columns beside it."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from posterity import progress
from posterity.arrays import Bools
from posterity.errors import InputError
from posterity.notation import format_log10
from posterity.numerics import LN10
from posterity.numerics.numerals import bytes_at, matches
from posterity.result import write_parquet
from posterity.tables.excel import MOST_EXCEL_ROWS, write_workbook
from posterity.tables.own_columns import Rows, side_by_side
from posterity.tables.table import Table
from posterity.threads import in_parallel

TableFormat: TypeAlias = Literal["csv", "tsv", "parquet", "xlsx"]

_ROWS_PER_BATCH = 65_536
_EXACT_POWERS = np.array([float(10**power) for power in range(23)])  # that a float holds
_SIGNS = "-=+@\t\r"
_IS_SIGN = np.isin(np.arange(256), list(_SIGNS.encode()))
_FORMULA = f"^[{_SIGNS}]"


def write_table(
    table: Rows,
    path: Path,
    file_format: TableFormat,
    *,
    own: Table | None = None,
    only: Bools | None = None,
    logarithms: Mapping[str, str] | None = None,
) -> None:
    """Write a table. `own` is the input whose rows it follows, and whose columns come after it.

    `only` marks the rows to write. `logarithms` are its columns of that sort, by what they measure.
    Beside each stands that number itself, as text where a float would lose it, as it would 7e-641.
    """
    wanted = np.broadcast_to(True, len(table)) if only is None else only
    require_room_for(n_rows := int(np.count_nonzero(wanted)), file_format)
    logarithms = logarithms or {}
    taken = {name.casefold() for name in chain(table.column_names, own.columns if own else ())}

    def prepare(batch: pa.Table) -> pa.Table:
        batch = _with_plain_numbers(batch, logarithms, taken)
        if file_format == "parquet":
            return batch
        return _flattened(_without_underflow(batch, logarithms))

    batches = in_parallel(prepare, _reported(_batches(table, own, wanted), n_rows))
    first = next(batches)
    batches = chain([first], batches)
    if file_format == "xlsx":
        measured = {name.casefold() for name in logarithms}
        numerals = {name for name in first.column_names if name.casefold() in measured}
        write_workbook(path, first.column_names, batches, n_rows, numerals)
    elif file_format == "parquet":
        with path.open("wb") as file:
            write_parquet(file, batches)
    else:
        as_text = partial(_delimited, delimiter="," if file_format == "csv" else "\t")
        with path.open("wb") as file:
            file.write(as_text(first.slice(0, 0), with_header=True))
            file.writelines(in_parallel(as_text, batches))


def require_room_for(n_rows: int, file_format: TableFormat) -> None:
    if file_format == "xlsx" and n_rows > MOST_EXCEL_ROWS:
        message = f"Excel holds {MOST_EXCEL_ROWS:,} rows, and this table has {n_rows:,}."
        raise InputError(f"{message} Choose CSV or Parquet.", field="format")


def _batches(table: Rows, own: Table | None, wanted: Bools) -> Iterator[pa.Table]:
    starts = range(0, max(len(table), 1), _ROWS_PER_BATCH)
    alone: Iterator[tuple[pa.Table, dict[str, pa.Array]]]
    alone = ((table.slice(start, _ROWS_PER_BATCH), {}) for start in starts)
    for batch, theirs in alone if own is None else side_by_side(table, own):
        is_wanted, wanted = wanted[: len(batch)], wanted[len(batch) :]
        for column, values in theirs.items():
            name = column or "row name"
            while name in batch.column_names:
                name += " (input)"
            batch = batch.append_column(name, values)
        yield batch if is_wanted.all() else batch.filter(is_wanted)


def _reported(batches: Iterator[pa.Table], n_rows: int) -> Iterator[pa.Table]:
    done = 0
    for batch in batches:
        progress.report(done / max(n_rows, 1))
        done += len(batch)
        yield batch


def _with_plain_numbers(
    batch: pa.Table, logarithms: Mapping[str, str], taken: set[str]
) -> pa.Table:
    for plain, name in logarithms.items():
        if plain.casefold() not in taken:
            batch = batch.add_column(batch.column_names.index(name), plain, _as_text(batch[name]))
    return batch


def _without_underflow(batch: pa.Table, logarithms: Mapping[str, str]) -> pa.Table:
    """Return a batch in which a column such as `q` is text, if it has a value below any float."""
    for plain, name in logarithms.items():
        if plain in batch.column_names and pa.types.is_floating(batch[plain].type):
            is_lost = pc.less(batch[name], math.log10(sys.float_info.min)).fill_null(False)
            if pc.any(is_lost).as_py():
                texts = pc.if_else(is_lost, _as_text(batch[name]), batch[plain].cast(pa.string()))
                batch = batch.set_column(batch.column_names.index(plain), plain, texts)
    return batch


def _as_text(logarithms: pa.ChunkedArray) -> pa.Array:
    """Return the numbers that have these logarithms, to six digits."""
    logs = logarithms.cast(pa.float64()).to_numpy()
    is_extreme = np.isfinite(logs) & (np.abs(logs) > -math.log10(sys.float_info.min) - 6)
    ordinary = np.where(is_extreme | ~np.isfinite(logs), np.nan, logs)
    powers = np.floor(ordinary) - 5
    digits = np.round(np.exp(LN10 * (ordinary - powers)))
    # Dividing by an exact power of ten gives the float nearest to the digits, as reading them does.
    numbers = digits / _EXACT_POWERS.take(np.nan_to_num(-powers).astype(np.int64), mode="clip")
    if (rest := np.flatnonzero((powers > 0) | (powers <= -len(_EXACT_POWERS)))).size:
        parts = (pa.array(part[rest]).cast(pa.string()) for part in (digits, powers))
        numbers[rest] = pc.binary_join_element_wise(*parts, "e").cast(pa.float64())
    texts = pa.array(numbers, from_pandas=True).cast(pa.string())
    if not is_extreme.any():
        return texts
    extremes = pa.array([format_log10(log, 6) for log in logs[is_extreme]], pa.string())
    return pc.replace_with_mask(texts, pa.array(is_extreme), extremes)


def _flattened(batch: pa.Table) -> pa.Table:
    """Return a table with `a; b` for each list, and text for all else that is not a number."""
    columns = []
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        kind = column.type
        if pa.types.is_list(kind):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), "; ")
        elif not (pa.types.is_floating(kind) or pa.types.is_integer(kind) or kind == pa.bool_()):
            try:
                column = column.cast(pa.string())
            except pa.ArrowInvalid:
                message = f"Column {name!r} holds bytes that are not text. Choose Parquet."
                raise InputError(message, field="format") from None
        columns.append(column)
    return pa.table(columns, batch.column_names)


def _inert(batch: pa.Table) -> pa.Table:
    """Return a table with an apostrophe before any text that a spreadsheet would run."""

    def guard(texts: pa.ChunkedArray) -> pa.ChunkedArray:
        if not _IS_SIGN.take(bytes_at(texts, 0)).any():
            return texts
        is_harmless = matches(texts, r"^([-+?.,0-9eE]*|=)$")  # a number, METAL's +-?, a relation
        return pc.if_else(is_harmless, texts, pc.replace_substring_regex(texts, _FORMULA, r"'\0"))

    columns = [guard(column) if column.type == pa.string() else column for column in batch.columns]
    return pa.table(columns, guard(pa.chunked_array([batch.column_names])).to_pylist())


def _delimited(batch: pa.Table, *, delimiter: str, with_header: bool = False) -> pa.Buffer:
    text = pa.BufferOutputStream()
    options = pyarrow.csv.WriteOptions(
        include_header=with_header, delimiter=delimiter, batch_size=8192
    )
    batch = pa.table(list(map(_whole_if_it_is, batch.columns)), batch.column_names)
    pyarrow.csv.write_csv(_inert(batch), text, options)
    return text.getvalue()


def _whole_if_it_is(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Integers are spelled alike, in a third of the time that floats take."""
    if column.type == pa.float64():
        with suppress(pa.ArrowInvalid):
            return column.cast(pa.int32())
    return column
