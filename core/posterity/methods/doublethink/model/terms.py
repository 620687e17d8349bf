"""Which of the table's columns each column of the design matrix is a term of.

The *whole* design has the fixed columns, then the variables, and then terms that no model holds.
Those serve only to fill gaps and to confirm discoveries.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from posterity.arrays import Bools, Ints
from posterity.methods.doublethink.kernels.records import Design, Words
from posterity.methods.doublethink.model.design import unpack_rows

NO_OWNER = -1
"""Of the intercept."""


class Shape(IntEnum):
    """How a term is made from its column."""

    LINE = 0
    LEVEL = 1
    CURVE = 2
    GAP = 3
    PAIR = 4


class Terms(NamedTuple):
    """What is known of the whole design's columns and rows, besides their values."""

    owners: Ints
    """For each term, its column of the table, as a place in `DesignInfo.owners`."""
    shapes: Ints
    is_value: Bools
    """Whether a term stands for its column's value in every row, so that gaps are filled."""
    n_modelled: int
    gaps: Words
    """A bit for each row, for each of the table's columns that has gaps."""
    gap_places: Ints
    """For each of the table's columns, its row of `gaps`, or -1."""
    clusters: Ints
    """Each row's cluster, counted from 0. Empty if the rows are independent."""

    def values_of(self, owner: int) -> Ints:
        """Return the terms that stand for one column's value."""
        return np.flatnonzero((self.owners == owner) & self.is_value)

    def is_missing(self, owner: int, n_rows: int) -> Bools:
        place = self.gap_places[owner]
        return np.zeros(n_rows, bool) if place < 0 else unpack_rows(self.gaps[place])[:n_rows]


def modelled(whole: Design, n_modelled: int) -> Design:
    """Return the design of the fixed columns and the variables, which shares its memory."""
    slots = whole.slots[:n_modelled]
    n_numbers = np.count_nonzero(slots >= 0)
    return whole._replace(
        numbers=whole.numbers[:n_numbers], bits=whole.bits[: len(slots) - n_numbers], slots=slots
    )
