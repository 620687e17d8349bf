"""How much a table may hold, and refusing one that is past that before it has cost much.

Each limit is above what a biobank brings.
"""

from collections.abc import Sequence

import numpy as np

from posterity.errors import InputError
from posterity.progress import stop_if_asked
from posterity.tables.source import Source, unpacked

MOST_UNPACKED_BYTES = 20 * 2**30
MOST_LINE_LENGTH = 4 * 2**20
MOST_ROWS = 100_000_000  # all of UK Biobank's imputed variants, for which `fdr` needs 17 GB
MOST_COLUMNS = 100_000
MOST_FILES = 10_000  # in one archive

# A workbook or a file from R is held in memory whole, a sheet with room for every cell up to its
# last row and column.
MOST_WORKBOOK_BYTES = 2**30
MOST_SHEET_CELLS = 20_000_000

# A table below these is read whole, and so checked whole, while its submitter waits.
SMALL_BYTES = 16 * 2**20
SMALL_CELLS = 2_000_000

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


def unpacked_size(source: Source, most: int) -> int:
    """Return how many bytes a file unpacks to, without keeping them or counting far past `most`."""
    size = 0
    with unpacked(source) as stream:
        while size <= most and (block := stream.read(_BLOCK)):
            stop_if_asked()
            size += len(block)
    return size


def too_many_columns(name: str) -> InputError:
    """Return the refusal of a table that is too wide."""
    return InputError(f"{name} has more than the limit of {MOST_COLUMNS:,} columns.")


def too_large_a_workbook(source: Source) -> InputError:
    """Return the refusal of a workbook that would take too much memory."""
    return InputError(f"{source.name} is larger than the limit for a workbook. Save it as CSV.")


def too_many_rows(name: str) -> InputError:
    """Return the refusal of a table that is too long."""
    return InputError(f"{name} has more than the limit of {MOST_ROWS:,} rows.")


def _count(block: bytes, byte: bytes) -> int:
    # Each of these two is several times quicker than `bytes.count`.
    return (
        int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(byte))) if byte in block else 0
    )


def too_much_unpacked(source: Source) -> InputError:
    """Return the refusal of a file that unpacks to more than any table needs."""
    limit = f"{MOST_UNPACKED_BYTES / 2**30:g} GB"
    return InputError(f"{source.name} holds more than the limit of {limit} when it is unpacked.")
