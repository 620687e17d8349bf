"""Telling a file's format from its first bytes, whatever the file is called."""

from functools import partial

from posterity.errors import InputError
from posterity.tables.formats.archives import JoinedTable, files_in
from posterity.tables.formats.delimited import TextTable
from posterity.tables.formats.parquet import ParquetTable
from posterity.tables.formats.workbooks import sheet_as_text
from posterity.tables.limits import MOST_COLUMNS, Gauge
from posterity.tables.source import Source, unpacked
from posterity.tables.table import Table

PARQUET, ZIP, OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def open_table(source: Source, *, has_header: bool = True) -> Table:
    """Open text, Parquet, a workbook, or a zip archive of any of these, as one table.

    Without a header, the columns are `column 1`, `column 2` and so on.
    """
    return _open(source, gauge=Gauge(source, [source]), has_header=has_header)


def _open(source: Source, *, gauge: Gauge, has_header: bool) -> Table:
    with unpacked(source) as file:
        mark = file.read(4)
    table: Table
    if mark == PARQUET:
        table = ParquetTable(source)
    elif mark == ZIP and (files := files_in(source)):
        open_file = partial(_open, gauge=Gauge(source, files), has_header=has_header)
        table = JoinedTable(source, files, open_file)
    elif mark in (ZIP, OLD_EXCEL):
        table = TextTable(sheet_as_text(source), gauge, has_header=has_header)
    else:
        table = TextTable(source, gauge, has_header=has_header)
    if len(table.columns) > MOST_COLUMNS:
        raise InputError(f"{source.name} has more than the limit of {MOST_COLUMNS:,} columns.")
    return table
