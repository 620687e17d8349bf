"""Products of indicators, by counting bits."""

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.compiler import helper, kernel, lowest_one
from posterity.methods.doublethink.kernels.records import BLOCK, LANES, WORD, Design, Words
from posterity.methods.doublethink.kernels.simd import (
    count_shared,
    filled,
    load,
    multiply_add,
    store,
    total,
)

_ONE = np.uint64(1)
_TILE = 8  # indicators whose words stay in the nearest cache while all others pass by


@kernel
def add_pairs(design: Design, first: int, places: Ints, weights: Floats, products: Floats) -> None:
    """Add to the lower triangle of the indicators' weighted products, for rows from `first` on.

    Each row has a place among the bits of a run of words, and each of those words one weight.
    """
    n_indicators, n_words = len(design.bits), len(weights)
    words = np.zeros((n_indicators, n_words), np.uint64)
    _rearrange(design, first, places, words)
    for tile in range(0, n_indicators, _TILE):
        end = min(tile + _TILE, n_indicators)
        for j in range(end):
            for i in range(max(tile, j), end):
                sums = filled(0.0)
                for word in range(0, n_words, LANES):
                    shared = count_shared(words, i * n_words + word, j * n_words + word)
                    sums = multiply_add(shared, load(weights, word), sums)
                products[i, j] += total(sums)


@kernel
def add_crosses(design: Design, first: int, weights: Floats, products: Floats) -> None:
    """Add to each indicator's weighted products with the numbers, for rows from `first` on.

    Both the weights and a row of the products are padded, to whole blocks and whole vectors.
    """
    weighted, rows = np.zeros((BLOCK, products.shape[1])), np.empty(BLOCK, np.int64)
    for block in range(0, len(weights), BLOCK):
        _add_block(design, first + block, weights[block:], products, weighted, rows)


@helper
def _add_block(
    design: Design, first: int, weights: Floats, products: Floats, weighted: Floats, rows: Ints
) -> None:
    width = products.shape[1]
    for slot in range(len(design.numbers)):
        numbers = design.numbers[slot, first:]
        for row in range(BLOCK):
            weighted[row, slot] = weights[row] * numbers[row]
    for slot in range(len(design.bits)):
        n_set = 0
        for row in range(0, BLOCK, WORD):
            word = design.bits[slot, (first + row) // WORD]
            while word:
                rows[np.uint64(n_set)] = (row + lowest_one(word)) * width
                n_set += 1
                word &= word - _ONE
        for lane in range(0, width if n_set else 0, LANES):
            sums = load(products, slot * width + lane)
            for i in range(n_set):
                sums = sums + load(weighted, rows[i] + lane)
            store(products, slot * width + lane, sums)


@helper
def _rearrange(design: Design, first: int, places: Ints, words: Words) -> None:
    for slot in range(len(words)):
        rearranged = words[slot]
        for row in range(0, len(places), WORD):
            word = design.bits[slot, (first + row) // WORD]
            while word:
                place = np.uint64(places[np.uint64(row + lowest_one(word))])
                rearranged[place // np.uint64(WORD)] |= _ONE << place % np.uint64(WORD)
                word &= word - _ONE
