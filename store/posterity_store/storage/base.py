"""What a shared folder and a bucket both offer."""

import errno
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from posterity.errors import InputError
from posterity_store.storage.checksum import Checksum, write_chunks
from posterity_store.storage.disk import is_disk_full
from posterity_store.storage.scratch import Scratch

_KEPT_FOLDERS = ("datasets", "runs")


@dataclass(frozen=True, kw_only=True)
class StoredFile:
    key: str
    size: int
    written_at: datetime


class Storage(ABC):
    """Files that the web server and every worker can reach. A key names a file or a folder."""

    def __init__(self, local_root: Path) -> None:
        self._scratch = Scratch(local_root)

    @abstractmethod
    def path(self, key: str) -> Path:
        """Return where this machine can read a key."""

    @abstractmethod
    def read(self, key: str) -> Iterator[bytes]:
        """Yield a file's bytes as they are stored, and never from a cache."""

    @abstractmethod
    def publish(self, draft: Path, key: str) -> None:
        """Store a file or folder that was written in `scratch`, durably."""

    @abstractmethod
    def remove(self, key: str) -> None:
        """Remove a key, if it is there."""

    @abstractmethod
    def clear(self, folder: str, *, sparing: str | None) -> None:
        """Remove a folder, or all of it but one key."""

    @abstractmethod
    def ping(self) -> None:
        """Raise `OSError` if the files cannot be reached."""

    @abstractmethod
    def _files(self, key: str) -> Iterator[StoredFile]: ...

    def files(self, prefix: str = "") -> Iterator[StoredFile]:
        """Yield every file of datasets and runs, or those under one key."""
        for key in [prefix.rstrip("/")] if prefix else _KEPT_FOLDERS:
            yield from self._files(key)

    @contextmanager
    def creating(self, key: str) -> Iterator[Path]:
        """Yield a path at which to write a file or folder. It gets its key once it is whole."""
        with self.scratch() as folder:
            yield folder / "draft"
            self.publish(folder / "draft", key)

    def write(self, key: str, chunks: Iterable[bytes]) -> Checksum:
        with self.creating(key) as path:
            return write_chunks(path, chunks)

    @contextmanager
    def receiving(self, chunks: Iterable[bytes]) -> Iterator[tuple[Path, Checksum]]:
        """Yield an upload as a draft, which may then be published."""

        def while_there_is_space() -> Iterator[bytes]:
            for chunk in chunks:
                self.require_space(len(chunk))
                yield chunk

        with self.scratch() as folder:
            yield folder / "upload", write_chunks(folder / "upload", while_there_is_space())

    def require_space(self, n_bytes: int) -> None:
        """Refuse an upload that would take the last of the disk from runs and the database."""
        self._scratch.require_space(n_bytes)

    def scratch(self) -> AbstractContextManager[Path]:
        """Yield an empty folder that goes with the block. It has the data's disk and privacy."""
        return self._scratch.folder()

    def remove_abandoned_scratch(self) -> None:
        self._scratch.remove_abandoned()

    def holding(self) -> AbstractContextManager[None]:
        """Keep what `path` gives this thread in the block from being dropped to make room."""
        return nullcontext()

    def cached(self) -> list[str]:
        """Return the keys of which this machine holds a copy of its own."""
        return []

    def uncache(self, key: str) -> None:
        """Remove this machine's copy of a key, even if it is in use."""
        return

    def check(self) -> None:
        """Raise an `InputError` that says why, unless files can be written, read and removed."""
        key = f"runs/probe-{uuid.uuid4().hex}"
        try:
            self.ping()
            self.write(key, [key.encode()])
            Checksum.of(self.read(key))
            self.remove(key)
        except OSError as error:
            if not is_disk_full(error):  # a server must start, so that people can erase things
                raise InputError(f"Cannot keep files in {self}: {error.strerror}.") from None


class BucketUnreachableError(OSError):
    """The bucket gave no answer, or refused. `strerror` says which, and holds no secret."""

    def __init__(self, reason: str) -> None:
        super().__init__(errno.EIO, reason)
