"""Users, and the tokens that stand for them."""

import hashlib
import secrets

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from posterity_store.columns import folded
from posterity_store.models import audit
from posterity_store.models.accounts import BrowserSession, Token, User

OWNER = "owner"
"""The administrator that `posterity serve` creates for whoever starts it."""

_OWNER_LABEL = "Commands on the server"


def user_names(session: Session) -> list[str]:
    """Return the names of all whose accounts are enabled."""
    names = session.scalars(select(User.name).where(~User.is_disabled))
    return sorted(names, key=folded)


def user_named(session: Session, name: str) -> User | None:
    """Return the user of this name, in any letter case."""
    return session.scalar(select(User).where(User.folded_name == name_key(name)))


def name_key(name: str) -> str:
    """Return what all the ways of typing a name have in common."""
    return folded(" ".join(name.split()))


def ensure_user(session: Session, name: str, *, is_admin: bool = False) -> User:
    """Return the user of this name, who is created if need be."""
    user = user_named(session, name)
    if user is None:
        session.add(user := User(name=name, is_admin=is_admin))
        session.flush()
    return user


def owner_token(session: Session, last: str | None) -> str | None:
    """Return the owner's last token if it is good, or else a new one. None if they are disabled."""
    owner = ensure_user(session, OWNER, is_admin=True)
    if owner.is_disabled:
        return None
    if last and (found := find_token(session, last)) and found.user is owner:
        return last
    audit.record(session, None, "made a token", f"{owner.name}: {_OWNER_LABEL}")
    return issue_token(session, owner, _OWNER_LABEL)


def issue_token(session: Session, user: User, label: str = "") -> str:
    """Return a new token. Only its hash is kept, so it cannot be shown again."""
    token = f"pst_{new_secret()}"
    session.add(Token(user_id=user.id, sha256=hashed(token), label=label))
    return token


def good_tokens() -> Select[Token]:
    return select(Token).join(Token.user).where(~Token.is_revoked, ~User.is_disabled)


def find_token(session: Session, token: str) -> Token | None:
    return session.scalar(good_tokens().where(Token.sha256 == hashed(token)))


def token_id(session: Session, token: str) -> int:
    """Return the id of a token that is known to be valid."""
    return session.scalars(select(Token.id).where(Token.sha256 == hashed(token))).one()


def sign_out_everywhere(session: Session, user: User) -> None:
    session.execute(delete(BrowserSession).where(BrowserSession.user_id == user.id))


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def hashed(secret: str) -> str:
    # 256 random bits cannot be guessed, so a fast hash without salt is enough.
    return hashlib.sha256(secret.encode()).hexdigest()
