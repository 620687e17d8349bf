"""Stored priors."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from posterity_store.models.accounts import User
from posterity_store.models.base import Dated, always_joined
from posterity_store.models.studies import Study


class Prior(Dated):
    """One version of a named prior. What it says never changes."""

    __tablename__ = "priors"
    __table_args__ = (UniqueConstraint("name", "version"),)

    name: Mapped[str]
    version: Mapped[int]
    content: Mapped[dict[str, Any]]
    note: Mapped[str]
    author_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    study_id: Mapped[int | None] = mapped_column(ForeignKey("studies.id"))
    """The study in which it was learned, if it was."""
    published_at: Mapped[datetime | None]
    """When a learned version was given to the lab."""

    author: Mapped[User] = always_joined()
    study: Mapped[Study | None] = relationship()

    @property
    def is_published(self) -> bool:
        return self.study_id is None or self.published_at is not None

    @property
    def reference(self) -> str:
        return f"{self.name}@{self.version}"
