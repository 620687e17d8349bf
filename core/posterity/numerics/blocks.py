"""Work on long arrays in pieces, which stay in the processor's cache and share its cores."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from posterity.arrays import Floats
from posterity.threads import in_parallel

T = TypeVar("T")

CELLS_AT_ONCE = 2**18
"""Statistics times a prior's components: a few megabytes for each array."""

_BLOCK = 2048
_IN_CACHE = 2**16


def spans(count: int, size: int) -> Iterator[slice]:
    """Yield slices of this size that cover `count` items."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def in_spans(work: Callable[[slice], T], count: int) -> Iterator[T]:
    """Yield what some work gives for each span of `count` items. Spans are done side by side."""
    return in_parallel(work, spans(count, _IN_CACHE))


def for_spans(work: Callable[[slice], T], count: int) -> list[T]:
    """Do all of that at once."""
    return list(in_spans(work, count))


def elementwise(
    function: Callable[..., ArrayLike], *arrays: NDArray[Any], out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Return an elementwise function of arrays of one shape, with no long temporaries.

    On millions of rows, fresh memory costs more than the arithmetic does.
    """
    flat = [array.reshape(-1) for array in arrays]
    values = np.empty(arrays[0].size) if out is None else out

    def fill(span: slice) -> None:
        values[span] = function(*(array[span] for array in flat))

    for_spans(fill, len(values))
    return values.reshape(arrays[0].shape)


def blockwise(function: Callable[..., Floats], *arguments: ArrayLike) -> Floats:
    """Broadcast the arguments, and map columns of them to one value for each row."""
    broadcast = np.broadcast_arrays(*arguments)
    columns = [argument.reshape(-1, 1) for argument in broadcast]
    values = np.empty(broadcast[0].size)
    for span in spans(values.size, _BLOCK):
        values[span] = function(*(column[span] for column in columns))
    return values.reshape(broadcast[0].shape)
