"""A result's journal tables, figures and methods paragraph, for Word and Excel."""

import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from posterity.drawing import render
from posterity.kind import Kind
from posterity.manuscript import JournalTable, Manuscript
from posterity.result import Result, as_arrow, as_rows
from posterity.saved.writeup import Writeup

if TYPE_CHECKING:
    from docx.document import Document
    from docx.table import _Cell

ManuscriptFormat: TypeAlias = Literal["docx", "xlsx"]

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MARGIN, _LETTER, _LONGEST_NAME = 0.7, 0.057, 36  # inches, inches, and letters


def write_manuscript(
    path: Path, file_format: ManuscriptFormat, kind: Kind[Any], result: Result, methods: Writeup
) -> bool:
    """Write the file, and return whether the result has anything for one."""
    if (manuscript := kind.manuscript and kind.manuscript(result)) is None:
        return False
    if file_format == "xlsx":
        _write_workbook(path, manuscript, result, methods)
    else:
        _document(manuscript, kind, result, methods).save(str(path))
    return True


def add_manuscripts(folder: Path, kind: Kind[Any], result: Result, methods: Writeup) -> None:
    """Write it in each format to a result's folder, if it has one."""
    for file_format in get_args(ManuscriptFormat):
        write_manuscript(folder / f"manuscript.{file_format}", file_format, kind, result, methods)


def _document(
    manuscript: Manuscript, kind: Kind[Any], result: Result, methods: Writeup
) -> "Document":
    import docx
    from docx.enum.section import WD_ORIENT
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Inches, Pt

    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    page, normal = document.sections[0], document.styles["Normal"]
    normal.font.name, normal.font.size = "Times New Roman", Pt(10)
    small = document.styles.add_style("Table Text", WD_STYLE_TYPE.PARAGRAPH)
    small.base_style, small.font.size = normal, Pt(8.5)
    small.paragraph_format.space_before = small.paragraph_format.space_after = Pt(1)
    sides = [8.5, 11]
    if _LETTER * max(sum(_lengths(table)) for table in manuscript.tables) > sides[0] - 2 * _MARGIN:
        page.orientation, sides = WD_ORIENT.LANDSCAPE, sides[::-1]
    page.page_width, page.page_height = map(Inches, sides)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Inches(_MARGIN)
    width, height = (Inches(side - 2 * _MARGIN) for side in sides)

    def add_caption(opening: str, text: str) -> None:
        caption = document.add_paragraph()
        caption.paragraph_format.space_before, caption.paragraph_format.keep_with_next = (
            Pt(18),
            True,
        )
        caption.add_run(opening).bold = True
        caption.add_run(_clean(text))

    for number, table in enumerate(manuscript.tables, 1):
        add_caption(f"Table {number}. ", table.title)
        _add_table(document, table)
        for note in table.notes:
            document.add_paragraph(_clean(note), small)
    drawn = ((render(kind.figures[name], result, "png"), name) for name in manuscript.figures)
    for number, (picture, name) in enumerate((one for one in drawn if one[0]), 1):
        add_caption(f"Figure {number}. ", manuscript.figures[name])
        shape = document.add_picture(io.BytesIO(picture or b""))
        scale = min(1, width / shape.width, 0.9 * height / shape.height)
        shape.width, shape.height = Pt(shape.width.pt * scale), Pt(shape.height.pt * scale)
    for heading, texts in _prose(result, methods).items():
        add_caption(heading, "")
        for text in texts:
            document.add_paragraph(_clean(text))
    return document


