"""Refusing text that is past the limits, before reading it has cost the time and the memory."""

from collections.abc import Sequence

import numpy as np

from posterity.errors import InputError
from posterity.progress import stop_if_asked
from posterity.tables.formats.text import too_much_unpacked, unpacked
from posterity.tables.limits import MOST_ROWS, MOST_UNPACKED_BYTES
from posterity.tables.source import Source

# An ordinary scan stays below these, and is unpacked only once.
_TRUSTED_BYTES = 2**30
_TRUSTED_LINES = 15_000_000

_BLOCK = 2**18  # small enough to stay in the processor's cache


class Gauge:
    """Watches the reading of a table's files, and once they prove long, measures them all.

    What a packed file says of its own size is no proof. Unpacking it without parsing is ten times
    quicker than reading it, and holds nothing.
    """

    def __init__(self, source: Source, files: Sequence[Source]) -> None:
        self._source, self._files = source, files
        self._n_bytes = self._n_lines = 0
        self._is_measured = False

    def note(self, n_bytes: int, n_lines: int) -> None:
        """Count some text that has been read."""
        self._n_bytes += n_bytes
        self._n_lines += n_lines
        is_long = self._n_bytes > _TRUSTED_BYTES or self._n_lines > _TRUSTED_LINES
        if is_long and not self._is_measured:
            self._measure()
            self._is_measured = True

    def _measure(self) -> None:
        n_bytes, n_rows = 0, -len(self._files)  # each has a header
        for file in self._files:
            with unpacked(file) as stream:
                while block := stream.read(_BLOCK):
                    stop_if_asked()
                    n_bytes += len(block)
                    n_rows += _count(block, b"\n") or _count(block, b"\r")
                    if n_bytes > MOST_UNPACKED_BYTES:
                        raise too_much_unpacked(self._source)
                    if n_rows > MOST_ROWS:
                        raise too_many_rows(self._source.name)


def too_many_rows(name: str) -> InputError:
    """Return the refusal of a table that is too long."""
    return InputError(f"{name} has more than the limit of {MOST_ROWS:,} rows.")


def _count(block: bytes, byte: bytes) -> int:
    # Each of these two is several times quicker than `bytes.count`.
    return (
        int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte))) if byte in block else 0
    )
