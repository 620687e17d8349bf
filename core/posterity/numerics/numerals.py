"""Numbers as people and their spreadsheets write them."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from posterity.arrays import Bools

DecimalMark: TypeAlias = Literal[".", ",", "both"]
"""What a file puts before its decimals. With "both", as with None, each column must show it."""

# "None" is not here: it is a common level of a factor.
MISSING = frozenset({"", ".", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NULL"})
_SPREADSHEET_ERRORS = {"#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}
MISSING_NUMBERS = (
    MISSING | _SPREADSHEET_ERRORS | {"-", "--", "–", "—", "?", "na", "NAN", "-nan", "null", "None"}
)

_FIRST_LOOK, _WORTH_SIFTING = 200, 4000  # cells

PLAIN_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"


def _grouped(mark: str) -> str:
    return rf"^[-+]?[1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+"


def _proves_decimal(mark: str, other: str) -> str:
    """Return a pattern for the numbers that make sense only if `mark` is the decimal mark."""
    forms = (
        rf"(0?|[0-9]{{4,}})[{mark}][0-9]+",  # no group of thousands starts so
        rf"[0-9]+[{mark}]([0-9]{{1,2}}|[0-9]{{4,}})",  # or ends so
        rf"[0-9]+[{mark}][0-9]*[eE][-+]?[0-9]+",
        rf"[1-9][0-9]{{0,2}}([{other}][0-9]{{3}})+([{mark}][0-9]+|[{other}][0-9]{{3}})",
    )
    return rf"^<? ?[-+]?({'|'.join(forms)})%?$"


_PROOFS: dict[DecimalMark, str] = {",": _proves_decimal(",", "."), ".": _proves_decimal(".", ",")}
_RAISED = dict(zip("⁻⁺⁰¹²³⁴⁵⁶⁷⁸⁹", "-+0123456789", strict=True))
_SPACES = r"[ \x{a0}\x{2009}\x{202f}]*"
_TYPOGRAPHY = (
    ("^[−–]", "-"),
    (
        rf"([0-9]){_SPACES}[×xX*·\x{{22c5}}]{_SPACES}10{_SPACES}\^?[({{]?[-−–\x{{2010}}\x{{2011}}]{_SPACES}([0-9]+)[)}}]?$",
        r"\1e-\2",
    ),
    ("([eE])[−–]", r"\1-"),
    (r"([0-9])[ '’\x{a0}\x{2009}\x{202f}]([0-9]{3})", r"\1\2"),
    (r"([0-9])[ '’\x{a0}\x{2009}\x{202f}]([0-9]{3})", r"\1\2"),  # matches do not overlap
    ("([0-9])·([0-9])", r"\1.\2"),
    (r"^([-+0-9.,]+)[ \x{a0}]?%$", r"\1e-2"),
)


def decimal_mark_of(cells: Sequence[str], separator: str) -> DecimalMark | None:
    """Return the decimal mark that these cells of a file prove, if they prove one."""
    votes = {
        mark: sum(map(bool, map(re.compile(proof).match, cells))) for mark, proof in _PROOFS.items()
    }
    if separator == ";" and all(votes.values()):
        return "both"
    winner = max(votes, key=lambda mark: votes[mark])
    # Where commas separate the cells, "1,234" comes from a locale with a decimal point.
    return winner if votes[winner] else "." if separator == "," else None


def respell(cells: pa.ChunkedArray, file_mark: DecimalMark | None) -> pa.ChunkedArray:
    """Return a column with its numbers spelled as Python reads them, and null where missing.

    A cell that is no number is left as it is, and so is `1,234` if neither its column nor its
    file shows which mark is the decimal one.
    """
    cells = without(cells, MISSING_NUMBERS)
    if file_mark in (".", None) and are_plain_numbers(cells):
        return cells
    if 4 * pc.count_distinct(cells[:_FIRST_LOOK]).as_py() > len(cells[:_FIRST_LOOK]):
        return _respell_each(cells, file_mark)
    spellings = pc.unique(cells)
    respelled = _respell_each(pa.chunked_array([spellings]), file_mark)
    return respelled.take(pc.index_in(cells, spellings))


def _respell_each(cells: pa.ChunkedArray, file_mark: DecimalMark | None) -> pa.ChunkedArray:
    if pc.any(matches(cells, "10⁻")).as_py():
        for raised, plain in _RAISED.items():
            cells = pc.replace_substring(cells, raised, plain)
    for pattern, replacement in _TYPOGRAPHY:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    proven = [mark for mark, proof in _PROOFS.items() if pc.any(matches(cells, proof)).as_py()]
    mark = proven[0] if len(proven) == 1 else file_mark
    if mark == "both":  # so 1.234 is as open to doubt as 1,234
        is_open = matches(cells, _grouped(".") + "$")
        cells = pc.if_else(is_open, pc.replace_substring(cells, ".", ","), cells)
    elif mark is not None:
        thousands = "," if mark == "." else "."
        is_grouped = matches(cells, _grouped(thousands) + rf"([{mark}][0-9]+)?$")
        cells = pc.if_else(is_grouped, pc.replace_substring(cells, thousands, ""), cells)
    has_decimal_comma = matches(cells, r"^[^,.]*,[^,.]*$" if mark == "," else _PROOFS[","])
    return pc.if_else(has_decimal_comma, pc.replace_substring(cells, ",", "."), cells)


def are_plain_numbers(cells: pa.ChunkedArray) -> bool:
    """Return whether every cell is a number, or null."""
    try:
        cells[:_FIRST_LOOK].cast(pa.float64())  # a cast that fails still goes through every cell
        cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def is_number(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return which respelled cells are numbers; null where the cell is."""
    return matches(cells, rf"^({PLAIN_NUMBER}|[-+]?(?i:inf|infinity))$")


