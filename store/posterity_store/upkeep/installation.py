"""Which files are this database's: those that it records, in a storage that it has signed.

Each database signs the storage before it is served. Nothing else tells a file that nobody needs
from one that belongs to a database which the settings no longer name.
"""

import errno
import uuid

from sqlalchemy import select
from sqlalchemy.orm import Session

from posterity.errors import InputError
from posterity_store.database import Database
from posterity_store.models.installation import Installation
from posterity_store.models.runs import Run
from posterity_store.models.studies import Dataset
from posterity_store.storage import Checksum, Storage

_FOLDER = "installations"


def recorded_files(database: Database) -> dict[str, Checksum]:
    """Return the key and checksum of every dataset, and of every file of every result."""
    datasets = select(Dataset.key, Dataset.sha256, Dataset.size).where(Dataset.erased_at.is_(None))
    results = select(Run.result_folder, Run.result_files).where(Run.result_folder.is_not(None))
    with database.reading() as session:
        return {
            key: Checksum(sha256=sha256, size=size)
            for key, sha256, size in session.execute(datasets)
        } | {
            f"{folder}/{name}": Checksum(**checksum)
            for folder, files in session.execute(results)
            for name, checksum in files.items()
        }


def sign(database: Database, storage: Storage) -> None:
    """Sign a storage, unless it plainly is not where the database's files are."""
    lacks_files = not any(storage.files()) and recorded_files(database)
    # In one transaction, so that no worker learns of a signature before it is there to be read.
    with database.writing_alone() as session:
        key = own_signature(session) or _new_signature(session)
        if key in signatures(storage):
            return
        if lacks_files:
            raise InputError(
                f"The database's datasets and results are not in {storage}. "
                "Check POSTERITY_STORAGE_URL, and that its disk is mounted."
            )
        storage.write(key, [f"{database.engine.url.database}\n".encode(errors="replace")])


def require_own_storage(database: Database, storage: Storage) -> None:
    """Raise `OSError` unless the storage can be reached, and is the one that the database signed.

    A disk that is not mounted looks like an empty folder. What is written there would be lost, and
    what is erased there would stay.
    """
    with database.reading() as session:
        signature = own_signature(session)
    if signature is None:
        storage.ping()
        return
    try:
        Checksum.of(storage.read(signature))
    except FileNotFoundError:
        raise OSError(errno.ENODEV, "The server's files are not there") from None


def own_signature(session: Session) -> str | None:
    """Return the key under which this database signs, if it ever has."""
    name = session.scalar(select(Installation.name))
    return name and f"{_FOLDER}/{name}"


def signatures(storage: Storage) -> set[str]:
    return {file.key for file in storage.files(_FOLDER)}


def _new_signature(session: Session) -> str:
    session.add(Installation(name=(name := uuid.uuid4().hex)))
    return f"{_FOLDER}/{name}"
