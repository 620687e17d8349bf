"""Passes over the rows, a cache-sized block at a time."""

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.likelihoods import block_log_likelihood
from posterity.methods.doublethink.kernels.matched_sets import (
    conditional_curvature,
    conditional_likelihood,
)
from posterity.methods.doublethink.kernels.records import BLOCK, LANES, WORD, Design
from posterity.methods.doublethink.kernels.risk_sets import (
    N_TABLES,
    partial_coupling,
    partial_likelihood,
)
from posterity.methods.doublethink.kernels.simd import (
    filled,
    if_less,
    if_set,
    load,
    multiply_add,
    prefetch,
    store,
    total,
)

_REACH = 4.0  # of a standardized number's bins, so that an outlier does not widen them
_CACHE_LINE = 8  # in floats
_RIDGE = 1e-13  # of a row's weight, or rounding could make the information negative
_ONE = np.ones(1)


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
    slots = np.empty(len(columns), np.int64)
    for i in range(len(columns)):
        slots[i] = design.slots[columns[i]]
    gradient.fill(0.0)
    information.fill(0.0)
    shape = (5, len(design.outcome)) if len(design.strata) else (3, BLOCK)
    room = np.empty(shape[0] * shape[1] + _CACHE_LINE)
    # A vector that straddles two cache lines takes twice as long to load.
    scratch = room[-(room.ctypes.data // 8) % _CACHE_LINE :][: shape[0] * shape[1]].reshape(shape)
    if len(design.strata):
        tables = np.empty((N_TABLES, 2 * len(design.risk_sets.n_events)))
        return _evaluate_in_strata(
            design, slots, coefficients, gradient, information, derivatives, scratch, tables
        )
    return _evaluate(design, slots, coefficients, gradient, information, derivatives, scratch)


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


@helper
def _evaluate_in_strata(
    design: Design,
    slots: Ints,
    coefficients: Floats,
    gradient: Floats,
    information: Floats,
    derivatives: Floats,
    scratch: Floats,
    tables: Floats,
) -> float:
    """Here a row's residual depends on other rows, so each step is a pass of its own."""
    risk, expected, weight, column, curved = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    has_members = len(design.risk_sets.members) > 0
    _predict_all(design, slots, coefficients, risk)
    if has_members:
        log_likelihood = conditional_likelihood(design, risk, expected, weight, column)
    else:
        log_likelihood, weight = partial_likelihood(design, risk, expected, tables), expected
    for first in range(0, len(risk), BLOCK):
        for row in range(0, BLOCK, LANES):
            residuals = load(design.outcome, first + row) - load(expected, first + row)
            store(column, row, residuals)
            if derivatives.size:
                store(derivatives[0], first + row, residuals)
                store(derivatives[1], first + row, load(weight, first + row))
        for i in range(len(slots)):
            gradient[i] += _product(design, slots[i], first, column, 0)

    for i in range(len(information)):
        _predict_all(design, slots[i : i + 1], _ONE, column)
        if has_members:
            conditional_curvature(design, risk, column, expected, curved)
        else:
            partial_coupling(design, risk, column, curved, tables)
        for first in range(0, len(risk), BLOCK):
            for row in range(first, first + BLOCK, LANES):
                own = load(weight, row) * load(column, row)
                whole = load(curved, row) if has_members else own - load(curved, row)
                store(curved, row, multiply_add(own, _RIDGE, whole))
            for j in range(i + 1):
                information[i, j] += _product(design, slots[j], first, curved, first)
    return log_likelihood


@kernel
def sums_by_stratum(design: Design, rows: Ints, weights: Floats) -> Floats:
    """Return each column's weighted sum in some consecutive strata, given their rows in order."""
    places = design.strata[rows] - design.strata[rows[0]]
    sums = np.zeros((len(design.slots), places[-1] + 1))
    for column, slot in enumerate(design.slots):
        place, running = 0, 0.0
        for at in range(len(rows)):
            row = np.uint64(rows[at])
            if places[at] != place:
                sums[column, place], place, running = running, places[at], 0.0
            if slot >= 0:
                running += weights[row] * design.numbers[slot, row]
            else:
                word = design.bits[~slot, row // np.uint64(WORD)]
                running += weights[row] * (word >> row % np.uint64(WORD) & np.uint64(1))
        sums[column, place] = running
    return sums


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
    _predict_all(design, slots, coefficients, sums)
    return sums


@kernel
def between_bins(
    design: Design, columns: Ints, centred: Floats, n_bins: int
) -> tuple[Floats, Floats]:
    """Return a vector's sum of squares between even bins of each number, and the bins in use."""
    between, n_filled, room = np.zeros(len(columns)), np.zeros(len(columns)), np.empty(2 * LANES)
    for i in range(len(columns)):
        values = design.numbers[design.slots[columns[i]]]
        low, high = _range_of(values[: design.n_rows], room)
        high = min(high, max(low, -_REACH) + 2 * _REACH)
        low = max(low, high - 2 * _REACH)
        sums, counts, scale = np.zeros(n_bins), np.zeros(n_bins), n_bins / max(high - low, 1e-9)
        for row in range(design.n_rows):
            place = np.uint64(min(max(int((values[row] - low) * scale), 0), n_bins - 1))
            sums[place] += centred[row]
            counts[place] += 1
        for at in range(n_bins):
            between[i] += sums[at] ** 2 / max(counts[at], 1.0)
            n_filled[i] += counts[at] > 0
    return between, n_filled


@helper
def _range_of(values: Floats, room: Floats) -> tuple[float, float]:
    low = high = values[0]
    lows = highs = filled(low)
    n_whole = len(values) - len(values) % LANES
    for row in range(0, n_whole, LANES):
        some = load(values, row)
        lows, highs = if_less(some, lows, some, lows), if_less(highs, some, some, highs)
    store(room, 0, lows)
    store(room, LANES, highs)
    for at in range(len(room) + len(values) - n_whole):
        value = room[at] if at < len(room) else values[n_whole + at - len(room)]
        low, high = min(low, value), max(high, value)
    return low, high


@helper
def _predict_all(design: Design, slots: Ints, coefficients: Floats, predictor: Floats) -> None:
    for first in range(0, len(predictor), BLOCK):
        _predict(design, slots, coefficients, first, predictor[first:])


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
