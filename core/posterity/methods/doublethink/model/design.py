"""Reading the design matrix's columns, and what fitting them costs."""

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    Design,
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
    packed = design.bits[~slot].astype("<u8").view(np.uint8)
    return np.unpackbits(packed, bitorder="little").astype(float)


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
