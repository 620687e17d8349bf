"""Walks on the surrogate, whose cost does not depend on the number of rows.

A walk holds its model as `members`, in order of arrival, with the Cholesky factor of their Gram
matrix and their score solved against it. A variable joins or leaves in time quadratic in the size.
"""

import math
from typing import TypeAlias

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.records import (
    NOTHING,
    PERFECT_FIT,
    Model,
    Surrogate,
    Weighting,
)
from posterity.methods.doublethink.kernels.simd import prefetch

_Held: TypeAlias = tuple[Model, Floats, Floats]

_HEEDED = 0.2  # the share of the moves on two outsiders that are made
_AHEAD = 8  # moves, whose products are on their way from memory


@kernel
def walk(
    surrogate: Surrogate,
    weighting: Weighting,
    corrections: Floats,
    model: Model,
    pairs: Model,
    uniforms: Floats,
    path: Model,
) -> float:
    """Redraw each pair of variables in turn from its distribution given the rest of the model.

    That one move adds, removes and swaps. It is reversible, and two walks that share their random
    numbers soon meet. `path` gets the model at even intervals, ending with the last. Returns the
    rise in the surrogate's log weight.
    """
    room = weighting.largest + 2
    held = np.empty(room, np.int16), np.empty((room, room)), np.empty(room)
    rise = -hold(surrogate, weighting, corrections, model, held)
    size, stride = len(model), len(pairs) // len(path)
    for stop in range(len(path)):
        for move in range(stop * stride, (stop + 1) * stride):
            _prefetch_pair(surrogate.gram, pairs[min(move + _AHEAD, len(pairs) - 1)])
            pair = pairs[move, 0], pairs[move, 1]
            size = _redraw(surrogate, weighting, corrections, pair, uniforms[move], held, size)
        _write_sorted(held[0], size, path[stop])
    return rise + hold(surrogate, weighting, corrections, path[-1], held)


@kernel
def weigh_on_surrogate(
    surrogate: Surrogate, weighting: Weighting, corrections: Floats, stack: Model
) -> Floats:
    """Return each model's log weight by the surrogate, or minus infinity if it is collinear."""
    room = stack.shape[1] + 2
    held = np.empty(room, np.int16), np.empty((room, room)), np.empty(room)
    log_weights = np.empty(len(stack))
    for row in range(len(stack)):
        log_weights[row] = hold(surrogate, weighting, corrections, stack[row], held)
    return log_weights


@helper
def _prefetch_pair(gram: Floats, pair: Model) -> None:
    for row, column in ((pair[0], pair[0]), (pair[0], pair[1]), (pair[1], pair[1])):
        prefetch(gram, row * len(gram) + column)


@helper
def hold(
    surrogate: Surrogate, weighting: Weighting, corrections: Floats, model: Model, held: _Held
) -> float:
    """Factorize a model, which may be padded, and return its log weight."""
    solved = held[2]
    log_weight = explained = 0.0
    for size, variable in enumerate(model):
        if variable == NOTHING:
            break
        pivot, score = _eliminate(surrogate, variable, variable, held, size)[:2]
        if pivot <= surrogate.floors[variable]:
            log_weight, pivot = -math.inf, surrogate.floors[variable]
        _admit(variable, pivot, score, held, size)
        log_weight += weighting.per_variable[variable] + corrections[variable]
        explained += solved[size] ** 2
    return log_weight + _gain(surrogate, weighting, 0.0, explained)


