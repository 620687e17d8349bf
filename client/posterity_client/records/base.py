"""What every record is made of: versions, pages and refusals."""

from datetime import datetime
from typing import Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

T = TypeVar("T")


class Record(BaseModel):
    # Unknown fields are ignored, so that a client can talk to a newer server.
    model_config = ConfigDict(frozen=True, from_attributes=True, use_attribute_docstrings=True)


class Version(Record):
    id: int
    name: str
    version: int
    created_at: datetime

    @property
    def reference(self) -> str:
        """The text that names exactly this version: `name@3`."""
        return f"{self.name}@{self.version}"


class Page(Record, Generic[T]):
    """Part of a list."""

    # Pydantic would search every loaded module for the source of each Page[X]: seconds in all.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next: int | None = Field(
        default=None, description="Send this as `before` for the next page. Null on the last one."
    )


class Problem(Record):
    message: str
    field: str | None = None
    """The part of the request that is at fault."""


class Refusal(Record):
    """The body of every error."""

    error: Problem
