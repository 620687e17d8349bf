"""Reading the design matrix's columns, and what fitting them costs."""

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    BLOCK,
    Design,
    Words,
)
from posterity.methods.doublethink.model.families import family_of


def count_variables(design: Design) -> int:
    """Return the number of candidates."""
    return len(design.slots) - design.n_fixed


def columns_of(design: Design, variables: ArrayLike) -> Ints:
    """Return the fixed columns, followed by those of some candidates."""
    return np.append(np.arange(design.n_fixed), design.n_fixed + np.asarray(variables, np.int64))


def column_values(design: Design, column: int) -> Floats:
    """Return one column, with its padding."""
    slot = design.slots[column]
    if slot >= 0:
        return np.asarray(design.numbers[slot])
    return unpack_rows(design.bits[~slot]).astype(float)


def matrix_of(design: Design, columns: Ints, rows: Ints | slice) -> Floats:
    """Return some rows of some columns, with a row of the matrix for each column."""
    matrix = np.empty((len(columns), len(design.outcome[rows])))
    for values, slot in zip(matrix, design.slots[columns], strict=True):
        values[:] = (design.numbers[slot] if slot >= 0 else unpack_rows(design.bits[~slot]))[rows]
    return matrix


def pack_rows(indicator: Bools) -> Words:
    """Return an indicator as a bit for each row, padded to whole blocks."""
    packed = np.zeros((len(indicator) + -len(indicator) % BLOCK) // 8, np.uint8)
    packed[: (len(indicator) + 7) // 8] = np.packbits(indicator, bitorder="little")
    return packed.view("<u8").astype(np.uint64, copy=False)


def unpack_rows(words: Words) -> Bools:
    """Undo `pack_rows`, but for the padding."""
    return np.unpackbits(words.astype("<u8").view(np.uint8), bitorder="little").view(bool)


def column_means(design: Design) -> Floats:
    """Return each column's mean. That of a standardized number is 0 only with an intercept."""
    sums = [
        design.numbers[slot].sum() if slot >= 0 else np.bitwise_count(design.bits[~slot]).sum()
        for slot in design.slots
    ]
    return np.array([total / design.n_rows for total in sums])


def column_variances(design: Design) -> Floats:
    """Return each column's variance, taking that of a standardized number as 1."""
    means = column_means(design)
    return np.where(design.slots >= 0, 1.0, means * (1 - means))


def fit_seconds(design: Design, model_size: float) -> float:
    """Return roughly what one exact fit costs. Plans use this: a clock would not repeat."""
    width = design.n_fixed + model_size
    algebra = 1e-6 + 1e-9 * width**3
    if family_of(design).is_least_squares:
        return algebra
    return 5 * algebra + 1e-9 * len(design.outcome) * (4 + 0.35 * width + 0.015 * width**2)
