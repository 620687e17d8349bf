"""A table in delimited text."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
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
        to_skip, next_line = self._dialect.lines_above, self._dialect.lines_above + 1
        last_label, last_line = "", 0
        everything = [str(position) for position in range(len(self._dialect.names))]
        wanted = list(dict.fromkeys([everything[0], *positions]))
        for block in blocks_of_lines(self._source, self._encoding):
            block, to_skip = block.split("\n", to_skip)[-1], 0
            if not block:
                continue
            block = _without_headers(block, self._dialect.header_line)
            parse = partial(_parse, block, self._source, self._dialect, next_line, everything)
            rows, blank_lines = parse(wanted)
            all_lines = next_line + np.arange(len(rows) + len(blank_lines), dtype=np.int32)
            lines, next_line = np.delete(all_lines, blank_lines), next_line + len(all_lines)
            self._gauge.note(len(block), len(all_lines))
            if len(rows) and has_open_quote(block):
                last_cell = parse(everything[-1:])[0][0][-1].as_py()
                if last_cell.endswith("\n"):
                    message = f"A quote opens on line {lines[-1]} of {self.name} and never closes."
                    raise InputError(message)
            # The other columns are converted only if they must show whether a row is blank.
            if len(rows) and not any(pc.all(_is_filled(cells)).as_py() for cells in rows.columns):
                is_filled = reduce(pc.or_, map(_is_filled, parse(everything)[0].columns))
                rows, lines = rows.filter(is_filled), lines[is_filled.to_numpy()]
            if len(rows):
                if _may_have_padding(block, self._dialect.separator):
                    rows = pa.table(list(map(pc.utf8_trim_whitespace, rows.columns)), wanted)
                last_label, last_line = rows[0][-1].as_py(), lines[-1]
                yield rows, lines
        if last_label.strip(": ").casefold() in _TOTALS:
            raise InputError(
                f"Line {last_line} of {self.name} looks like a row of totals, which would count as "
                f"one more row. Remove it, or if it belongs, call it other than {last_label!r}."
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


def _parse(
    block: str,
    source: Source,
    dialect: Dialect,
    first_line: int,
    names: list[str],
    wanted: list[str],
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
                quote_char='"' if dialect.has_quoting else False,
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
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{source.name} cannot be read as a table: {error}") from None
        row = ragged[0]
        is_last = block.rstrip().endswith(row.text.rstrip()[-40:])
        if row.actual_columns > row.expected_columns:
            hint = f"A cell that holds {dialect.separator!r} needs quotes around it."
        elif is_last:
            hint = "The file may be cut short, or end in a note that is not part of the table."
        else:
            hint = "Write NA for a missing value, and remove lines that are not part of the table."
        if first_line + row.number - 1 <= dialect.lines_above + 2:
            hint += " Or the options separator and header_row can say how the table is laid out."
        raise InputError(
            f"Line {first_line + row.number - 1} of {source.name} has "
            f"{count_of(row.actual_columns, 'cell')}, but the table has "
            f"{count_of(row.expected_columns, 'column')}. {hint}"
        ) from None
    return rows, blank_lines
