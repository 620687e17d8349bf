"""The bytes inside a file that was packed with bzip2, xz or zstd, and packing one into a zip."""

import bz2
import io
import lzma
import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from isal import isal_zlib

from posterity.progress import stop_if_asked

_MOST_WINDOW_BYTES = 2**27  # zstd's own limit, and twice what xz -9 needs
_BLOCK = 2**16


class DamageError(Exception):
    """Packed data make no sense, or need more memory than any packer's settings do."""


def unpacking(head: bytes, file: IO[bytes]) -> IO[bytes] | None:
    """Return a file's unpacked bytes, if its first bytes are the mark of one of these packings."""
    read: Callable[[int], bytes]
    if re.match(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", head):
        read = bz2.BZ2File(file).read
    elif head.startswith(b"\xfd7zXZ\0"):
        read = _Xz(file).read
    elif re.match(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", head):
        read = pa.CompressedInputStream(pa.PythonFile(file, "r"), "zstd").read
    else:
        return None
    return io.BufferedReader(_Unpacked(read), _BLOCK)


def add_deflated(archive: zipfile.ZipFile, path: Path, name: str) -> None:
    """Add a file to an archive, five times as fast as `archive.write` at its quickest."""
    entry = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
    entry.compress_type = zipfile.ZIP_DEFLATED
    with path.open("rb") as file, archive.open(entry, "w") as member:
        # zipfile has no setting for this. Were the name to change, it would only be slower.
        vars(member)["_compressor"] = isal_zlib.compressobj(1, wbits=-isal_zlib.MAX_WBITS)
        while block := file.read(16 * _BLOCK):
            stop_if_asked()
            member.write(block)


class _Unpacked(io.RawIOBase):
    """Tells the libraries' complaints, which are `OSError`s, from the machine's."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            block = self._read(min(len(buffer), 16 * _BLOCK))
        except (OSError, lzma.LZMAError) as error:
            if getattr(error, "errno", None):
                raise
            raise (EOFError if "Truncated" in str(error) else DamageError) from None
        buffer[: len(block)] = block
        return len(block)


class _Xz:
    """`lzma.open` would let a file ask for a window of 4 GB."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._stream = lzma.LZMADecompressor(memlimit=_MOST_WINDOW_BYTES)

    def read(self, size: int) -> bytes:
        while True:
            packed = b""
            if self._stream.eof:
                if not (packed := self._stream.unused_data or self._file.read(_BLOCK)):
                    return b""
                self._stream = lzma.LZMADecompressor(memlimit=_MOST_WINDOW_BYTES)
            elif self._stream.needs_input and not (packed := self._file.read(_BLOCK)):
                raise EOFError
            if block := self._stream.decompress(packed, size):
                return block
