"""People, their tokens, and the log of what they did."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from posterity_client.records.base import Record
from posterity_client.records.studies import (
    Usage,
)


class Account(Record):
    id: int
    name: str
    state: Literal["active", "invited", "disabled"]
    """`invited` while the link of an invitation or a reset has not been used."""
    is_admin: bool
    has_password: bool
    quota_bytes: int | None
    """Null where the server's default applies."""
    usage: Usage
    link_expires_at: datetime | None
    created_at: datetime


class Invitation(Record):
    """A link at which a person chooses a password. It works once, and is not shown again."""

    account: Account
    link: str = Field(repr=False)


class ApiToken(Record):
    id: int
    label: str
    created_at: datetime
    last_used_at: datetime | None
    """Up to ten minutes behind."""


class NewToken(ApiToken):
    token: str = Field(repr=False)
    """It is not shown again."""


class AuditEvent(Record):
    """Something that was done to data or to an account."""

    id: int
    created_at: datetime
    actor: str | None
    """Null for a command on the server itself."""
    action: str
    subject: str
    study: str | None
    """As `OWNER/NAME` if it is someone else's."""
