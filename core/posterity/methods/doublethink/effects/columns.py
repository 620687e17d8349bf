"""From a column's terms in the design back to its own values and levels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.effects import levels, measurements, splines
from posterity.methods.doublethink.effects.comparisons import Regressors
from posterity.methods.doublethink.effects.small_numbers import are_counted_apart
from posterity.methods.doublethink.model.design import matrix_of
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.codings import Coding
from posterity.methods.doublethink.prepare.outcome import n_of_each
from posterity.methods.doublethink.prepare.preparation import Prepared


@dataclass(frozen=True)
class Subject:
    """A column whose effect is wanted."""

    prepared: Prepared
    name: str
    reference: str | None
    per: float | None

    @cached_property
    def owner(self) -> int:
        return self.prepared.info.owners.index(self.name)

    @cached_property
    def plain(self) -> Ints:
        """The terms of its line, or of its levels."""
        own = self.prepared.terms.values_of(self.owner)
        if self._coding.kind == "number":  # whose line other forced columns may imply
            return np.asarray(own[self.prepared.terms.shapes[own] == Shape.LINE])
        return own

    @cached_property
    def further(self) -> Ints:
        """The terms with which the models let its line bend."""
        terms = self.prepared.terms
        own = terms.values_of(self.owner)[len(self.plain) :]
        return np.asarray(own[own < terms.n_modelled])

    def terms(self, regressors: Regressors) -> list[int]:
        """Return the terms that some regressors of it stand for."""
        is_whole = len(regressors.matrix) > 1
        return [*self.plain.tolist(), *(self.further.tolist() if is_whole else ())]

    def regressors(self, *, is_curved: bool) -> Regressors:
        if self._coding.kind == "number":
            return self._of_number(is_curved=is_curved)
        names, is_known = self.prepared.info.term_names, ~self._is_missing
        chances = {
            names[term]: levels.as_chances(values, is_known)
            for term, values in zip(self.plain, self._read(self.plain), strict=True)
        }
        by_level = {level: chances.get(name) for level, name in self._coding.levels.items()}
        if self._coding.kind == "choices":
            flags = {level: flag for level, flag in by_level.items() if flag is not None}
            return levels.of_choices(flags, self._is_counted)
        return levels.of_factor(by_level, self._is_counted, self.prepared, self.reference)

    def _of_number(self, *, is_curved: bool) -> Regressors:
        holders, (low, high) = self.prepared.holders, self._coding.span
        shares = levels.as_chances(self._read(self.plain)[0], ~self._is_missing)
        values, is_known = low + shares * (high - low), ~self._is_missing
        as_level = None if self.reference is None else measurements.in_words(float(self.reference))
        ends = is_known & (shares == 0), is_known & (shares == 1)
        if np.array_equal(ends[0] | ends[1], is_known) and all(map(holders.are_enough, ends)):
            two = {measurements.in_words(low): None, measurements.in_words(high): shares}
            return levels.of_factor(two, self._is_counted, self.prepared, as_level)
        if not is_curved:
            return measurements.of_line(values, self._is_counted, self.per)
        if (self.prepared.terms.shapes[self.further] == Shape.CURVE).any():
            terms = self._read(np.append(self.plain, self.further))
            whole = self.prepared.whole
            n_informative = n_of_each(family_of(whole), whole.outcome[: whole.n_rows])
            return measurements.of_curve(
                values,
                splines.loosened(terms, values, is_known, n_informative),
                is_known,
                holders,
                is_counted=self._is_counted,
                per=self.per,
                reference=None if as_level is None else float(as_level),
            )
        names = self.prepared.info.term_names
        scale = {
            names[term].removeprefix(f"{self.name}:"): levels.as_chances(indicator, is_known)
            for term, indicator in zip(self.further, self._read(self.further), strict=True)
        }
        return levels.of_factor(
            self._completed(scale, values), self._is_counted, self.prepared, as_level
        )

    def _completed(self, scale: dict[str, Floats], values: Floats) -> dict[str, Floats | None]:
        """Return a short scale's indicators, with those that a forced one's line made needless."""
        is_known = ~self._is_missing
        completed: dict[str, Floats | None] = {}
        for value in np.unique(values[is_known].round()):
            holds, level = values.round() == value, measurements.in_words(value)
            if self.prepared.holders.merits_indicator(holds & is_known, ~is_known):
                filled = np.where(is_known, holds, holds[is_known].mean())
                completed[level] = scale.get(level, filled)
        return completed

    @property
    def _coding(self) -> Coding:
        return self.prepared.info.codings[self.name]

    @cached_property
    def _is_missing(self) -> Bools:
        return self.prepared.terms.is_missing(self.owner, self.prepared.whole.n_rows)

    @cached_property
    def _is_counted(self) -> Bools:
        gaps = self._is_missing
        return ~gaps if are_counted_apart(self.prepared, gaps) else np.ones(len(gaps), bool)

    def _read(self, terms: Ints) -> Floats:
        return matrix_of(self.prepared.whole, terms, slice(self.prepared.whole.n_rows))
