"""The weighted products of all pairs of columns."""

import numpy as np

from posterity import progress
from posterity.arrays import Arrays, Floats, Ints, read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import BLOCK, LANES, Design, aligned_zeros
from posterity.methods.doublethink.model.design import count_marks, pack_rows
from posterity.methods.doublethink.model.strata import products_between
from posterity.stages import Checkpoint

_CHUNK = 8 * BLOCK  # rows between two chances to checkpoint
_TILE = 512  # rows: more would not fit the cache, and fewer would pass the sums through it oftener
_LEAST_WEIGHT = 1e-3  # of the mean


def first_state() -> Arrays:
    """Return the sums before any row."""
    return {"n_chunks": np.array(0)}


def advance(design: Design, weights: Floats, state: Arrays) -> Checkpoint:
    """Add more rows, each with its weight. The last state has the matrix, as `products`."""
    design, runs = _sparser(design)
    sums = _zeros(design)
    for name, values in sums.items():
        values += state.get(name, 0.0)
    order = np.argsort(-count_marks(design.bits), kind="stable")
    tile = aligned_zeros(_TILE, LANES)
    for first in range(int(state["n_chunks"]) * _CHUNK, design.n_rows, _CHUNK):
        some = weights[first : first + _CHUNK]
        kernels.add_marked_rows(design, order, first, some, tile, sums["crosses"])
        numbers = design.numbers[:, first : first + len(some)]
        numbers = numbers if (some == 1).all() else numbers * np.sqrt(some)
        sums["squares"] += numbers @ numbers.T
        progress.report(min((first + _CHUNK) / design.n_rows, 1))
        if progress.checkpoint_is_due() and first + _CHUNK < design.n_rows:
            so_far = {"n_chunks": np.array(first // _CHUNK + 1), **sums}
            return Checkpoint(state={**state, **so_far}, finished=False)
    products = _assemble(design, order, **sums)
    for side in (products, products.T):
        for run in runs:
            side[run[0]] = side[-1] - side[run].sum(axis=0)
    return Checkpoint(state={"products": products[:-1, :-1].copy()}, finished=True)


def products(design: Design, weights: Floats) -> Floats:
    """Return that matrix in one go."""
    with progress.in_one_piece():
        return advance(design, weights, first_state()).state["products"]


def advance_information(design: Design, weights: Floats, state: Arrays) -> Checkpoint:
    """Do as `advance`, and at the end take out what the strata's baselines would explain."""
    weights = floored(weights)
    checkpoint = advance(design, weights, state)
    if not (checkpoint.finished and len(design.strata)):
        return checkpoint
    products = checkpoint.state["products"] - products_between(design, weights)
    return Checkpoint(state={"products": products}, finished=True)


def information(design: Design, weights: Floats) -> Floats:
    """Return that matrix in one go."""
    with progress.in_one_piece():
        return advance_information(design, weights, first_state()).state["products"]


def floored(weights: Floats) -> Floats:
    """Return weights under which no row vanishes, or independent columns would seem collinear."""
    return weights.clip(_LEAST_WEIGHT * weights.mean())


def _sparser(design: Design) -> tuple[Design, list[Ints]]:
    """Return a design that marks fewer rows, and the runs of columns that lead back from it.

    Where indicators in a run share no row, as a factor's do, the commonest gives way to the rows
    that have none of them, if those are fewer. It comes first in its run, and is a new last column
    of ones less that run.
    """
    ones = pack_rows(np.ones(design.n_rows, bool))
    bits, columns = np.vstack([design.bits, ones]), np.flatnonzero(design.slots < 0)
    counts, runs, first, union = count_marks(bits), [], 0, np.zeros_like(ones)
    for slot in range(len(bits)):
        if slot > first and (slot == len(columns) or (union & bits[slot]).any()):
            run = first + np.argsort(-counts[first:slot], kind="stable")
            if design.n_rows - counts[run].sum() < counts[run[0]]:
                bits[run[0]] = ones ^ union
                runs.append(columns[run])
            first, union = slot, np.zeros_like(ones)
        union |= bits[slot]
    slots = np.append(design.slots, ~len(columns))
    return design._replace(bits=read_only(bits), slots=read_only(slots)), runs


def _zeros(design: Design) -> dict[str, Floats]:
    n_numbers, n_indicators = len(design.numbers), len(design.bits)
    return {
        "squares": np.zeros((n_numbers, n_numbers)),
        "crosses": aligned_zeros(n_indicators, _padded(n_numbers) + _padded(n_indicators)),
    }


def _assemble(design: Design, order: Ints, squares: Floats, crosses: Floats) -> Floats:
    """Return the whole symmetric matrix, in the order of the columns."""
    numbers, indicators = np.flatnonzero(design.slots >= 0), np.flatnonzero(design.slots < 0)[order]
    pairs = crosses[:, _padded(len(numbers)) :][:, : len(order)]
    products = np.empty((len(design.slots), len(design.slots)))
    products[np.ix_(numbers, numbers)] = squares
    products[np.ix_(indicators, numbers)] = crosses[:, : len(numbers)]
    products[np.ix_(numbers, indicators)] = crosses[:, : len(numbers)].T
    products[np.ix_(indicators, indicators)] = np.maximum(pairs, pairs.T)  # none is negative
    return products


def _padded(count: int) -> int:
    return count + -count % LANES
