"""The terms that predict a column, found by forward selection without the outcome."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import COLLINEAR, Design
from posterity.methods.doublethink.model.design import column_means
from posterity.methods.doublethink.model.strata import products_between
from posterity.methods.doublethink.model.terms import Terms

_PATIENCE = 3.0  # prices that the search may fall behind its best by, before it gives up
_MOST_BINS, _ROWS_PER_BIN = 64, 40
_LUCK = 0.01


class Neighbours(NamedTuple):
    """Terms in the order of their selection."""

    terms: Ints
    shares: Floats
    """Of what the earlier ones leave of the target, the share that each explains."""

    @property
    def explained(self) -> float:
        return float(1 - np.prod(1 - self.shares))


NONE = Neighbours(np.empty(0, np.int64), np.empty(0))


def centred(design: Design, products: Floats) -> Floats:
    """Return the sums of products about the means, or the strata's, from the plain Gram matrix."""
    if len(design.strata):
        return products - products_between(design, np.ones(design.n_rows))
    means = column_means(design)
    return np.asarray(products - design.n_rows * np.outer(means, means))


def find_neighbours(
    covariance: Floats,
    n_rows: int,
    target: tuple[Ints, Floats],
    is_allowed: Bools,
    most: int,
    first: Neighbours = NONE,
) -> Neighbours:
    """Return the terms that predict a weighted sum of terms by more than luck, after any `first`.

    Each must pay a price in deviance. The search looks past a few that fall short, since each of
    a total's many parts explains more once the others are in.
    """
    cross = target[1] @ covariance[target[0]]
    left = whole = float(cross[target[0]] @ target[1])
    squares = covariance.diagonal().copy()
    floors = 100 * COLLINEAR * squares + 1e-9
    price = 2 * math.log(np.count_nonzero(is_allowed) + 1) + 4
    most = max(min(most, n_rows // 3), len(first.terms))
    factor = np.empty((most, len(squares)))
    terms, shares, profit, best_profit, n_kept = [], [], 0.0, 0.0, 0
    for step in range(most):
        gains = np.divide(cross**2, squares, np.zeros(len(cross)), where=squares > floors)
        is_given = step < len(first.terms)
        term = first.terms[step] if is_given else np.argmax(gains * is_allowed)
        if left <= COLLINEAR * whole or not (gains[term] and (is_given or is_allowed[term])):
            break
        terms.append(term)
        shares.append(min(gains[term] / left, 1 - COLLINEAR))
        if not is_given:
            profit -= (n_rows - step - 2) * math.log1p(-shares[-1]) + price
        if profit >= best_profit:
            best_profit, n_kept = profit, step + 1
        elif profit < best_profit - _PATIENCE * price:
            break
        root = math.sqrt(squares[term])
        factor[step] = (covariance[term] - factor[:step, term] @ factor[:step]) / root
        cross = cross - factor[step] * cross[term] / root
        squares -= factor[step] ** 2
        left -= gains[term]
    return Neighbours(np.array(terms[:n_kept], np.int64), np.array(shares[:n_kept]))


def find_bends(design: Design, terms: Terms, lines: Ints, left: Floats) -> dict[int, float]:
    """Return the numbers along which something left over rises and falls by more than luck.

    Each comes with the sum of squares that it explains, and the largest is first. A season is such
    a bend in a date, which no line or curve would find.
    """
    left = left[: design.n_rows] - left[: design.n_rows].mean()
    n_bins = min(design.n_rows // _ROWS_PER_BIN, _MOST_BINS)
    if n_bins < 3 or not len(lines) or (variance := left.var()) < COLLINEAR:
        return {}
    between, n_filled = kernels.between_bins(design, lines, left, n_bins)
    by_luck = special.chdtri(np.maximum(n_filled - 1, 1), _LUCK / len(lines))
    is_gappy = terms.gap_places[terms.owners[lines]] >= 0
    for at in np.flatnonzero(is_gappy & (between > by_luck * variance)):
        # Filled gaps crowd into one bin, and are no bend.
        is_missing = terms.is_missing(terms.owners[lines[at]], design.n_rows)
        known = np.where(is_missing, 0.0, left - left[~is_missing].mean())
        between[at] = kernels.between_bins(design, lines[at : at + 1], known, n_bins)[0][0]
    sizes = between - (n_filled - 1) * variance
    found = np.flatnonzero(between > by_luck * variance)
    return {int(lines[at]): float(sizes[at]) for at in found[np.argsort(-sizes[found])]}
