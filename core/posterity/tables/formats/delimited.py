"""A table in delimited text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from posterity.errors import InputError
from posterity.notation import count_of
from posterity.tables.cells import Cells
from posterity.tables.formats.dialect import COMMENT, Dialect, close_gaps, find_dialect
from posterity.tables.formats.text import blocks_of_lines, encoding_of, has_open_quote
from posterity.tables.limits import SMALL_BYTES, Gauge
from posterity.tables.source import Source, unpacked
from posterity.tables.table import Table
from posterity.threads import in_parallel

_TOTALS = {"total", "totals", "grand total", "sum"}


class TextTable(Table):
    """Its cells stay strings, because every parser of numbers reads 1e-400 as 0.

    Rows that hold nothing, comments and repeated headers are passed over. A row with line breaks
    inside quotes counts as one line, as in a spreadsheet.
    """

    def __init__(self, source: Source, gauge: Gauge, *, has_header: bool = True) -> None:
        with unpacked(source) as stream:
            head = stream.read(SMALL_BYTES + 1)
        dialect = None
        if head:
            self._encoding = encoding_of(source, head)
            with closing(blocks_of_lines(source, self._encoding)) as blocks:
                header_row = source.header_row if has_header else 0
                dialect = find_dialect(next(blocks, ""), source.separator, header_row)
        if dialect is None:
            raise InputError(f"{source.name} is empty.")
        self._source, self._dialect, self._gauge = source, dialect, gauge
        self.name = source.name
        self.columns = tuple(name for name in dialect.names if name is not None)
        self.is_small = len(head) <= SMALL_BYTES

    @property
    def positions(self) -> Sequence[str | None]:
        return self._dialect.names

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        position_of = {name: str(position) for position, name in enumerate(self._dialect.names)}
        positions = [position_of[column] for column in columns]
        mark = self._source.decimal_mark or self._dialect.decimal_mark
        for rows, lines in self._rows(positions):
            yield Cells(self.name, rows.select(positions).rename_columns(columns), lines, mark)

    def _rows(self, positions: Sequence[str]) -> Iterator[tuple[pa.Table, NDArray[np.int32]]]:
        """Yield the rows that hold something, a block at a time, with their line numbers."""
        next_line = self._dialect.lines_above + 1
        last_label, last_line = "", 0
        read = partial(
            _read_block, dialect=self._dialect, wanted=list(dict.fromkeys(["0", *positions]))
        )
        try:
            for block in in_parallel(read, self._blocks()):
                lines, next_line = next_line + block.offsets, next_line + block.n_lines
                self._gauge.note(block.length, block.n_lines)
                if block.ends_in_quotes:
                    message = f"A quote opens on line {lines[-1]} of {self.name} and never closes."
                    raise InputError(message)
                if len(lines):
                    last_label, last_line = block.rows[0][-1].as_py(), lines[-1]
                    yield block.rows, lines
        except _RaggedError as ragged:
            raise self._complaint(ragged, next_line + ragged.row.number - 1) from None
        except pa.ArrowInvalid as error:
            raise InputError(f"{self.name} cannot be read as a table: {error}") from None
        if last_label.strip(": ").casefold() in _TOTALS:
            raise InputError(
                f"Line {last_line} of {self.name} looks like a row of totals, which would count as "
                f"one more row. Remove it, or if it belongs, call it other than {last_label!r}."
            )

    def _blocks(self) -> Iterator[str]:
        blocks = blocks_of_lines(self._source, self._encoding)
        if first := next(blocks, "").split("\n", self._dialect.lines_above)[-1]:
            yield first
        yield from blocks

    def _complaint(self, ragged: "_RaggedError", line: int) -> InputError:
        row = ragged.row
        if row.actual_columns > row.expected_columns:
            hint = f"A cell that holds {self._dialect.separator!r} needs quotes around it."
        elif ragged.is_last:
            hint = "The file may be cut short, or end in a note that is not part of the table."
        else:
            hint = "Write NA for a missing value, and remove lines that are not part of the table."
        if line <= self._dialect.lines_above + 2:
            hint += " Or the options separator and header_row can say how the table is laid out."
        return InputError(
            f"Line {line} of {self.name} has {count_of(row.actual_columns, 'cell')}, but the table "
            f"has {count_of(row.expected_columns, 'column')}. {hint}"
        )


@dataclass(frozen=True, kw_only=True)
class _Block:
    """Some lines, read without knowing how many came before them."""

    rows: pa.Table
    offsets: NDArray[np.int32]
    """Which of the lines the rows are."""
    n_lines: int
    length: int
    ends_in_quotes: bool


class _RaggedError(Exception):
    def __init__(self, row: pyarrow.csv.InvalidRow, *, is_last: bool) -> None:
        self.row, self.is_last = row, is_last


def _read_block(text: str, dialect: Dialect, wanted: list[str]) -> _Block:
    text = _without_headers(text, dialect.header_line)
    everything = [str(position) for position in range(len(dialect.names))]
    parse = partial(_parse, text, dialect, everything)
    rows, blank_lines = parse(wanted)
    n_lines, ends_in_quotes = len(rows) + len(blank_lines), False
    offsets = np.delete(np.arange(n_lines, dtype=np.int32), blank_lines)
    if len(rows) and has_open_quote(text):
        ends_in_quotes = parse(everything[-1:])[0][0][-1].as_py().endswith("\n")
    if _may_have_padding(text, dialect.separator):
        rows = pa.table(list(map(pc.utf8_trim_whitespace, rows.columns)), wanted)
    # The other columns are converted only if they must show whether a row is blank.
    if len(rows) and not ends_in_quotes and not any(map(_is_all_filled, rows.columns)):
        is_filled = reduce(pc.or_, map(_is_filled, parse(everything)[0].columns))
        rows, offsets = rows.filter(is_filled), offsets[is_filled.to_numpy()]
    return _Block(
        rows=rows, offsets=offsets, n_lines=n_lines, length=len(text), ends_in_quotes=ends_in_quotes
    )


def _without_headers(block: str, header: str | None) -> str:
    """Return a block with a blank line for each header that joining files with `cat` left in it."""
    # Looking for one letter is many times quicker than looking for a line.
    if header is None or any(letter not in block for letter in set(header)) or header not in block:
        return block
    return re.sub(rf"(?m)^\ufeff?{re.escape(header)}$", "", block)


def _may_have_padding(block: str, separator: str) -> bool:
    return not block.isascii() or any(mark in block for mark in ' \t\f\v"'.replace(separator, ""))


def _is_filled(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(column), "")


def _is_all_filled(trimmed: pa.ChunkedArray) -> bool:
    return bool(pc.min(pc.binary_length(trimmed)).as_py())


def _parse(
    block: str, dialect: Dialect, names: list[str], wanted: list[str]
) -> tuple[pa.Table, list[int]]:
    """Return some of a block's columns, and the positions of blank lines that gave no row."""
    blank_lines: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_odd_row(row: pyarrow.csv.InvalidRow) -> str:
        if not COMMENT.match(row.text) and row.text.replace(dialect.separator, "").strip(
            ' \t"\x1a'
        ):
            ragged.append(row)
            return "error"
        blank_lines.append(row.number - 1)
        return "skip"

    data = close_gaps(block.encode()) if dialect.separator == " " else block.encode()
    try:
        rows = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char='"' if dialect.has_quoting and '"' in block else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        is_last = block.rstrip().endswith(ragged[0].text.rstrip()[-40:])
        raise _RaggedError(ragged[0], is_last=is_last) from None
    return rows, blank_lines
