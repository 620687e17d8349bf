"""Some of a table's rows, with each number as the range that would be printed so."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from posterity.arrays import Floats
from posterity.numerics.log_p import LN10
from posterity.scans.names import Candidate
from posterity.scans.printed import part_of
from posterity.tables.table import Table

_ROWS = 300
_NUMERAL = (
    r"^(?P<below><=?|≤)? *(?P<number>[-+]?(?P<whole>[0-9]*)\.?(?P<decimals>[0-9]*)"
    r"(?:[eE](?P<exponent>[-+]?[0-9]{1,5}))?)$"
)
_TINY = 1e-300
LARGEST_ZERO = 0.01
"""A P-value printed as a bare 0 may have been rounded at any digit, but is not above this."""


class Span(NamedTuple):
    """The least and the most that each row's number can be."""

    low: Floats
    high: Floats

    @property
    def middle(self) -> Floats:
        return (self.low + self.high) / 2

    @property
    def size(self) -> "Span":
        """The span of the absolute value."""
        return Span(
            np.maximum(np.maximum(self.low, -self.high), 0), np.maximum(-self.low, self.high)
        )

    @property
    def sign(self) -> Floats:
        """1 or -1, or 0 where it may be either."""
        return np.where(self.low > 0, 1.0, np.where(self.high < 0, -1.0, 0.0))

    def log(self) -> "Span":
        return Span(np.log(np.maximum(self.low, 0)), np.log(self.high))

    def root(self) -> "Span":
        return Span(np.sqrt(np.maximum(self.low, 0)), np.sqrt(self.high))

    def over(self, other: "Span") -> "Span":
        """Return the ratio of two sizes."""
        return Span(self.low / other.high, self.high / np.maximum(other.low, 0))

    def times(self, factor: Floats | float) -> "Span":
        return Span(self.low * factor, self.high * factor)


class Sample:
    """Rows spread over a table's first few megabytes. A cell that is no number is missing."""

    def __init__(self, table: Table, columns: Iterable[str]) -> None:
        first = next(table.batches(columns))
        rows = np.unique(np.linspace(0, first.n_rows - 1, _ROWS).round().astype(np.int64))
        self.cells = replace(first, values=first.values.take(rows), has_footnotes=True)
        self._spans: dict[tuple[str, str | None], Span] = {}

    def values(self, candidate: Candidate) -> Floats:
        """Return a column's numbers."""
        name = candidate.column
        return part_of(self.cells, name, candidate.role, candidate.pattern).numbers_if_any(name)

    def span(self, candidate: Candidate) -> Span:
        """Return what a column's numbers were before they were rounded."""
        name, key = candidate.column, (candidate.column, candidate.pattern and candidate.role)
        if key not in self._spans:
            numerals = part_of(self.cells, name, candidate.role, candidate.pattern).numerals(name)
            self._spans[key] = _unrounded(pc.extract_regex(numerals, _NUMERAL).to_pylist())
        return self._spans[key]

    def log_p(self, candidate: Candidate) -> Span | None:
        """Return a column as the logarithms of P-values, or None if it cannot be those."""
        span = self.span(candidate)
        if candidate.role == "p":
            if (span.low > 1).any() or (span.high < 0).any():
                return None
            is_zero = span.middle == 0
            high = np.where(is_zero, np.minimum(span.high, LARGEST_ZERO), span.high)
            low, high = Span(np.where(high < _TINY, 0, span.low), np.clip(high, _TINY, 1)).log()
        elif span.sign.min() < 0 < span.sign.max():
            return None
        else:
            high, low = span.size.times(-LN10 if candidate.role == "log10_p" else -1)
        # The least value, if rows share it, is the least that the program prints.
        is_least = high == np.fmin.reduce(high)
        return Span(np.where(is_least & (is_least.sum() > 1), -np.inf, low), high)


def _unrounded(numerals: list[dict[str, str] | None]) -> Span:
    """Programs drop closing zeros, so 0.5 among 0.123 and 0.0456 is 0.500."""
    value, last_place, n_digits = np.full((3, len(numerals)), np.nan)
    is_bound = np.zeros(len(numerals), np.bool_)
    for row, parts in enumerate(numerals):
        digits = parts and parts["whole"] + parts["decimals"]
        if parts and digits and math.isfinite(number := float(parts["number"])):
            value[row], n_digits[row] = number, len(digits.lstrip("0"))
            last_place[row] = int(parts["exponent"] or 0) - len(parts["decimals"])
            is_bound[row] = bool(parts["below"])
    by_digits = last_place + n_digits - np.fmax.reduce(n_digits)
    place = np.where(value == 0, last_place, np.maximum(by_digits, np.fmin.reduce(last_place)))
    slack = 0.5 * 10.0 ** np.minimum(place, 300)
    return Span(np.where(is_bound, 0, value - slack), value + slack)
