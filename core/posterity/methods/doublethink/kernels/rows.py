"""Passes over the rows, a cache-sized block at a time."""

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.likelihoods import block_log_likelihood
from posterity.methods.doublethink.kernels.records import BLOCK, LANES, WORD, Design
from posterity.methods.doublethink.kernels.simd import (
    filled,
    if_set,
    load,
    multiply_add,
    prefetch,
    store,
    total,
)

_REACH = 4.0  # of a standardized number's bins, so that an outlier does not widen them
_CACHE_LINE = 8  # in floats


@kernel
def evaluate(
    design: Design,
    columns: Ints,
    coefficients: Floats,
    gradient: Floats,
    information: Floats,
    derivatives: Floats,
) -> float:
    """Return the log-likelihood, and write its derivatives.

    `information` gets its lower triangle. Pass one with no rows to save most of the time.
    `derivatives` gets each row's residual and weight, in two rows, unless it is empty.
    """
    scratch = np.empty(3 * BLOCK + _CACHE_LINE)
    # A vector that straddles two cache lines takes twice as long to load.
    aligned = scratch[-(scratch.ctypes.data // 8) % _CACHE_LINE :][: 3 * BLOCK].reshape(3, BLOCK)
    slots = np.empty(len(columns), np.int64)
    for i in range(len(columns)):
        slots[i] = design.slots[columns[i]]
    return _evaluate(design, slots, coefficients, gradient, information, derivatives, aligned)


@helper
def _evaluate(
    design: Design,
    slots: Ints,
    coefficients: Floats,
    gradient: Floats,
    information: Floats,
    derivatives: Floats,
    scratch: Floats,
) -> float:
    residual, weight, weighted = scratch[0], scratch[1], scratch[2]
    gradient.fill(0.0)
    information.fill(0.0)
    log_likelihood = 0.0
    for first in range(0, design.n_rows, BLOCK):
        _predict(design, slots, coefficients, first, residual)
        log_likelihood += block_log_likelihood(design, first, residual, weight)
        for row in range(0, BLOCK if derivatives.size else 0, LANES):
            store(derivatives[0], first + row, load(residual, row))
            store(derivatives[1], first + row, load(weight, row))

        for i in range(len(slots)):
            gradient[i] += _product(design, slots[i], first, residual, 0)
        for i in range(len(information)):
            if _multiply(design, slots[i], first, weight, weighted):
                for j in range(i + 1):
                    information[i, j] += _product(design, slots[j], first, weighted, 0)
    return log_likelihood


@kernel
def products_with(design: Design, vector: Floats, products: Floats) -> None:
    """Add to `products` each column's product with a vector that is padded like the rows."""
    for column in range(len(products)):
        for first in range(0, design.n_rows, BLOCK):
            products[column] += _product(design, design.slots[column], first, vector, first)


@kernel
def combine(design: Design, columns: Ints, coefficients: Floats) -> Floats:
    """Return a weighted sum of some columns, padded like the rows."""
    sums, slots = np.empty(len(design.outcome)), np.empty(len(columns), np.int64)
    for i in range(len(columns)):
        slots[i] = design.slots[columns[i]]
    for first in range(0, len(sums), BLOCK):
        _predict(design, slots, coefficients, first, sums[first:])
    return sums


@kernel
def between_bins(
    design: Design, columns: Ints, centred: Floats, n_bins: int
) -> tuple[Floats, Floats]:
    """Return a vector's sum of squares between even bins of each number, and the bins in use."""
    between, n_filled = np.zeros(len(columns)), np.zeros(len(columns))
    for i in range(len(columns)):
        values = design.numbers[design.slots[columns[i]]]
        low = high = values[0]
        for row in range(design.n_rows):
            low, high = min(low, values[row]), max(high, values[row])
        high = min(high, max(low, -_REACH) + 2 * _REACH)
        low = max(low, high - 2 * _REACH)
        sums, counts, scale = np.zeros(n_bins), np.zeros(n_bins), n_bins / max(high - low, 1e-9)
        for row in range(design.n_rows):
            place = int(min(max((values[row] - low) * scale, 0.0), n_bins - 1.0))
            sums[place] += centred[row]
            counts[place] += 1
        for place in range(n_bins):
            between[i] += sums[place] ** 2 / max(counts[place], 1.0)
            n_filled[i] += counts[place] > 0
    return between, n_filled


@helper
def _predict(
    design: Design, slots: Ints, coefficients: Floats, first: int, predictor: Floats
) -> None:
    for row in range(0, BLOCK, WORD):
        low = high = filled(0.0)
        for i in range(len(slots)):
            slot, coefficient = slots[i], coefficients[i]
            if slot >= 0:
                at = slot * len(design.outcome) + first + row
                low = multiply_add(load(design.numbers, at), coefficient, low)
                high = multiply_add(load(design.numbers, at + LANES), coefficient, high)
                # The processor does not foresee short reads that take turns among many columns.
                for ahead in range(BLOCK, BLOCK + WORD, _CACHE_LINE):
                    prefetch(design.numbers, at + ahead)
            else:
                word = design.bits[~slot, np.uint64(first + row) // np.uint64(WORD)]
                low = if_set(word, low + coefficient, low)
                high = if_set(word >> np.uint64(LANES), high + coefficient, high)
        store(predictor, row, low)
        store(predictor, row + LANES, high)


@helper
def _product(design: Design, slot: int, first: int, vector: Floats, offset: int) -> float:
    """Return the product of a column's block with a block of a vector."""
    sums = filled(0.0)
    if slot >= 0:
        at = slot * len(design.outcome) + first
        for row in range(0, BLOCK, LANES):
            sums = multiply_add(load(design.numbers, at + row), load(vector, offset + row), sums)
    else:
        for row in range(0, BLOCK, WORD):
            word = design.bits[~slot, np.uint64(first + row) // np.uint64(WORD)]
            sums = if_set(word, sums + load(vector, offset + row), sums)
            sums = if_set(word >> np.uint64(LANES), sums + load(vector, offset + row + LANES), sums)
    return float(total(sums))


@helper
def _multiply(design: Design, slot: int, first: int, vector: Floats, products: Floats) -> bool:
    """Write a column's block times a vector. Return whether the block has anything but zeros."""
    if slot >= 0:
        at = slot * len(design.outcome) + first
        for row in range(0, BLOCK, LANES):
            store(products, row, load(design.numbers, at + row) * load(vector, row))
        return True
    seen = np.uint64(0)
    for row in range(0, BLOCK, WORD):
        word = design.bits[~slot, np.uint64(first + row) // np.uint64(WORD)]
        seen |= word
        store(products, row, if_set(word, load(vector, row), 0.0))
        high = if_set(word >> np.uint64(LANES), load(vector, row + LANES), 0.0)
        store(products, row + LANES, high)
    return bool(seen)
