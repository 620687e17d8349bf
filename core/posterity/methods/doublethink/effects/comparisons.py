"""A column as regressors, and the comparisons of its values that a reader is given."""

from dataclasses import dataclass

from posterity.arrays import Bools, Floats


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """One row of the table `effects`."""

    level: str
    reference: str | None = None
    weights: Floats
    """Of the column's coefficients."""
    rows: Bools | None = None
    """Those that are counted beside it."""

    @property
    def is_reference(self) -> bool:
        return self.level == self.reference


@dataclass(frozen=True, kw_only=True)
class Curve:
    """Round values of a number, each to be compared with one reference."""

    values: Floats
    reference: float
    weights: Floats


@dataclass(frozen=True, kw_only=True)
class Regressors:
    matrix: Floats
    """With a row for each regressor, and its gaps filled."""
    is_known: Bools
    comparisons: list[Comparison]
    curve: Curve | None = None
