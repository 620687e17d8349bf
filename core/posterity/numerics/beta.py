"""Quantiles of the beta distribution."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from posterity.arrays import Floats


def beta_quantile(a: ArrayLike, b: ArrayLike, q: ArrayLike) -> Floats:
    """Return the quantiles of Beta(a, b).

    scipy's inverse can be far out without a sign of failure, mostly where a or b is 1,000. So each
    is checked against the distribution function, and is solved from that if it misses.
    """
    a, b, q = np.broadcast_arrays(*(np.asarray(each, np.float64) for each in (a, b, q)))
    x = np.asarray(special.betaincinv(a, b, q), np.float64)
    misses = np.abs(_excess(x, a, b, q)) > 1e-4 * np.minimum(q, 1 - q) + 1e-14
    if misses.any():
        from scipy.optimize.elementwise import find_root

        x[misses] = find_root(_excess, (0.0, 1.0), args=(a[misses], b[misses], q[misses])).x
    return x


def _excess(x: Floats, *shape_and_level: Floats) -> Floats:
    a, b, q = shape_and_level
    return np.asarray(special.betainc(a, b, x) - q, np.float64)
