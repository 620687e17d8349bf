"""P-values in ascending order, which is all that the estimates need."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Floats, Ints
from posterity.numerics.blocks import elementwise, for_spans

ROUNDING = 1e-13
"""Logarithms this close are equal, so that a P-value typed as 0.15 is on the grid point 0.15."""


@dataclass(frozen=True)
class Ranking:
    """The natural logarithms of the known P-values, ascending, and the places they came from."""

    log_p: Floats
    places: Ints
    missing: Ints
    """The places that have no P-value."""
    shape: tuple[int, ...]

    @classmethod
    def of(cls, log_p: Floats) -> "Ranking":
        """Sort P-values, leaving out those that are NaN."""
        flat, n_known = log_p.ravel(), log_p.size - np.count_nonzero(np.isnan(log_p))
        places, missing = np.split(_roughly_in_order(flat), [n_known])
        ranked = elementwise(flat.take, places)
        if (ranked[1:] < ranked[:-1]).any():
            mended = np.argsort(ranked, kind="stable")  # which is quick on what is nearly sorted
            places = places.take(mended)
            ranked = ranked.take(mended)
        return cls(ranked, places, missing, log_p.shape)

    def __len__(self) -> int:
        return len(self.log_p)

    def count_from(self, p: ArrayLike) -> Ints:
        """Return how many P-values are at least each of these."""
        below: Ints = np.searchsorted(self.log_p, np.log(np.atleast_1d(p)) - ROUNDING)
        return len(self) - below

    def count_up_to(self, p: float) -> int:
        """Return how many P-values are at most this."""
        return int(np.searchsorted(self.log_p, np.log(p) + ROUNDING))

    def in_input_order(self, ranked: Floats) -> Floats:
        """Return one value for each rank where its P-value was, and NaN where there was none."""
        values = np.empty(len(self) + len(self.missing))

        def fill(span: slice) -> None:
            values[self.places[span]] = ranked[span]

        for_spans(fill, len(self))
        values[self.missing] = np.nan
        return values.reshape(self.shape)


def _roughly_in_order(log_p: Floats) -> Ints:
    """Return the places that sort logarithms by their first eight digits or so, with NaN last.

    Sorting numbers is several times quicker than `argsort`, so each carries its place in its own
    last bits. A float's bits, less its sign, are in the order of its size.
    """
    mask = (1 << log_p.size.bit_length()) - 1
    keys = np.empty(log_p.size, np.int64)

    def fill(span: slice) -> None:
        sizes = np.where(np.isnan(log_p[span]), mask + 1, -np.abs(log_p[span]).view(np.int64))
        keys[span] = sizes & ~mask | np.arange(span.start, span.stop)

    for_spans(fill, log_p.size)
    keys.sort()
    keys &= mask
    return keys
