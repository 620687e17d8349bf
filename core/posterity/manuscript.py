"""A result's tables as a journal would set them. A kind words them, and others write them out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Line(NamedTuple):
    name: str
    cells: Sequence[str] = ()
    depth: int = 0
    is_heading: bool = False
    marks: str = ""
    """The letters of its notes."""


@dataclass(frozen=True, kw_only=True)
class JournalTable:
    source: str
    """The result's table that has its numbers."""
    title: str
    headings: Sequence[str]
    lines: Sequence[Line]
    notes: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Manuscript:
    tables: Sequence[JournalTable]
    figures: dict[str, str]
    """The captions of the kind's figures that go with them, by name."""
