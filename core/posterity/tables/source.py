"""A user's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from posterity.numerics.numerals import DecimalMark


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
