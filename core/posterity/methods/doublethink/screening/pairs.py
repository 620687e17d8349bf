"""Every pair of variables. The score tests of them all come from three weighted Gram matrices.

A pair's column is the product of its factors, less all that their own columns explain of it: their
lines, curves and levels. So it stands in for no main effect and no square, whether or not a model
holds those, and it is the same whichever level or zero a factor is coded from.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterity import progress
from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.kernels.records import COLLINEAR, Design, aligned_zeros, frozen
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import matrix_of
from posterity.methods.doublethink.model.regression import whitening
from posterity.methods.doublethink.model.strata import within
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.holders import FEWEST_HOLDERS
from posterity.methods.doublethink.prepare.preparation import Prepared
from posterity.methods.doublethink.screening import scores
from posterity.methods.doublethink.screening.scores import Misfit

_PAIRS_AT_ONCE = 2**16
_LEAST_LEFT = 1000 * COLLINEAR


class Pairs:
    """Results have a place for each factor with each, and NaN where those are no pair."""

    def __init__(self, table: Prepared) -> None:
        whole, candidates, self._holders = table.whole, table.candidates, table.holders
        self._whole, self._terms, self._candidates = whole, table.terms, candidates
        self._is_number = whole.slots[candidates.factors] >= 0
        # In a Gram matrix the constant comes first, then the factors, then the numbers' squares.
        self._lines = 1 + np.arange(len(candidates.factors))
        self._squares = np.where(
            self._is_number, len(self._lines) + self._is_number.cumsum(), self._lines
        )

    def gains(self, misfit: Misfit) -> Floats:
        """Return what each pair would add to the log-likelihood, beside its two factors."""
        weighted = gram.products(self._with_squares, gram.floored(misfit.variances))
        residuals = self._signed_products(misfit.residuals)
        squares = gram.products(self._with_squares, gram.floored(misfit.residuals**2))
        return self._for_each(
            weighted,
            lambda some: scores.gains(some.sums(residuals), some.left, some.squares(squares)),
        )

    def likeness(self, centred: Floats) -> Floats:
        """Return each pair's squared correlation with a column whose sum of squares is 1."""
        products = self._signed_products(centred)
        return self._for_each(self._counts, lambda some: some.sums(products) ** 2 / some.left)

    def factors_of(self, pair: int) -> Ints:
        return np.array(divmod(pair, len(self._lines)))

    def column(self, pair: int) -> Floats | None:
        """Return a pair's column, if it has anything of its own. It is 0 in its factors' gaps."""
        whole, terms, factors = self._whole, self._terms, self.factors_of(pair)
        places, owners = self._candidates.factors[factors], self._candidates.owners[factors]
        is_known = ~np.any([terms.is_missing(owner, whole.n_rows) for owner in owners], axis=0)
        rows = slice(whole.n_rows) if is_known.all() else np.flatnonzero(is_known)
        values = matrix_of(whole, places, rows)
        if not self._has_holders(values, terms.shapes[places] == Shape.LEVEL, is_known):
            return None
        own = np.flatnonzero(np.isin(terms.owners, owners) & (terms.shapes != Shape.GAP))
        mains, product = matrix_of(whole, own, rows), values[0] * values[1]
        squares, before = np.einsum("ij,ij->i", mains, mains), product @ product
        mains -= mains.mean(axis=1, keepdims=True)
        whiten = whitening(mains @ mains.T, squares)
        column = np.zeros(whole.n_rows)
        column[rows] = product - product.mean() - whiten.T @ (whiten @ (mains @ product)) @ mains
        left = within(whole.strata, column)
        is_own = left @ left > _LEAST_LEFT * before
        return column if is_own and not self._rests_on_a_few(column, values, is_known) else None

    def _has_holders(self, values: Floats, is_level: Bools, is_known: Bools) -> bool:
        """Return whether enough people are in each group that a pair's levels set apart."""
        return all(map(self._holders.are_enough, _groups(values[is_level], is_known)))

    def _rests_on_a_few(self, column: Floats, values: Floats, is_known: Bools) -> bool:
        """Numbers that are mostly one value set groups apart too, as rare genotypes do."""
        small = (rows for rows in _groups(values, is_known) if not self._holders.are_enough(rows))
        return bool(2 * sum(column[rows] @ column[rows] for rows in small) > column @ column)

    def _for_each(self, products: Floats, measure: "Callable[[_Block], Floats]") -> Floats:
        found = np.full(len(self._lines) ** 2, np.nan)
        for places, block in self._blocks(products):
            progress.stop_if_asked()
            found[places] = measure(block)
        return found

    def _blocks(self, products: Floats) -> "Iterator[tuple[Ints, _Block]]":
        for first in range(0, len(self._possible), _PAIRS_AT_ONCE):
            places = self._possible[first : first + _PAIRS_AT_ONCE]
            factors = np.array(np.divmod(places, len(self._lines)))
            yield places, _Block(self._lines[factors], self._squares[factors], products)

    @cached_property
    def _possible(self) -> Ints:
        """The pairs, but for two levels that leave one of their four groups all but empty."""
        both = self._counts[np.ix_(self._lines, self._lines)]
        each, n_rows = both.diagonal(), self._whole.n_rows
        fewest = np.minimum(both, np.minimum.outer(each, each) - both)
        fewest = np.minimum(fewest, n_rows - np.add.outer(each, each) + both)
        is_any_number = self._is_number[:, None] | self._is_number
        is_held = is_any_number | (fewest > FEWEST_HOLDERS - 0.5)
        return np.flatnonzero(self._candidates.are_pairs() & is_held)

    @cached_property
    def _with_squares(self) -> Design:
        whole, is_number = self._whole, self._is_number
        slots, n_numbers = whole.slots[self._candidates.factors], int(is_number.sum())
        numbers = aligned_zeros(1 + 2 * n_numbers, len(whole.outcome))
        numbers[0, : whole.n_rows] = 1.0
        for place, slot in enumerate(slots[is_number], 1):
            numbers[place] = whole.numbers[slot]
            numbers[place + n_numbers] = whole.numbers[slot] ** 2
        in_order = np.where(is_number, is_number.cumsum(), -(~is_number).cumsum())
        new_slots = np.concatenate([[0], in_order, np.arange(1 + n_numbers, len(numbers))])
        bits = whole.bits[~slots[~is_number]]
        return frozen(whole._replace(numbers=numbers, bits=bits, slots=new_slots))

    @cached_property
    def _counts(self) -> Floats:
        return gram.products(self._with_squares, np.ones(self._whole.n_rows))

    def _signed_products(self, values: Floats) -> Floats:
        """Return the factors' Gram matrix under weights of both signs."""
        design, size = self._with_squares, 1 + len(self._lines)
        numbers = design.numbers[: 1 + np.count_nonzero(self._is_number)]
        plain, shift = design._replace(numbers=numbers, slots=design.slots[:size]), np.ptp(values)
        return gram.products(plain, values + 2 * shift) - 2 * shift * self._counts[:size, :size]


