"""How fast passwords may be guessed: a leaky bucket for each source of guesses.

A guess is counted before it is checked, and given back if it was right. So guesses that are sent
all at once get no further than guesses that are sent in turn.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from posterity_store.accounts.users import hashed, name_key
from posterity_store.columns import DatabaseClock
from posterity_store.models.accounts import SignInLimit


@dataclass(frozen=True)
class Limit:
    source: str
    burst: int
    """How many wrong guesses may come at once."""
    seconds: float
    """How long each takes to be forgiven, and so the longest wait."""

    @property
    def key(self) -> str:
        return hashed(self.source)


def for_a_stranger(name: str, address: str) -> list[Limit]:
    """Return the limits on a browser that has not signed in under this name before."""
    return [
        Limit(f"pair {address} {name_key(name)}", burst=5, seconds=60),
        Limit(f"address {address}", burst=30, seconds=10),
        # It drains faster than one address may fill it, so one stranger holds up nobody else.
        Limit(f"name {name_key(name)}", burst=20, seconds=30),
    ]


def for_a_known(source: str) -> list[Limit]:
    """Return the limit on a source that has shown whose it is, which strangers cannot use up."""
    return [Limit(f"known {source}", burst=5, seconds=60)]


def seconds_to_wait(session: Session, limits: Sequence[Limit]) -> float:
    owed = select(SignInLimit.source_sha256, SignInLimit.forgiven_at - DatabaseClock())
    ours = SignInLimit.source_sha256.in_([limit.key for limit in limits])
    debts = dict(session.execute(owed.where(ours)).all())
    return max(0, *(debts.get(it.key, 0) - (it.burst - 1) * it.seconds for it in limits))


def count_guess(session: Session, limits: Sequence[Limit]) -> None:
    """Count a guess as wrong. Call it while writing alone, once there is nothing to wait for."""
    now = session.scalars(select(DatabaseClock())).one()
    session.execute(delete(SignInLimit).where(SignInLimit.forgiven_at <= now))
    for limit in limits:
        if row := session.get(SignInLimit, limit.key):
            row.forgiven_at += limit.seconds
        else:
            session.add(SignInLimit(source_sha256=limit.key, forgiven_at=now + limit.seconds))


def forgive_guess(session: Session, limits: Sequence[Limit]) -> None:
    for limit in limits:
        row = update(SignInLimit).where(SignInLimit.source_sha256 == limit.key)
        session.execute(row.values(forgiven_at=SignInLimit.forgiven_at - limit.seconds))
