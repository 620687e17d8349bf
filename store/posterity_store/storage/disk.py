"""Work on a local disk, which may be full, and whose files other processes may be removing."""

import errno
import fcntl
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from sqlalchemy.exc import DBAPIError

CHUNK_BYTES = 2**20
_POSTGRESQL_DISK_FULL = "53100"


def read_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")


def files_under(path: Path) -> Iterator[Path]:
    """Yield a file, or every file in a folder."""
    if path.is_file():
        yield path
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names)


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    while path.is_dir():
        with suppress(FileNotFoundError):
            shutil.rmtree(path)
    path.unlink(missing_ok=True)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Hold a lock that the kernel frees if its holder dies."""
    with path.open("a+b") as file:
        fcntl.flock(file, how)
        yield


def remove_unless_locked(folder: Path, lock: str) -> bool:
    """Remove a folder unless a process holds the lock in it. Say whether it is gone."""
    try:
        with locked(folder / lock, fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(folder, ignore_errors=True)
    except BlockingIOError:
        return False
    except FileNotFoundError:
        pass
    return True


def disk_full() -> OSError:
    return OSError(errno.ENOSPC, "The disk is full")


def is_disk_full(error: BaseException) -> bool:
    """Say whether a file, or the database, could not be written for want of room."""
    if isinstance(error, DBAPIError):
        return (
            getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(error.orig, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        )
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
