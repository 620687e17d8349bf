"""What a lead is adjusted for, and the part of it that all those things predict.

The lead is regressed on its neighbours, their shapes and their products. What is left of it is
then unrelated to any effect of those, so the outcome's own fit needs only one more column for them
all, however few its events.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.confirmation.gaps import GapBias
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import Vector, matrix_of, vectors_of
from posterity.methods.doublethink.model.splines import Spline, fit_with_splines
from posterity.methods.doublethink.model.terms import Shape, Terms

_FEW_KNOTS, _MOST_KNOTS, _ROWS_PER_KNOT = 12, 100, 20
_MOST_LEVELS, _ROWS_PER_LEVEL = 50, 10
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

    def model_in(self, whole: Design, rows: Ints) -> list[Vector]:
        """Return the columns of the outcome's own fit, with a constant."""
        return [np.ones(len(rows)), *vectors_of(whole, np.array(self.model, np.int64), rows)]


def predictable_part(
    whole: Design,
    terms: Terms,
    adjustment: Adjustment,
    rows: Ints,
    response: Design,
    lead: Floats,
    weights: Floats,
) -> Floats:
    """Return a lead's fit, by weighted least squares, to its strata, model and adjustment."""
    shaped = {column: terms.values_of(column) for column in adjustment.shapes}
    numbers = [column for column, own in shaped.items() if terms.shapes[own[0]] == Shape.LINE]
    room = len(rows) // (_ROWS_PER_KNOT * max(len(numbers), 2))
    linear, splines = list(adjustment.neighbours), list[Spline]()
    parts = adjustment.model_in(whole, rows)

    def add_shape(values: Floats, is_known: Bools, n_knots: int) -> Bools:
        order = np.flatnonzero(is_known)[np.argsort(values[is_known])]
        ordered = values[order]
        cuts = np.flatnonzero(np.diff(ordered)) + 1
        if not len(cuts):
            return np.zeros(len(values), bool)
        splines.append(Spline(values, _knots(ordered, cuts, min(n_knots, room))))
        parts.append(values >= ordered[_steepest(cuts, lead[order])])
        return parts[-1]

    steps = {}
    for column, own in shaped.items():
        is_missing = terms.is_missing(column, whole.n_rows)[rows]
        if is_missing.any():
            parts.append(is_missing)
        if column in numbers:
            n_knots = _MOST_KNOTS if column in adjustment.bends else _FEW_KNOTS
            line = vectors_of(whole, own[:1], rows)[0].astype(float, copy=False)
            steps[column] = add_shape(line, ~is_missing, n_knots)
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
    return fit_with_splines(response, lead, parts, splines, weights)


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
