"""What can be asked about accounts and tokens, and the limits on it."""

import re
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, Field, Strict

from posterity.errors import InputError
from posterity_service.operations.requests import Line, Request
from posterity_store.columns import folded

SHORTEST_PASSWORD = 12
LONGEST_PASSWORD = 256

# Not pydantic's ByteSize, which reads "1,000 GB" as one byte.
_SIZE = re.compile(r"(?P<number>[0-9]{1,9}(\.[0-9]{1,20})?) *(?P<unit>[kmgt])(?P<binary>i?)b")


def _legible(name: str) -> str:
    name = " ".join(name.split())
    if not name or not name.isprintable():
        raise ValueError("a name cannot hold characters that do not show")
    # Studies are addressed as OWNER/NAME, and @lab is everybody.
    if "/" in folded(name) or folded(name).startswith("@"):
        raise ValueError("a name cannot hold a / or begin with @")
    return name


class NewAccount(Request):
    name: Annotated[Line, Field(max_length=64), AfterValidator(_legible)]
    is_admin: bool = False


class AccountFilter(Request):
    name: Line | None = None


class AccountChange(Request):
    is_admin: bool | None = None
    is_disabled: bool | None = None
    """Disabling signs the person out, and ends their tokens and any unused link for good."""
    quota_bytes: Annotated[int, Strict(), Field(ge=0, lt=2**53)] | None = None
    """Null goes back to the server's default. Leave it out to change nothing."""


class PasswordChange(Request):
    current: str = Field(default="", max_length=LONGEST_PASSWORD, repr=False)
    """Not needed by an account that has never had a password or an invitation."""
    password: str = Field(repr=False)


class TokenRequest(Request):
    label: Annotated[Line, Field(max_length=100)]
    """Where it is used, so that you will know which to revoke."""


def typed_quota(text: str) -> int | None:
    """Return the bytes in a size such as `50 GB`, or None for the server's default."""
    text = text.strip().lower()
    if text in ("", "default"):
        return None
    size = _SIZE.fullmatch("0 gb" if text == "0" else text)
    if size is None:
        raise InputError("Give a quota with its unit, as 50 GB or 1.5 TiB.", field="quota_bytes")
    unit = (1024 if size["binary"] else 1000) ** ("kmgt".index(size["unit"]) + 1)
    return int(Decimal(size["number"]) * unit)


def quota_as_typed(n_bytes: int | None) -> str:
    """Return a text that `typed_quota` reads as this very quota."""
    return "" if n_bytes is None else f"{Decimal(n_bytes) / 10**9:f} GB"
