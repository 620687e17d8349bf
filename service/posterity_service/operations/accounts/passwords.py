"""Checking and choosing passwords. A hash is slow, so none is computed inside a transaction."""

import math
import unicodedata
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session
from werkzeug.security import check_password_hash, generate_password_hash

from posterity.errors import InputError
from posterity.notation import count_of
from posterity_service.links import PASSWORD_LINK_DAYS, password_code
from posterity_service.operations.accounts.requests import (
    LONGEST_PASSWORD,
    SHORTEST_PASSWORD,
    PasswordChange,
)
from posterity_service.operations.errors import ConflictError, TooSoonError
from posterity_service.operations.lab import Caller, Lab
from posterity_store.accounts import sign_in_limits, users
from posterity_store.accounts.sign_in_limits import Limit
from posterity_store.columns import now
from posterity_store.models import audit
from posterity_store.models.accounts import User

_FEWEST_DIFFERENT_CHARACTERS = 5


def is_right(lab: Lab, user: User | None, guess: str, limits: Sequence[Limit]) -> bool:
    """Return whether a guess is a user's password, with the same work if there is no such user."""
    with lab.database.reading() as session:  # so that a flood of guesses holds up no writer
        _refuse_if_too_soon(session, limits)
    with lab.database.writing_alone() as session:
        _refuse_if_too_soon(session, limits)
        sign_in_limits.count_guess(session, limits)
    if user is None or user.password_hash is None or user.is_disabled:
        generate_password_hash(_normal(guess))
        return False
    if not check_password_hash(user.password_hash, _normal(guess)):
        return False
    with lab.database.writing_alone() as session:
        sign_in_limits.forgive_guess(session, limits)
    return True


def change_password(caller: Caller, change: PasswordChange) -> User:
    """Change the caller's password, and sign all their browsers out."""
    with caller.database.reading() as session:
        before = session.get_one(User, caller.access.user_id)
    _check_strength(change.password, before.name)
    limits = sign_in_limits.for_a_known(f"user {before.id}")
    if before.password_hash and not is_right(caller, before, change.current, limits):
        raise InputError("That is not your current password.", field="current")
    new_hash = generate_password_hash(_normal(change.password))
    with caller.database.writing_alone() as session:
        user = session.get_one(User, before.id)
        # A request that was under way at a reset must not choose the next password.
        if user.link_expires_at or user.password_hash != before.password_hash:
            raise ConflictError("Choose your password at the link that an administrator gives you.")
        _replace(session, user, new_hash, "changed a password")
        return user


def invitee(lab: Lab, link: str) -> str:
    """Return the name of the person whom a link is for, and leave the link unused."""
    with lab.database.reading() as session:
        return _invitee(session, link).name


def choose_password(lab: Lab, link: str, password: str) -> User:
    """Set the password of the person whom a link is for, which uses the link up."""
    _check_strength(password, invitee(lab, link))
    new_hash = generate_password_hash(_normal(password))
    with lab.database.writing_alone() as session:
        user = _invitee(session, link)
        user.link_sha256 = user.link_expires_at = None
        _replace(session, user, new_hash, "chose a password by link")
        return user


def _invitee(session: Session, link: str) -> User:
    is_theirs = User.link_sha256 == users.hashed(password_code(link))
    user = session.scalar(select(User).where(is_theirs, User.link_expires_at > now()))
    if user is None:
        message = (
            f"That link does not work. A link works once, for {PASSWORD_LINK_DAYS} days, and only "
            "if it is whole. An administrator can make you another."
        )
        raise InputError(message, field="link")
    return user


def _replace(session: Session, user: User, new_hash: str, deed: str) -> None:
    user.password_hash = new_hash
    users.sign_out_everywhere(session, user)
    audit.record(session, user.id, deed, user.name)


def _check_strength(password: str, name: str) -> None:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        message = f"A password has {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters."
        raise InputError(message, field="password")
    beyond_the_name = users.name_key(password).replace(users.name_key(name), "")
    if len(set(beyond_the_name)) < _FEWEST_DIFFERENT_CHARACTERS:
        message = "That is too easy to guess. A few unrelated words make a good password."
        raise InputError(message, field="password")


def _refuse_if_too_soon(session: Session, limits: Sequence[Limit]) -> None:
    if seconds := math.ceil(sign_in_limits.seconds_to_wait(session, limits)):
        message = f"Too many wrong passwords. Try again in {count_of(seconds, 'second')}."
        raise TooSoonError(message, seconds=seconds)


def _normal(password: str) -> str:
    # Keyboards differ in whether é is one character or two.
    return unicodedata.normalize("NFKC", password)
