"""What a run has found, or would be asked."""

from typing import Any

from posterity_client.records.base import Record


class Rows(Record):
    """Part of a result's table."""

    columns: list[str]
    rows: list[dict[str, Any]]
    positions: list[int]
    """Where each row is in the whole table, from 0."""
    offset: int
    total: int
    """How many rows pass the filters."""
    table_size: int


class Preview(Record):
    """How a submission is understood. It has the shape of a result."""

    headline: str
    summary: dict[str, Any]
    warnings: list[str]
    tables: dict[str, list[dict[str, Any]]]


class Methods(Record):
    """A run in the words of a paper."""

    paragraph: str
    references: list[str]


class Recipe(Record):
    """A run's request, ready to be typed again."""

    command: str
    python: str
