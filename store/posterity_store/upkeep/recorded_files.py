"""The files that the database promises."""

from sqlalchemy import select

from posterity_store.database import Database
from posterity_store.models.datasets import Dataset
from posterity_store.models.runs import Run
from posterity_store.storage import Checksum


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