@dataclass(frozen=True)
class _Block:
    """Some pairs, each less its regression on a constant and its factors under some weights."""

    lines: Ints
    """In two rows, the factors' places in a Gram matrix, as their squares' are in the next."""
    of_squares: Ints
    weighted: Floats

    def sums(self, products: Floats) -> Floats:
        """Return each pair's weighted sum, given the Gram matrix under those weights."""
        (a, b), (constant, on_a, on_b) = self.lines, self._slopes
        fitted = constant * products[0, 0] + on_a * products[0, a] + on_b * products[0, b]
        return np.asarray(products[a, b] - fitted)

    def squares(self, products: Floats) -> Floats:
        """Return each pair's weighted sum of squares."""
        (a, b), (aa, bb), (constant, on_a, on_b) = self.lines, self.of_squares, self._slopes
        p, own = products, products.diagonal()
        with_fit = constant * p[a, b] + on_a * p[aa, b] + on_b * p[a, bb]
        of_fit = constant**2 * p[0, 0] + on_a**2 * own[a] + on_b**2 * own[b]
        of_fit += 2 * (constant * (on_a * p[0, a] + on_b * p[0, b]) + on_a * on_b * p[a, b])
        return np.asarray(p[aa, bb] - 2 * with_fit + of_fit)

    @property
    def left(self) -> Floats:
        """The sums of squares under its own weights, or infinity where that is rounding error."""
        left, (aa, bb) = self.squares(self.weighted), self.of_squares
        return np.where(left > _LEAST_LEFT * self.weighted[aa, bb], left, np.inf)

    @cached_property
    def _slopes(self) -> tuple[Floats, Floats, Floats]:
        (a, b), (aa, bb), p = self.lines, self.of_squares, self.weighted
        means, ab = p[0] / p[0, 0], p[a, b]
        spreads = p.diagonal() - means * p[0]
        cross = ab - means[a] * p[0, b]
        with_a, with_b = p[aa, b] - means[a] * ab, p[a, bb] - means[b] * ab
        # A slight ridge lets two copies of one column share their slope.
        determinant = (1 + COLLINEAR) * spreads[a] * spreads[b] - cross**2
        on_a = (with_a * spreads[b] - with_b * cross) / determinant
        on_b = (with_b * spreads[a] - with_a * cross) / determinant
        return ab / p[0, 0] - on_a * means[a] - on_b * means[b], on_a, on_b


def _groups(values: Floats, is_known: Bools) -> list[Bools]:
    """Split the known rows by which of some factors are at their median."""
    groups = np.full(len(is_known), -1)
    if is_known.any():
        medians = np.quantile(values, 0.5, axis=1, method="lower", keepdims=True)
        groups[is_known] = 2 ** np.arange(len(values)) @ (values != medians)
    return [groups == group for group in range(2 ** len(values))]
