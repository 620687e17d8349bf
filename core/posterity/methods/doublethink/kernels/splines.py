"""Linear splines, whose basis has only two entries in a row."""

import numpy as np
from numpy.typing import NDArray

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper, kernel, lowest_one
from posterity.methods.doublethink.kernels.records import BLOCK, FEW, WORD, Design, Hats, Words
from posterity.methods.doublethink.kernels.simd import load_few, multiply_add, store

_NONE, _ONE = np.uint64(0), np.uint64(1)


@kernel
def place_among(
    knots: Floats, values: Floats, first: int, places: NDArray[np.uint32], onward: Floats
) -> None:
    """Write one spline's rows of `Hats`, where its knots are counted from `first`."""
    for block in range(0, len(values), BLOCK):
        some, below, span = values[block : block + BLOCK], places[block:], len(knots) - 1
        below[: len(some)].fill(0)
        while span > 1:  # a bisection, whose steps all the values take together
            half = np.uint32(span // 2)
            for row in range(len(some)):
                below[row] += half * np.uint32(knots[below[row] + half] <= some[row])
            span -= span // 2
        for row in range(len(some)):
            low, high = knots[below[row]], knots[below[row] + np.uint32(1)]
            onward[block + row], below[row] = (some[row] - low) / (high - low), first + below[row]


@kernel
def products_of_hats(design: Design, weights: Floats, hats: Hats) -> tuple[Floats, Floats, Floats]:
    """Return the hats' weighted products with the numbers, the indicators, and the hats before."""
    (places, onward, n_hats), n_numbers = hats, len(design.numbers)
    width = n_numbers + -n_numbers % FEW
    with_numbers, with_indicators = np.zeros((n_hats, width)), np.zeros((len(design.bits), n_hats))
    with_hats, tile = np.zeros((n_hats, n_hats)), np.zeros((BLOCK, width))
    for first in range(0, design.n_rows if n_hats else 0, BLOCK):
        for column in range(n_numbers):
            for row in range(BLOCK):
                tile[row, column] = design.numbers[column, np.uint64(first + row)]
        some = slice(first, first + BLOCK)
        for spline in range(len(places)):
            own = places[spline, some], onward[spline, some], weights[some]
            _add_numbers(*own, tile, with_numbers)
            for other in range(spline + 1):
                _add_hats(*own, places[other, some], onward[other, some], with_hats)
        for indicator in range(len(design.bits)):
            _add_marks(design.bits[indicator], first, weights, hats, with_indicators[indicator])
    return with_numbers[:, :n_numbers], with_indicators, with_hats


@helper
def _add_numbers(
    places: NDArray[np.uint32], onward: Floats, weights: Floats, tile: Floats, sums: Floats
) -> None:
    width = tile.shape[1]
    for row, place in enumerate(places):
        upper = weights[row] * onward[row]
        for lane in range(0, width, FEW):
            numbers, at = load_few(tile, row * width + lane), place * width + lane
            store(sums, at, multiply_add(numbers, weights[row] - upper, load_few(sums, at)))
            store(sums, at + width, multiply_add(numbers, upper, load_few(sums, at + width)))


@helper
def _add_hats(
    places: NDArray[np.uint32],
    onward: Floats,
    weights: Floats,
    other_places: NDArray[np.uint32],
    other_onward: Floats,
    sums: Floats,
) -> None:
    for row in range(len(places)):
        upper, other, share = weights[row] * onward[row], other_places[row], other_onward[row]
        for hat, height in (places[row] + _NONE, weights[row] - upper), (places[row] + _ONE, upper):
            sums[hat, other] += height * (1 - share)
            sums[hat, other + _ONE] += height * share


@helper
def _add_marks(words: Words, first: int, weights: Floats, hats: Hats, sums: Floats) -> None:
    for start in range(first, first + BLOCK, WORD):
        word = words[start // WORD]
        while word:
            row, word = np.uint64(start + lowest_one(word)), word & word - _ONE
            for spline in range(len(hats.places)):
                place, upper = hats.places[spline, row], weights[row] * hats.onward[spline, row]
                sums[place] += weights[row] - upper
                sums[place + _ONE] += upper
