"""A restricted cubic spline, for a curve that is drawn.

The models bend a line only enough to tell that it bends. A band about so stiff a curve would be
narrow, and would miss a threshold or a plateau at most of its points.
"""

import numpy as np

from posterity.arrays import Bools, Floats

_FEWEST_KNOTS, _MOST_KNOTS = 4, 10
_TAIL = 0.025  # beyond which it runs straight on
_LEAST_LEFT = 1e-6  # of a term's variance


def loosened(terms: Floats, values: Floats, is_known: Bools, n_of_each: int) -> Floats:
    """Return a number's terms, and then what a spline adds to them. In a gap it adds nothing."""
    low, middle, high = np.quantile(values[is_known], [0.25, 0.5, 0.75])
    known = np.arcsinh((values[is_known] - middle) / (high - low or 1.0))  # to draw in long tails
    # At this rate a spline's bias shrinks no slower than its band.
    n_knots = np.clip(round(2 * n_of_each**0.2), _FEWEST_KNOTS, _MOST_KNOTS)
    knots = np.unique(np.quantile(known, np.linspace(_TAIL, 1 - _TAIL, n_knots), method="nearest"))
    if len(knots) < 3:
        return terms
    earlier = np.vstack([np.ones(len(known)), terms[:, is_known]])
    for bend in _bends(known, knots):
        left = bend - np.linalg.lstsq(earlier @ earlier.T, earlier @ bend)[0] @ earlier
        if left.var() > _LEAST_LEFT * bend.var():
            earlier = np.vstack([earlier, left / left.std()])
    added = np.zeros((len(earlier) - len(terms) - 1, len(values)))
    added[:, is_known] = earlier[1 + len(terms) :]
    return np.vstack([terms, added])


def _bends(values: Floats, knots: Floats) -> Floats:
    """Return the spline's terms beside its line: differences of cubes that start at the knots."""
    past = (values - knots[:, None]).clip(0) / np.ptp(knots)
    cubes = past * past * past
    ramps = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
    return np.asarray(ramps[:-1] - ramps[-1])
