"""A column of P-values as natural logarithms, without passing through a float."""

import math
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Bools, Floats
from posterity.numerics.log_p import OUT_OF_RANGE, SMALLEST_FULL_FLOAT, log_of_numeral
from posterity.numerics.numerals import matches
from posterity.tables.cells import Cells

_BELOW = r"^(<=|<|≤) *"
_ROUNDED_TO_ZERO = re.compile(r"0?\.(0{2,})")


def read_log_p(cells: Cells, column: str) -> tuple[Floats, Bools]:
    """Return a column's P-values as natural logarithms, and which of them are only upper bounds.

    `<2e-16` is a bound, and so is a zero: `0.000` means below 0.0005, and `0` gives minus infinity.
    """
    is_bound = np.zeros(cells.n_rows, np.bool_)
    if cells.is_text(column) and _has_bounds(cells.values[column].cast(pa.string())):
        numerals = cells.numerals(column)
        is_bound |= matches(numerals, _BELOW).fill_null(False).to_numpy()
        p = cells.parse(column, pc.replace_substring_regex(numerals, _BELOW, ""))
    else:
        p = cells.numbers(column)
    if (outside := (p < 0) | (p > 1)).any():
        fault = OUT_OF_RANGE
        if outside.sum() > 0.2 * cells.n_rows > 1:
            fault += f". If these are logarithms, give the option column as log10_p={column}"
        raise cells.complaint(column, int(outside.argmax()), fault)

    with np.errstate(divide="ignore"):
        log_p = np.log(p)
    if cells.is_text(column) and (tiny := np.flatnonzero(p < SMALLEST_FULL_FLOAT)).size:
        typed = pc.replace_substring_regex(cells.numerals(column).take(tiny), _BELOW, "")
        for row, numeral in zip(tiny, typed.to_pylist(), strict=True):
            if zeros := _ROUNDED_TO_ZERO.fullmatch(numeral):
                log_p[row], is_bound[row] = math.log(0.5) - len(zeros[1]) * math.log(10), True
            elif (exact := log_of_numeral(numeral)) is not None:
                log_p[row] = exact
            else:
                raise cells.complaint(column, int(row), OUT_OF_RANGE)
    return log_p, is_bound | np.isneginf(log_p)


def log_of_zero(stored: pa.DataType) -> float:
    """Return the logarithm of what a 0 is below, in a type that is narrower than a double."""
    if pa.types.is_decimal(stored):
        return -stored.scale * math.log(10) if stored.scale else -math.inf
    if stored in (pa.float16(), pa.float32()):
        return math.log(np.finfo(stored.to_pandas_dtype()).smallest_subnormal)
    return -math.inf


def _has_bounds(texts: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.starts_with(texts, mark)).as_py() for mark in "<≤")
