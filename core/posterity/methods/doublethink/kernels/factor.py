"""One model on the surrogate, which a variable joins or leaves in time quadratic in its size.

It is held as a square root of the inverse of its Gram matrix, with a row for each member. That need
not be triangular, so regressing a variable on the model is a sum of rows, with nothing to solve.
"""

import math
from typing import NamedTuple

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.records import (
    FEW,
    NOTHING,
    PERFECT_FIT,
    Model,
    Surrogate,
    Weighting,
)
from posterity.methods.doublethink.kernels.simd import (
    few_filled,
    load_few,
    multiply_add,
    store,
    total,
)

# Rows: working space, the score in the root's terms, and the first member's.
_SPARE, _SCORE, _MEMBERS = 0, 1, 2


class Held(NamedTuple):
    """Room for a model. Its rows are padded with zeros to whole vectors."""

    members: Model
    rows: Floats


class Pair(NamedTuple):
    """What a model leaves of two variables' sums of squares, scores and product."""

    pivot: float
    score: float
    pivot2: float
    score2: float
    cross: float
    explained: float
    """By the model itself."""


@kernel
def room_for(size: int) -> Held:
    # An odd number of cache lines, or the rows would evict each other.
    width = (size // FEW + 1 | 1) * FEW
    room = np.empty((_MEMBERS + size) * width + FEW)
    rows = room[-(room.ctypes.data // 8) % FEW :][: len(room) - FEW]
    return Held(np.empty(size, np.int16), rows.reshape(-1, width))


@helper
def hold(
    surrogate: Surrogate, weighting: Weighting, corrections: Floats, model: Model, held: Held
) -> float:
    """Factorize a model, which may be padded, and return its log weight."""
    log_weight = explained = 0.0
    for size, variable in enumerate(model):
        if variable == NOTHING:
            break
        if not admit(surrogate, variable, held, size):
            log_weight = -math.inf
        log_weight += weighting.per_variable[variable] + corrections[variable]
        explained += held.rows[_SCORE, size] ** 2
    return log_weight + gain(surrogate, weighting, 0.0, explained)


@helper
def gain(surrogate: Surrogate, weighting: Weighting, explained: float, more: float) -> float:
    """Return what explaining more of the sum of squares adds to the log weight."""
    if surrogate.residual_squares == 0:
        return weighting.shrinkage * more / 2
    least = PERFECT_FIT * surrogate.residual_squares
    left = surrogate.residual_squares - explained
    ratio = max(left, least) / max(left - more, least)
    return weighting.shrinkage * surrogate.n_rows / 2 * math.log(ratio)


@helper
def beside_the_rest(
    surrogate: Surrogate,
    first: int,
    second: int,
    has_first: bool,
    has_second: bool,
    held: Held,
    size: int,
) -> Pair:
    """Regress two variables on a model's other members, and leave the model as it is.

    These are entries of the Gram matrix after Goodnight's sweep on the members. One that is a
    member itself is then swept back out.
    """
    (members, rows), gram, width = held, surrogate.gram, held.rows.shape[1]
    squares = scores = squares2 = scores2 = crosses = explained = few_filled(0.0)
    for lane in range(0, size, FEW):
        fitted = fitted2 = few_filled(0.0)
        for i in range(size):
            member, row = np.uint16(members[i]), load_few(rows, (_MEMBERS + i) * width + lane)
            product = 1.0 * (member == first) if has_first else gram[member, np.uint16(first)]
            product2 = 1.0 * (member == second) if has_second else gram[member, np.uint16(second)]
            fitted = multiply_add(row, product, fitted)
            fitted2 = multiply_add(row, product2, fitted2)
        score = load_few(rows, _SCORE * width + lane)
        squares, squares2 = squares + fitted * fitted, squares2 + fitted2 * fitted2
        scores, scores2 = scores + fitted * score, scores2 + fitted2 * score
        crosses, explained = crosses + fitted * fitted2, explained + score * score
    pair = Pair(
        (not has_first) * surrogate.squares[first] - total(squares),
        (not has_first) * surrogate.score[first] - total(scores),
        (not has_second) * surrogate.squares[second] - total(squares2),
        (not has_second) * surrogate.score[second] - total(scores2),
        (0.0 if has_first or has_second else gram[first, second]) - total(crosses),
        total(explained),
    )
    if has_first:
        pair = _swept_back(pair)
    if has_second and first != second:
        pair = _reversed(_swept_back(_reversed(pair)))
    return pair


@helper
def admit(surrogate: Surrogate, variable: int, held: Held, size: int) -> bool:
    """Add a member. Return whether it is apart from the others, and not collinear with them."""
    (members, rows), width = held, held.rows.shape[1]
    for lane in range(0, size, FEW):
        fitted = few_filled(0.0)
        for i in range(size):
            product = surrogate.gram[np.uint16(members[i]), np.uint16(variable)]
            fitted = multiply_add(load_few(rows, (_MEMBERS + i) * width + lane), product, fitted)
        store(rows, _SPARE * width + lane, fitted)
    pivot = surrogate.squares[variable] - _product(rows, _SPARE, _SPARE, size)
    scale = 1 / math.sqrt(max(pivot, surrogate.floors[variable]))
    for row in range(_SCORE, _MEMBERS + size):
        product = _product(rows, row, _SPARE, size)
        if not size % FEW:
            store(rows, row * width + size, few_filled(0.0))
        rows[row, size] = -scale * product
    for lane in range(0, size + 1, FEW):
        store(rows, (_MEMBERS + size) * width + lane, few_filled(0.0))
    rows[_SCORE, size] += scale * surrogate.score[variable]
    members[size], rows[_MEMBERS + size, size] = variable, scale
    return bool(pivot > surrogate.floors[variable])


@helper
def dismiss(variable: int, held: Held, size: int) -> None:
    """Remove a member, by the Householder reflection that leaves its row only the last column."""
    (members, rows), width, last, place = held, held.rows.shape[1], size - 1, 0
    while members[place] != variable:
        place += 1
    for lane in range(0, size, FEW):
        at = (_MEMBERS + place) * width + lane
        store(rows, _SPARE * width + lane, load_few(rows, at))
        store(rows, at, load_few(rows, (_MEMBERS + last) * width + lane))
    members[place] = members[last]
    length = math.copysign(math.sqrt(_product(rows, _SPARE, _SPARE, size)), rows[_SPARE, last])
    rows[_SPARE, last] += length
    scale = -1 / (length * rows[_SPARE, last])
    for row in range(_SCORE, _MEMBERS + last):
        share = scale * _product(rows, row, _SPARE, size)
        for lane in range(0, size, FEW):
            mirror, at = load_few(rows, _SPARE * width + lane), row * width + lane
            store(rows, at, multiply_add(mirror, share, load_few(rows, at)))
        rows[row, last] = 0.0


@helper
def _product(rows: Floats, first: int, second: int, size: int) -> float:
    sums, width = few_filled(0.0), rows.shape[1]
    for lane in range(0, size, FEW):
        factors = load_few(rows, first * width + lane), load_few(rows, second * width + lane)
        sums = multiply_add(factors[0], factors[1], sums)
    return float(total(sums))


@helper
def _swept_back(pair: Pair) -> Pair:
    inverse = 1 / pair.pivot
    score, cross = pair.score * inverse, pair.cross * inverse
    return Pair(
        -inverse,
        score,
        pair.pivot2 - cross * pair.cross,
        pair.score2 - cross * pair.score,
        cross,
        pair.explained + score * pair.score,
    )


@helper
def _reversed(pair: Pair) -> Pair:
    return Pair(pair.pivot2, pair.score2, pair.pivot, pair.score, pair.cross, pair.explained)
