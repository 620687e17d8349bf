"""Building the design matrix, and reading its columns back."""

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    BINOMIAL,
    BLOCK,
    COLLINEAR,
    GAUSSIAN,
    POISSON,
    WORD,
    Design,
    Words,
    aligned_zeros,
    frozen,
)
from posterity.methods.doublethink.prepare.encoding import Encoded
from posterity.methods.doublethink.prepare.outcome import Outcome

_FAMILY_CODES = {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "poisson": POISSON}


class DesignBuilder:
    """Collects the fixed columns, and after them the candidates."""

    def __init__(self, outcome: Outcome, *, intercept: bool) -> None:
        self.units: list[float] = []
        """For each candidate, what turns its coefficient into the table's own units."""
        self._family = _FAMILY_CODES[outcome.family]
        self._n_rows = len(outcome.values)
        self._centres = intercept  # without an intercept, a shift would change the model
        self._numbers: list[Floats] = []
        self._bits: list[Words] = []
        self._slots: list[int] = []
        self._fixed_basis: list[Floats] = []
        self._outcome, self._outcome_unit = outcome.values, 1.0
        if self._family == GAUSSIAN:
            self._outcome, self._outcome_unit = self._standardized(outcome.values)
        if intercept:
            ones = np.ones(self._n_rows)
            self._extends_fixed_basis(ones)
            self._add_number(ones)

    def add_fixed(self, column: Encoded) -> list[str]:
        """Add a forced column, and return the names of the parts that the others do not imply."""
        if column.number is not None:
            values, _ = self._standardized(column.number)
            if not self._extends_fixed_basis(values):
                return []
            self._add_number(values)
            return list(column.names)
        names = []
        for name, indicator in zip(column.names, column.indicators, strict=True):
            if self._extends_fixed_basis(indicator.astype(float)):
                self._add_indicator(indicator)
                names.append(name)
        return names

    def add_candidates(self, column: Encoded) -> None:
        """Add a column's variables."""
        if column.number is not None:
            values, unit = self._standardized(column.number)
            self._add_number(values)
            self.units.append(self._outcome_unit / unit)
        for indicator in column.indicators:
            self._add_indicator(indicator)
            self.units.append(self._outcome_unit)

    def build(self) -> Design:
        """Return the design, and let go of the columns."""
        n_padded = self._n_rows + -self._n_rows % BLOCK
        numbers = aligned_zeros(len(self._numbers), n_padded)
        while self._numbers:  # one at a time, so that no column is held twice
            values = self._numbers.pop()
            numbers[len(self._numbers), : self._n_rows] = values
        design = Design(
            numbers=numbers,
            bits=np.array(self._bits, np.uint64).reshape(-1, n_padded // WORD),
            slots=np.array(self._slots, np.int64),
            outcome=np.pad(self._outcome, (0, n_padded - self._n_rows)),
            n_rows=self._n_rows,
            n_fixed=len(self._fixed_basis),
            family=self._family,
        )
        return frozen(design)

    def _standardized(self, values: Floats) -> tuple[Floats, float]:
        shifted = values - (values.mean() if self._centres else 0.0)
        unit = float(np.sqrt(shifted @ shifted / len(shifted)))
        shifted /= unit
        return shifted, unit

    def _extends_fixed_basis(self, values: Floats) -> bool:
        rest = values.copy()
        for direction in self._fixed_basis:
            rest -= (direction @ rest) * direction
        # With a margin, since the fits judge collinearity under other weights.
        if rest @ rest < 100 * COLLINEAR * (values @ values):
            return False
        self._fixed_basis.append(rest / np.linalg.norm(rest))
        return True

    def _add_number(self, values: Floats) -> None:
        self._slots.append(len(self._numbers))
        self._numbers.append(values)

    def _add_indicator(self, indicator: Bools) -> None:
        self._slots.append(~len(self._bits))
        packed = np.zeros((self._n_rows + -self._n_rows % BLOCK) // 8, np.uint8)
        packed[: (self._n_rows + 7) // 8] = np.packbits(indicator, bitorder="little")
        self._bits.append(packed.view("<u8"))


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
    if design.family == GAUSSIAN:
        return algebra
    return 5 * algebra + 1e-9 * len(design.outcome) * (4 + 0.35 * width + 0.015 * width**2)
