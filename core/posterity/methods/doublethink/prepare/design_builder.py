"""Building the design matrix from encoded columns."""

import numpy as np

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.kernels.records import (
    BLOCK,
    COLLINEAR,
    WORD,
    Design,
    Words,
    aligned_zeros,
    frozen,
)
from posterity.methods.doublethink.prepare.encoding import Encoded
from posterity.methods.doublethink.prepare.outcome import Outcome


class DesignBuilder:
    """Collects the fixed columns, and after them the candidates."""

    def __init__(self, outcome: Outcome, *, intercept: bool) -> None:
        self.units: list[float] = []
        """For each candidate, what turns its coefficient into the table's own units."""
        self._family = outcome.family
        self._n_rows = len(outcome.values)
        self._centres = intercept  # without an intercept, a shift would change the model
        self._numbers: list[Floats] = []
        self._bits: list[Words] = []
        self._slots: list[int] = []
        self._fixed_basis: list[Floats] = []
        self._outcome, self._outcome_unit = outcome.values, 1.0
        if self._family.is_least_squares:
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
            family=self._family.code,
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
