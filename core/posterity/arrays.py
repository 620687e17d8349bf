"""Names for the arrays that the statistics pass around."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

Arrays: TypeAlias = Mapping[str, NDArray[Any]]
"""Arrays under identifier-like names. None holds objects, so all are saved without pickle."""


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Return a contiguous view that cannot be written to."""
    view = np.asarray(values, order="C").view()
    view.flags.writeable = False
    return view
