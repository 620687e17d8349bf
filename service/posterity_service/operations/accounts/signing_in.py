"""Signing a browser in and out."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from itsdangerous import BadSignature, Signer
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from posterity.errors import InputError
from posterity_service.links import LINK_MINUTES, token_behind
from posterity_service.operations.accounts import passwords, tokens
from posterity_service.operations.accounts.requests import LONGEST_PASSWORD
from posterity_service.operations.lab import Lab
from posterity_store.accounts import sign_in_limits, users
from posterity_store.accounts.sign_in_limits import Limit
from posterity_store.columns import now
from posterity_store.models.accounts import BrowserSession, Token, User

SESSION_LIFE = timedelta(days=30)

_MOST_SESSIONS = 50


@dataclass(frozen=True)
class Visitor:
    """Someone who has shown who they are."""

    user_id: int
    name: str
    is_admin: bool


@dataclass(frozen=True)
class Browser:
    """Where a guess at a password comes from."""

    address: str
    mark: str = ""
    """That of its last `Admission`, it claims."""


@dataclass(frozen=True)
class Admission:
    user_id: int
    secret: str
    """Of a new session."""
    mark: str | None = None
    """Proof, for the next time, that this browser has known the user's present password."""


def by_password(lab: Lab, name: str, password: str, browser: Browser) -> Admission:
    if max(len(name), len(password)) > LONGEST_PASSWORD:
        raise _wrong_password()
    with lab.database.reading() as session:
        user = users.user_named(session, name)
    limits = _own_limits(browser, user) or sign_in_limits.for_a_stranger(name, browser.address)
    if not passwords.is_right(lab, user, password, limits) or user is None:
        raise _wrong_password()
    return as_holder_of_password(lab, user)


def as_holder_of_password(lab: Lab, user: User) -> Admission:
    """Open a session for someone who has just shown or chosen the password that `user` has."""
    with lab.database.writing_alone() as session:
        if session.get_one(User, user.id).password_hash != user.password_hash:
            raise _wrong_password()  # it was changed or reset while it was being checked
        mark = _marker(user).sign(users.new_secret()).decode()
        return replace(_open(session, user.id), mark=mark)


def by_link(lab: Lab, code: str, key: str) -> Admission:
    if token_id := token_behind(code, key):
        with lab.database.writing_alone() as session:
            if token := session.scalar(users.good_tokens().where(Token.id == token_id)):
                return _open(session, token.user_id, token.id)
    raise InputError(f"That link no longer works: a link lasts for {LINK_MINUTES} minutes.")


def by_token(lab: Lab, secret: str) -> Admission:
    if token := tokens.use(lab, secret.strip()):
        with lab.database.writing_alone() as session:
            return _open(session, token.user_id, token.id)
    raise InputError("That token is not valid. A token begins with pst_.", field="token")


def visitor_of(lab: Lab, secret: str) -> Visitor | None:
    """Return who a session is for, unless it has ended."""
    holder = (
        select(User.id, User.name, User.is_admin)
        .join(BrowserSession)
        .outerjoin(Token, Token.id == BrowserSession.token_id)
        .where(
            BrowserSession.sha256 == users.hashed(secret),
            BrowserSession.created_at > now() - SESSION_LIFE,
            Token.is_revoked.is_not(True),
            ~User.is_disabled,
        )
    )
    with lab.database.reading() as session:
        row = session.execute(holder).first()
    return Visitor(*row) if row else None


def sign_out(lab: Lab, secret: str) -> None:
    is_this_one = BrowserSession.sha256 == users.hashed(secret)
    with lab.database.writing() as session:
        session.execute(delete(BrowserSession).where(is_this_one))


def _open(session: Session, user_id: int, token_id: int | None = None) -> Admission:
    secret = users.new_secret()
    session.add(BrowserSession(user_id=user_id, sha256=users.hashed(secret), token_id=token_id))
    own = select(BrowserSession.id).where(BrowserSession.user_id == user_id)
    oldest = own.order_by(BrowserSession.id.desc()).offset(_MOST_SESSIONS)
    session.execute(delete(BrowserSession).where(BrowserSession.id.in_(oldest)))
    return Admission(user_id, secret)


def _own_limits(browser: Browser, user: User | None) -> list[Limit]:
    if user and user.password_hash:
        with suppress(BadSignature):
            return sign_in_limits.for_a_known(_marker(user).unsign(browser.mark).decode())
    return []


def _marker(user: User) -> Signer:
    # Keyed by the salted hash, so marks that a thief of the old password gathered end with it.
    assert user.password_hash
    return Signer(user.password_hash, salt="browser")


def _wrong_password() -> InputError:
    return InputError("That name and password do not match.")
