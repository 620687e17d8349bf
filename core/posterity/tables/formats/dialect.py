"""Where the table is in a text, and what separates its cells, judged from the first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, islice, zip_longest

import numpy as np

from posterity.errors import InputError
from posterity.numerics.numerals import MISSING_NUMBERS, DecimalMark, decimal_mark_of
from posterity.tables.formats.text import has_open_quote
from posterity.tables.table import numbered

# By preference: a semicolon file may have a comma in every row, and any file may have spaces.
_SEPARATORS = ("\t", ";", ",", "|", " ")
_ROWS_SAMPLED = 200
_LINES_SEARCHED = 100_000  # for those rows, among blank lines and notes
_CELLS_SAMPLED = 20_000
_MOST_HEADINGS = 4  # the header, and titles of just its width
_NUMBER_LIKE = re.compile(r"[<>≤]? ?[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?|[-+]?[iI]nf")
# 0.004**, 3.2 × 10–8, 0.70 (0.55-0.89), 1 (reference) and t(28) = 2.2, none of which is a heading.
_PRINTED = re.compile(
    r"[<≤]? ?[-+−–]?[.,]?\d[\d.,·]*( ?[*†‡]+|\s?[×x·]\s?10.*|[*†‡]* ?[(\[±] ?[-+−–]?\d*[.,·]\d.*)"
    r"|1[.,0]* ?\([Rr]ef.*"
    r"|(?i:[ztfr]|chi2|χ[2²]) ?[(\[]?[\d., ]*[)\]]? ?= ?[-−–]?\d*\.\d.*"
)
_UNIT = re.compile(r"-+|\(\D.*\)|\[\D.*\]")  # or a rule under the header
COMMENT = re.compile(r"#(?![0-9]|N/?A\b)")  # if its line does not fit the table either
_LINE = re.compile(r".*\n")
_SPACE, _LINE_END = b" \n"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How to cut a text into a table."""

    separator: str
    lines_above: int
    """How many lines come before the first row of values."""
    names: tuple[str | None, ...]
    """One for each cell of a row: `""` for R's row names, None for a column of nothing."""
    decimal_mark: DecimalMark | None
    has_quoting: bool
    header_line: str | None
    """The header as it was written, if no row of values could be the same."""


@dataclass(frozen=True)
class _Row:
    cells: list[str]
    first_line: int
    last_line: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_units(self) -> bool:
        # Perseus describes its columns in rows that begin so.
        return self.cells[0].startswith("#!{") or all(map(_UNIT.fullmatch, self.filled))

    @property
    def is_wordy(self) -> bool:
        return not any(_is_value(cell) or _PRINTED.fullmatch(cell) for cell in self.filled)

    @property
    def has_number(self) -> bool:
        return any(_NUMBER_LIKE.fullmatch(cell) or _PRINTED.fullmatch(cell) for cell in self.filled)


@dataclass(frozen=True)
class _Reading:
    """The first rows as one separator cuts them, from the header on."""

    separator: str
    width: int
    rows: list[_Row]
    above: _Row | None = None
    """The row before the header."""

    @property
    def merit(self) -> tuple[bool, ...]:
        regular = sum(len(row.cells) == self.width for row in self.rows[1:])
        is_regular = regular >= 0.8 * (len(self.rows) - 1)
        # R's row names have no heading, and Web of Science ends each row but the header in a tab.
        n_headings = len(self.rows[0].cells)
        fits = n_headings == self.width or (
            is_regular and n_headings > 1 and self.separator == "\t"
        )
        # Spaces may part the header's names and tabs the rows' cells.
        has_lost_header = (
            self.above is not None
            and self.rows[0].has_number
            and len(" ".join(self.above.cells).split()) == self.width
        )
        return self.width > 1, fits and not has_lost_header, is_regular


def close_gaps(lines: bytes) -> bytes:
    """Return space-aligned lines with one space between cells and none at the ends."""
    codes = np.frombuffer(b"\n" + lines.replace(b"\t", b" "), np.uint8)
    # Of each run of spaces the last is kept, and then only if a cell is on both sides of it.
    is_space = codes == _SPACE
    is_spare = is_space[:-1] & (is_space[1:] | (codes[1:] == _LINE_END))
    if is_spare.any():
        codes = codes[np.append(~is_spare, True)]
    is_indent = (codes[1:] == _SPACE) & (codes[:-1] == _LINE_END)
    return (codes[1:][~is_indent] if is_indent.any() else codes[1:]).tobytes()


