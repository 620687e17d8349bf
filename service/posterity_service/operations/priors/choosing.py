"""The ways in which a request may name a prior."""

from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy.orm import Session

from posterity import priors
from posterity.errors import InputError
from posterity_service.operations import lookup
from posterity_service.operations.errors import NotFoundError
from posterity_service.operations.requests import split_reference
from posterity_store.access import Access
from posterity_store.models.priors import Prior
from posterity_store.models.runs import Run


@dataclass(frozen=True, kw_only=True)
class ChosenPrior:
    """A run's prior, if it has one, and the stored version that it came from, if it did."""

    content: dict[str, Any] | None = None
    name: str | None = None
    stored_id: int | None = None
    follows_latest: bool = False

    @classmethod
    def of(cls, run: Run) -> "ChosenPrior":
        return cls(
            content=run.prior_content,
            name=run.prior_name,
            stored_id=run.prior_id,
            follows_latest=run.follows_prior,
        )

    @classmethod
    def stored(cls, prior: Prior) -> "ChosenPrior":
        return cls(content=prior.content, name=prior.name, stored_id=prior.id)


def choose_prior(session: Session, access: Access, choice: priors.Prior | str) -> ChosenPrior:
    """Return the prior that a request means. Text is a typed form or a name, never a path."""
    if not isinstance(choice, str):
        is_builtin = any(choice == entry.prior for entry in priors.builtin_priors())
        name = choice.describe() if is_builtin else None
        return ChosenPrior(content=choice.model_dump(mode="json"), name=name)
    if typed := priors.parse_prior(choice):
        return choose_prior(session, access, typed)
    stored = stored_prior(session, access, choice)
    _, version = split_reference(choice)
    return replace(ChosenPrior.stored(stored), follows_latest=version is None)


def stored_prior(session: Session, access: Access, reference: str) -> Prior:
    """Return the version that `NAME[@VERSION]` stands for."""
    if reads_as_a_prior(reference):
        message = f"{reference!r} is not a stored prior. Give one as NAME or NAME@VERSION."
        raise NotFoundError(message, field="prior")
    return lookup.by_reference(session, access.priors(), reference, field="prior")


def builtin_reference(text: str) -> str | None:
    """Return `builtin:NAME` as runs record it, if that is what a text spells."""
    typed = priors.parse_prior(text)
    return typed.describe() if isinstance(typed, priors.MixturePrior) else None


def reads_as_a_prior(name: str) -> bool:
    try:
        return name.startswith("{") or priors.parse_prior(name) is not None
    except InputError:
        return True