@helper
def _redraw(
    surrogate: Surrogate,
    weighting: Weighting,
    corrections: Floats,
    pair: tuple[int, int],
    uniform: float,
    held: _Held,
    size: int,
) -> int:
    """Make one move, and return the model's new size.

    Most pairs are outside the model and would stay there, so only a share of those are looked at.
    Holding neither then gets the same share of its weight, which keeps the move reversible.
    """
    (first, second), (members, factor, solved) = pair, held
    size_before = size
    for position in range(size - 1, -1, -1):
        if members[position] == first or members[position] == second:
            _remove(position, members, size, factor, solved)
            size -= 1
    if size == size_before:
        if uniform >= _HEEDED:
            return size
        uniform /= _HEEDED
    pivot, score, pivot2, score2, cross, explained = _eliminate(
        surrogate, first, second, held, size
    )

    # The log odds of each outcome against the one that holds neither.
    if_first = if_second = if_both = -math.inf
    price, price2 = (
        weighting.per_variable[first] + corrections[first],
        weighting.per_variable[second] + corrections[second],
    )
    more = pivot_after = score_after = 0.0
    if size < weighting.largest and pivot > surrogate.floors[first]:
        more = score * score / pivot
        if_first = price + _gain(surrogate, weighting, explained, more)
        pivot_after, score_after = pivot2 - cross * cross / pivot, score2 - cross * score / pivot
    if size < weighting.largest and pivot2 > surrogate.floors[second] and first != second:
        if_second = price2 + _gain(surrogate, weighting, explained, score2 * score2 / pivot2)
        if size + 1 < weighting.largest and pivot_after > surrogate.floors[second]:
            more += score_after * score_after / pivot_after
            if_both = price + price2 + _gain(surrogate, weighting, explained, more)

    top = max(max(0.0, if_first), max(if_second, if_both))
    up_to_neither = _HEEDED * math.exp(-top)
    up_to_first = up_to_neither + math.exp(if_first - top)
    up_to_both = up_to_first + math.exp(if_both - top)
    point = uniform * (up_to_both + math.exp(if_second - top))
    if point < up_to_neither:
        return size
    if point >= up_to_both:
        for i in range(size):
            factor[size, i] = factor[size + 1, i]
        _admit(second, pivot2, score2, held, size)
        return size + 1
    _admit(first, pivot, score, held, size)
    if point < up_to_first:
        return size + 1
    factor[size + 1, size] = cross / factor[size, size]
    _admit(second, pivot_after, score_after, held, size + 1)
    return size + 2


@helper
def _gain(surrogate: Surrogate, weighting: Weighting, explained: float, more: float) -> float:
    """Return what explaining more of the sum of squares adds to the log weight."""
    if surrogate.residual_squares == 0:
        return weighting.shrinkage * more / 2
    least = PERFECT_FIT * surrogate.residual_squares
    left = surrogate.residual_squares - explained
    ratio = max(left, least) / max(left - more, least)
    return weighting.shrinkage * surrogate.n_rows / 2 * math.log(ratio)


@helper
def _eliminate(
    surrogate: Surrogate, first: int, second: int, held: _Held, size: int
) -> tuple[float, float, float, float, float, float]:
    """Regress two variables on the model, in the factor's next two rows.

    Returns what is left of each one's sum of squares and score, then of their product, and last
    what the model explains. Two at once take hardly longer than one, whose sums wait on each other.
    """
    members, factor, solved = held
    row, row2 = factor[size], factor[size + 1]
    gram = surrogate.gram
    pivot, pivot2, cross = gram[first, first], gram[second, second], gram[first, second]
    score, score2, explained = surrogate.score[first], surrogate.score[second], 0.0
    for i in range(size):
        known, inverse = factor[i], 1 / factor[i, i]
        products = gram[np.uint16(members[i])]  # a member's row stays in the cache
        rest, rest2 = products[np.uint16(first)], products[np.uint16(second)]
        for j in range(i):
            rest -= known[j] * row[j]
            rest2 -= known[j] * row2[j]
        rest, rest2 = rest * inverse, rest2 * inverse
        row[i], row2[i] = rest, rest2
        pivot, pivot2, cross = pivot - rest * rest, pivot2 - rest2 * rest2, cross - rest * rest2
        score, score2 = score - rest * solved[i], score2 - rest2 * solved[i]
        explained += solved[i] * solved[i]
    return pivot, score, pivot2, score2, cross, explained


@helper
def _admit(variable: int, pivot: float, score: float, held: _Held, row: int) -> None:
    members, factor, solved = held
    members[row], factor[row, row] = variable, math.sqrt(pivot)
    solved[row] = score / factor[row, row]


@helper
def _remove(position: int, members: Model, size: int, factor: Floats, solved: Floats) -> None:
    """Delete a row, and make the factor triangular again by Givens rotations."""
    for i in range(position, size - 1):
        members[i] = members[i + 1]
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for i in range(position, size - 1):
        length = math.sqrt(factor[i, i] * factor[i, i] + factor[i, i + 1] * factor[i, i + 1])
        cosine, sine = factor[i, i] / length, factor[i, i + 1] / length
        for row in range(i, size - 1):
            left, right = factor[row, i], factor[row, i + 1]
            factor[row, i] = cosine * left + sine * right
            factor[row, i + 1] = cosine * right - sine * left
        left, right = solved[i], solved[i + 1]
        solved[i], solved[i + 1] = cosine * left + sine * right, cosine * right - sine * left


@helper
def _write_sorted(members: Model, size: int, model: Model) -> None:
    model.fill(NOTHING)
    for i in range(size):
        rank = 0
        for j in range(size):
            rank += members[j] < members[i]
        model[rank] = members[i]
