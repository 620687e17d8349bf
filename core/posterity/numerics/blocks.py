"""Work on long arrays in pieces, so that memory does not grow with a quadrature's nodes."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Floats

CELLS_AT_ONCE = 2**18
"""Statistics times a prior's components: a few megabytes for each array."""

_BLOCK = 2048
_IN_CACHE = 2**15


def spans(count: int, size: int) -> Iterator[slice]:
    """Yield slices of this size that cover `count` items."""
    return (slice(start, start + size) for start in range(0, count, size))


def in_place(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Overwrite values with an elementwise function of them, whose temporaries stay in cache."""
    for span in spans(len(values), _IN_CACHE):
        values[span] = function(values[span])
    return values


def blockwise(function: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    """Broadcast the arguments, and map columns of them to one value for each row."""
    broadcast = np.broadcast_arrays(*arguments)
    columns = [argument.reshape(-1, 1) for argument in broadcast]
    values = np.empty(broadcast[0].size)
    for span in spans(values.size, _BLOCK):
        values[span] = function(*(column[span] for column in columns))
    return values.reshape(broadcast[0].shape)
