"""Reading the design matrix's columns, and what fitting them costs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    BLOCK,
    Design,
    Words,
    frozen,
)
from posterity.methods.doublethink.model.families import family_of
from posterity.notation import count_of

Vector: TypeAlias = NDArray[Any]
"""A number's floats, or an indicator's truth values."""


def count_variables(design: Design) -> int:
    """Return the number of candidates."""
    return len(design.slots) - design.n_fixed


def degrees_of_freedom(design: Design) -> int:
    """Return how many observations the fixed columns leave for the variables."""
    return family_of(design).n_for_prior(design) - design.n_fixed


def observations_in(design: Design) -> str:
    """Return in words how much there is to learn from: rows, or where only they count, events."""
    family = family_of(design)
    return count_of(family.n_for_prior(design), family.observation)


def time_at_risk(design: Design) -> Floats:
    """Return each row's person-time, or nothing if the rows were not followed."""
    if len(design.offsets):
        return np.exp(design.offsets[: design.n_rows])
    return np.asarray(design.times[1] - design.times[0].clip(0))


def columns_of(design: Design, variables: ArrayLike) -> Ints:
    """Return the fixed columns, followed by those of some candidates."""
    return np.append(np.arange(design.n_fixed), design.n_fixed + np.asarray(variables, np.int64))


def slots_of(is_number: Bools) -> Ints:
    """Return the slots of columns that are stored in their order."""
    return np.where(is_number, is_number.cumsum() - 1, -(~is_number).cumsum()).astype(np.int64)


def column_values(design: Design, column: int) -> Floats:
    """Return one column, with its padding."""
    slot = design.slots[column]
    if slot >= 0:
        return np.asarray(design.numbers[slot])
    return unpack_rows(design.bits[~slot]).astype(float)


def vectors_of(design: Design, columns: Ints, rows: Ints | slice) -> list[Vector]:
    """Return some columns in some rows, which are in order. A whole number is not copied."""
    if not isinstance(rows, slice) and len(rows) == design.n_rows:
        rows = slice(design.n_rows)
    return [
        (design.numbers[slot] if slot >= 0 else unpack_rows(design.bits[~slot]))[rows]
        for slot in design.slots[columns]
    ]


def matrix_of(design: Design, columns: Ints, rows: Ints | slice) -> Floats:
    """Return the same as a matrix, with a row for each column."""
    matrix = np.array(vectors_of(design, columns, rows), float)
    return matrix.reshape(len(columns), len(design.outcome[rows]))


def compact(design: Design) -> Design:
    """Return a copy that stores only the columns that a design's slots name, and in their order."""
    is_number = design.slots >= 0
    numbers, bits = design.numbers[design.slots[is_number]], design.bits[~design.slots[~is_number]]
    return frozen(design._replace(numbers=numbers, bits=bits, slots=slots_of(is_number)))


def pack_rows(indicator: Bools) -> Words:
    """Return an indicator as a bit for each row, padded to whole blocks."""
    packed = np.zeros((len(indicator) + -len(indicator) % BLOCK) // 8, np.uint8)
    packed[: (len(indicator) + 7) // 8] = np.packbits(indicator, bitorder="little")
    return packed.view("<u8").astype(np.uint64, copy=False)


def unpack_rows(words: Words) -> Bools:
    """Undo `pack_rows`, but for the padding."""
    return np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").view(bool)


def count_marks(bits: Words) -> Ints:
    """Return the number of rows that each of some indicators marks."""
    return np.asarray(np.bitwise_count(bits).sum(axis=1, dtype=np.int64))


def column_means(design: Design) -> Floats:
    """Return each column's mean. That of a standardized number is 0 only with an intercept."""
    sums = np.append(design.numbers.sum(axis=1), count_marks(design.bits)[::-1])
    return np.asarray(sums[design.slots] / design.n_rows)


def column_variances(design: Design) -> Floats:
    """Return each column's variance, taking that of a standardized number as 1."""
    variances, is_indicator = np.ones(len(design.slots)), design.slots < 0
    shares = count_marks(design.bits[~design.slots[is_indicator]]) / design.n_rows
    variances[is_indicator] = shares * (1 - shares)
    return variances


def fit_seconds(design: Design, model_size: float) -> float:
    """Return roughly what one exact fit costs. Plans use this: a clock would not repeat."""
    width = design.n_fixed + model_size
    algebra = 1e-6 + 1e-9 * width**3
    if family_of(design).is_least_squares:
        return algebra
    each_row = 4 + 0.35 * width + 0.015 * width**2
    if len(design.strata):
        each_row = 400 + 60 * width if len(design.risk_sets.members) else 2 * each_row
    return 5 * algebra + 1e-9 * (
        len(design.outcome) * each_row + 30 * len(design.risk_sets.n_events)
    )
