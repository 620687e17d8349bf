"""What every machine does at its start and every few seconds, so that no data lingers on it."""

from collections.abc import Collection
from pathlib import PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from posterity.lab import UNFINISHED
from posterity_store.database import Database
from posterity_store.models.runs import Run
from posterity_store.models.studies import Dataset
from posterity_store.models.tasks import TaskEntry
from posterity_store.storage import Storage
from posterity_store.upkeep import erasure, trays
from posterity_store.upkeep.erasure import REDACTED
from posterity_store.upkeep.task_files import remove_task_files

_KEYS_PER_QUERY = 500


def clean_up(database: Database, storage: Storage) -> None:
    storage.remove_abandoned_scratch()
    trays.discard_forgotten(database)
    _drop_unwanted_copies(database, storage)
    remove_task_files(database, storage)
    erasure.sweep(database, storage)


def _drop_unwanted_copies(database: Database, storage: Storage) -> None:
    # Asking what is still wanted, and not what has happened, also serves a machine that was off.
    cached = storage.cached()
    for start in range(0, len(cached), _KEYS_PER_QUERY):
        keys = set(cached[start : start + _KEYS_PER_QUERY])
        with database.reading() as session:
            unwanted = keys - _wanted(session, keys)
        for key in unwanted:
            storage.uncache(key)


def _wanted(session: Session, keys: Collection[str]) -> set[str]:
    datasets = select(Dataset.key).where(Dataset.key.in_(keys), Dataset.erased_at.is_(None))
    folders = {key: "/".join(PurePosixPath(key).parts[:2]).removesuffix(REDACTED) for key in keys}
    runs = select(Run.folder, Run.state, Run.result_folder).where(Run.folder.in_(folders.values()))
    found = session.execute(runs).all()
    unfinished = {folder for folder, state, _ in found if state in UNFINISHED}
    task_ids = [folder.removeprefix("tasks/") for folder in folders.values()]
    answered = select(TaskEntry).where(
        TaskEntry.id.in_(task_ids), TaskEntry.state.in_(("answered", "refused"))
    )
    return {
        *(task.file for task in session.scalars(answered)),
        *session.scalars(datasets),
        *(result for _, _, result in found if result),
        *(key for key, folder in folders.items() if folder in unfinished),
    }
