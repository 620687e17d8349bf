"""Stored priors: saving, publishing and listing their versions."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from posterity import priors
from posterity.errors import InputError
from posterity.lab import UNFINISHED
from posterity_client import records
from posterity_service.operations import describe, lookup, rights
from posterity_service.operations.errors import ConflictError, ForbiddenError
from posterity_service.operations.lab import Caller
from posterity_service.operations.priors.choosing import (
    choose_prior,
    reads_as_a_prior,
    stored_prior,
)
from posterity_service.operations.requests import (
    Line,
    Note,
    Paging,
    PriorChoice,
    Request,
    VersionedName,
    split_reference,
)
from posterity_store.access import Access
from posterity_store.columns import now
from posterity_store.inputs import StoredResult
from posterity_store.models import audit
from posterity_store.models.priors import Prior
from posterity_store.models.runs import Run
from posterity_store.priors import add_version, for_the_lab


class NewPrior(Request):
    name: VersionedName
    prior: PriorChoice
    """A prior, a typed form such as `normal:0,0.01`, or a stored one's `NAME[@VERSION]` to copy."""
    note: Note = ""


class PriorName(Request):
    name: VersionedName
    note: Note = ""


class PriorFilter(Paging):
    name: Line | None = None


class PriorReference(Request):
    prior: Line
    """`NAME[@VERSION]`, or `builtin:NAME`."""


def add_prior(caller: Caller, request: NewPrior) -> records.StoredPrior:
    """Save the next version of a prior, unless it and its note are those of the latest."""
    access = caller.access
    with caller.database.writing_alone() as session:
        prior = claim_name(session, access, request.name, field="name")
        chosen = choose_prior(session, access, request.prior)
        if chosen.stored_id and not session.get_one(Prior, chosen.stored_id).is_published:
            message = f"{chosen.name!r} is not published, and the whole lab would see a copy."
            raise ForbiddenError(message, field="prior")
        content = for_the_lab(chosen.content or {})
        if priors.build_prior(content) == priors.LearnFromData():
            message = "'learn' is no belief yet. A run of learn-prior stores the one it learns."
            raise InputError(message, field="prior")
        if prior is None or (prior.content, prior.note) != (content, request.note):
            prior = add_version(
                session, request.name, content, author_id=access.user_id, note=request.note
            )
        return described(session, access, prior)


def save_learned_prior(caller: Caller, run_id: int, request: PriorName) -> records.StoredPrior:
    """Save the prior of a run that was asked not to. Asking twice is harmless."""
    access = caller.access
    with caller.database.writing_alone() as session:
        run = lookup.by_id(session, access.runs(), run_id)
        rights.require_open(access, run.study)
        if run.made_prior is None:
            saved = run.state == "succeeded" and StoredResult.of(run).saved(caller.storage)
            if not (content := saved and saved.head["learned_prior"]):
                raise ConflictError(f"Run {run.id} has learned no prior.")
            claim_name(session, access, request.name, field="name")
            run.made_prior = add_version(
                session,
                request.name,
                content,
                author_id=access.user_id,
                study_id=run.study_id,
                note=request.note,
            )
        elif run.made_prior.name != request.name:
            message = f"Run {run.id}'s prior is already saved, as {run.made_prior.reference}."
            raise ConflictError(message, field="name")
        return describe.prior(run.made_prior, access, run.id)


def publish_prior(caller: Caller, reference: str) -> records.StoredPrior:
    """Give a learned version to the lab for good. Asking twice is harmless."""
    access = caller.access
    with caller.database.writing_alone() as session:
        prior = stored_prior(session, access, reference)
        if not prior.is_published:
            if not access.may_publish(prior):
                who = "its author, or the owner of the study that learned it,"
                raise ForbiddenError(f"Only {who} can publish {prior.reference}.", field="prior")
            prior.published_at, subject = now(), f"the prior {prior.reference}"
            audit.record(session, access.user_id, "published", subject, study_id=prior.study_id)
        return described(session, access, prior)


def claim_name(session: Session, access: Access, name: str, *, field: str) -> Prior | None:
    """Return the latest version of a name that the caller sees, or raise if they may not add one.

    A run that is still learning holds its name, so that nobody else can take it meanwhile.
    """
    if reads_as_a_prior(name) or split_reference(name)[1] is not None:
        message = f"{name!r} would be read as a prior itself. Choose another name."
        raise InputError(message, field=field)
    prior = lookup.latest(session, access.priors(), name)
    is_being_learned = prior is None and _learners(session, name) - {access.user_id}
    if is_being_learned or not access.may_revise(session, name):
        taken = f"Only {prior.author.name} can revise {name!r}" if prior else f"{name!r} is taken"
        raise ForbiddenError(f"{taken}. Choose another name.", field=field)
    return prior


def may_revise(caller: Caller, name: str) -> bool:
    with caller.database.reading() as session:
        return caller.access.may_revise(session, name)


def is_unused(session: Session, name: str) -> bool:
    """Return whether no prior has a name, or is about to."""
    return not (lookup.latest(session, select(Prior), name) or _learners(session, name))


def get_prior(caller: Caller, reference: str) -> records.StoredPrior:
    with caller.database.reading() as session:
        return described(session, caller.access, stored_prior(session, caller.access, reference))


def list_priors(caller: Caller, wanted: PriorFilter) -> records.Page[records.StoredPrior]:
    with caller.database.reading() as session:
        visible = caller.access.priors()
        if wanted.name:
            name = lookup.by_reference(session, visible, wanted.name, field="name").name
            visible = visible.where(Prior.name == name)
        page = lookup.page(session, visible, wanted, lambda row: describe.prior(row, caller.access))
        origins = _origins(session, caller.access, [prior.id for prior in page.items])
    items = [prior.model_copy(update={"origin_run": origins.get(prior.id)}) for prior in page.items]
    return records.Page(items=items, next=page.next)


def list_builtin_priors() -> records.Page[priors.BuiltinPrior]:
    return records.Page(items=list(priors.builtin_priors()))


def described(session: Session, access: Access, prior: Prior) -> records.StoredPrior:
    return describe.prior(prior, access, _origins(session, access, [prior.id]).get(prior.id))


def _origins(session: Session, access: Access, prior_ids: Sequence[int]) -> dict[int | None, int]:
    makers = access.runs().where(Run.made_prior_id.in_(prior_ids))
    return dict(session.execute(makers.with_only_columns(Run.made_prior_id, Run.id)).all())


def _learners(session: Session, name: str) -> set[int]:
    learning = (Run.state.in_(UNFINISHED), Run.saves_prior_as == name)
    return set(session.scalars(select(Run.author_id).where(*learning)))
