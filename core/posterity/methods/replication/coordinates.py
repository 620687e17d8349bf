"""Many studies as points in a few dimensions, along which their intervals change smoothly."""

from dataclasses import dataclass

import numpy as np

from posterity.arrays import Floats
from posterity.methods.replication.studies import Studies

_WIDEST_Z = 8.0
_SAME = 1e-12


@dataclass(frozen=True)
class _Rule:
    """How one of the studies' numbers follows from a size that has an axis, if from any."""

    constant: float
    axis: int | None = None
    slope: float = 1.0

    def at(self, points: Floats) -> Floats:
        if self.axis is None:
            return np.full((points.shape[1], 1), self.constant)
        return self.constant + self.slope * np.exp(points[self.axis, :, None])


class Coordinates:
    """The axes are the z of each P-value, the signs, and the logarithms of the sizes that vary.

    A size that only follows another, as df = n − 1 does, has no axis of its own.
    """

    def __init__(self, z: Floats, studies: Studies) -> None:
        self._n_df, self._has_direction = len(studies.df), studies.direction is not None
        # What is asked changes at z = 0, and a prior is turned round by the direction.
        signs: Floats = (z < 0).astype(np.float64)
        if studies.direction is not None:
            signs += 2 * (studies.direction[:, 0] < 0) + 4 * np.isnan(studies.direction[:, 0])
        self._sizes: dict[int, Floats] = {}
        numbers = (studies.n, studies.n * studies.growth, studies.case_fraction)
        self._rules = [self._rule(each[:, 0]) for each in (*numbers, *studies.df, *studies.df_rep)]
        self.points = np.vstack([z, signs, *map(np.log, self._sizes.values())])

    def studies_at(self, points: Floats) -> Studies:
        n, n_rep, case_fraction, *df = (rule.at(points) for rule in self._rules)
        direction = np.array([1, -1, np.nan])[points[1, :, None].astype(int) // 2]
        return Studies(
            n=n,
            growth=n_rep / n,
            case_fraction=case_fraction,
            df=tuple(df[: self._n_df]),
            df_rep=tuple(df[self._n_df :]),
            direction=direction if self._has_direction else None,
        )

    def widest(self, low: Floats, high: Floats) -> Floats:
        """Return how wide a box may be, if it is to see every mode of a prior.

        No mode is narrower than z's own spread of 1, and z grows as the root of a size.
        """
        largest_z = max(-low[0], high[0], 1)
        return np.array([_WIDEST_Z, 0, *[2 * _WIDEST_Z / largest_z] * len(self._sizes)])

    def _rule(self, values: Floats) -> _Rule:
        if np.ptp(values) <= _SAME * values[0]:
            return _Rule(float(values[0]))
        for axis, size in self._sizes.items():
            least, most = size.argmin(), size.argmax()
            slope = (values[most] - values[least]) / (size[most] - size[least])
            constant = values[least] - slope * size[least]
            if np.allclose(constant + slope * size, values, rtol=_SAME, atol=0):
                return _Rule(constant, axis, slope)
        axis = 2 + len(self._sizes)
        self._sizes[axis] = values
        return _Rule(0.0, axis)
