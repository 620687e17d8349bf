"""Passes over the rows, a cache-sized block at a time."""

from typing import TypeAlias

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
    expect_events,
    partial_likelihood,
    risk_set_means,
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

_Sums: TypeAlias = tuple[Floats, Floats, Floats]
"""The gradient, the information and the rows' derivatives."""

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
    room = np.empty(3 * BLOCK + _CACHE_LINE)
    # A vector that straddles two cache lines takes twice as long to load.
    scratch = room[-(room.ctypes.data // 8) % _CACHE_LINE :][: 3 * BLOCK].reshape(3, BLOCK)
    sums = gradient, information, derivatives
    if len(design.risk_sets.members):
        rows = np.empty((5, len(design.outcome)))
        return _in_matched_sets(design, slots, coefficients, sums, scratch, rows)
    if len(design.strata):
        n_events = design.risk_sets.n_events
        risk, tables = np.empty(len(design.outcome)), np.empty((N_TABLES, 2 * len(n_events)))
        means = np.zeros((len(information), n_events.sum() // LANES * LANES + LANES))
        return _in_risk_sets(design, slots, coefficients, sums, scratch, risk, tables, means)
    return _in_rows(design, slots, coefficients, sums, scratch)


@helper
def _in_rows(
    design: Design, slots: Ints, coefficients: Floats, sums: _Sums, scratch: Floats
) -> float:
    log_likelihood = 0.0
    for first in range(0, design.n_rows, BLOCK):
        _predict(design, slots, coefficients, first, scratch[0])
        log_likelihood += block_log_likelihood(design, first, scratch[0], scratch[1])
        _add_block(design, slots, first, scratch, sums)
    return log_likelihood


@helper
def _in_risk_sets(
    design: Design,
    slots: Ints,
    coefficients: Floats,
    sums: _Sums,
    scratch: Floats,
    risk: Floats,
    tables: Floats,
    means: Floats,
) -> float:
    """The derivatives are a Poisson model's at the baseline hazard, less the risk sets' means."""
    _predict_all(design, slots, coefficients, risk)
    log_likelihood = partial_likelihood(design, risk, tables)
    for first in range(0, design.n_rows, BLOCK):
        _fetch_ahead(design, slots, first)
        expect_events(design, first, risk, tables, scratch[1])
        for row in range(0, BLOCK, LANES):
            store(scratch[0], row, load(design.outcome, first + row) - load(scratch[1], row))
        _add_block(design, slots, first, scratch, sums)
    information = sums[1]
    for i in range(len(information)):
        risk_set_means(design, slots[i], risk, tables, scratch[0], means[i])
        information[i, i] *= 1 + _RIDGE
        for j in range(i + 1):
            products = filled(0.0)
            for event in range(0, means.shape[1], LANES):
                products = multiply_add(load(means[i], event), load(means[j], event), products)
            information[i, j] -= total(products)
    return log_likelihood


@helper
def _in_matched_sets(
    design: Design, slots: Ints, coefficients: Floats, sums: _Sums, scratch: Floats, rows: Floats
) -> float:
    chances, expected, weight, column, curved = rows[0], rows[1], rows[2], rows[3], rows[4]
    gradient, information, derivatives = sums
    _predict_all(design, slots, coefficients, chances)
    log_likelihood = conditional_likelihood(design, chances, expected, weight, column)
    for first in range(0, design.n_rows, BLOCK):
        for row in range(first, first + BLOCK, LANES):
            store(scratch[0], row - first, load(design.outcome, row) - load(expected, row))
            store(scratch[1], row - first, load(weight, row))
        _add_block(design, slots, first, scratch, (gradient, information[:0], derivatives))
    for i in range(len(information)):
        _predict_all(design, slots[i : i + 1], _ONE, column)
        conditional_curvature(design, chances, column, expected, curved)
        for row in range(design.n_rows):  # a sure case has no weight, but it adds to the rounding
            curved[row] += _RIDGE * (weight[row] + expected[row]) * column[row]
        for first in range(0, design.n_rows, BLOCK):
            for j in range(i + 1):
                information[i, j] += _product(design, slots[j], first, curved, first)
    return log_likelihood


@helper
def _add_block(design: Design, slots: Ints, first: int, scratch: Floats, sums: _Sums) -> None:
    """Add to the derivatives a block of rows, whose residuals and weights are in the scratch."""
    residual, weight, weighted = scratch[0], scratch[1], scratch[2]
    gradient, information, derivatives = sums
    for row in range(0, BLOCK if derivatives.size else 0, LANES):
        store(derivatives[0], first + row, load(residual, row))
        store(derivatives[1], first + row, load(weight, row))
    for i in range(len(slots)):
        gradient[i] += _product(design, slots[i], first, residual, 0)
    for i in range(len(information)):
        if _multiply(design, slots[i], first, weight, weighted):
            for j in range(i + 1):
                information[i, j] += _product(design, slots[j], first, weighted, 0)


@kernel
def sums_by_stratum(design: Design, rows: Ints, weights: Floats) -> Floats:
    """Return each column's weighted sum in some consecutive strata, given their rows in order."""
    places = design.strata[rows] - design.strata[rows[0]]
    sums = np.zeros((len(design.slots), places[-1] + 1))
    if len(rows) == design.n_rows and not places[-1]:
        padded = np.zeros(len(design.outcome))
        for at in range(design.n_rows):
            padded[at] = weights[at]
        products_with(design, padded, sums.reshape(-1))
        return sums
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
def _fetch_ahead(design: Design, slots: Ints, first: int) -> None:
    for slot in slots:
        for ahead in range(first + BLOCK, first + 2 * BLOCK if slot >= 0 else 0, _CACHE_LINE):
            prefetch(design.numbers, slot * len(design.outcome) + ahead)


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
