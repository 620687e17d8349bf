"""Newton's method within bounds, for many small likelihoods at once.

An interval refits a model a thousand times. SciPy's optimizers take one problem at a time, and
for two or three parameters their overhead would be nearly all of the cost.
"""

from collections.abc import Callable
from itertools import combinations
from typing import TypeAlias

import numpy as np

from posterity.arrays import Bools, Floats, Ints

LogTerms: TypeAlias = Callable[[Floats], Floats]
"""From points (m × parameters) to the log likelihood of one report in each cell (m × cells)."""

_SPACING = 1e-4
_LONGEST_STEP = 1.0
_MOST_STEPS, _MOST_HALVINGS = 200, 20
_BLOCK_TERMS = 2**16  # stays in the processor's cache


def maximize(
    log_terms: LogTerms,
    counts: Floats,
    starts: Floats,
    lower: Floats,
    upper: Floats,
    *,
    tolerance: float = 1e-8,
) -> tuple[Floats, Floats]:
    """Return the best point for each row of counts, and its log likelihood.

    Every row is climbed from every start. Bounds may differ by row, and equal bounds hold a
    parameter still. A climb ends when a step gains less than `tolerance`.
    """
    n_rows, (n_starts, n_parameters) = len(counts), starts.shape
    row_of = np.repeat(np.arange(n_rows), n_starts)
    lower, upper = (np.broadcast_to(end, (n_rows, n_parameters))[row_of] for end in (lower, upper))
    block = max(_BLOCK_TERMS // counts.shape[1], 1)

    def height(points: Floats, climbs: Ints) -> Floats:
        rows = row_of[climbs]
        parts = (slice(first, first + block) for first in range(0, len(points), block))
        return np.concatenate([np.vecdot(log_terms(points[i]), counts[rows[i]]) for i in parts])

    points = np.clip(np.tile(starts, (n_rows, 1)), lower, upper)
    climbing = np.arange(len(points))
    heights = height(points, climbing)
    for _ in range(_MOST_STEPS):
        before = heights[climbing]
        steps = _newton_steps(height, climbing, points[climbing], lower[climbing], upper[climbing])
        trying = climbing
        for _ in range(_MOST_HALVINGS):
            trials = np.clip(points[trying] + steps, lower[trying], upper[trying])
            reached = height(trials, trying)
            accepted = reached > heights[trying] - tolerance / 2
            points[trying[accepted]], heights[trying[accepted]] = (
                trials[accepted],
                reached[accepted],
            )
            trying, steps = trying[~accepted], steps[~accepted] / 2
            if not len(trying):
                break
        climbing = climbing[heights[climbing] - before > tolerance]
        if not len(climbing):
            break
    best = heights.reshape(n_rows, n_starts).argmax(axis=1) + n_starts * np.arange(n_rows)
    return points[best], heights[best]


def _newton_steps(
    height: Callable[[Floats, Ints], Floats],
    climbs: Ints,
    points: Floats,
    lower: Floats,
    upper: Floats,
) -> Floats:
    # A likelihood may not exist past its bounds, so it is differenced just inside them.
    spacing = np.where(lower < upper, _SPACING, 0.0)
    centres = np.clip(points, lower + 2 * spacing, upper - 2 * spacing)
    slope, curvature = _derivatives(height, climbs, centres, spacing)
    slope += np.matvec(curvature, points - centres)

    at_lower, at_upper = points <= lower + _SPACING**2, points >= upper - _SPACING**2
    held = (at_lower & (slope <= 0)) | (at_upper & (slope >= 0))
    steps = _uphill(slope, curvature, free=~held)
    # On a ridge, a step can leave the bounds although the slope points inwards.
    held |= (at_lower & (steps < 0)) | (at_upper & (steps > 0))
    steps = _uphill(slope, curvature, free=~held)

    # Stopping at the first bound keeps the direction, which clipping would turn off the ridge.
    room = np.minimum(np.where(steps < 0, points - lower, upper - points), _LONGEST_STEP)
    overshoot = np.abs(steps) / np.maximum(room, _SPACING**2)
    return np.asarray(steps / np.maximum(overshoot.max(axis=1, keepdims=True), 1))


def _uphill(slope: Floats, curvature: Floats, free: Bools) -> Floats:
    """Return Newton's step in the free parameters, turned uphill where the surface is convex."""
    sharpness, axes = np.linalg.eigh(curvature * (free[:, :, None] & free[:, None, :]))
    along_axes = np.vecmat(slope * free, axes) / np.maximum(np.abs(sharpness), 1e-6)
    return np.asarray(np.matvec(axes, along_axes) * free)


def _derivatives(
    height: Callable[[Floats, Ints], Floats], climbs: Ints, centres: Floats, spacing: Floats
) -> tuple[Floats, Floats]:
    """Return the gradients and the Hessians, by finite differences."""
    n = centres.shape[1]
    unit, pairs = np.eye(n), list(combinations(range(n), 2))
    diagonals = np.array([unit[i] + unit[j] for i, j in pairs])
    stencil = np.vstack([np.zeros(n), unit, diagonals, -unit, -diagonals])
    around = centres[:, None] + stencil * spacing[:, None]
    heights = height(around.reshape(-1, n), np.repeat(climbs, len(stencil)))
    heights = heights.reshape(len(centres), len(stencil))
    ahead, behind = np.split(heights[:, 1:] - heights[:, :1], 2, axis=1)
    bends = (ahead + behind) / _SPACING**2
    curvature = bends[:, :n, None] * unit
    for position, (i, j) in enumerate(pairs, start=n):
        curvature[:, i, j] = (bends[:, position] - bends[:, i] - bends[:, j]) / 2
        curvature[:, j, i] = curvature[:, i, j]
    return (ahead - behind)[:, :n] / (2 * _SPACING), curvature
