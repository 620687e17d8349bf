"""What a lead is adjusted for, and the part of it that all those things predict.

The lead is regressed on its neighbours, their shapes and their products. What is left of it is
then unrelated to any effect of those, so the outcome's own fit needs only one more column for them
all, however few its events.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.confirmation.gaps import GapBias
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import Vector, matrix_of, vectors_of
from posterity.methods.doublethink.model.regression import solve_collinear
from posterity.methods.doublethink.model.strata import averaging, within
from posterity.methods.doublethink.model.terms import Shape, Terms

_FEW_KNOTS, _MOST_KNOTS, _ROWS_PER_KNOT = 12, 100, 20
_MOST_LEVELS, _ROWS_PER_LEVEL = 50, 10
_ROWS_AT_ONCE = 1000  # which stay in the cache, and do not all fall on one line of it
_STEP_WINDOW = 0.02  # of the rows, on either side
_ROWS_BEYOND_THE_KNOTS = 10
_MOST_ROWS_TO_SHARPEN, _MOST_STEPS = 20_000, 25


@dataclass(frozen=True, kw_only=True)
class Adjustment:
    """Terms are places in the whole design, and columns are its owners."""

    model: tuple[int, ...]
    """The terms of the outcome's own fit."""
    complete: tuple[int, ...] = ()
    """The columns that must be known in a row for it to count."""
    gap_biases: tuple[tuple[int, GapBias], ...] = ()
    """By column, what is taken off the evidence for its gaps."""
    neighbours: tuple[int, ...] = ()
    blend: tuple[Ints, Floats] | None = None
    """Faint neighbours, which enter as one weighted sum."""
    score: tuple[Ints, Floats] | None = None
    """The nearest numbers as one sum, which may have any shape, as a threshold on a ratio does."""
    shapes: tuple[int, ...] = ()
    """The columns whose effect may have any shape."""
    bends: frozenset[int] = frozenset()
    """Of those, the ones that the lead follows in so odd a shape that they need many knots."""
    products: tuple[tuple[int, int], ...] = ()

    def rows(self, terms: Terms, n_rows: int) -> Ints:
        is_missing = np.zeros(n_rows, bool)
        for column in self.complete:
            is_missing |= terms.is_missing(column, n_rows)
        return np.flatnonzero(~is_missing)


