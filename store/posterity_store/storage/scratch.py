"""Folders for work in progress. They hold users' data, so none outlives its process for long."""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from posterity.errors import InputError
from posterity_store.storage.disk import CHUNK_BYTES, disk_full, locked, remove_unless_locked

_LOCK = "in-use"
_SECONDS_TO_TAKE_LOCK = 60
_RESERVED_SHARE = 0.02
_MOST_RESERVED_BYTES = 2**30


class Scratch:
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
            # NumPy and XlsxWriter report a full disk in errors of their own, with no number.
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
