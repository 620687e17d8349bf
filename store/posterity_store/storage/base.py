"""What a shared folder and a bucket both offer, and the scratch space where files are drafted."""

import errno
import shutil
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path, PurePosixPath

from posterity.errors import InputError
from posterity_store.storage.checksum import Checksum, write_chunks
from posterity_store.storage.disk import (
    CHUNK_BYTES,
    disk_full,
    is_disk_full,
    locked,
    remove_unless_locked,
)
from posterity_store.storage.integrity import MISSING, DamagedFileError, fault_of

KEPT_FOLDERS = ("datasets", "runs", "tasks")
_LOCK = "in-use"
_SECONDS_TO_TAKE_LOCK = 60
_RESERVED_SHARE = 0.02
_MOST_RESERVED_BYTES = 2**30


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
        """Return where this machine can read a key. What has a checksum is read by `intact`."""

    @abstractmethod
    def read(self, key: str) -> Iterator[bytes]:
        """Yield a file's bytes as they are stored, and never from a cache."""

    @abstractmethod
    def publish(self, draft: Path, key: str) -> None:
        """Store a file or folder that was written in `scratch`, durably."""

    @abstractmethod
    def remove(self, key: str) -> None:
        """Remove a key, if it is there, in every version."""

    @abstractmethod
    def clear(self, folder: str, *, sparing: str | None) -> None:
        """Remove a folder, or all of it but one key."""

    @abstractmethod
    def ping(self) -> None:
        """Raise `OSError` if the files cannot be reached."""

    @abstractmethod
    def _files(self, key: str) -> Iterator[StoredFile]: ...

    def leftovers(self) -> Iterator[StoredFile]:
        """Yield what looks deleted but is kept, as by a bucket that has versions."""
        yield from ()

    def intact(self, key: str, recorded: Checksum | Mapping[str, Checksum]) -> Path:
        """Return where to read a file, or a folder of them, or raise `DamagedFileError`."""
        files = {"": recorded} if isinstance(recorded, Checksum) else recorded
        try:
            return self._verified(key, files)
        except DamagedFileError:  # perhaps only this machine's copy is
            return self._verified(key, files)

    def _verified(self, key: str, files: Mapping[str, Checksum]) -> Path:
        try:
            path = self.path(key)
        except FileNotFoundError:
            raise DamagedFileError(f"{key} {MISSING}") from None
        for name, checksum in files.items():
            if fault := fault_of(path / name, checksum):
                self.uncache(key)
                self._require_presence(key)
                raise DamagedFileError(f"{PurePosixPath(key, name)} {fault}")
        return path

    def _require_presence(self, key: str) -> None:
        """Raise `OSError` if it is not one key that is amiss, but the storage that is away."""
        return

    def files(self, prefix: str = "") -> Iterator[StoredFile]:
        """Yield every file of datasets and runs, or those under one key."""
        for key in [prefix.rstrip("/")] if prefix else KEPT_FOLDERS:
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


def not_there() -> OSError:
    """Return the error for a disk that is not mounted, which looks like an empty folder."""
    return OSError(errno.ENODEV, "The server's files are not there")


class Scratch:
    """Folders for work in progress. They hold users' data, so none long outlives its process."""

    def __init__(self, private_root: Path) -> None:
        self._private_root, self._root = private_root, private_root / "scratch"

    @contextmanager
    def folder(self) -> Iterator[Path]:
        self._private_root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._root.mkdir(mode=0o700, exist_ok=True)
        (place := self._root / uuid.uuid4().hex).mkdir()
        try:
            with locked(place / _LOCK):
                (folder := place / "files").mkdir()
                yield folder
        except Exception as error:
            # NumPy reports a full disk in an error of its own, with no number.
            if not isinstance(error, InputError) and shutil.disk_usage(place).free < CHUNK_BYTES:
                raise disk_full() from error
            raise
        finally:
            shutil.rmtree(place, ignore_errors=True)

    def require_space(self, n_bytes: int) -> None:
        self._private_root.mkdir(mode=0o700, parents=True, exist_ok=True)
        disk = shutil.disk_usage(self._private_root)
        if disk.free - n_bytes < min(disk.total * _RESERVED_SHARE, _MOST_RESERVED_BYTES):
            raise disk_full()

    def remove_abandoned(self) -> None:
        for place in self._root.glob("*"):
            with suppress(FileNotFoundError):
                if time.time() - place.stat().st_mtime > _SECONDS_TO_TAKE_LOCK:
                    remove_unless_locked(place, _LOCK)
