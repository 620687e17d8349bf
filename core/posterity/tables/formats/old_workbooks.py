"""One sheet of an .xls workbook, whose empty cells must take no room."""

import io
from collections.abc import Iterator
from datetime import time
from typing import Any

from posterity.errors import InputError
from posterity.progress import stop_if_asked
from posterity.tables.limits import MOST_SHEET_CELLS, MOST_WORKBOOK_BYTES, too_large_a_workbook
from posterity.tables.source import Source, only_sheet

# A full sheet of the old format, which no real table is, would pass the limit for new ones.
_MOST_CELLS = MOST_SHEET_CELLS // 2


def rows_of(content: bytes, source: Source) -> Iterator[list[object]]:
    """Yield the rows of the sheet that the source names, or of the only one that holds anything."""
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content, on_demand=True, ragged_rows=True, logfile=io.StringIO()
        )
        names = book.sheet_names()
        if source.sheet is None:
            names = list(_filled(book, source))
        sheet = book.sheet_by_name(only_sheet(source, names))
        texts = (cell for at in range(sheet.nrows) for cell in sheet.row_values(at))
        size = sum(len(cell) for cell in texts if isinstance(cell, str))
        if sheet.nrows * sheet.ncols > _MOST_CELLS or size > MOST_WORKBOOK_BYTES:
            raise too_large_a_workbook(source)
        for at in range(sheet.nrows):
            row = [_value(cell, book.datemode) for cell in sheet.row(at)]
            yield row + [""] * (sheet.ncols - len(row))
    except InputError:
        raise
    except Exception as error:  # the library meets damage with whatever error it comes to
        stop_if_asked()
        raise InputError(f"{source.name} cannot be read as a workbook: {error}.") from None


def _filled(book: Any, source: Source) -> Iterator[str]:
    for name in book.sheet_names():
        stop_if_asked()
        sheet = book.sheet_by_name(name)
        if sheet.nrows * sheet.ncols > _MOST_CELLS:
            raise too_large_a_workbook(source)
        book.unload_sheet(name)
        if sheet.nrows:
            yield name


def _value(cell: Any, date_mode: int) -> object:
    import xlrd

    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(cell.value, date_mode)
        if cell.value < 1:
            return moment.time()
        return moment.date() if moment.time() == time() else moment
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    return "" if cell.ctype == xlrd.XL_CELL_ERROR else cell.value
