"""An indicator's product with a column is the column's sum over the rows that it marks.

So it costs as much as the indicator is common, and two indicators cost as much as the rarer.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.compiler import helper, kernel, lowest_one
from posterity.methods.doublethink.kernels.records import LANES, WORD, Design
from posterity.methods.doublethink.kernels.simd import load, prefetch, store

_Rows: TypeAlias = NDArray[np.uint16]

_ONE = np.uint64(1)
_AHEAD = 4  # indicators, whose products are on their way from memory


@kernel
def add_marked_rows(
    design: Design, order: Ints, first: int, weights: Floats, tile: Floats, products: Floats
) -> None:
    """Add to the indicators' weighted products, for the rows from `first` on that have weights.

    `products` has a row for each indicator, in the given order. That holds its products with the
    numbers and then with the indicators up to itself, each padded to whole vectors. `tile` is room
    for a vector in each of a few rows, which stay in the cache while all the indicators pass by.
    """
    n_numbers = len(design.numbers)
    offset = n_numbers + -n_numbers % LANES
    marked, ends = np.empty(len(order) * len(tile), np.uint16), np.zeros(len(order) + 1, np.int64)
    for block in range(0, len(weights), len(tile)):
        n_rows = min(len(tile), len(weights) - block)
        _list_rows(design, order, first + block, n_rows, marked, ends)
        for column in range(0, n_numbers, LANES):
            for lane in range(min(LANES, n_numbers - column)):
                numbers = design.numbers[column + lane, first + block :]
                for row in range(n_rows):
                    tile[row, lane] = weights[np.uint64(block + row)] * numbers[row]
            _add_tile(tile, marked, ends, 0, column, products)
        for rank in range(0, len(order), LANES):
            tile.fill(0.0)
            for lane in range(min(LANES, len(order) - rank)):
                for row in marked[ends[rank + lane] : ends[rank + lane + 1]]:
                    tile[row, lane] = weights[np.uint64(block + row)]
            _add_tile(tile, marked, ends, rank, offset + rank, products)


@helper
def _list_rows(
    design: Design, order: Ints, first: int, n_rows: int, marked: _Rows, ends: Ints
) -> None:
    """List the rows that one indicator after another marks, and where each one's list ends."""
    count = np.uint64(0)
    for rank, slot in enumerate(order):
        for row in range(0, n_rows, WORD):
            word = design.bits[slot, (first + row) // WORD]
            while word:
                marked[count] = row + lowest_one(word)
                count, word = count + _ONE, word & word - _ONE
        ends[rank + 1] = count


@helper
def _add_tile(
    tile: Floats, marked: _Rows, ends: Ints, first_rank: int, column: int, products: Floats
) -> None:
    width = products.shape[1]
    for rank in range(first_rank, len(products)):
        at = rank * width + column
        for lane in range(0, LANES, 8):
            prefetch(products, at + _AHEAD * width + lane)
        if ends[rank] < ends[rank + 1]:
            sums = load(products, at)
            for entry in range(ends[rank], ends[rank + 1]):
                sums = sums + load(tile, marked[np.uint64(entry)] * LANES)
            store(products, at, sums)
