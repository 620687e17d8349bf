"""The intervals of a long table, interpolated between those of a few studies."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from posterity.arrays import Floats
from posterity.methods.replication.coordinates import Coordinates
from posterity.methods.replication.studies import Studies
from posterity.numerics import LN10
from posterity.numerics.chebyshev import interpolate
from posterity.numerics.distributions import Z

Exact: TypeAlias = Callable[[Floats, Studies], dict[str, Floats]]
"""Gives the columns of studies that have these logarithms of P."""

FEWEST_ROWS = 1000

_LOG_NOTHING = -700.0  # just above where floats lose their digits


def interpolated(
    exact: Exact, log_p: Floats, studies: Studies, *, sides: int, signed: bool
) -> dict[str, Floats]:
    """Return what `exact` would, to within 1e-6. It is NaN where the P-value is."""
    known = np.flatnonzero(~np.isnan(log_p))
    names = [name for name in exact(log_p[known[:1]], studies[known[:1]]) if name != "log10_p"]
    # What is never negative goes by its logarithm, so that a chance of 1e-50 keeps its digits.
    positive = ("prob_",) if signed else ("prob_", "stat")
    logged = [at for at, name in enumerate(names) if name.startswith(positive) or "_sd" in name]

    def values_of(log_p: Floats, studies: Studies) -> Floats:
        columns = exact(log_p, studies)
        return np.array([columns[name] for name in names])

    def smooth_values(points: Floats) -> Floats:
        log_p = np.minimum(Z.log_sf(points[0]) + math.log(sides), 0)
        values = values_of(log_p, coordinates.studies_at(points))
        values[logged] = np.log(np.maximum(values[logged], math.exp(_LOG_NOTHING)))
        return values

    # A one-sided P of 1 is an infinite z. Any z at which P rounds to 1 stands for it.
    z = np.maximum(Z.isf(log_p - math.log(sides)), -40)
    coordinates = (
        Coordinates(z, studies) if len(known) == len(z) else Coordinates(z[known], studies[known])
    )
    values = np.full((len(names), len(log_p)), np.nan)
    left = interpolate(smooth_values, coordinates.points, coordinates.widest, values, known)
    for at, (name, column) in enumerate(zip(names, values, strict=True)):
        if name.startswith(("prob_", "log10_")):
            np.minimum(column, 0, out=column)
        if at in logged:
            column[column < _LOG_NOTHING + 1e-6] = -np.inf
            np.exp(column, out=column)
    if len(left):
        values[:, left] = values_of(log_p[left], studies[left])
    columns = {"log10_p": log_p / LN10} | dict(zip(names, values, strict=True))
    if signed:
        columns["stat"][z == 0] = 0
    return columns
