"""A user's file, and its bytes whether or not it is gzipped."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from posterity.errors import InputError
from posterity.numerics.numerals import DecimalMark
from posterity.options import FileParameters, Parameters

_GZIP_MARK = b"\x1f\x8b"
# Each of bgzip's blocks is a whole gzip file, so only this empty one shows that none is missing.
_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_BGZIP_MARK = slice(10, 16)  # in the header of every block
_DAMAGE: tuple[Any, ...] = (
    igzip.BadGzipFile,
    isal_zlib.error,
    zipfile.BadZipFile,
    zlib.error,
    NotImplementedError,
)

_DECIMAL_MARKS: dict[str | None, DecimalMark] = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Source:
    """Where a file is, and what its owner calls it. Messages use the name, never the path."""

    path: Path
    name: str
    sheet: str | None = None
    decimal_mark: DecimalMark | None = None

    @classmethod
    def at(cls, path: Path | str) -> "Source":
        """Return the file at this path, under its own name."""
        return cls(Path(path), Path(path).name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open the file's bytes."""
        with self.path.open("rb") as file:
            yield file


@contextmanager
def unpacked(source: Source) -> Iterator[IO[bytes]]:
    """Open a file's bytes, and explain any damage that reading them meets."""
    try:
        with source.open() as file:
            head = file.read(_BGZIP_MARK.stop)
            is_gzipped = head.startswith(_GZIP_MARK)
            file.seek(0)
            yield igzip.open(file) if is_gzipped else file  # type: ignore[no-untyped-call]
            # Only once it has all been read, as seeking within an archive is reading.
            if is_gzipped and head[_BGZIP_MARK] == _BGZIP_END[_BGZIP_MARK] and not file.read(1):
                file.seek(-len(_BGZIP_END), io.SEEK_END)
                if file.read() != _BGZIP_END:
                    raise EOFError
    except EOFError:
        message = f"{source.name} is cut short: its packed data end too soon. Copy it again."
        raise InputError(message) from None
    except _DAMAGE:
        raise InputError(f"{source.name} is damaged, and cannot be unpacked.") from None


def as_main_file(source: Source, parameters: Parameters) -> Source:
    """Return a file with what a job's options say about reading it."""
    if not isinstance(parameters, FileParameters):
        return source
    return replace(
        source, sheet=parameters.sheet, decimal_mark=_DECIMAL_MARKS.get(parameters.decimal)
    )
