"""Filling each column's gaps from the columns that predict it, and never from the outcome.

A gap gets its expected value, by least squares. An effect that is linear in the term is then just
as linear in the filled term, so no correlated column can take over what the gaps would lose.
"""

from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from posterity import progress
from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.kernels.records import Design, frozen
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import (
    column_means,
    matrix_of,
    pack_rows,
    unpack_rows,
)
from posterity.methods.doublethink.model.neighbours import Neighbours, centred, find_neighbours
from posterity.methods.doublethink.model.terms import NO_OWNER, Shape, Terms

_MOST_PREDICTORS = 12
_STRUCTURAL = 0.5


@dataclass(frozen=True)
class Filling:
    """How one column's gaps were filled."""

    predictors: list[int]
    """The table's columns. With none, a gap has the column's mean."""
    is_structural: bool
    """Whether other columns say where the gaps are, as sex does for age at menopause. Then there
    is nothing to predict, and an indicator of the gaps would only compete with those columns."""


def fill_gaps(design: Design, terms: Terms) -> dict[int, Filling]:
    """Write into a design's gaps, and return how, by column. The columns' order plays no part."""
    gappy = np.flatnonzero(terms.gap_places >= 0).tolist()
    if not gappy:
        return {}
    filler = _Filler(frozen(design), terms)
    plans = {owner: filler.plan(owner) for owner in gappy}
    for owner, (_, expected) in plans.items():
        is_missing = terms.is_missing(owner, design.n_rows)
        _write(design, terms.values_of(owner), np.flatnonzero(is_missing), expected)
    return {owner: filling for owner, (filling, _) in plans.items()}


class _Filler:
    def __init__(self, design: Design, terms: Terms) -> None:
        self._design, self._terms = design, terms
        self._covariance = centred(design, gram.products(design, np.ones(design.n_rows)))
        self._means = column_means(design)

    def plan(self, owner: int) -> tuple[Filling, Floats]:
        """Return how to fill a column, and each of its terms' expected values in the gaps."""
        progress.stop_if_asked()
        terms, is_allowed = self._terms, self._known_in_gaps_of(owner)
        rows = np.flatnonzero(terms.is_missing(owner, self._design.n_rows))
        indicators = np.flatnonzero((terms.owners == owner) & (terms.shapes == Shape.GAP))
        is_structural = any(
            self._neighbours(term, is_allowed).explained > _STRUCTURAL
            for term in indicators.tolist()
        )
        targets = terms.values_of(owner)
        found = (
            []
            if is_structural
            else [self._neighbours(t, is_allowed).terms for t in targets.tolist()]
        )
        in_turn = dict.fromkeys(term for term in chain(*zip_longest(*found)) if term is not None)
        most = min(_MOST_PREDICTORS, (self._design.n_rows - len(rows)) // 10)
        predictors = np.array(list(in_turn)[:most], np.int64)
        owners = list(dict.fromkeys(terms.owners[predictors].tolist()))
        return Filling(owners, is_structural), self._expected(targets, predictors, rows)

    def _known_in_gaps_of(self, owner: int) -> Bools:
        """Mark the terms of the columns that have a value in most of one column's gaps."""
        terms = self._terms
        counts = np.bitwise_count(terms.gaps & terms.gaps[terms.gap_places[owner]]).sum(axis=1)
        shared = np.append(counts, 0)[terms.gap_places]
        is_known = 2 * shared <= shared[owner]
        return np.asarray(terms.is_value & is_known[terms.owners] & (terms.owners != NO_OWNER))

    def _neighbours(self, term: int, is_allowed: Bools) -> Neighbours:
        target = np.array([term]), np.ones(1)
        n_rows = self._design.n_rows
        return find_neighbours(self._covariance, n_rows, target, is_allowed, _MOST_PREDICTORS)

    def _expected(self, targets: Ints, predictors: Ints, rows: Ints) -> Floats:
        """Regress on the other rows, whose sums of products are all the rows' less the gaps'."""
        both, k = np.append(predictors, targets), len(predictors)
        in_gaps = matrix_of(self._design, both, rows) - self._means[both, None]
        n_known = self._design.n_rows - len(rows)
        shifts = -in_gaps.sum(axis=1) / n_known
        known = self._covariance[np.ix_(both, both)] - in_gaps @ in_gaps.T
        known -= n_known * np.outer(shifts, shifts)
        slopes = np.linalg.lstsq(known[:k, :k], known[:k, k:], rcond=1e-9)[0]
        means = self._means[targets] + shifts[k:]
        return np.asarray(means[:, None] + slopes.T @ (in_gaps[:k] - shifts[:k, None]))


def _write(design: Design, targets: Ints, rows: Ints, expected: Floats) -> None:
    """Give a number its expected value, and each row the likeliest of a column's indicators."""
    slots = design.slots[targets]
    is_number = slots >= 0
    design.numbers[np.ix_(slots[is_number], rows)] = expected[is_number]
    chances = expected[~is_number]
    likeliest = np.vstack([chances, 1 - chances.sum(axis=0)]).argmax(axis=0)
    for level, slot in enumerate(slots[~is_number]):
        indicator = unpack_rows(design.bits[~slot])
        indicator[rows] = likeliest == level
        design.bits[~slot] = pack_rows(indicator)
