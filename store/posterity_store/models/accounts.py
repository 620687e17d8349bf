"""Users, and how they show who they are. No secret is stored, only its hash."""

from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.orm import Mapped, mapped_column, relationship

from posterity_store.columns import folded
from posterity_store.models.base import Base, Dated


def _folded_name(insert: DefaultExecutionContext) -> str:
    return folded(insert.get_current_parameters()["name"])  # type: ignore[no-untyped-call]


class User(Dated):
    """Never deleted or renamed, because studies, priors and the audit log name them."""

    __tablename__ = "users"

    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True, default=_folded_name)
    is_admin: Mapped[bool] = mapped_column(default=False)
    is_disabled: Mapped[bool] = mapped_column(default=False)
    quota_bytes: Mapped[int | None]
    """In place of the server's default."""
    password_hash: Mapped[str | None]
    link_sha256: Mapped[str | None] = mapped_column(unique=True)
    """Of the code in an invitation or a reset that has not been used."""
    link_expires_at: Mapped[datetime | None]


class Token(Dated):
    """Kept when revoked, as SQLite would give its id to the next one."""

    __tablename__ = "tokens"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str] = mapped_column(default="")
    last_used_at: Mapped[datetime | None]
    is_revoked: Mapped[bool] = mapped_column(default=False)

    user: Mapped[User] = relationship()


class BrowserSession(Dated):
    __tablename__ = "browser_sessions"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    sha256: Mapped[str] = mapped_column(unique=True)
    token_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"))
    """The token that opened it, if a password did not. It ends when that is revoked."""


class SignInLimit(Base):
    """The wrong guesses of late from one source."""

    __tablename__ = "sign_in_limits"

    source_sha256: Mapped[str] = mapped_column(primary_key=True)
    """Hashed, because people type their password where their name should go."""
    forgiven_at: Mapped[float]
    """When the last of them is forgiven, by the database's clock."""
