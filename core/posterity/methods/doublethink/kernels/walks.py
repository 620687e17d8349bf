"""Walks on the surrogate, whose cost does not depend on the number of rows."""

import math

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.factor import (
    Pair,
    admit,
    beside_the_rest,
    dismiss,
    gain,
    hold,
    room_for,
)
from posterity.methods.doublethink.kernels.records import (
    NOTHING,
    Model,
    Surrogate,
    Weighting,
    Words,
)
from posterity.methods.doublethink.kernels.simd import prefetch

_HEEDED = 0.2  # the share of the moves on two outsiders that are made
_AHEAD = 8  # moves, whose products are on their way from memory
_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)
_NIL = -30.0  # a log chance that half a word cannot draw


@kernel
def walk(
    surrogate: Surrogate,
    weighting: Weighting,
    corrections: Floats,
    model: Model,
    deck: Model,
    moves: Words,
    path: Model,
) -> float:
    """Redraw one pair of variables after another, given the rest of the model.

    That one move adds, removes and swaps. It is reversible, and two walks that share their random
    `moves` soon meet. `path` gets the model at even intervals, ending with the last. Returns the
    rise in the surrogate's log weight.

    Most pairs are outside the model and would stay there, so only a share of those are looked at.
    Holding neither then gets the same share of its weight, which keeps the move reversible.
    """
    held, is_held = room_for(weighting.largest), np.zeros(len(corrections), np.bool_)
    for variable in model:
        is_held[variable] = True
    rise = -hold(surrogate, weighting, corrections, model, held)
    size, stride = len(model), len(moves) // len(path)
    for stop in range(len(path)):
        for move in range(stop * stride, (stop + 1) * stride):
            first, second, uniform = deal(deck, moves[min(move + _AHEAD, len(moves) - 1)])
            prefetch(surrogate.gram, (uniform < _HEEDED) * (first * len(is_held) + second))
            first, second, uniform = deal(deck, moves[move])
            had_first, had_second = is_held[first], is_held[second]
            if not (had_first | had_second | (uniform < _HEEDED)):
                continue
            uniform *= 1.0 if had_first | had_second else 1 / _HEEDED
            pair = beside_the_rest(surrogate, first, second, had_first, had_second, held, size)
            room = weighting.largest - size + had_first + (had_second and first != second)
            problem = surrogate, weighting, corrections, first, second
            has_first, has_second = _redraw(*problem, pair, room, uniform)
            wanted = (first, has_first), (second, has_second if first != second else has_first)
            for variable, is_wanted in wanted:
                if is_held[variable] and not is_wanted:
                    dismiss(variable, held, size)
                    is_held[variable], size = False, size - 1
            for variable, is_wanted in wanted:
                if is_wanted and not is_held[variable]:
                    admit(surrogate, variable, held, size)
                    is_held[variable], size = True, size + 1
        _write_sorted(held.members, size, path[stop])
    return rise + hold(surrogate, weighting, corrections, path[-1], held)


@kernel
def weigh_on_surrogate(
    surrogate: Surrogate, weighting: Weighting, corrections: Floats, stack: Model
) -> Floats:
    """Return each model's log weight by the surrogate, or minus infinity if it is collinear."""
    held, log_weights = room_for(stack.shape[1]), np.empty(len(stack))
    for row in range(len(stack)):
        log_weights[row] = hold(surrogate, weighting, corrections, stack[row], held)
    return log_weights


@helper
def deal(deck: Model, word: np.uint64) -> tuple[int, int, float]:
    """Return what a random word stands for: a pair of variables, and a number between 0 and 1."""
    card = (word >> _HALF) * np.uint64(len(deck)) >> _HALF
    uniform = (np.int64(word & _LOW_HALF) + 0.5) / 2**32
    return int(np.uint16(deck[card, 0])), int(np.uint16(deck[card, 1])), float(uniform)


@helper
def _redraw(
    surrogate: Surrogate,
    weighting: Weighting,
    corrections: Floats,
    first: int,
    second: int,
    pair: Pair,
    room: int,
    uniform: float,
) -> tuple[bool, bool]:
    """Return whether a model holds each of two variables, if it has room for so many."""
    pivot, score, pivot2, score2, cross, explained = pair
    price = weighting.per_variable[first] + corrections[first]
    price2 = weighting.per_variable[second] + corrections[second]
    # The log odds of each outcome against the one that holds neither.
    if_first = if_second = if_both = -math.inf
    more = pivot_after = score_after = 0.0
    if room > 0 and pivot > surrogate.floors[first]:
        more = score * score / pivot
        if_first = price + gain(surrogate, weighting, explained, more)
        pivot_after, score_after = pivot2 - cross * cross / pivot, score2 - cross * score / pivot
    if room > 0 and pivot2 > surrogate.floors[second] and first != second:
        if_second = price2 + gain(surrogate, weighting, explained, score2 * score2 / pivot2)
        if room > 1 and pivot_after > surrogate.floors[second]:
            more += score_after * score_after / pivot_after
            if_both = price + price2 + gain(surrogate, weighting, explained, more)

    top = max(max(0.0, if_first), max(if_second, if_both))
    up_to_neither = _HEEDED * _chance(-top)
    up_to_first = up_to_neither + _chance(if_first - top)
    up_to_both = up_to_first + _chance(if_both - top)
    point = uniform * (up_to_both + _chance(if_second - top))
    return up_to_neither <= point < up_to_both, up_to_first <= point


@helper
def _chance(log_chance: float) -> float:
    return math.exp(log_chance) if log_chance > _NIL else 0.0


@helper
def _write_sorted(members: Model, size: int, model: Model) -> None:
    model.fill(NOTHING)
    for i in range(size):
        rank = 0
        for j in range(size):
            rank += members[j] < members[i]
        model[rank] = members[i]
