"""OPTICS with two points to a core (Ankerst and others 1999), which gives the paper's groups.

The tests hold it to scikit-learn's, which takes thirty times as long and half a second to import.
"""

import re
from collections.abc import Iterator

import numpy as np

from posterity.arrays import Floats, Ints

_STEEP = 0.95  # the ratio of two heights, which is 1 − ξ
# The plot is spelt with a letter for each step: down, up or level, in capitals if it is steep.
_STEEP_AREA = re.compile("D(?:[d=]{0,2}D)*|U(?:[u=]{0,2}U)*")


def optics(distances: Floats) -> list[list[int]]:
    """Return the smallest clusters of some points, where a distance of 1 means unrelated.

    OPTICS calls everything one cluster if it sees no structure. That is left out.
    """
    if len(distances) < 2:
        return []
    order, heights, sources = _reachability_plot(distances)
    valleys = (slice(first, last + 1) for first, last in _valleys(heights, sources))
    return sorted(sorted(order[one].tolist()) for one in valleys if heights[one].min() < _STEEP)


def _reachability_plot(distances: Floats) -> tuple[Ints, Floats, Ints]:
    """Visit the points as Prim's algorithm does.

    Returns their order, and for each step its length and the earlier step that it sets out from.
    """
    n_points = len(distances)
    order, heights = np.zeros(n_points, np.int64), np.full(n_points + 1, np.inf)
    reach, sources = np.full(n_points, np.inf), np.full(n_points, -1)
    is_waiting = np.ones(n_points, bool)
    for step in range(n_points):
        point = order[step] = reach.argmin()
        heights[step], reach[point], is_waiting[point] = reach[point], np.inf, False
        offered = np.maximum(distances[point], 0.0).round(15)
        is_nearer = is_waiting & (offered < reach)
        reach[is_nearer], sources[is_nearer] = offered[is_nearer], step
    return order, heights, sources[order]


def _valleys(heights: Floats, sources: Ints) -> Iterator[tuple[int, int]]:
    """Yield the first and last step of each valley that holds no other."""
    with np.errstate(divide="ignore", invalid="ignore"):  # copies are at a distance of 0
        falls = heights[:-1] / heights[1:]
    sorts = [falls >= 1 / _STEEP, falls > 1, falls <= _STEEP, falls < 1]
    descents, taken = list[range](), -1
    for match in _STEEP_AREA.finditer("".join(np.select(sorts, list("DdUu"), "="))):
        area = range(*match.span())
        if match[0].startswith("D"):
            descents.append(area)
            continue
        found = (_valley_between(down, area, heights, sources) for down in reversed(descents))
        if valley := next((one for one in found if one and one[0] > taken), None):
            yield valley
            descents, taken = [], valley[1]


def _valley_between(
    down: range, up: range, heights: Floats, sources: Ints
) -> tuple[int, int] | None:
    """Apply the paper's Definition 11, with the correction of Schubert and Gertz (2018)."""
    left, right = heights[down.start], heights[up.stop]
    if heights[down.stop : up.start + 1].max() > _STEEP * min(left, right):
        return None
    # Where one rim is much the higher, the valley is filled only to the other.
    firsts = down if _STEEP * left >= right else down[:1]
    first = next((step for step in firsts if heights[step + 1] <= right), firsts[-1])
    lasts = up[::-1] if _STEEP * right >= left else up[-1:]
    end = next((step for step in lasts if heights[step - 1] <= left), lasts[-1])
    for last in range(end, up.start - 1, -1):
        if heights[last] < heights[first] or sources[last] >= first:
            return first, last
    return None
