"""Passes over the rows, a cache-sized block at a time."""

import math

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.records import BINOMIAL, BLOCK, LANES, WORD, Design
from posterity.methods.doublethink.kernels.simd import (
    Lanes,
    as_exponent,
    filled,
    if_less,
    if_set,
    load,
    multiply_add,
    prefetch,
    store,
    total,
    total_product,
)

_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06  # the first has few bits set
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))
_ROUNDER = 1.5 * 2**52 + 1023  # a sum with it is whole, and ends in a biased exponent
_LARGEST_EXPONENT = 600.0
_CACHE_LINE = 8  # in floats
_LANE_NUMBERS = np.arange(float(LANES))


@kernel
def evaluate(
    design: Design,
    columns: Ints,
    coefficients: Floats,
    gradient: Floats,
    information: Floats,
    derivatives: Floats,
) -> float:
    """Return a logistic or Poisson log-likelihood, and write its derivatives.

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
        if design.family == BINOMIAL:
            log_likelihood += _logistic(design, first, residual, weight)
        else:
            log_likelihood += _poisson(design, first, residual, weight)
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


@helper
def _logistic(design: Design, first: int, residual: Floats, weight: Floats) -> float:
    """Return a block's log-likelihood. `residual` comes holding the linear predictor."""
    # One logarithm serves the block: each factor is between 1 and 2, so the product is finite.
    product, misfit = filled(1.0), filled(0.0)
    for row in range(0, BLOCK, LANES):
        predictor, outcome = load(residual, row), load(design.outcome, first + row)
        positive = if_less(predictor, 0.0, 0.0, predictor)
        odds = _unless_padding(design, first + row, _exp(predictor - positive - positive))
        product = product * (1.0 + odds)
        misfit = misfit + (positive - outcome * predictor)
        likelier = 1.0 / (1.0 + odds)
        rarer = odds * likelier
        store(residual, row, outcome - if_less(0.0, predictor, likelier, rarer))
        store(weight, row, likelier * rarer)
    return float(-total(misfit) - math.log(total_product(product)))


@helper
def _poisson(design: Design, first: int, residual: Floats, weight: Floats) -> float:
    """Return a block's log-likelihood. `residual` comes holding the linear predictor."""
    sums = filled(0.0)
    for row in range(0, BLOCK, LANES):
        predictor, outcome = load(residual, row), load(design.outcome, first + row)
        predictor = if_less(predictor, _LARGEST_EXPONENT, predictor, _LARGEST_EXPONENT)
        mean = _unless_padding(design, first + row, _exp(predictor))
        sums = sums + (outcome * predictor - mean)
        store(residual, row, outcome - mean)
        store(weight, row, mean)
    return float(total(sums))


@helper
def _unless_padding(design: Design, first: int, values: Lanes) -> Lanes:
    return if_less(load(_LANE_NUMBERS, 0), float(design.n_rows - first), values, 0.0)


@helper
def _exp(x: Lanes) -> Lanes:
    """Return e^x to a few units in the last place, for x up to `_LARGEST_EXPONENT`."""
    x = if_less(x, -_LARGEST_EXPONENT, -_LARGEST_EXPONENT, x)
    rounded = multiply_add(x, 1 / math.log(2), _ROUNDER)
    doublings = rounded - _ROUNDER
    rest = multiply_add(doublings, -_LN2_LOW, multiply_add(doublings, -_LN2_HIGH, x))
    series = filled(_TAYLOR[-1])
    for power in range(len(_TAYLOR) - 2, -1, -1):
        series = multiply_add(series, rest, _TAYLOR[power])
    return series * as_exponent(rounded)
