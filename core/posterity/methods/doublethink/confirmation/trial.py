"""One lead's tests, as its stand-ins grow. A column here is one of the whole design's owners."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, islice, product
from typing import NamedTuple

import numpy as np

from posterity import progress
from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.confirmation.adjustment import (
    Adjustment,
    predictable_part,
    sharpened,
)
from posterity.methods.doublethink.confirmation.evidence import (
    NO_EVIDENCE,
    Baseline,
    Evidence,
    fit_baseline,
    weigh_lead,
)
from posterity.methods.doublethink.confirmation.gaps import GapBias, gap_bias
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.neighbours import (
    NONE,
    Neighbours,
    find_bends,
    find_neighbours,
)
from posterity.methods.doublethink.model.regression import response_in
from posterity.methods.doublethink.model.strata import rows_beside_strata, within
from posterity.methods.doublethink.model.terms import NO_OWNER, Shape, Terms

_MOST_NEIGHBOURS, _MOST_APART = 500, 24
_MOST_SHAPED = 4  # among the model's columns, and as many among the others
_MOST_BENDS = 12
_MOST_PRODUCTS, _ROWS_PER_PRODUCT = 40, 20
_SLIGHT_BIAS = 0.25  # standard errors, which are not worth leaving rows out for


class Surroundings(NamedTuple):
    """What predicts a lead."""

    neighbours: Neighbours
    slopes: Floats
    unique: Floats
    """The sum of squares that each neighbour explains and no other does."""
    bends: dict[int, float]
    """The columns that explain more of it by some other shape, with that sum of squares."""


class Trial:
    """Tests a weighted sum of some terms of a model. It pays a degree of freedom for each."""

    def __init__(
        self,
        whole: Design,
        terms: Terms,
        covariance: Floats,
        *,
        model: Ints,
        target: tuple[Ints, Floats],
        columns: list[int],
        factors: Sequence[int] = (),
    ) -> None:
        """`factors` are the terms that its pairs are made of, whose own effects are allowed for."""
        model = np.append(model, np.setdiff1d(factors, model).astype(np.int64))
        self._sides = list(dict.fromkeys(terms.owners[list(factors)].tolist()))
        self.whole, self.terms, self.model = whole, terms, model
        self.stand_ins: list[int] = []
        self._baseline: dict[object, Baseline | None] = {}  # the last, which most tests share
        self.tested = set(terms.owners[whole.n_fixed : terms.n_modelled].tolist())
        self._covariance, self._target, self._columns = covariance, target, columns
        self._lead = kernels.combine(whole, *target)
        self._gap_biases: dict[tuple[int, tuple[int, ...]], GapBias] = {}
        held = terms.owners[model[terms.shapes[model] != Shape.GAP]]
        self._rivals = self.tested - set(held.tolist())

    @property
    def plain(self) -> Adjustment:
        """The rest of its model, but for indicators of gaps, which the outcome may have caused."""
        terms, model = self.terms, self.model
        is_out = np.isin(terms.owners[model], [*self._columns, *self.stand_ins, NO_OWNER])
        return Adjustment(
            model=tuple(model[~is_out & (terms.shapes[model] != Shape.GAP)].tolist()),
            complete=tuple(self._with_gaps(self._owners_of(self._target[0]))),
        )

    def in_model(self) -> Surroundings:
        """Return what predicts it among the model's columns, and those that are not tested."""
        return self._surroundings(self._all_but(self._rivals), NONE)

    def among_all(self, in_model: Surroundings) -> Surroundings:
        return self._surroundings(self._all_but(()), in_model.neighbours)

    def rivals(self, found: Surroundings) -> list[int]:
        """Return the columns outside its model that predict it, and so could take its place.

        The first is the one without which the others would leave most of it to be tested. That
        order owes nothing to the outcome, so searching along it costs hardly any error.
        """
        owners = self.terms.owners[found.neighbours.terms].tolist()
        sizes = [*zip(owners, found.unique.tolist(), strict=True), *found.bends.items()]
        ranked = dict.fromkeys(column for column, _ in sorted(sizes, key=lambda pair: -pair[1]))
        return [column for column in ranked if column in self._rivals]

    def adjustment(self, found: Surroundings) -> Adjustment:
        terms, plain = found.neighbours.terms, self.plain
        # A product with a pair, or of a pair's own sides, would hold the very thing to be tested.
        columns = self._owners_of(terms[self.terms.shapes[terms] != Shape.PAIR])
        columns = [column for column in columns if column not in self._sides]
        sides = [side for side in self._sides if side not in (*self._columns, *self.stand_ins)]
        nearest = [
            *[column for column in columns if column not in self._rivals][:_MOST_SHAPED],
            *[column for column in columns if column in self._rivals][:_MOST_SHAPED],
        ]
        shapes = tuple(dict.fromkeys([*sides, *nearest, *islice(found.bends, _MOST_BENDS)]))
        numbers = [column for column in nearest if self._is_a_number(column)]
        pairs = combinations((self._to_multiply(column, terms) for column in nearest), 2)
        n_products = min(_MOST_PRODUCTS, self.whole.n_rows // _ROWS_PER_PRODUCT)
        gappy = self._with_gaps(dict.fromkeys([*self._owners_of(terms[:_MOST_APART]), *shapes]))
        return replace(
            plain,
            gap_biases=tuple((column, self._gap_bias(column, plain.model)) for column in gappy),
            neighbours=tuple(terms[:_MOST_APART].tolist()),
            blend=(terms[_MOST_APART:], found.slopes[_MOST_APART:])
            if terms[_MOST_APART:].size
            else None,
            score=self._score(numbers, found) if len(numbers) > 1 else None,
            bends=frozenset(found.bends),
            shapes=shapes,
            products=tuple(islice(chain(*(product(*pair) for pair in pairs)), n_products)),
        )

    def p_value_of(self, adjustment: Adjustment, enough: float) -> float:
        """Return P from all rows less what gaps could add, or if smaller, without those gaps.

        Gaps are filled with no interactions, and so look like one. A pair always does without them.
        """
        p_value, biases = self.p_value(self.weigh(adjustment)), dict(adjustment.gap_biases)
        telling = [column for column, bias in biases.items() if bias.unfilled > _SLIGHT_BIAS]
        if telling and self._sides:
            p_value = math.inf
        if p_value <= enough or not telling:
            return p_value
        biases |= {column: biases[column]._replace(unfilled=0.0) for column in telling}
        complete = (*adjustment.complete, *telling)
        known = replace(adjustment, complete=complete, gap_biases=tuple(biases.items()))
        return min(p_value, self.p_value(self.weigh(known)))

    def passes(self, adjustment: Adjustment, level: float) -> bool:
        return self.p_value_of(adjustment, level) <= level

    def weigh(self, adjustment: Adjustment) -> Evidence:
        progress.stop_if_asked()
        whole, terms = self.whole, self.terms
        rows = adjustment.rows(terms, whole.n_rows)
        lead, clusters = self._lead[rows], terms.clusters[rows] if len(terms.clusters) else None
        if (key := (adjustment.model, adjustment.complete)) not in self._baseline:
            model = adjustment.model_in(whole, rows)
            self._baseline = {key: fit_baseline(response_in(whole, rows), model)}
        if (baseline := self._baseline[key]) is None:
            return NO_EVIDENCE
        problem = whole, terms, adjustment, rows, baseline.design, lead
        found = weigh_lead(baseline, lead, clusters, partial(predictable_part, *problem))
        bias = math.hypot(*(sum(bias) for _, bias in adjustment.gap_biases))
        return Evidence(*(max(score - bias, 0.0) for score in found))

    def predicted(self) -> Floats:
        """Return its fit, in every row, to all that may be adjusted for."""
        whole, adjustment = self.whole, self.adjustment(self.among_all(self.in_model()))
        rows, ones = np.arange(whole.n_rows), np.ones(whole.n_rows)
        problem = whole, self.terms, adjustment, rows, whole, self._lead[rows]
        return predictable_part(*problem, ones)

    def p_value(self, evidence: Evidence) -> float:
        return evidence.p_value(len(self._target[0]))

    def _all_but(self, columns: Iterable[int]) -> Bools:
        """Mark the terms that may be adjusted for, less those of some columns."""
        barred = [*self._columns, *self.stand_ins, *columns]
        return self.terms.is_value & ~np.isin(self.terms.owners, barred)

    def _surroundings(self, is_allowed: Bools, first: Neighbours) -> Surroundings:
        problem = self._covariance, rows_beside_strata(self.whole), self._target
        neighbours = find_neighbours(*problem, is_allowed, _MOST_NEIGHBOURS, first)
        terms = neighbours.terms
        inverse = np.linalg.inv(self._covariance[np.ix_(terms, terms)]).astype(float)
        slopes = self._target[1] @ self._covariance[np.ix_(self._target[0], terms)] @ inverse
        left = self._lead - kernels.combine(self.whole, terms, slopes)
        left = within(self.whole.strata, left[: self.whole.n_rows])
        lines = np.flatnonzero(is_allowed & (self.terms.shapes == Shape.LINE))
        bends = find_bends(self.whole, self.terms, lines, left).items()
        by_column = {int(self.terms.owners[line]): size for line, size in bends}
        return Surroundings(neighbours, slopes, slopes**2 / inverse.diagonal(), by_column)

    def _score(self, numbers: list[int], found: Surroundings) -> tuple[Ints, Floats]:
        """Return the weighted sum of some numbers' terms that best predicts the lead."""
        is_in = np.isin(self.terms.owners[found.neighbours.terms], numbers)
        terms, slopes = found.neighbours.terms[is_in], found.slopes[is_in]
        if (self.terms.shapes[self._target[0]] != Shape.LEVEL).any():
            return terms, slopes
        lines = np.setdiff1d([self.terms.values_of(column)[0] for column in numbers], terms)
        terms, slopes = np.append(terms, lines), np.append(slopes, np.zeros(len(lines)))
        return terms, sharpened(self.whole, self._lead, terms, slopes)

    def _to_multiply(self, column: int, neighbours: Ints) -> list[int]:
        """Return a factor's levels, or a number's first term among the neighbours."""
        if not self._is_a_number(column):
            return [int(term) for term in self.terms.values_of(column)]
        return [int(neighbours[self.terms.owners[neighbours] == column][0])]

    def _is_a_number(self, column: int) -> bool:
        return bool(self.terms.shapes[self.terms.values_of(column)[0]] == Shape.LINE)

    def _gap_bias(self, column: int, model: tuple[int, ...]) -> GapBias:
        if (column, model) not in self._gap_biases:
            held = np.array(model, np.int64)
            bias = gap_bias(self.whole, self.terms, held, self._lead, column)
            self._gap_biases[column, model] = bias
        return self._gap_biases[column, model]

    def _owners_of(self, terms: Ints) -> list[int]:
        return list(dict.fromkeys(self.terms.owners[terms].tolist()))

    def _with_gaps(self, columns: Iterable[int]) -> list[int]:
        return [column for column in columns if self.terms.gap_places[column] >= 0]
