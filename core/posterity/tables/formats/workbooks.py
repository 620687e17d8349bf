"""One sheet of an Excel workbook, as the text that Excel would save."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from typing import IO

import numpy as np

from posterity.errors import InputError
from posterity.progress import stop_if_asked
from posterity.tables.formats import old_workbooks
from posterity.tables.formats.archives import WORKBOOK_PART
from posterity.tables.limits import (
    MOST_SHEET_CELLS,
    MOST_WORKBOOK_BYTES,
    too_large_a_workbook,
    unpacked_size,
)
from posterity.tables.source import Source, only_sheet, unpacked

OLD_EXCEL = b"\xd0\xcf\x11\xe0"

# A cell that has content. Those that only have a style close at once, with "/>".
_CELL_ADDRESS = re.compile(rb"""\sr=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]{0,200}>""")
# A text is stored once, and is copied for each cell that has its number.
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si[\s>/]")
_TEXT_NUMBER = re.compile(rb"""\st=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})<""")
# A program that writes a formula leaves 0 or nothing as its value, and asks Excel to calculate it.
_ASKS_TO_CALCULATE = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_UNCALCULATED = re.compile(
    rb'(<c r="\w{1,17}")[^<>]{0,200}><f[^<>]{0,200}>[^<]*</f>(?:<v>0?</v>|<v ?/>)?</c>'
)
_SAYS_UNCALCULATED = rb'\1 t="inlineStr"><is><t>a formula not yet calculated</t></is></c>'
_XML_BLOCK = 2**22


@dataclass(frozen=True)
class _SavedSheet(Source):
    text: bytes = b""

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        yield io.BytesIO(self.text)


def sheet_as_text(source: Source) -> Source:
    """Return the sheet that the source names, or the only one that holds anything."""
    if unpacked_size(source, MOST_WORKBOOK_BYTES) > MOST_WORKBOOK_BYTES:
        raise too_large_a_workbook(source)
    with unpacked(source) as file:
        content = file.read()
        # Within the block, which explains any damage to the archive.
        rows = old_workbooks.rows_of if content.startswith(OLD_EXCEL) else _rows_of
        text = _as_text(rows(content, source))
    return _SavedSheet(
        source.path,
        source.name,
        decimal_mark=".",
        separator="\t",
        header_row=source.header_row,
        text=text,
    )


def _rows_of(content: bytes, source: Source) -> Iterator[Sequence[object]]:
    from python_calamine import CalamineError, CalamineWorkbook

    _check_size(archive := zipfile.ZipFile(file := io.BytesIO(content)), source)
    file = _with_uncalculated_marked(archive) or file
    try:
        file.seek(0)
        workbook = CalamineWorkbook.from_filelike(file)
        names = workbook.sheet_names
        sheet = lru_cache(1)(partial(workbook.get_sheet_by_name, load_merged_cells=False))
        if source.sheet is None:
            names = [name for name in names if sheet(name).height]
        chosen = sheet(only_sheet(source, names))
        # Empty columns at the left count, as they do when a column is named by its position.
        margin = [""] * (chosen.start or (0, 0))[1]
        yield from ([*margin, *row] for row in (chosen.iter_rows() if chosen.height else ()))
    except CalamineError as error:
        raise InputError(f"{source.name} cannot be read as a workbook: {error}.") from None


def _as_text(rows: Iterator[Sequence[object]]) -> bytes:
    with io.TextIOWrapper(saved := io.BytesIO(), "utf-8", newline="", write_through=True) as text:
        writer = csv.writer(text, delimiter="\t", quoting=csv.QUOTE_ALL)
        for row in rows:
            stop_if_asked()
            writer.writerow(map(_as_saved, row))
        return saved.getvalue()


def _as_saved(cell: object) -> object:
    # Excel stores every number as a float, and an id of 7 must not become "7.0".
    return (
        int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53 else cell
    )


def _with_uncalculated_marked(archive: zipfile.ZipFile) -> io.BytesIO | None:
    """Return a copy in which formulas without a value are words, or None if there are none."""
    parts = archive.namelist()
    if WORKBOOK_PART not in parts or not _ASKS_TO_CALCULATE.search(archive.read(WORKBOOK_PART)):
        return None
    blocks = (block for m in archive.infolist() for block in _overlapping_blocks(archive, m))
    if not any(b"</f>" in block for block in blocks):
        return None
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as marked:
        for part in dict.fromkeys(parts):
            marked.writestr(part, _UNCALCULATED.sub(_SAYS_UNCALCULATED, archive.read(part)))
    return copy


def _check_size(archive: zipfile.ZipFile, source: Source) -> None:
    """Refuse a workbook that would not fit in memory, which its parser cannot recover from."""
    members = archive.infolist()
    if (size := sum(member.file_size for member in members)) > MOST_WORKBOOK_BYTES:
        raise too_large_a_workbook(source)
    shared = (archive.read(m) for m in members if m.filename.endswith("sharedStrings.xml"))
    starts = (match.start() for xml in shared for match in _SHARED_TEXT.finditer(xml + b"<si>"))
    lengths = np.append(np.diff(np.fromiter(starts, np.int64)), 0)
    for member in members:
        last_row = last_column = 0
        for block in _overlapping_blocks(archive, member):
            if addresses := _CELL_ADDRESS.findall(block):
                columns, rows = map(set, zip(*addresses, strict=True))
                last_column = max(last_column, *map(_column_number, columns))
                last_row = max(last_row, *map(int, rows))
            size += lengths.take(list(map(int, _TEXT_NUMBER.findall(block))), mode="clip").sum()
            if last_row * last_column > MOST_SHEET_CELLS or size > MOST_WORKBOOK_BYTES:
                raise too_large_a_workbook(source)


def _overlapping_blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(member) as xml:
        carried = b""
        while block := xml.read(_XML_BLOCK):
            stop_if_asked()
            yield carried + block
            carried = block[-256:]


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: 26 * number + letter - ord("A") + 1, letters, 0)