def predictable_part(
    whole: Design,
    terms: Terms,
    adjustment: Adjustment,
    rows: Ints,
    strata: Ints,
    model: Floats,
    lead: Floats,
    weights: Floats,
) -> Floats:
    """Return a lead's fit, by weighted least squares, to its strata, model and adjustment."""
    shaped = {column: terms.values_of(column) for column in adjustment.shapes}
    numbers = [column for column, own in shaped.items() if terms.shapes[own[0]] == Shape.LINE]
    room = len(rows) // (_ROWS_PER_KNOT * max(len(numbers), 2))
    linear, parts, splines = list(adjustment.neighbours), list[Vector](model), list[_Spline]()

    def add_shape(values: Floats, is_known: Bools, n_knots: int) -> Bools:
        order = np.flatnonzero(is_known)[np.argsort(values[is_known])]
        ordered = values[order]
        cuts = np.flatnonzero(np.diff(ordered)) + 1
        if not len(cuts):
            return np.zeros(len(values), bool)
        splines.append(_Spline(values, _knots(ordered, cuts, min(n_knots, room))))
        parts.append(values >= ordered[_steepest(cuts, lead[order])])
        return parts[-1]

    steps = {}
    for column, own in shaped.items():
        is_missing = terms.is_missing(column, whole.n_rows)[rows]
        if is_missing.any():
            parts.append(is_missing)
        if column in numbers:
            n_knots = _MOST_KNOTS if column in adjustment.bends else _FEW_KNOTS
            steps[column] = add_shape(matrix_of(whole, own[:1], rows)[0], ~is_missing, n_knots)
            own = own[terms.shapes[own] != Shape.LEVEL]  # which its knots hold
        linear += own.tolist()
    if adjustment.score is not None:
        score = kernels.combine(whole, *adjustment.score)[rows]
        add_shape(score, np.ones(len(rows), bool), _MOST_KNOTS // 2)
    parts += vectors_of(whole, np.setdiff1d(linear, adjustment.model).astype(np.int64), rows)
    for pair in adjustment.products:
        factors, owners = vectors_of(whole, np.array(pair), rows), terms.owners[list(pair)].tolist()
        parts.append(factors[0] * factors[1])
        for column, other in zip(owners, factors[::-1], strict=True):
            if column in adjustment.bends and column in steps:
                parts.append(steps[column] * other)
    if adjustment.blend is not None:
        parts.append(kernels.combine(whole, *adjustment.blend)[rows])
    return _least_squares(lead, parts, splines, weights, strata)


def sharpened(whole: Design, lead: Floats, terms: Ints, slopes: Floats) -> Floats:
    """Return the weights of the sum of some terms whose S-curve best predicts a flag.

    Least squares only roughly finds the direction of a threshold, such as one on a ratio.
    """
    from scipy import optimize  # which takes a fifth of a second, and few tables need

    rows = np.arange(0, whole.n_rows, 1 + whole.n_rows // _MOST_ROWS_TO_SHARPEN)
    x, lead = np.vstack([np.ones(len(rows)), matrix_of(whole, terms, rows)]), lead[rows]
    score = slopes @ x[1:]

    def misses(guess: Floats) -> Floats:
        return np.asarray(guess[0] + guess[1] * special.expit(guess[2:] @ x) - lead)

    def gradient(guess: Floats) -> Floats:
        rise = special.expit(guess[2:] @ x)
        return np.vstack([x[0], rise, guess[1] * rise * (1 - rise) * x]).T

    middle = np.quantile(score, np.mean(lead < lead.mean()))
    start = np.array([lead.min(), np.ptp(lead), *np.append(-middle, slopes) / (score.std() or 1)])
    return np.asarray(optimize.least_squares(misses, start, gradient, max_nfev=_MOST_STEPS).x[3:])


class _Spline(NamedTuple):
    """A linear spline's basis, which has a hat function at each knot."""

    values: Floats
    knots: Floats


def _least_squares(
    lead: Floats, dense: list[Vector], splines: list[_Spline], weights: Floats, strata: Ints
) -> Floats:
    """Return the weighted fit to some columns, which may be collinear."""
    lead_within, roots = within(strata, lead, weights), np.sqrt(weights)
    columns, hats = [*dense, lead_within], _hats(splines, len(lead))
    squares = np.zeros((len(columns), len(columns)))
    crosses = np.zeros((hats.shape[1], len(columns) + hats.shape[1]))
    places, heights = hats.indices.reshape(len(lead), -1), hats.data.reshape(len(lead), -1)
    for first in range(0, len(lead), _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        block = np.array([column[some] for column in columns], float)
        block *= roots[some]
        squares += block @ block.T
        kernels.add_sparse_rows(places[some], heights[some] * roots[some, None], block, crosses)

    n_dense = len(dense)
    cross, among_hats = crosses[:, :n_dense], crosses[:, len(columns) :]
    products = np.block([[squares[:-1, :-1], cross.T], [cross, among_hats]])
    sizes = products.diagonal().copy()
    if len(strata):
        shares = averaging(strata, weights).sqrt()
        of_hats = (shares @ sparse.diags_array(roots) @ hats).toarray()
        sums = np.column_stack([*(shares @ (column * roots) for column in dense), of_hats])
        products -= sums.T @ sums
    slopes = solve_collinear(products, np.append(squares[-1, :-1], crosses[:, n_dense]), sizes)
    fitted = np.asarray(hats @ slopes[n_dense:])
    for slope, column in zip(slopes, dense, strict=False):
        fitted += slope * column
    return np.asarray(within(strata, fitted, weights) + (lead - lead_within))


def _hats(splines: list[_Spline], n_rows: int) -> "sparse.csr_array[np.float64]":
    """Return the splines' bases side by side. Each has two entries in every row."""
    places = np.empty((n_rows, len(splines), 2), np.int32)
    heights, n_knots = np.empty(places.shape), 0
    for at, (values, knots) in enumerate(splines):
        kernels.place_among(knots, values, n_knots, places[:, at], heights[:, at])
        n_knots += len(knots)
    starts = np.arange(n_rows + 1, dtype=np.int32) * (2 * len(splines))
    return sparse.csr_array((heights.ravel(), places.ravel(), starts), (n_rows, n_knots))


def _steepest(cuts: Ints, lead: Floats) -> int:
    """Return the cut at which an ordered lead jumps most, which no spline can follow."""
    width = max(int(_STEP_WINDOW * len(lead)), 1)
    sums = np.pad(np.cumsum(lead - lead.mean()), (width + 1, width), "edge")
    jumps = sums[cuts + 2 * width] - 2 * sums[cuts + width] + sums[cuts]
    return int(cuts[np.abs(jumps).argmax()])


def _knots(ordered: Floats, cuts: Ints, n_knots: int) -> Floats:
    """Return a spline's knots. A scale has one at each value, which makes it a factor."""
    if len(cuts) < max(n_knots, min(_MOST_LEVELS, len(ordered) // _ROWS_PER_LEVEL)):
        return np.append(ordered[0], ordered[cuts])
    # Half are even in rank, and half crowd the tails, where curves bend most and flags lie.
    reach = special.ndtri(min(_ROWS_BEYOND_THE_KNOTS / len(ordered), 0.4))
    in_tails = special.ndtr(np.linspace(reach, -reach, n_knots // 2))
    shares = np.append(np.linspace(0, 1, n_knots // 2 + 2), in_tails)
    return np.unique(ordered[(shares * (len(ordered) - 1)).astype(int)])
