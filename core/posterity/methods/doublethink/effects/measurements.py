"""A measurement's effect for a round step, and at round values along its curve.

A value that is shown is a round number with enough people beyond it, so it is no one's own.
"""

import math
from collections.abc import Sequence

import numpy as np

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.effects.comparisons import Comparison, Curve, Regressors
from posterity.methods.doublethink.prepare.holders import FEWEST_HOLDERS, Holders

_TAIL = 0.025
_N_POINTS = 60  # of a curve, roughly
_TABLED, _TYPICAL = (0.05, 0.25, 0.75, 0.95), (0.1, 0.5, 0.9)


def in_words(value: float) -> str:
    return f"{value + 0:.10g}"


def of_line(values: Floats, is_known: Bools, per: float | None) -> Regressors:
    """Compare values a step apart. By default that is a round number near the SD."""
    step = per or _usual_step(values[is_known])
    slope = Comparison(level=f"per {in_words(step)}", weights=np.ones(1), rows=is_known)
    return Regressors(matrix=values[None] / step, is_known=is_known, comparisons=[slope])


def of_curve(
    values: Floats,
    terms: Floats,
    is_known: Bools,
    holders: Holders,
    *,
    is_counted: Bools,
    per: float | None,
    reference: float | None,
) -> Regressors:
    """Give the average slope, and then compare values with a reference, by default the median.

    The curve is read off the known rows alone, since a gap's terms are each filled by themselves.
    """
    order = np.flatnonzero(is_known)[np.argsort(values[is_known])]
    ordered = values[order]
    grid = _grid(values, is_known, holders)
    if len(grid) < 3:
        return of_line(values, is_counted, per)

    def terms_at(points: Floats) -> Floats:
        return np.array([np.interp(points, ordered, term[order]) for term in terms]).T

    median, *others = _round_quantiles(ordered, grid, (0.5, *_TABLED))
    reference = median if reference is None else reference
    origin = terms_at(np.array([reference]))
    tabled = np.unique([reference, *others])
    points = [
        Comparison(level=in_words(value), reference=in_words(reference), weights=weights)
        for value, weights in zip(tabled, terms_at(tabled) - origin, strict=True)
    ]
    step, spread = per or _usual_step(ordered), np.quantile(ordered, np.linspace(0.005, 0.995, 199))
    centred = spread - spread.mean()
    average = step * centred @ terms_at(spread) / (centred @ centred)
    slope = Comparison(level=f"per {in_words(step)}", weights=average, rows=is_counted)
    curve = Curve(values=grid, reference=reference, weights=terms_at(grid) - origin)
    return Regressors(matrix=terms, is_known=is_counted, comparisons=[slope, *points], curve=curve)


def typical(values: Floats, is_known: Bools, holders: Holders) -> list[float]:
    """Return a low, a middling and a high value of a column, or as many of those as differ."""
    grid, ordered = _grid(values, is_known, holders), np.sort(values[is_known])
    return sorted(set(_round_quantiles(ordered, grid, _TYPICAL))) if len(grid) > 1 else []


def _round_quantiles(ordered: Floats, grid: Floats, shares: Sequence[float]) -> list[float]:
    quartiles = np.quantile(ordered, [0.25, 0.75])
    coarse = _usual_step(ordered, max(float(np.ptp(quartiles)) / 4, grid[1] - grid[0]))
    marks = _multiples(coarse, grid[0], grid[-1])
    marks = marks if len(marks) > 2 else grid
    quantiles = (ordered[int(share * len(ordered))] for share in shares)
    return [float(marks[np.abs(marks - quantile).argmin()]) for quantile in quantiles]


def _usual_step(known: Floats, near: float | None = None) -> float:
    """Return a round number near another, by default the SD, and no finer than the values are."""
    ordered, n_outer = np.sort(known), min(FEWEST_HOLDERS - 1, len(known) // 4)
    inner = ordered.clip(ordered[n_outer], ordered[-1 - n_outer])  # or it would betray an outlier
    if not len(gaps := np.diff(np.unique(inner))):
        return 1.0
    return _round_number(max(float(gaps.min()), near or float(inner.std())))


def _round_number(near: float) -> float:
    """Return the nearest of 1, 2 and 5 times a power of ten."""
    power = math.floor(math.log10(near))
    candidates = (float(f"{digit}e{power}") for digit in (1, 2, 5, 10))
    return min(candidates, key=lambda candidate: abs(math.log(candidate / near)))


def _multiples(step: float, low: float, high: float) -> Floats:
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return np.array([float(in_words(count * step)) for count in counts])


def _grid(values: Floats, is_known: Bools, holders: Holders) -> Floats:
    """Return evenly spaced round values across the middle of a column."""
    low, high = np.quantile(values[is_known], [_TAIL, 1 - _TAIL])
    if low == high:
        return np.empty(0)
    step = _round_number((high - low) / _N_POINTS)
    grid, margin = _multiples(step, low, high), 1e-6 * step
    while len(grid) and not holders.are_enough(is_known & (values <= grid[0] + margin)):
        grid = grid[1:]
    while len(grid) and not holders.are_enough(is_known & (values >= grid[-1] - margin)):
        grid = grid[:-1]
    return grid
