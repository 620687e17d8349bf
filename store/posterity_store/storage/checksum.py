"""The SHA-256 and size by which the database knows a file."""

import hashlib
import io
import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

from posterity_store.storage.disk import files_under, read_chunks

_MOST_WAITING = 16  # writes and hashes, each of a megabyte or so
_BYTES_BETWEEN_SYNCS = 2**25


@dataclass(frozen=True, kw_only=True)
class Checksum:
    sha256: str
    size: int

    @classmethod
    def of(cls, chunks: Iterable[bytes]) -> "Checksum":
        digest, size = hashlib.sha256(), 0
        for chunk in chunks:
            digest.update(chunk)
            size += len(chunk)
        return cls(sha256=digest.hexdigest(), size=size)


def checksums(folder: Path) -> dict[str, dict[str, Any]]:
    """Return the SHA-256 and size of each file in a folder, as a run records them."""
    return {
        path.relative_to(folder).as_posix(): asdict(Checksum.of(read_chunks(path)))
        for path in sorted(files_under(folder))
    }


def write_chunks(path: Path, chunks: Iterable[bytes]) -> Checksum:
    """Write a file, and return the checksum of what passed."""
    drafts = SummedFiles()
    with drafts.create(path) as file:
        file.writelines(chunks)
    return drafts.checksums[path]


class SummedFiles:
    """New files, which are hashed and sent to the disk while they are still being written."""

    def __init__(self) -> None:
        self.checksums: dict[Path, Checksum] = {}

    @contextmanager
    def create(self, path: Path) -> Iterator[io.RawIOBase]:
        with path.open("wb") as file, ExitStack() as stack:
            stream = _Stream(file, *(stack.enter_context(ThreadPoolExecutor(1)) for _ in range(3)))
            yield stream
            self.checksums[path] = stream.finish()

    def as_recorded(self, folder: Path) -> dict[str, dict[str, Any]]:
        """Return what `checksums` would find in the folder that holds them."""
        files = sorted(self.checksums.items())
        return {path.relative_to(folder).as_posix(): asdict(sums) for path, sums in files}


class _Stream(io.RawIOBase):
    """Each of its three jobs has one thread, and so is done in order."""

    def __init__(self, file: IO[bytes], *threads: ThreadPoolExecutor) -> None:
        self._file, self._digest, self._size = file, hashlib.sha256(), 0
        self._writing, self._hashing, self._syncing = threads
        self._waiting: deque[Future[Any]] = deque()
        self._syncs: list[Future[None]] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        chunk = bytes(data)
        self._waiting.append(self._writing.submit(self._file.write, chunk))
        self._waiting.append(self._hashing.submit(self._digest.update, chunk))
        while len(self._waiting) > _MOST_WAITING:
            self._waiting.popleft().result()
        self._size += len(chunk)
        if self._size > (len(self._syncs) + 1) * _BYTES_BETWEEN_SYNCS:
            self._syncs.append(self._syncing.submit(os.fsync, self._file.fileno()))
        return len(chunk)

    def finish(self) -> Checksum:
        for job in (*self._waiting, *self._syncs):
            job.result()
        return Checksum(sha256=self._digest.hexdigest(), size=self._size)
