"""A text file in any usual encoding, as blocks of whole lines."""

import io
from collections.abc import Generator

import chardet

from posterity.errors import InputError
from posterity.progress import stop_if_asked
from posterity.tables.limits import MOST_LINE_LENGTH, MOST_UNPACKED_BYTES, too_much_unpacked
from posterity.tables.source import Source, unpacked

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_BLOCK_LENGTH = 4 * 2**20


def encoding_of(source: Source, head: bytes) -> str:
    """Return the encoding of a text that begins with these bytes."""
    encoding = chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=len(head))["encoding"]
    if encoding is None:
        raise InputError(
            f"{source.name} is not a table that Posterity reads. "
            "Save it as CSV or tab-separated text, as an Excel workbook, or as Parquet."
        )
    return "utf-8" if encoding == "ascii" else encoding


def blocks_of_lines(source: Source, encoding: str) -> Generator[str]:
    """Yield a file's text in blocks that end at a line break outside quotes."""
    with unpacked(source) as stream, io.TextIOWrapper(stream, encoding) as text:
        length = 0
        try:
            while block := text.read(_BLOCK_LENGTH):
                stop_if_asked()
                block += _rest_of_row(text, source, block)
                length += len(block)
                if length > MOST_UNPACKED_BYTES:
                    raise too_much_unpacked(source)
                if "\0" in block:  # fixed-width exports pad with it
                    block = block.replace("\0", "")
                yield block if block.endswith("\n") else block + "\n"
        except UnicodeError:
            message = f"{source.name} mixes text encodings, or is cut short. Save it as UTF-8."
            raise InputError(message) from None


def has_open_quote(text: str) -> bool:
    """Return whether a text ends inside quotes."""
    return '"' in text and text.count('"') % 2 == 1  # finding one is far quicker than counting


def _rest_of_row(text: io.TextIOBase, source: Source, block: str) -> str:
    lines, length, in_quotes = [], 0, has_open_quote(block)
    begun = len(block) - block.rfind("\n") - 1
    # A quote that is never closed, as in 5'11", is not followed to the end of the file.
    while length < MOST_LINE_LENGTH and (line := text.readline(MOST_LINE_LENGTH + 1)):
        if begun + len(line.removesuffix("\n")) > MOST_LINE_LENGTH:
            limit = f"{MOST_LINE_LENGTH / 2**20:g} MB"
            raise InputError(f"{source.name} has a line longer than the limit of {limit}.")
        lines.append(line)
        length, begun = length + len(line), 0
        in_quotes ^= has_open_quote(line)
        if not in_quotes:
            break
    return "".join(lines)
