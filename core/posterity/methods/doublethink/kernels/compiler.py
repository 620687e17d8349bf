"""How kernels are compiled.

Nothing here uses `fastmath`. Every sum is taken in the order that the source gives, so a kernel
returns the same bits whether it was just compiled or came from the cache.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_EDITION = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    # numba would keep a cached kernel after a change to a helper in another file.
    function.__qualname__ += f"_{_EDITION}"
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # nowhere to write, so each process compiles for itself
        compiled.enable_caching()
    return cast(F, compiled)


def helper(function: F) -> F:
    """Compile a function that only kernels call, and that creates no array."""
    # With numba's runtime, each call would count references to every array it is passed.
    options: dict[str, Any] = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, numba.njit(**options, **_OPTIONS)(function))


def instruction(declare: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function by its signature and the LLVM code that it emits."""
    return cast(Callable[..., Any], cast(Any, intrinsic)(declare))


@instruction
def lowest_one(typing_context: Any, word: Any) -> Any:
    """Return the position of a word's lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.uint64), emit