def find_dialect(head: str, separator: str | None, header_row: int | None) -> Dialect | None:
    """Return the dialect of a text that begins with these lines, or None if they hold nothing.

    What is not given is worked out. A `header_row` of 0 says that there is no header.
    """
    has_header = header_row != 0
    # With no header to agree with them, spaces are as likely to be inside the names of a list.
    tried = [separator] if separator else _SEPARATORS if has_header else _SEPARATORS[:-1]
    found = (_read_from(head, one, header_row) if header_row else _read(head, one) for one in tried)
    if not (readings := [reading for reading in found if reading]):
        if header_row:
            message = f"Line {header_row} is empty, so it cannot be the header_row."
            raise InputError(message, field="header_row")
        return None
    best = max(readings, key=lambda reading: reading.merit)
    if has_header and not separator and (heading := _doubtful_heading(best, head)):
        raise InputError(
            f"The header has a name fewer than the rows have cells, and {heading!r} could be two. "
            "If they are, give the option separator as space. If the first column has no name, "
            "give it as tab.",
            field="separator",
        )
    if not has_header:
        best = _Reading(best.separator, best.width, _first_rows(head, best.separator))
    first, *rest = best.rows
    has_header &= bool(header_row) or not all(_is_value(cell) for cell in first.filled)
    last_above, header = first, first.cells
    if has_header and best.above and _are_one_header(best.above, first):
        header = _joined(best.above, first)
    elif has_header and not header_row and _has_second_row(first, rest):
        header = _joined(first, last_above := rest.pop(0))
    while has_header and rest and rest[0].is_units:
        if last_above.is_units and not rest[0].cells[0].startswith("#!{"):
            break
        last_above = rest.pop(0)
    body = [row.cells for row in (rest if has_header else best.rows)]
    sample = list(islice((cell for cells in body for cell in cells), _CELLS_SAMPLED))
    line = next(islice(_LINE.finditer(head), first.first_line - 1, None))[0][:-1]
    return Dialect(
        separator=best.separator,
        lines_above=last_above.last_line if has_header else first.first_line - 1,
        names=_names(header if has_header else None, body, best.width),
        decimal_mark=decimal_mark_of(sample, best.separator),
        has_quoting=_has_quoting(head),
        header_line=line if has_header and best.width > 1 and not has_open_quote(line) else None,
    )


def _has_second_row(header: _Row, below: list[_Row]) -> bool:
    if len(below) < 2 or all(header.cells[1:]) or below[0].is_units:
        return False
    return below[1].has_number and _are_one_header(header, below[0])


def _are_one_header(upper: _Row, lower: _Row) -> bool:
    """Return whether one row's names stand over another's, which are not enough by themselves."""
    if len(upper.cells) > len(lower.cells) or upper.last_line + 1 != lower.first_line:
        return False
    has_gaps = any(over and not under for over, under in zip_longest(upper.cells, lower.cells))
    has_repeats = len(set(lower.filled)) < len(lower.filled)
    return any(upper.cells[1:]) and upper.is_wordy and lower.is_wordy and (has_gaps or has_repeats)


def _joined(upper: _Row, lower: _Row) -> list[str]:
    """Return the lower names, each that is repeated with its group's before it."""
    counts = Counter(lower.filled)
    groups: Iterator[str] = accumulate(upper.cells, lambda group, cell: cell or group)
    return [
        f"{group} {under}".strip() if counts[under] > 1 else under or over
        for group, over, under in zip_longest(groups, upper.cells, lower.cells, fillvalue="")
    ]


def _doubtful_heading(reading: _Reading, head: str) -> str | None:
    """Return the heading whose space would, as a tab, give the heading that the header lacks.

    If it is one name, the first column is R's row names, and every other has another heading.
    """
    header, *body = reading.rows
    spaced = [cell for cell in header.cells if len(cell.split()) > 1]
    is_short = reading.separator == "\t" and len(header.cells) == reading.width - 1
    n_words = sum(len(cell.split()) for cell in header.cells)
    ends_in_tabs = not any(row.cells[-1] for row in body)
    if not is_short or n_words != reading.width or ends_in_tabs or not spaced:
        return None
    return None if f'"{spaced[0]}"' in head else spaced[0]


def _has_quoting(head: str) -> bool:
    # Web of Science writes a title's quotes as they are, even one that is never closed.
    return not head.startswith("PT\tAU\t")


