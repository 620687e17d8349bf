"""The audit log: reading it, and noting the downloads that no other transaction records."""

from collections.abc import Iterable
from datetime import timedelta
from functools import partial

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, joinedload

from posterity_client import records
from posterity_client.records import Page
from posterity_service.operations import lookup
from posterity_service.operations.lab import Caller
from posterity_service.operations.requests import Id, Line, Paging, Since, Until
from posterity_store.access import Access
from posterity_store.columns import now
from posterity_store.models import audit
from posterity_store.models.accounts import User
from posterity_store.models.audit import AuditEvent
from posterity_store.models.runs import Run
from posterity_store.models.studies import Dataset, Study
from posterity_store.upkeep.erasure import runs_on, with_dependants

# A form shows a file's first rows again at every change of a field.
_ONE_SITTING = timedelta(minutes=10)


class AuditFilter(Paging):
    study: Line | None = None
    """`NAME`, or `OWNER/NAME` for someone else's."""
    actor: Line | None = None
    action: Line | None = None
    """Such as `downloaded` or `erased`."""
    search: Line | None = None
    """Text in the subject."""
    dataset: Id | None = None
    """Only what was done to any version of this dataset, or to a result that rests on one."""
    since: Since | None = None
    """On or after this day or time, which without a zone is in UTC."""
    until: Until | None = None


def list_events(caller: Caller, wanted: AuditFilter) -> Page[records.AuditEvent]:
    events = caller.access.audit_events().options(
        joinedload(AuditEvent.actor), joinedload(AuditEvent.study)
    )
    studies = caller.access.audited_studies().with_only_columns(Study.id)
    if wanted.study:
        named = (Study.name == wanted.study) | (User.name + "/" + Study.name == wanted.study)
        meant = studies.join(User, User.id == Study.owner_id).where(named)
        events = events.where(AuditEvent.study_id.in_(meant))
    if wanted.actor:
        events = events.where(
            AuditEvent.actor.has(func.lower(User.name) == func.lower(wanted.actor))
        )
    if wanted.action:
        events = events.where(AuditEvent.action == wanted.action)
    if wanted.search:
        events = events.where(AuditEvent.subject.icontains(wanted.search, autoescape=True))
    if wanted.since:
        events = events.where(AuditEvent.created_at >= wanted.since)
    if wanted.until:
        events = events.where(AuditEvent.created_at <= wanted.until)
    with caller.database.reading() as session:
        if wanted.dataset:
            events = events.where(_concerns(session, caller, wanted.dataset))
        known = set(session.scalars(studies))
        return lookup.page(session, events, wanted, partial(_described, caller, known))


def _concerns(session: Session, caller: Caller, dataset_id: int) -> ColumnElement[bool]:
    one = lookup.by_id(session, caller.access.listed_datasets(), dataset_id, field="dataset")
    versions = select(Dataset.id).where(Dataset.study_id == one.study_id, Dataset.name == one.name)
    runs = with_dependants(runs_on(session.scalars(versions).all()))
    words = f"dataset {one.name}@"
    is_named = func.substr(AuditEvent.subject, 1, len(words)) == words
    of_results = AuditEvent.run_id.in_(runs.with_only_columns(Run.id))
    return (is_named & (AuditEvent.study_id == one.study_id)) | of_results


def actions(caller: Caller) -> list[str]:
    """Return the actions in the caller's part of the log."""
    distinct = caller.access.audit_events().with_only_columns(AuditEvent.action).distinct()
    with caller.database.reading() as session:
        return sorted(session.scalars(distinct))


def record_dataset(
    session: Session, caller: Caller, action: str, dataset: Dataset, remark: str = ""
) -> None:
    _record_dataset(session, caller.access, action, dataset, remark)


def record_upload(session: Session, access: Access, dataset: Dataset) -> None:
    _record_dataset(session, access, "uploaded", dataset, "")


def record_result(session: Session, caller: Caller, action: str, part: str, run: Run) -> None:
    subject, actor = f"{part} of run {run.id}", caller.access.user_id
    audit.record(session, actor, action, subject, study_id=run.study_id, run_id=run.id)


def note_download(caller: Caller, dataset_id: int) -> None:
    with caller.database.writing() as session:
        record_dataset(session, caller, "downloaded", session.get_one(Dataset, dataset_id))


def note_first_rows(caller: Caller, dataset_id: int) -> None:
    remark = ", its first rows"
    with caller.database.writing() as session:
        dataset = session.get_one(Dataset, dataset_id)
        lately = select(AuditEvent.id).where(
            AuditEvent.actor_id == caller.access.user_id,
            AuditEvent.study_id == dataset.study_id,
            AuditEvent.subject == _subject(dataset) + remark,
            AuditEvent.created_at > now() - _ONE_SITTING,
        )
        if session.scalar(lately.limit(1)) is None:
            record_dataset(session, caller, "viewed", dataset, remark)


def note_result_download(
    caller: Caller, run_id: int, part: str, *, with_datasets: Iterable[int] = ()
) -> None:
    """Log a download from a result. The owner of any dataset that went with it sees that too."""
    with caller.database.writing() as session:
        record_result(session, caller, "downloaded", part, session.get_one(Run, run_id))
        for dataset in session.scalars(select(Dataset).where(Dataset.id.in_(with_datasets))).all():
            remark = f", in the {part} of run {run_id}"
            record_dataset(session, caller, "downloaded", dataset, remark)


def _record_dataset(
    session: Session, access: Access, action: str, dataset: Dataset, remark: str
) -> None:
    if not dataset.study.is_tray:  # a dropped file's record begins as it enters a study
        subject = _subject(dataset) + remark
        audit.record(session, access.user_id, action, subject, study_id=dataset.study_id)


def _subject(dataset: Dataset) -> str:
    return f"dataset {dataset.name}@{dataset.version}"


def _described(caller: Caller, known: set[int], event: AuditEvent) -> records.AuditEvent:
    study = event.study if event.study_id in known else None
    return records.AuditEvent(
        id=event.id,
        created_at=event.created_at,
        actor=event.actor and event.actor.name,
        action=event.action,
        subject=event.subject,
        study=study and caller.access.address_of(study),
    )
