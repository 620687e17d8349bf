"""A table that Stata, SPSS or SAS saved in its own format."""

import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from posterity.errors import InputError
from posterity.tables.cells import Cells
from posterity.tables.formats.labels import ROWS_JUDGED, Labels
from posterity.tables.formats.readstat_process import ReadStat, UnreadableError
from posterity.tables.limits import (
    MOST_COLUMNS,
    MOST_LINE_LENGTH,
    MOST_ROWS,
    MOST_UNPACKED_BYTES,
    SMALL_BYTES,
    SMALL_CELLS,
    too_many_columns,
    too_many_rows,
    too_much_unpacked,
    unpacked_size,
)
from posterity.tables.source import Source, unpacked
from posterity.tables.table import Table

_MARKS = {
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00",
    "sav": rb"\$FL[23]",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_PROGRAMS = {"dta": "Stata", "sav": "SPSS", "sas7bdat": "SAS", "xport": "SAS"}
_BYTES_PER_BATCH = 2**28
_BYTES_PER_CELL = 32  # as the library hands it over, besides any text


def statistical_format(head: bytes) -> str | None:
    """Return pyreadstat's name for the format of a file that begins so, if it reads it."""
    return next((name for name, mark in _MARKS.items() if re.match(mark, head)), None)


class StatisticalTable(Table):
    """Declared codes for missing are gaps, labelled codes are factors, and dates are dates."""

    def __init__(self, source: Source, file_format: str) -> None:
        self.name, self._source, self._format = source.name, source, file_format
        with _seekable(source) as file, self._explaining_damage():
            longest = _longest_shared_text(file, self.name) if file_format == "dta" else 0
            size = file.seek(0, os.SEEK_END)
            self._reader = ReadStat(file, file_format)
            facts = self._reader.facts()
            if not facts["types"]:
                raise UnreadableError("it names no columns")
        self.columns, self._n_rows = tuple(facts["types"]), max(facts["n_rows"] or 0, 0)
        if len(self.columns) > MOST_COLUMNS:
            raise too_many_columns(self.name)
        if self._n_rows > MOST_ROWS:
            raise too_many_rows(self.name)
        self._widths: dict[str, int] = {}
        self._words: dict[str, dict[Any, str]] = {}
        for name, stored in facts["types"].items():
            is_text, width = stored == "string", facts["widths"][name]
            # Stata's long texts, which rows may share, have no width of their own.
            self._widths[name] = longest + 1 if is_text and width <= 1 else width
            # Its .a to .z may have labels too, under their letters.
            pairs = facts["labels"].get(name, ())
            if words := {code: word for code, word in pairs if isinstance(code, str) == is_text}:
                self._words[name] = words
        n_rows = self._n_rows or size // max(sum(self._widths.values()), 1)
        self._room = {name: n_rows * width for name, width in self._widths.items()}
        is_light = size <= SMALL_BYTES and sum(self._room.values()) <= 4 * SMALL_BYTES
        self.is_small = is_light and n_rows * len(self.columns) <= SMALL_CELLS

    def _batches(self, columns: Sequence[str]) -> Iterator[Cells]:
        if sum(self._room[name] for name in columns) > MOST_UNPACKED_BYTES:
            raise too_much_unpacked(self._source)
        labels = self._labels([name for name in columns if name in self._words])
        for rows_above, rows in self._chunks(columns):
            values = [
                labels[name].applied_to(rows[name].combine_chunks())
                if name in labels
                else rows[name]
                for name in columns
            ]
            yield Cells(
                self.name, pa.table(values, list(columns)), None, ".", rows_above=rows_above
            )

    def _labels(self, columns: Sequence[str]) -> dict[str, Labels]:
        chunks = [rows for _, rows in self._chunks(columns, ROWS_JUDGED)] if columns else []
        top = pa.concat_tables(chunks or [pa.table({})], promote_options="default")
        return {
            name: Labels.of(self._words[name], top[name].combine_chunks())
            for name in top.column_names
            if top[name].type in (pa.string(), pa.float64())
        }

    def _chunks(
        self, columns: Sequence[str], most: int = MOST_ROWS + 1
    ) -> Iterator[tuple[int, pa.Table]]:
        width = sum(self._widths[name] + _BYTES_PER_CELL for name in columns)
        most, longest = min(most, self._n_rows or most), max(_BYTES_PER_BATCH // width, 1)
        # A preview needs only the first, and in packed rows each start costs a pass to reach.
        start, length = 0, min(ROWS_JUDGED, longest)
        while (length := min(length, most - start)) > 0:
            with self._explaining_damage():
                rows = self._reader.rows(list(columns), start, length).replace_schema_metadata()
                if len(rows) < length and self._n_rows:
                    raise UnreadableError("it has fewer rows than it says")
            if len(rows):
                yield start, rows
            if len(rows) < length:
                return
            start, length = start + length, longest

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except UnreadableError as fault:
            message = f"{self.name} cannot be read as a file from {_PROGRAMS[self._format]}"
            raise InputError(f"{message}: {fault}.") from None


def _longest_shared_text(file: IO[bytes], name: str) -> int:
    """Return the length of Stata's longest strL, from the section that its map points to."""
    file.seek(0)
    head = file.read(2048)
    if not (found := re.search(rb"(?s)<release>(\d+).*?<byteorder>(.).*?<map>", head)):
        return 0
    order, longest = "<" if found[2] == b"L" else ">", 0
    entry = struct.Struct(order + ("3s9xI" if found[1] == b"117" else "3s13xI"))
    try:
        file.seek(struct.unpack_from(f"{order}14Q", head, found.end())[10] + len("<strls>"))
        while (text := entry.unpack(file.read(entry.size)))[0] == b"GSO":
            longest = max(longest, text[1])
            file.seek(text[1], os.SEEK_CUR)
    except (struct.error, ValueError, OverflowError, OSError):
        raise UnreadableError("it is cut short or damaged") from None
    if longest > MOST_LINE_LENGTH:
        limit = f"the limit of {MOST_LINE_LENGTH / 2**20:g} MB"
        raise InputError(f"{name} has a cell longer than {limit}.")
    return longest


def _seekable(source: Source) -> IO[bytes]:
    """Return a file's own bytes, or else a temporary copy of what it unpacks to."""
    with unpacked(source) as stream:
        head = stream.read(64)
    file = source.path.open("rb")
    if file.read(64) == head:
        return file
    file.close()
    if unpacked_size(source, MOST_UNPACKED_BYTES) > MOST_UNPACKED_BYTES:
        raise too_much_unpacked(source)
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    with unpacked(source) as stream:
        shutil.copyfileobj(stream, copy)
    return copy
