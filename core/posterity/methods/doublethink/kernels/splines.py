"""Linear splines, whose basis has only two entries in a row."""

import numpy as np
from numpy.typing import NDArray

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import kernel


@kernel
def place_among(
    knots: Floats, values: Floats, first: int, places: NDArray[np.int32], heights: Floats
) -> None:
    """Write the two knots around each value, counted from `first`, and their hats' heights."""
    for row, value in enumerate(values):
        below, span = 0, len(knots) - 1
        while span > 1:  # a bisection whose number of steps is the same for every value
            half = span // 2
            below += half * (knots[np.uint64(below + half)] <= value)
            span -= half
        onward = (value - knots[below]) / (knots[below + 1] - knots[below])
        places[row, 0], places[row, 1] = first + below, first + below + 1
        heights[row, 0], heights[row, 1] = 1 - onward, onward


@kernel
def add_sparse_rows(
    places: NDArray[np.int32], heights: Floats, dense: Floats, products: Floats
) -> None:
    """Add to the sparse columns' products: with each row of `dense`, and then with each other."""
    n_dense, n_entries = len(dense), places.shape[1]
    values = np.empty(n_dense)
    for row in range(len(places) if n_entries else 0):
        for column in range(n_dense):
            values[column] = dense[column, row]
        for entry in range(n_entries):
            sums, height = products[np.uint32(places[row, entry])], heights[row, entry]
            for column in range(n_dense):
                sums[column] += height * values[column]
            for other in range(n_entries):
                sums[np.uint64(n_dense + places[row, other])] += height * heights[row, other]
