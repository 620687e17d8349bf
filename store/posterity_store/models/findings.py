"""The index of what results say about each SNP, gene and variable."""

from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint
from sqlalchemy.orm import Mapped, mapped_column

from posterity_store.models.base import Base


class Finding(Base):
    """One of the strongest rows of a result."""

    __tablename__ = "findings"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    name: Mapped[str]
    words: Mapped[str]
    """Those of the name and of a group's members, folded here: the databases fold differently."""
    table_name: Mapped[str]
    row_offset: Mapped[int]
    rank: Mapped[int]
    group_size: Mapped[int]
    evidence: Mapped[dict[str, Any]]


class FindingTerm(Base):
    """A word of a finding, or two that are next to each other: the index that `find` reads."""

    __tablename__ = "finding_terms"
    __table_args__ = (
        ForeignKeyConstraint(["run_id", "number"], ["findings.run_id", "findings.number"]),
        {"sqlite_with_rowid": False},
    )

    term: Mapped[str] = mapped_column(primary_key=True)
    run_id: Mapped[int] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