def _add_table(document: "Document", table: JournalTable) -> None:
    """Add a table with rules only around its headings and at its foot, as journals have them."""
    from docx.enum.text import WD_ALIGN_PARAGRAPH
    from docx.oxml import OxmlElement
    from docx.shared import Inches, Pt

    grid = document.add_table(0, len(table.headings))
    grid.autofit = False
    for column, length in zip(grid.columns, _lengths(table), strict=True):
        column.width = Inches(_LETTER * length)
    style = document.styles["Table Text"]
    for line in (None, *table.lines):
        row = grid.add_row()
        texts = table.headings if line is None else (line.name, *line.cells)
        for place, cell in enumerate(cells := row.cells):
            paragraph = cell.paragraphs[0]
            paragraph.style = style
            run = paragraph.add_run(_clean(texts[place]) if place < len(texts) else "")
            run.bold = line is None or line.is_heading
            if place:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            elif line:
                paragraph.paragraph_format.left_indent = Pt(9 * line.depth)
                paragraph.add_run(line.marks).font.superscript = True
        if line is None:
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))  # repeats on each page
            _rule(cells, "top", "bottom")
    _rule(cells, "bottom")


def _rule(cells: "tuple[_Cell, ...]", *sides: str) -> None:
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    for cell in cells:
        borders: Any = OxmlElement("w:tcBorders")
        cell._tc.get_or_add_tcPr().append(borders)
        for side in sides:
            borders.append(OxmlElement(f"w:{side}", {qn("w:val"): "single", qn("w:sz"): "6"}))


def _write_workbook(path: Path, manuscript: Manuscript, result: Result, methods: Writeup) -> None:
    """Write each table as it reads, the numbers behind the first, and the methods."""
    import xlsxwriter

    with xlsxwriter.Workbook(path) as book:
        bold, right = book.add_format({"bold": True}), book.add_format({"align": "right"})
        ruled = {"bold": True, "top": 1, "bottom": 1, "text_wrap": True}
        for number, table in enumerate(manuscript.tables, 1):
            sheet = _new_sheet(book, f"Table {number}")
            sheet.write(0, 0, table.title, bold)
            sheet.write(2, 0, table.headings[0], book.add_format(ruled))
            sheet.write_row(2, 1, table.headings[1:], book.add_format(ruled | {"align": "right"}))
            for row, line in enumerate(table.lines, 3):
                style = book.add_format({"bold": line.is_heading, "indent": line.depth})
                sheet.write(row, 0, line.name + (line.marks and f" ({line.marks})"), style)
                sheet.write_row(row, 1, line.cells, right)
            sheet.write_column(len(table.lines) + 4, 0, table.notes)
            for place, length in enumerate(_lengths(table)):
                sheet.set_column(place, place, length + 2)
        numbers, sheet = result.tables[manuscript.tables[0].source], _new_sheet(book, "Numbers")
        sheet.write_row(0, 0, numbers.columns, bold)
        for row, values in enumerate(as_rows(as_arrow(numbers)), 1):
            sheet.write_row(row, 0, values.values())
        sheet = _new_sheet(book, "Methods")
        sheet.set_column(0, 0, 150, book.add_format({"text_wrap": True, "valign": "top"}))
        prose = _prose(result, methods).items()
        sheet.write_column(0, 0, [text for heading, texts in prose for text in (heading, *texts)])


def _new_sheet(book: Any, name: str) -> Any:
    """Return a sheet in which text stays text, though it look like a formula or a link."""
    sheet = book.add_worksheet(name)
    sheet.add_write_handler(str, type(sheet).write_string)
    return sheet


def _prose(result: Result, methods: Writeup) -> dict[str, list[str]]:
    sections = {
        "Statistical methods": [methods.paragraph],
        "References": list(methods.references),
        "Notes on this analysis, for its authors": list(result.warnings),
    }
    return {heading: texts for heading, texts in sections.items() if texts}


def _lengths(table: JournalTable) -> list[int]:
    """Return each column's width in letters. Headings and long names may wrap."""
    lengths = [1 + max(map(len, heading.split()), default=0) for heading in table.headings]
    for line in table.lines:
        texts = (" " * 2 * line.depth + line.name)[:_LONGEST_NAME], *line.cells
        for place, text in enumerate(texts):
            lengths[place] = max(lengths[place], len(text))
    return [length + 3 for length in lengths]


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
