"""P-values as natural logarithms, from numbers, from text of any smallness, or from z or t."""

import math
import re
import sys

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from scipy import special

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.numerics.numerals import PLAIN_NUMBER, respell
from posterity.numerics.tails import f_log_sf

LN10 = math.log(10)
SMALLEST_FULL_FLOAT = sys.float_info.min
"""Below this a float loses digits, so a P-value is read again from its text."""
LARGEST_READ_STATISTIC = 1e100
OUT_OF_RANGE = "is not a P-value: it is outside [0, 1]"

_LONGEST_EXPONENT = 9  # digits


def as_log_p(p: ArrayLike | None, log10_p: ArrayLike | None) -> Floats:
    """Return the natural logarithms of P-values that are given in one of two ways.

    NaN stays NaN, and 0 is read as the smallest float.
    """
    if (p is None) == (log10_p is None):
        raise InputError("Give the P-values either as p or as log10_p.", field="p")
    name, least, most = ("p", 0, 1) if log10_p is None else ("log10_p", -math.inf, 0)
    given = np.asarray(p if log10_p is None else log10_p, dtype=np.float64)
    outside = np.flatnonzero((given < least) | (given > most))
    if outside.size:
        place = f"{name}[{outside[0]}]" if given.ndim else name
        message = f"{place} is {given.flat[outside[0]]:g}, but a P-value lies between 0 and 1."
        raise InputError(message, field=name)
    with np.errstate(divide="ignore"):
        log_p = np.asarray(np.log(given) if log10_p is None else given * LN10)
    if log10_p is None and (tiny := np.flatnonzero(given < SMALLEST_FULL_FLOAT)).size:
        for index, typed in zip(tiny, np.asarray(p).flat[tiny], strict=True):
            if isinstance(typed, str):
                log_p.flat[index] = parse_log_p(str(typed))
    bound_zeros(log_p, math.ulp(0.0))
    return log_p


def bound_zeros(log_p: Floats, floor: float) -> None:
    """Replace each P-value of 0, which underflowed, by the floor or any P-value that is smaller."""
    if (is_zero := log_p == -np.inf).any():
        log_p[is_zero] = np.min(log_p, where=np.isfinite(log_p), initial=math.log(floor))


def two_sided_log_p(statistic: Floats, df: Floats | None = None) -> Floats:
    """Return the natural logarithm of the two-sided P-value of z, or of t on these df."""
    size = np.minimum(np.abs(statistic), LARGEST_READ_STATISTIC)
    if df is None:
        return np.minimum(special.log_ndtr(-size) + math.log(2), 0)
    return f_log_sf(size**2, 1.0, df)


def parse_log_p(text: str) -> float:
    """Return the natural logarithm of one typed P-value, such as `0.03` or `7e-641`."""
    numeral = respell(pa.chunked_array([[text.strip()]]), None)[0].as_py() or ""
    if not re.fullmatch(PLAIN_NUMBER, numeral):
        raise InputError(f"{text!r} is not a P-value. Write one as 0.03 or 5e-8.", field="p")
    if not 0 <= float(numeral) <= 1 or (log_p := log_of_numeral(numeral)) is None:
        raise InputError(f"{text!r} {OUT_OF_RANGE}.", field="p")
    if log_p == -math.inf:
        message = "A P-value is never exactly 0. Give its digits, however small, as in 7e-641."
        raise InputError(message, field="p")
    return log_p


def log_of_numeral(numeral: str) -> float | None:
    """Return the natural logarithm of a number of any smallness, or None if it is negative."""
    if float(numeral) >= SMALLEST_FULL_FLOAT:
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
