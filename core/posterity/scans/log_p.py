"""P-values from their text to their natural logarithm, without passing through a float."""

import math
import re
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Bools, Floats
from posterity.errors import InputError
from posterity.numerics.numerals import PLAIN_NUMBER, matches, respell
from posterity.tables.cells import Cells

_SMALLEST_FLOAT = sys.float_info.min
_LONGEST_EXPONENT = 9  # digits
_BELOW = r"^(<=|<|≤) *"
_ROUNDED_TO_ZERO = re.compile(r"0?\.(0{2,})")
_OUT_OF_RANGE = "is not a P-value: it is outside [0, 1]"


def parse_log_p(text: str) -> float:
    """Return the natural logarithm of one typed P-value, such as `0.03` or `7e-641`."""
    numeral = respell(pa.chunked_array([[text.strip()]]), None)[0].as_py() or ""
    if not re.fullmatch(PLAIN_NUMBER, numeral):
        raise InputError(f"{text!r} is not a P-value. Write one as 0.03 or 5e-8.", field="p")
    if not 0 <= float(numeral) <= 1 or (log_p := _log_of(numeral)) is None:
        raise InputError(f"{text!r} {_OUT_OF_RANGE}.", field="p")
    if log_p == -math.inf:
        message = "A P-value is never exactly 0. Give its digits, however small, as in 7e-641."
        raise InputError(message, field="p")
    return log_p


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
        fault = _OUT_OF_RANGE
        if outside.sum() > 0.2 * cells.n_rows > 1:
            fault += f". If these are logarithms, give the option column as log10_p={column}"
        raise cells.complaint(column, int(outside.argmax()), fault)

    with np.errstate(divide="ignore"):
        log_p = np.log(p)
    if cells.is_text(column) and (tiny := np.flatnonzero(p < _SMALLEST_FLOAT)).size:
        typed = pc.replace_substring_regex(cells.numerals(column).take(tiny), _BELOW, "")
        for row, numeral in zip(tiny, typed.to_pylist(), strict=True):
            if zeros := _ROUNDED_TO_ZERO.fullmatch(numeral):
                log_p[row], is_bound[row] = math.log(0.5) - len(zeros[1]) * math.log(10), True
            elif (exact := _log_of(numeral)) is not None:
                log_p[row] = exact
            else:
                raise cells.complaint(column, int(row), _OUT_OF_RANGE)
    return log_p, is_bound | np.isneginf(log_p)


def log_of_zero(stored: pa.DataType) -> float:
    """Return the logarithm of what a 0 is below, in a type that is narrower than a double."""
    if pa.types.is_decimal(stored):
        return -stored.scale * math.log(10) if stored.scale else -math.inf
    if stored in (pa.float16(), pa.float32()):
        return math.log(np.finfo(stored.to_pandas_dtype()).smallest_subnormal)
    return -math.inf


def bound_zeros(log_p: Floats) -> None:
    """Give each P-value of 0 the smallest float's logarithm, or the smallest other one's."""
    if (is_zero := np.isneginf(log_p)).any():
        log_p[is_zero] = np.min(log_p, where=np.isfinite(log_p), initial=math.log(_SMALLEST_FLOAT))


def _has_bounds(texts: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.starts_with(texts, mark)).as_py() for mark in "<≤")


def _log_of(numeral: str) -> float | None:
    """Return the natural logarithm of a number of any smallness, or None if it is negative."""
    if float(numeral) >= _SMALLEST_FLOAT:
        return math.log(float(numeral))
    mantissa, _, exponent = numeral.lower().partition("e")
    whole, _, decimals = mantissa.lstrip("+-").partition(".")
    digits = (whole + decimals).lstrip("0")
    if not digits or len(exponent.lstrip("+-0")) > _LONGEST_EXPONENT:
        return -math.inf
    if mantissa.startswith("-"):
        return None
    power = float(exponent or 0) - len(decimals) + len(digits)
    return math.log(float(f"0.{digits}")) + power * math.log(10)
