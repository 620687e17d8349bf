"""Erasing datasets: first in the database, and then, however often it takes, in storage."""

from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from functools import partial
from typing import TypeVar

from sqlalchemy import Select, select
from sqlalchemy.orm import Session, joinedload

from posterity.errors import InputError
from posterity_client.records import UNFINISHED
from posterity_store.columns import now
from posterity_store.database import Database
from posterity_store.models.datasets import Dataset
from posterity_store.models.runs import Run, RunFile
from posterity_store.queue import transitions
from posterity_store.storage import Storage
from posterity_store.upkeep.installation import require_own_storage
from posterity_store.upkeep.redaction import REDACTED, redacted_result

T = TypeVar("T")

# A worker that was mid-step removes what it goes on to write, unless it dies just then.
_SECOND_SWEEP = timedelta(hours=1)
_ENDED = "Its data was erased."
_REASON_REMOVED = "Its data was erased, and so was the reason for its failure, which may quote it."


def refuse_if_erased(dataset: Dataset) -> None:
    if dataset.erased_at:
        erased = f"{dataset.name}@{dataset.version} was erased on {dataset.erased_at:%Y-%m-%d}"
        raise InputError(f"{erased}, so nothing can read it.", field="data")


def require_unerased(session: Session, dataset_ids: Iterable[int]) -> None:
    """Refuse a new run on erased data. Call it in the `writing_alone` that adds the run."""
    erased = select(Dataset).where(Dataset.id.in_(dataset_ids), Dataset.erased_at.is_not(None))
    for dataset in session.scalars(erased.execution_options(populate_existing=True)):
        refuse_if_erased(dataset)


def runs_on(dataset_ids: Collection[int]) -> Select[Run]:
    """Return the runs and verifications that read any of some datasets."""
    readers = select(RunFile.run_id).where(RunFile.dataset_id.in_(dataset_ids))
    return select(Run).where(Run.id.in_(readers)).order_by(Run.id)


def mark_erased(session: Session, datasets: Collection[Dataset]) -> None:
    """Put datasets beyond use, and end the runs on them. Call it in a `writing_alone`."""
    for dataset in datasets:
        dataset.erased_at = dataset.sweep_at = now()
    without_result = runs_on([one.id for one in datasets]).where(Run.state != "succeeded")
    for run_id in session.scalars(without_result.with_only_columns(Run.id)).all():
        run = transitions.lock_run(session, run_id)
        if run.state in UNFINISHED:
            transitions.end(session, run, "cancelled", error=_ENDED)
        elif run.state == "failed":
            run.error = _REASON_REMOVED


def sweep(database: Database, storage: Storage) -> None:
    """Remove the files of erased datasets, and whatever the runs that read them keep of them."""
    with database.reading() as session:
        due = session.scalars(select(Dataset).where(Dataset.sweep_at <= now())).all()
    if not due:
        return
    require_own_storage(database, storage)
    database.empty_write_ahead_log()  # which has the errors that `mark_erased` replaced
    _despite_damage(partial(_sweep_dataset, database, storage), due)


def _sweep_dataset(database: Database, storage: Storage, dataset: Dataset) -> None:
    assert dataset.erased_at is not None
    storage.remove(dataset.key)
    with database.reading() as session:
        runs = session.scalars(runs_on([dataset.id]).options(joinedload(Run.analysis))).all()
    _despite_damage(partial(_sweep_run, database, storage), runs)
    again = dataset.erased_at + _SECOND_SWEEP
    with database.writing() as session:
        session.get_one(Dataset, dataset.id).sweep_at = again if again > now() else None


def _sweep_run(database: Database, storage: Storage, run: Run) -> None:
    result = redacted_result(database, storage, run)
    for folder in (run.folder, run.folder + REDACTED):
        holds_result = result and result.startswith(f"{folder}/")
        storage.clear(folder, sparing=result if holds_result else None)


def _despite_damage(sweep_one: Callable[[T], None], items: Iterable[T]) -> None:
    """Sweep every item, and only then raise, so that one damaged result holds up no other."""
    failures = []
    for item in items:
        try:
            sweep_one(item)
        except OSError as failure:
            failures.append(failure)
    if failures:
        raise failures[0]