def _read(head: str, separator: str) -> _Reading | None:
    rows = _first_rows(head, separator)
    if not rows:
        return None
    widths = Counter(len(row.cells) for row in rows[len(rows) // 2 :])
    width = widths.most_common(1)[0][0]
    if len(rows) == 2 and separator != " ":
        width = max(len(row.cells) for row in rows)
    start = _header_position(rows, width)
    if start is None or (separator == "," and _is_one_column_of_decimals(rows[start:], width)):
        return None
    # A body that is narrower than a header just above it has lost cells, or its file is cut short.
    above = rows[start - 1] if start else None
    if above and above.is_wordy and not rows[start].is_wordy and len(above.cells) > width:
        return (
            _Reading(separator, len(above.cells), rows[start - 1 :]) if separator != " " else None
        )
    return _Reading(separator, width, rows[start:], above)


def _read_from(head: str, separator: str, header_row: int) -> _Reading | None:
    """Return the rows from a line that the user says is the header."""
    rows = _first_rows(head, separator, from_line=header_row - 1)
    above = rows.pop(0) if rows and rows[0].first_line < header_row else None
    if not rows or rows[0].first_line != header_row:
        return None
    n_names = len(rows[0].cells)
    width = Counter(len(row.cells) for row in rows[1:] or rows).most_common(1)[0][0]
    return _Reading(separator, width if width == n_names + 1 else n_names, rows, above)


def _first_rows(head: str, separator: str, from_line: int = 1) -> list[_Row]:
    skipped = max(from_line - 1, 0)
    lines = (line[0] for line in islice(_LINE.finditer(head), skipped, skipped + _LINES_SEARCHED))
    if separator == " ":
        lines = (close_gaps(line.encode()).decode() if line.strip() else "\n" for line in lines)
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if _has_quoting(head) else csv.QUOTE_NONE,
    )
    rows: list[_Row] = []
    lines_read = skipped
    try:
        for cells in reader:
            row = _Row([cell.strip() for cell in cells], lines_read + 1, skipped + reader.line_num)
            lines_read = row.last_line
            is_remark = rows and len(rows[-1].cells) > len(cells) == 1 and COMMENT.match(cells[0])
            if row.filled and not (is_remark or row.cells[0].startswith("##")):
                rows.append(row)
            if len(rows) == _ROWS_SAMPLED:
                break
    except csv.Error:
        pass  # a cell longer than the csv module allows ends the sample, not the table
    return rows


def _header_position(rows: list[_Row], width: int) -> int | None:
    """Return the position of the first row that is as wide as the table and is not a title."""
    fullest = max(len(row.filled) for row in rows if len(row.cells) == width)
    fitting = [
        position
        for position, row in enumerate(rows)
        if len(row.cells) in (width, width - 1) and not _is_padded_title(row, width, fullest)
    ]
    if not fitting:
        return None
    # A title may be as wide as the table by chance: then the header is the last row of words.
    first_numbers = next((at for at in fitting[1:] if rows[at].has_number), None)
    if first_numbers is None:
        return fitting[0]
    above = [at for at in fitting if at < first_numbers and not rows[at].is_units] or fitting
    # Unless rows of words are many, or are usual below, and so are values.
    below = [rows[at] for at in fitting if at >= first_numbers]
    n_wordy = sum(row.is_wordy and row.cells != rows[above[-1]].cells for row in below)
    if len(above) > _MOST_HEADINGS or n_wordy > 0.2 * len(below):
        return fitting[0]
    above = [at for at in above if rows[at].is_wordy] or above
    return max(reversed(above), key=lambda at: len(rows[at].filled))


def _is_padded_title(row: _Row, width: int, fullest: int) -> bool:
    only_first_cell = bool(row.cells[0]) and len(row.filled) == 1 and len(row.cells) == width
    return (only_first_cell and fullest > 1) or 2 * len(row.filled) < fullest


def _is_one_column_of_decimals(rows: list[_Row], width: int) -> bool:
    """Return whether the commas are decimal commas, as in `p` over `0,05`."""
    header_is_one_word = len(rows[0].cells) == 1 or not rows[0].is_wordy
    joined = (",".join(row.cells) for row in rows[1:])
    return width == 2 and header_is_one_word and all(_is_decimal(cell) for cell in joined)


def _is_decimal(cell: str) -> bool:
    return _is_value(cell) and "." not in cell


def _is_value(cell: str) -> bool:
    return cell in MISSING_NUMBERS or _NUMBER_LIKE.fullmatch(cell) is not None


def _names(header: list[str] | None, body: list[list[str]], width: int) -> tuple[str | None, ...]:
    def is_empty(position: int) -> bool:
        return not any(cells[position] for cells in body if len(cells) == width)

    given = header or [""] * width
    if len(given) < width:
        # Either each row ends in a separator, or this is R's write.table with its row names.
        given = [*given, ""] if is_empty(width - 1) else ["", *given]
    names: list[str | None] = []
    for position, name in enumerate(given):
        if name:
            names.append(" ".join(name.split()))
        elif is_empty(position):
            names.append(None)
        else:
            names.append(
                "" if header and not any(names) and "" not in names else f"column {position + 1}"
            )
    return numbered(names)
