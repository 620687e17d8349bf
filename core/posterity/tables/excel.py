"""Rows as an Excel workbook of one sheet (ECMA-376).

The sheet's XML is put together a column at a time, which is ten times quicker than the libraries
that write it a cell at a time.
"""

import re
import sys
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.errors import InputError
from posterity.numerics.numerals import PLAIN_NUMBER, matches
from posterity.tables.packings import add_deflated
from posterity.threads import in_parallel

MOST_EXCEL_ROWS = 2**20 - 1

_MOST_COLUMNS = 2**14
_LONGEST_CELL = 32_767
_TOO_MANY_DIGITS = 1e15
_CELLS_AT_ONCE = 2**17
# What XML cannot hold is written as _x0001_, and so text that already looks so must be too.
_UNWRITABLE = "[\x00-\x08\x0b-\x1f\ufffe\uffff]"
_CODE = f"x[0-9A-Fa-f]{{4}}(?:_|{_UNWRITABLE})"

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_SPREADSHEET = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_MEDIA = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_SHEET = "xl/worksheets/sheet1.xml"


def _relationships(**targets: str) -> str:
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{sort}" Target="{target}"/>'
        for number, (sort, target) in enumerate(targets.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'


_OTHER_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{_MEDIA}.sheet.main+xml"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{_MEDIA}.styles+xml"/>'
        f'<Override PartName="/{_SHEET}" ContentType="{_MEDIA}.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _relationships(officeDocument="xl/workbook.xml"),
    "xl/_rels/workbook.xml.rels": _relationships(
        worksheet="worksheets/sheet1.xml", styles="styles.xml"
    ),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_SPREADSHEET}" xmlns:r="{_RELATIONS}">'
        "<bookViews><workbookView/></bookViews>"
        '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/styles.xml": (
        f'<styleSheet xmlns="{_SPREADSHEET}">'
        '<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills count="2"><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        '<borders count="1"><border/></borders><cellStyleXfs count="1"><xf/></cellStyleXfs>'
        '<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>'
        '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/>'
        "</cellStyles></styleSheet>"
    ),
}
_FROZEN_HEADER = (
    '<sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>'
    "</sheetView></sheetViews>"
)


def write_workbook(
    path: Path,
    names: list[str],
    batches: Iterable[pa.Table],
    n_rows: int,
    numerals: Collection[str],
) -> None:
    """Write columns of numbers, truth values and text, which is never a formula or a link.

    In the columns named as `numerals`, text that a float can hold is written as that number.
    """
    if len(names) > _MOST_COLUMNS:
        raise InputError("The table has too many columns for Excel. Choose CSV.", field="format")
    corner = f"{_letters(len(names) - 1)}{n_rows + 1}"
    opening = f'<worksheet xmlns="{_SPREADSHEET}"><dimension ref="A1:{corner}"/>{_FROZEN_HEADER}'
    # By way of a file, as the archive must know beforehand whether the sheet is over 2 GB.
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        with (sheet := Path(scratch, "sheet.xml")).open("wb") as file:
            file.write(f"{_DECLARATION}{opening}<sheetData>".encode())
            file.write(_rows(0, pa.table([[name] for name in names], names), ()))
            file.writelines(in_parallel(lambda piece: _rows(*piece, numerals), _pieces(batches)))
            file.write(b"</sheetData></worksheet>")
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, part in _OTHER_PARTS.items():
                archive.writestr(name, _DECLARATION + part)
            add_deflated(archive, sheet, _SHEET)


def _pieces(batches: Iterable[pa.Table]) -> Iterator[tuple[int, pa.Table]]:
    """Yield a few megabytes' worth of rows at a time, after the count of those above them."""
    above = 1
    for batch in batches:
        step = _CELLS_AT_ONCE // batch.num_columns
        for start in range(0, len(batch), step):
            yield above + start, batch.slice(start, step)
        above += len(batch)


def _rows(above: int, table: pa.Table, numerals: Collection[str]) -> pa.Buffer:
    numbers = pa.arange(above + 1, above + len(table) + 1).cast(pa.string())
    cells = []
    for position, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        if column.type == pa.string():
            _require_room(column, name, above)
        opening = (f'<c r="{_letters(position)}', numbers)
        cells.append(_cells(opening, column.combine_chunks(), is_numeric=name in numerals))
    rows = pc.binary_join_element_wise(
        '<row r="', numbers, '">', *cells, "</row>", "", null_handling="skip"
    )
    return pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "")[0].as_buffer()


def _cells(opening: tuple[str, pa.Array], values: pa.Array, *, is_numeric: bool) -> pa.Array:
    """Return each value's element, or null if it has none."""

    def elements(before: str, contents: pa.Array | str, after: str = "</v></c>") -> pa.Array:
        return pc.binary_join_element_wise(*opening, before, contents, after, "")

    if values.type == pa.bool_():
        return elements('" t="b"><v>', pc.if_else(values, "1", "0"))
    if pa.types.is_integer(values.type):
        # Excel keeps 15 digits, and would make one id of two long ones.
        is_long = pc.greater_equal(pc.abs(values.cast(pa.float64(), safe=False)), _TOO_MANY_DIGITS)
        if is_long.true_count:
            short = _cells(opening, pc.if_else(is_long, None, values), is_numeric=True)
            return pc.coalesce(short, _cells(opening, values.cast(pa.string()), is_numeric=False))
    if values.type != pa.string():
        numbers = elements('"><v>', values.cast(pa.string()))
        if pc.all(is_finite := pc.is_finite(values), min_count=0).as_py():
            return numbers
        return pc.if_else(is_finite, numbers, elements('" t="e"><v>', "#NUM!"))
    texts = elements(
        '" t="inlineStr"><is><t xml:space="preserve">', _escaped(values), "</t></is></c>"
    )
    if not is_numeric:
        return texts
    plain = pc.if_else(matches(values, f"^{PLAIN_NUMBER}$"), values, None)
    sizes = np.abs(plain.cast(pa.float64()).to_numpy(zero_copy_only=False))
    fits = (sizes >= sys.float_info.min) & np.isfinite(sizes)
    return pc.if_else(fits, elements('"><v>', plain), texts)


def _escaped(texts: pa.Array) -> pa.Array:
    needs_it = matches(texts, f"[&<>]|{_UNWRITABLE}|_{_CODE}")
    if not needs_it.true_count:
        return texts
    escaped = [_escape(text) for text in texts.filter(needs_it).to_pylist()]
    return pc.replace_with_mask(texts, needs_it, pa.array(escaped))


def _escape(text: str) -> str:
    text = re.sub(f"{_UNWRITABLE}|_(?={_CODE})", lambda it: f"_x{ord(it[0]):04X}_", text)
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _require_room(texts: pa.ChunkedArray, name: str, above: int) -> None:
    if (row := pc.index(pc.greater(pc.utf8_length(texts), _LONGEST_CELL), True).as_py()) >= 0:
        raise InputError(
            f"Excel holds {_LONGEST_CELL:,} characters in a cell, and row {above + row:,} of "
            f"{name[:100]!r} has more. Choose CSV or Parquet.",
            field="format",
        )


def _letters(position: int) -> str:
    """Return A for 0, Z for 25 and AA for 26."""
    higher, last = divmod(position, 26)
    return (_letters(higher - 1) if higher else "") + chr(ord("A") + last)
