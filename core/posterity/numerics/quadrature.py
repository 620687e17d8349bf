"""Integration over panels whose edges the caller places where the integrand changes."""

import numpy as np

from posterity.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)


def gauss_legendre(edges: Floats, lower: float, upper: float) -> tuple[Floats, Floats]:
    """Return nodes and weights for the panels between these edges, as far as two limits."""
    edges = np.unique(np.clip(edges, lower, upper))
    half_widths = np.diff(edges)[:, None] / 2
    nodes = edges[:-1, None] + half_widths * (1 + _NODES)
    return nodes.ravel(), (half_widths * _WEIGHTS).ravel()
