"""Files that are made for one request."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO


@dataclass(frozen=True, kw_only=True)
class Download:
    """An open file that has no path, so that its space is freed however the request ends."""

    file: IO[bytes]
    name: str
    size: int

    @classmethod
    def of(cls, path: Path) -> "Download":
        """Return a file in a scratch folder that is about to go."""
        return cls(file=path.open("rb"), name=path.name, size=path.stat().st_size)
