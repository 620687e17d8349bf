"""P-values as the methods take them: as natural logarithms."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from posterity.arrays import Floats, Ints
from posterity.errors import InputError

LN10 = math.log(10)
_LOG_SMALLEST_FLOAT = math.log(math.ulp(0.0))


def as_log_p(p: ArrayLike | None, log10_p: ArrayLike | None) -> Floats:
    """Return the natural logarithms of P-values that are given in one of two ways.

    NaN stays NaN. A P-value of 0 is one that underflowed, so it is read as the smallest float,
    or as the smallest other P-value if that is smaller still.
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
    if log10_p is None and (tiny := np.flatnonzero(given < sys.float_info.min)).size:
        _restore_from_text(log_p, np.asarray(p), tiny)
    zero = np.isneginf(log_p)
    if zero.any():
        log_p[zero] = np.min(log_p, where=np.isfinite(log_p), initial=_LOG_SMALLEST_FLOAT)
    return log_p


def _restore_from_text(log_p: Floats, given: NDArray[Any], tiny: Ints) -> None:
    """Read again the P-values that were given as text, such as "7e-641", and underflowed."""
    from posterity.scans.log_p import parse_log_p

    for index in tiny:
        if isinstance(text := given.flat[index], str):
            log_p.flat[index] = parse_log_p(str(text))
