"""The intervals of a long table, interpolated between those of a few studies."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.replication.model import ReplicationModel
from posterity.methods.replication.sizes import Studies
from posterity.numerics.chebyshev import FINE, Accuracy, interpolate
from posterity.numerics.distributions import Z

Exact: TypeAlias = Callable[..., dict[str, Floats]]
"""Gives the columns of studies, from their logarithms of P, the studies and any outcomes."""

_FEWEST_ROWS = 1000

_LOG_NOTHING = -700.0  # just above where floats lose their digits

_WIDEST_Z = 8.0
_SAME = 1e-12


def columns_of(
    model: ReplicationModel,
    compute: Exact,
    log_p: Floats,
    studies: Studies,
    *outcomes: Floats,
    by_logarithm: Collection[str] = (),
    at_most_0: Collection[str] = (),
    signed_as_z: Collection[str] = (),
    accuracy: Accuracy = FINE,
    is_relative: bool = False,
) -> dict[str, Floats]:
    """Return what `compute` gives for each study: in a long table, to this accuracy.

    It is NaN where the P-value is. Under a flat prior, `compute` must not depend on the size.

    Args:
        outcomes: Further numbers of each study, on the scale of z, that `compute` depends on.
        by_logarithm: The columns that are never negative, so that 1e-50 keeps its digits.
        at_most_0: Those that, as they are interpolated, are logarithms of a probability.
        signed_as_z: Those that are exactly 0 where z is.
        is_relative: Whether values above 1 need only be accurate in proportion to their size.
    """
    exact, sides = partial(model.in_blocks, compute), model.sides
    known = np.flatnonzero(~np.isnan(log_p))
    if len(known) < _FEWEST_ROWS:
        return exact(log_p, studies, *outcomes)
    # What the columns do not depend on must not become a dimension.
    one = np.broadcast_to(1.0, studies.n.shape)
    studies = replace(
        studies,
        n=one if model.prior.scale is None else studies.n,
        case_fraction=studies.case_fraction if model.prior.is_on_odds_ratios else one,
    )
    if accuracy is not FINE and model.prior.has_own_signs and model.prior.is_symmetric:
        studies = replace(studies, direction=None)  # stored runs have FINE's boxes as they were

    def exact_at(rows: Ints) -> dict[str, Floats]:
        return exact(log_p[rows], studies[rows], *(each[rows] for each in outcomes))

    names = list(exact_at(known[:1]))
    logged = [at for at, name in enumerate(names) if name in by_logarithm]

    def smooth_values(points: Floats) -> Floats:
        log_p = np.minimum(Z.log_sf(points[0]) + math.log(sides), 0)
        columns = exact(log_p, coordinates.studies_at(points), *coordinates.outcomes_at(points))
        values = np.array([columns[name] for name in names])
        values[logged] = np.log(np.maximum(values[logged], math.exp(_LOG_NOTHING)))
        return np.arcsinh(values) if is_relative else values

    # A one-sided P of 1 is an infinite z. Any z at which P rounds to 1 stands for it.
    z = np.maximum(Z.isf(log_p - math.log(sides)), -40)
    rows = slice(None) if len(known) == len(z) else known
    coordinates = Coordinates(z[rows], studies[rows], [each[rows] for each in outcomes])
    values = np.full((len(names), len(log_p)), np.nan)
    points, widest = coordinates.points, coordinates.widest
    left = interpolate(smooth_values, points, widest, values, known, accuracy)
    if is_relative:
        np.sinh(values, out=values)
    for at, (name, column) in enumerate(zip(names, values, strict=True)):
        if name in at_most_0:
            np.minimum(column, 0, out=column)
        if at in logged:
            column[column < _LOG_NOTHING + 1e-6] = -np.inf
            np.exp(column, out=column)
    columns = dict(zip(names, values, strict=True))
    for name, column in exact_at(left).items():
        columns[name][left] = column
    for name in signed_as_z:
        columns[name][z == 0] = 0
    return columns


@dataclass(frozen=True)
class _Relation:
    """How one of the studies' numbers follows from a size that has an axis, if from any."""

    constant: float
    axis: int | None = None
    slope: float = 1.0
    power: float = 1.0

    def at(self, points: Floats) -> Floats:
        if self.axis is None:
            return np.full((points.shape[1], 1), self.constant)
        return self.constant + self.slope * np.exp(self.power * points[self.axis, :, None])


class Coordinates:
    """The axes are the z of each P-value, the signs, the log sizes that vary, and any outcomes.

    A size that is a power of another, or follows it as df = n − 1 does, has no axis of its own.
    """

    def __init__(self, z: Floats, studies: Studies, outcomes: Sequence[Floats] = ()) -> None:
        self._n_outcomes = len(outcomes)
        self._n_df, self._has_direction = len(studies.df), studies.direction is not None
        # What is asked changes at z = 0, and a prior is turned round by the direction.
        signs: Floats = (z < 0).astype(np.float64)
        if studies.direction is not None:
            signs += 2 * (studies.direction[:, 0] < 0) + 4 * np.isnan(studies.direction[:, 0])
        self._sizes: dict[int, Floats] = {}
        self._error = None if studies.error is None else self._relation(studies.error[:, 0])
        numbers = (studies.n, studies.n * studies.size_ratio, studies.case_fraction)
        self._relations = [
            self._relation(each[:, 0]) for each in (*numbers, *studies.df, *studies.df_rep)
        ]
        self.points = np.vstack([z, signs, *map(np.log, self._sizes.values()), *outcomes])

    def outcomes_at(self, points: Floats) -> Floats:
        return points[len(points) - self._n_outcomes :]

    def studies_at(self, points: Floats) -> Studies:
        n, n_rep, case_fraction, *df = (relation.at(points) for relation in self._relations)
        direction = np.array([1, -1, np.nan])[points[1, :, None].astype(int) // 2]
        return Studies(
            n=n,
            size_ratio=n_rep / n,
            case_fraction=case_fraction,
            df=tuple(df[: self._n_df]),
            df_rep=tuple(df[self._n_df :]),
            direction=direction if self._has_direction else None,
            error=self._error.at(points) if self._error else None,
        )

    def widest(self, low: Floats, high: Floats) -> Floats:
        """Return how wide a box may be, if it is to see every mode of a prior.

        No mode is narrower than z's own spread of 1, and z grows as the root of a size.
        """
        largest_z = max(-low[0], high[0], 1)
        sizes = [2 * _WIDEST_Z / largest_z] * len(self._sizes)
        return np.array([_WIDEST_Z, 0, *sizes, *[_WIDEST_Z] * self._n_outcomes])

    def _relation(self, values: Floats) -> _Relation:
        if np.ptp(values) <= _SAME * values[0]:
            return _Relation(float(values[0]))
        for axis, size in self._sizes.items():
            least, most = size.argmin(), size.argmax()
            slope = (values[most] - values[least]) / (size[most] - size[least])
            constant = values[least] - slope * size[least]
            if np.allclose(constant + slope * size, values, rtol=_SAME, atol=0):
                return _Relation(constant, axis, slope)
            power = math.log(values[most] / values[least]) / math.log(size[most] / size[least])
            slope = values[least] / size[least] ** power
            if np.allclose(slope * size**power, values, rtol=_SAME, atol=0):
                return _Relation(0.0, axis, slope, power)
        axis = 2 + len(self._sizes)
        self._sizes[axis] = values
        return _Relation(0.0, axis)