def matches(cells: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Return which cells match a regular expression; null where the cell is."""
    return pc.match_substring_regex(cells, pattern)


def bytes_at(cells: pa.Array | pa.ChunkedArray, place: int) -> NDArray[np.uint8]:
    """Return one byte of each string, or 0 if it is too short. That of a null means nothing.

    Sifting by this is many times quicker than any of Arrow's tests of text.
    """
    found = [np.empty(0, np.uint8)]
    for chunk in filter(len, getattr(cells, "chunks", [cells])):
        _, offsets, data = chunk.buffers()
        ends = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
        places = place + (ends[1:] if place < 0 else ends[:-1])
        text = np.frombuffer(data or b"\0", np.uint8)
        found.append(text.take(places, mode="clip") * (np.diff(ends) > max(place, ~place)))
    return np.concatenate(found)


def without(cells: pa.ChunkedArray, spellings: frozenset[str]) -> pa.ChunkedArray:
    """Return the cells with null for any of these spellings."""
    return pa.chunked_array([_masked(chunk, spellings) for chunk in cells.chunks], cells.type)


def _masked(cells: pa.Array, spellings: frozenset[str]) -> pa.Array:
    is_listed = _listed(cells, spellings)
    if not is_listed.true_count:
        return cells
    # A struct lends its nulls to its field, which `if_else` would do by copying every cell.
    return pa.StructArray.from_arrays([cells], [""], mask=is_listed).flatten()[0]


def _listed(cells: pa.Array, spellings: frozenset[str]) -> pa.Array:
    if cells.type != pa.string() or len(cells) < _WORTH_SIFTING:
        return pc.is_in(cells, _as_array(spellings))
    # A cell's last byte rules out nearly every number, and far more quickly than a lookup does.
    is_listed = _endings(spellings).take(bytes_at(cells, -1))
    doubtful = np.flatnonzero(is_listed)
    is_listed[doubtful] = pc.is_in(cells.take(doubtful), _as_array(spellings))
    bits = pa.py_buffer(np.packbits(is_listed, bitorder="little"))  # `pa.array` is far slower
    return pa.Array.from_buffers(pa.bool_(), len(cells), [None, bits])


@cache
def _endings(spellings: frozenset[str]) -> Bools:
    return np.isin(np.arange(256), [f"\0{spelling}".encode()[-1] for spelling in spellings])


@cache
def _as_array(spellings: frozenset[str]) -> pa.Array:
    return pa.array(sorted(spellings))
