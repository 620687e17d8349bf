"""Datasets: uploaded files, kept byte for byte."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from posterity.errors import InputError
from posterity_client import records
from posterity_service.operations import describe, lookup, rights
from posterity_service.operations.lab import Caller
from posterity_service.operations.requests import Line, Paging, Request, VersionedName
from posterity_service.operations.studies import audit, quotas
from posterity_service.operations.studies.studies import destination, ensure_study, study_named
from posterity_service.operations.tasks.asking import Download
from posterity_store.inputs import StoredDataset, source
from posterity_store.models.studies import TRAY, Dataset, Study, new_key
from posterity_store.queue import tasks
from posterity_store.storage import Checksum
from posterity_store.storage.disk import read_chunks
from posterity_store.upkeep.check import stored_fault
from posterity_store.upkeep.installation import require_own_storage


class NewDataset(Request):
    study: Line
    """One of your studies, which is created if need be, or a colleague's as `owner/name`."""
    name: VersionedName
    """The file's name, with its extension."""


class DatasetFilter(Paging):
    study: Line | None = None
    archived: bool = False
    """Also list those of archived studies. A study that is named is listed anyway."""


def add_dataset(
    caller: Caller, request: NewDataset, chunks: Iterator[bytes], *, promised_bytes: int = 0
) -> records.Dataset:
    """Keep a file as the next version under its name, unless it is the same as the latest."""
    latest, key = _latest_readable(caller, request), new_key()
    # The latest version takes no room when it is sent again, as each `posterity submit` does.
    chunks = quotas.metered(
        caller, chunks, promised_bytes=promised_bytes, free_bytes=latest.size if latest else 0
    )
    with caller.storage.receiving(chunks) as (draft, checksum):
        if not checksum.size:
            raise InputError(f"{request.name} is empty.", field="data")
        _mend_copies(caller, request, draft, checksum)
        latest = _latest_readable(caller, request)
        if latest and latest.sha256 == checksum.sha256:
            return latest
        caller.storage.publish(draft, key)
    try:
        require_own_storage(caller.database, caller.storage)
        return _record(caller, request, key, checksum)
    finally:
        _remove_unless_recorded(caller, key)


def get_dataset(caller: Caller, dataset_id: int) -> records.Dataset:
    with caller.database.reading() as session:
        dataset = lookup.by_id(session, caller.access.listed_datasets(), dataset_id)
        return describe.dataset(dataset, caller.access)


def download_dataset(caller: Caller, dataset_id: int) -> Download:
    """Return a dataset's bytes, and log that the caller has them."""

    def plan(session: Session) -> StoredDataset:
        return StoredDataset.of(rights.readable_dataset(session, caller.access, dataset_id))

    with caller.database.reading() as session:
        dataset = plan(session)
    file = source(caller.storage, dataset)
    audit.note_download(caller, dataset_id)
    return Download.of(file.path, file.name, caller, plan, dataset)


def list_datasets(caller: Caller, wanted: DatasetFilter) -> records.Page[records.Dataset]:
    with caller.database.reading() as session:
        with_archived = bool(wanted.study) or wanted.archived
        datasets = caller.access.listed_datasets(with_archived=with_archived)
        datasets = datasets.where((Study.name != TRAY) | Dataset.erased_at.is_(None))
        if wanted.study:
            study = study_named(session, caller.access, wanted.study)
            datasets = datasets.where(Dataset.study_id == study.id)
        return lookup.page(
            session, datasets, wanted, partial(describe.dataset, access=caller.access)
        )


def versions(caller: Caller, dataset_id: int) -> list[records.Dataset]:
    """Return the versions that share a dataset's name and study, newest first."""
    with caller.database.reading() as session:
        one = lookup.by_id(session, listed := caller.access.listed_datasets(), dataset_id)
        named = listed.where(Dataset.study_id == one.study_id, Dataset.name == one.name)
        rows = session.scalars(named.order_by(Dataset.version.desc())).all()
        return [describe.dataset(row, caller.access) for row in rows]


def _latest_readable(caller: Caller, request: NewDataset) -> records.Dataset | None:
    """Return the one file that an upload may be matched with, and so reveal."""
    with caller.database.reading() as session:
        study = destination(session, caller.access, request.study)
        latest = study and _latest(session, caller, study, request.name)
        return latest if latest and _may_be_matched(latest) else None


def _mend_copies(caller: Caller, request: NewDataset, upload: Path, checksum: Checksum) -> None:
    """Put an upload in the place of its study's lost or damaged files that had the same bytes."""
    database, storage = caller.database, caller.storage
    with database.reading() as session:
        study = destination(session, caller.access, request.study)
        is_dropped = request.study == TRAY  # on a form, and so in no study yet
        is_near = Dataset.name == request.name if is_dropped else Dataset.study == study
        same = caller.access.datasets().where(
            is_near, Dataset.sha256 == checksum.sha256, Dataset.erased_at.is_(None)
        )
        copies = session.scalars(same).all()
    for dataset in copies:
        if stored_fault(database, storage, dataset.key, checksum):
            require_own_storage(database, storage)
            storage.write(dataset.key, read_chunks(upload))
            with database.writing_alone() as session:
                tasks.drop_made_from(session, [dataset.key])  # which would go on refusing it
                mended = session.get_one(Dataset, dataset.id)
                audit.record_dataset(session, caller, "mended", mended)
            _remove_unless_recorded(caller, dataset.key)  # it may have been erased meanwhile


def _may_be_matched(latest: records.Dataset) -> bool:
    # Two forms that shared a dropped file could not take it into two studies.
    return latest.is_usable and latest.study != TRAY


def _record(caller: Caller, request: NewDataset, key: str, checksum: Checksum) -> records.Dataset:
    with caller.database.writing_alone() as session:
        study = ensure_study(session, caller.access, request.study)
        latest = _latest(session, caller, study, request.name)
        if latest and latest.sha256 == checksum.sha256 and _may_be_matched(latest):
            return latest
        quotas.require_room(session, caller, checksum.size)
        dataset = Dataset(
            study=study,
            name=request.name,
            version=latest.version + 1 if latest else 1,
            key=key,
            author_id=caller.access.user_id,
            **asdict(checksum),
        )
        session.add(dataset)
        session.flush()
        audit.record_upload(session, caller.access, dataset)
        return describe.dataset(dataset, caller.access)


def _latest(session: Session, caller: Caller, study: Study, name: str) -> records.Dataset | None:
    in_study = caller.access.listed_datasets().where(Dataset.study_id == study.id)
    latest = lookup.latest(session, in_study, name)
    return describe.dataset(latest, caller.access) if latest else None


def _remove_unless_recorded(caller: Caller, key: str) -> None:
    # A commit that reports a failure may yet have happened, so only the database can say.
    present = select(Dataset.id).where(Dataset.key == key, Dataset.erased_at.is_(None))
    with suppress(OSError, SQLAlchemyError):
        with caller.database.writing_alone() as session:
            is_recorded = session.scalar(present)
        if not is_recorded:
            caller.storage.remove(key)
