"""The weighted products of all pairs of columns.

A chunk of rows is sorted by weight and cut into bands that fit a 64-bit word. A band takes its
mean weight, and then two indicators' product over it is one AND and one bit count. The rounding of
the weights touches only the surrogate, and equal weights are not rounded at all.
"""

import math

import numpy as np

from posterity import progress
from posterity.arrays import Arrays, Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import BLOCK, LANES, WORD, Design, aligned_zeros
from posterity.methods.doublethink.model.strata import products_between
from posterity.stages import Checkpoint

_BANDS = 256  # in each chunk
_FINE_BANDS, _FINER = 32, 8  # the heaviest rows differ most, so theirs are so many times smaller
_CHUNK = (_BANDS - _FINE_BANDS + _FINE_BANDS // _FINER) * WORD
_LEAST_WEIGHT = 1e-3  # of the mean: no row may vanish, or independent columns would seem collinear


def first_state() -> Arrays:
    """Return the sums before any row."""
    return {"n_chunks": np.array(0)}


def advance(design: Design, weights: Floats, state: Arrays) -> Checkpoint:
    """Add more rows, each with its weight. The last state has the matrix, as `products`."""
    sums = _zeros(design)
    for name, values in sums.items():
        values += state.get(name, 0.0)
    least = _LEAST_WEIGHT * weights.mean()
    for first in range(int(state["n_chunks"]) * _CHUNK, design.n_rows, _CHUNK):
        _add_chunk(design, first, np.maximum(weights[first : first + _CHUNK], least), sums)
        progress.report(min((first + _CHUNK) / design.n_rows, 1))
        if progress.checkpoint_is_due() and first + _CHUNK < design.n_rows:
            so_far = {"n_chunks": np.array(first // _CHUNK + 1), **sums}
            return Checkpoint(state={**state, **so_far}, finished=False)
    return Checkpoint(state={"products": _assemble(design, **sums)}, finished=True)


def advance_information(design: Design, weights: Floats, state: Arrays) -> Checkpoint:
    """Do as `advance`, and at the end take out what the strata's baselines would explain."""
    checkpoint = advance(design, weights, state)
    if not (checkpoint.finished and len(design.strata)):
        return checkpoint
    # With the same rounding, columns that are collinear within the strata stay exactly so.
    weights = np.maximum(weights, _LEAST_WEIGHT * weights.mean())
    chunks = (
        _in_bands(weights[first : first + _CHUNK]) for first in range(0, len(weights), _CHUNK)
    )
    rounded = np.concatenate([means[places // WORD] for places, means in chunks])
    products = checkpoint.state["products"] - products_between(design, rounded)
    return Checkpoint(state={"products": products}, finished=True)


def _assemble(design: Design, squares: Floats, crosses: Floats, pairs: Floats) -> Floats:
    """Return the whole symmetric matrix, in the order of the columns."""
    numbers, indicators = np.flatnonzero(design.slots >= 0), np.flatnonzero(design.slots < 0)
    products = np.empty((len(design.slots), len(design.slots)))
    products[np.ix_(numbers, numbers)] = squares
    products[np.ix_(indicators, numbers)] = crosses[:, : len(numbers)]
    products[np.ix_(numbers, indicators)] = crosses[:, : len(numbers)].T
    products[np.ix_(indicators, indicators)] = np.maximum(pairs, pairs.T)  # none is negative
    return products


def _zeros(design: Design) -> dict[str, Floats]:
    n_numbers, n_indicators = len(design.numbers), len(design.bits)
    return {
        "squares": np.zeros((n_numbers, n_numbers)),
        "crosses": aligned_zeros(n_indicators, n_numbers + -n_numbers % LANES),
        "pairs": np.zeros((n_indicators, n_indicators)),
    }


def _in_bands(weights: Floats) -> tuple[Ints, Floats]:
    """Return each row's place among the bits of the bands' words, and each band's mean weight."""
    n_rows = len(weights)
    ranks = np.empty(n_rows, np.int64)
    ranks[np.argsort(-weights, kind="stable")] = np.arange(n_rows)
    size = math.ceil(WORD * n_rows / _CHUNK)
    rooms = np.where(np.arange(_BANDS) < _FINE_BANDS, math.ceil(size / _FINER), size)
    bands = np.repeat(np.arange(_BANDS), rooms)[ranks]
    positions = ranks - (rooms.cumsum() - rooms)[bands]
    sizes = np.bincount(bands, minlength=_BANDS)
    return bands * WORD + positions, np.bincount(bands, weights, _BANDS) / np.maximum(sizes, 1)


def _add_chunk(design: Design, first: int, weights: Floats, sums: dict[str, Floats]) -> None:
    places, means = _in_bands(weights)
    rounded = np.pad(means[places // WORD], (0, -len(weights) % BLOCK))
    kernels.add_pairs(design, first, places, means, sums["pairs"])
    kernels.add_crosses(design, first, rounded, sums["crosses"])
    for row in range(0, len(rounded), 8 * BLOCK):  # few enough to stay in the cache
        roots = np.sqrt(rounded[row : row + 8 * BLOCK])
        numbers = design.numbers[:, first + row : first + row + len(roots)] * roots
        sums["squares"] += numbers @ numbers.T
