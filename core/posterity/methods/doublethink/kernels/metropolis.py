"""Metropolis moves of one step, judged by exact fits, which work however poor the surrogate is."""

import math

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper, kernel
from posterity.methods.doublethink.kernels.factor import hold, room_for
from posterity.methods.doublethink.kernels.fitting import fit_model
from posterity.methods.doublethink.kernels.records import (
    Design,
    Expansion,
    Model,
    Precision,
    Surrogate,
    Weighting,
    Words,
)
from posterity.methods.doublethink.kernels.walks import deal

_SHARE_OF_SWAPS = 0.6
_SLACK = 2.0  # of log weight: a move that the surrogate likes no less than this is always tried


@kernel
def move_exactly(
    design: Design,
    expansion: Expansion,
    weighting: Weighting,
    precision: Precision,
    surrogate: Surrogate,
    corrections: Floats,
    least_chance: float,
    model: Model,
    log_weight: float,
    deck: Model,
    moves: Words,
    known_keys: Words,
    known_log_weights: Floats,
) -> tuple[Model, int]:
    """For each two random words, propose to flip a pair's first variable or to swap the two.

    A move that the surrogate dislikes is seldom tried, though never with less than some chance,
    and its acceptance makes up for that. The known weights are a cache with one place for each
    key, which a newer model takes over. Returns the last model, and the passes that the fits took.
    """
    room = weighting.largest + 2
    current, proposal = np.empty(room, np.int16), np.empty(room, np.int16)
    held = room_for(room)
    size, n_passes = len(model), 0
    for i in range(size):
        current[i] = model[i]
    rough = hold(surrogate, weighting, corrections, current[:size], held)
    for move in range(0, len(moves), 2):
        (first, second, sort), uniform = deal(deck, moves[move]), deal(deck, moves[move + 1])[2]
        second = second if sort < _SHARE_OF_SWAPS else first
        new_size = _flip(current, size, min(first, second), max(first, second), proposal)
        if first != second and new_size != size:
            continue
        new_rough = hold(surrogate, weighting, corrections, proposal[:new_size], held)
        if uniform >= _chance_to_try(new_rough - rough, least_chance):
            continue
        key = _key(proposal, new_size)
        place = key % np.uint64(len(known_keys))
        if known_keys[place] != key:
            fit = fit_model(design, expansion, weighting, proposal[:new_size], precision)
            known_keys[place], known_log_weights[place] = key, fit[0]
            n_passes += fit[3]
        back = _chance_to_try(rough - new_rough, least_chance)
        if uniform < back * math.exp(known_log_weights[place] - log_weight):
            current, proposal = proposal, current
            size, log_weight, rough = new_size, known_log_weights[place], new_rough
    return current[:size], n_passes


@helper
def _chance_to_try(rise: float, least: float) -> float:
    chance = math.exp(min(rise + _SLACK, 0.0))
    return chance if chance > least else least  # also if neither model has a weight


@helper
def _flip(model: Model, size: int, lower: int, upper: int, flipped: Model) -> int:
    """Write a model with two variables, which may be the same one, flipped. Return its size."""
    read = written = 0
    for turn in range(1 if lower == upper else 2):
        variable = upper if turn else lower
        while read < size and model[read] < variable:
            flipped[written] = model[read]
            read, written = read + 1, written + 1
        if read < size and model[read] == variable:
            read += 1
        else:
            flipped[written] = variable
            written += 1
    for i in range(read, size):
        flipped[written] = model[i]
        written += 1
    return written


@helper
def _key(model: Model, size: int) -> np.uint64:
    """Return a 64-bit hash, mixed with SplitMix64's constants."""
    key = np.uint64(0x9E3779B97F4A7C15)
    for i in range(size):
        key += np.uint64(model[i])
        key = (key ^ key >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        key = (key ^ key >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        key ^= key >> np.uint64(31)
    return key
