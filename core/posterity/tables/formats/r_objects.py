"""What R saved, parsed within a limit on memory. Nothing in it is evaluated."""

import struct
import warnings
from dataclasses import replace
from typing import IO, Any

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType
from rdata.parser._xdr import ParserXDR

_BYTES_PER_OBJECT, _BYTES_PER_TEXT = 1000, 50
_LATIN_1 = 1 << 14
_TEXT = RObjectType.CHAR.value


class TooLargeError(Exception):
    """The objects would take more memory than was allowed."""


def parse(stream: IO[bytes], most_bytes: int) -> RObject:
    """Return the object in a stream whose mark has been read. Its texts are `str` or None."""
    with warnings.catch_warnings(action="ignore"):
        return _Parser(stream, most_bytes).parse_all().object


def attributes_of(thing: RObject) -> dict[str, RObject]:
    """Return an object's attributes by their names."""
    return named_in(thing.attributes)


def named_in(pairs: RObject | None) -> dict[str, RObject]:
    """Return a pairlist's items by their tags."""
    items = {}
    while pairs is not None and pairs.info.type == RObjectType.LIST and pairs.tag is not None:
        symbol = pairs.tag.referenced_object or pairs.tag
        items[symbol.value.value.decode(errors="replace")], pairs = pairs.value
    return items


class _Parser(ParserXDR):
    """Each length is charged before it is read: R stores 1:2e9 in a few bytes."""

    def __init__(self, stream: IO[bytes], most_bytes: int) -> None:
        made = dict(DEFAULT_ALTREP_MAP)
        made[b"compact_intseq"] = made[b"compact_realseq"] = self._sequence
        made[b"deferred_string"] = made[b"wrap_real"]  # numbers that R would spell on demand
        super().__init__(memoryview(b""), expand_altrep=True, altrep_constructor_dict=made)
        self.file: Any = stream
        self._room = most_bytes
        self._unread: int | None = None

    def parse_int(self) -> int:
        number, self._unread = self._unread, None
        return int(struct.unpack(">i", self.file.read(4))[0]) if number is None else number

    def parse_string(self, length: int) -> bytes:
        self._spend(length)
        return super().parse_string(length)

    def parse_R_object(self, *args: Any, **options: Any) -> RObject:  # noqa: N802
        self._spend(_BYTES_PER_OBJECT)
        return super().parse_R_object(*args, **options)

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        self._spend(length * np.dtype(dtype).itemsize)
        values = super()._parse_array_values(dtype, length)
        if len(values) < length:
            raise EOFError
        return values

    def _parse_vector_value(self, *references: Any) -> list[Any]:
        self._spend((length := self.parse_int()) * _BYTES_PER_TEXT)
        return [self._element(references) for _ in range(length)]

    def _parse_bytecode(self, *references: Any) -> Any:
        raise NotImplementedError("it holds compiled code")

    def _element(self, references: tuple[Any, ...]) -> RObject | str | None:
        """An `RObject` for each cell of text would take ten times the time and the memory."""
        if (flags := self.parse_int()) & 0xFF != _TEXT:
            self._unread = flags
            return self.parse_R_object(*references)
        if (length := self.parse_int()) == -1:
            return None
        return self.parse_string(length).decode("cp1252" if flags & _LATIN_1 else "utf-8")

    def _sequence(self, state: RObject) -> tuple[Any, Any]:
        length, start, step = state.value
        self._spend(8 * int(length))
        return replace(state.info, attributes=False), start + step * np.arange(int(length))

    def _spend(self, n_bytes: int) -> None:
        if n_bytes < 0:
            raise ValueError("a length is negative")
        self._room -= n_bytes
        if self._room < 0:
            raise TooLargeError
