"""An interaction as a reader wants it: each side's effect at the levels of the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.effects import levels, measurements, regressions
from posterity.methods.doublethink.model.design import matrix_of
from posterity.methods.doublethink.model.estimates import Estimates
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.design_info import Factor
from posterity.methods.doublethink.prepare.preparation import Prepared

WHERE = ", where "


@dataclass(frozen=True)
class _Side:
    """One factor of a pair, in its own units. A level is compared with all the others together."""

    prepared: Prepared
    factor: Factor
    per: float | None

    @cached_property
    def owner(self) -> int:
        return int(self.prepared.terms.owners[self.factor.term])

    @cached_property
    def is_known(self) -> Bools:
        return ~self.prepared.terms.is_missing(self.owner, self.prepared.whole.n_rows)

    @cached_property
    def values(self) -> Floats:
        whole = self.prepared.whole
        (term,) = matrix_of(whole, np.array([self.factor.term]), slice(whole.n_rows))
        low, high = (0, 1) if self._level else self.prepared.info.codings[self.factor.column].span
        return low + levels.as_chances(term, self.is_known) * (high - low)

    def contrast(self) -> tuple[str, Floats]:
        """Return what is compared, and the regressor whose coefficient says how that differs."""
        if self._level:
            return f"{self.factor.column} {self._level[1]} against {self._level[0]}", self.values
        line = measurements.of_line(self.values, self.is_known, self.per)
        return f"{self.factor.column} {line.comparisons[0].level}", line.matrix[0]

    def settings(self) -> dict[str, float]:
        """Return the values at which the other side's effect is given."""
        if self._level:
            return {self._level[0]: 0.0, self._level[1]: 1.0}
        typical = measurements.typical(self.values, self.is_known, self.prepared.holders)
        return {measurements.in_words(value): value for value in typical}

    @cached_property
    def _level(self) -> tuple[str, str] | None:
        """What to call being without it and with it, unless it is a number."""
        if self.prepared.terms.shapes[self.factor.term] != Shape.LEVEL:
            return None
        info, column = self.prepared.info, self.factor.column
        name, known = info.term_names[self.factor.term], info.codings[column].levels
        own = next((one for one in known if known[one] == name), name.removeprefix(f"{column}:"))
        return next((one for one in known if not known[one]), f"not {own}"), own


def conditional_effects(
    prepared: Prepared, variable: int, model: Ints, units: dict[str, float]
) -> Iterator[tuple[str, Estimates, Floats]]:
    """Yield each comparison's name, a fit beside some terms, and the weights of its coefficients.

    The fit has the plain product, and is of the rows where both sides are known.
    """
    whole, terms = prepared.whole, prepared.terms
    sides = [_Side(prepared, f, units.get(f.column)) for f in prepared.info.factors_of(variable)]
    modelled = np.arange(terms.n_modelled)
    for side, modifier in (sides, sides[::-1]):
        is_curve = (terms.owners[modelled] == side.owner) & (terms.shapes[modelled] == Shape.CURVE)
        is_added = is_curve | (terms.owners[modelled] == modifier.owner)
        others = np.union1d(model[terms.owners[model] != side.owner], modelled[is_added])
        compared, regressor = side.contrast()
        centre = modifier.values[modifier.is_known].mean()
        own = [regressor, regressor * (modifier.values - centre)]
        matrix = np.vstack([matrix_of(whole, others, slice(whole.n_rows)), *own])
        found = regressions.fit(prepared, matrix, side.is_known & modifier.is_known)
        found = found.only(len(others) + np.arange(2))
        for setting, value in modifier.settings().items():
            name = f"{compared}{WHERE}{modifier.factor.column} is {setting}"
            yield name, found, np.array([1.0, value - centre])
