"""Bringing a backup back, on any database and any storage."""

import shutil
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, delete, inspect, literal_column, select, table
from sqlalchemy.exc import SQLAlchemyError

from posterity.errors import InputError
from posterity_migrations.backup.manifest import DATABASE, FILES, Manifest
from posterity_migrations.copying import copy_rows, open_file
from posterity_migrations.schema import NewerSchemaError, connect, migrate
from posterity_store.database import Database
from posterity_store.models import audit
from posterity_store.models.installation import Installation
from posterity_store.queue import recovery
from posterity_store.storage import Storage
from posterity_store.storage.disk import read_chunks
from posterity_store.upkeep import installation
from posterity_store.upkeep.installation import recorded_files


def restore(folder: Path, database: Database, storage: Storage) -> Manifest:
    """Fill an empty database and an empty storage from a backup, or leave both empty."""
    with connect(database) as connection:
        _require_no_rows(connection)
    if next(storage.files(), None):
        raise InputError(
            "The storage already holds files. Restore to a new POSTERITY_HOME, or name an empty "
            "folder or bucket in POSTERITY_STORAGE_URL."
        )
    manifest = Manifest.of_whole(folder)
    with _brought_up_to_date(folder, manifest, storage) as source:
        migrate(database)
        try:
            for key in manifest.files:  # first, so that the database never names a missing one
                storage.write(key, read_chunks(folder / FILES / key))
            _load(source, database)
        except BaseException:
            _remove_unrecorded(manifest.files.keys(), database, storage)
            raise
    installation.sign(database, storage)
    return manifest


def _load(source: Database, target: Database) -> None:
    with source.reading() as rows, target.writing_alone() as session:
        _require_no_rows(session.connection())  # a server may have started during the copying
        copy_rows(rows.connection(), session.connection())


def _require_no_rows(connection: Connection) -> None:
    for name in sorted(set(inspect(connection).get_table_names()) - {"alembic_version"}):
        if connection.scalar(select(literal_column("1")).select_from(table(name)).limit(1)):
            raise InputError(
                f"The database {connection.engine.url.database} is not empty: it has {name}. "
                "Restore to a new one, before a server is started on it."
            )


@contextmanager
def _brought_up_to_date(folder: Path, manifest: Manifest, storage: Storage) -> Iterator[Database]:
    """Yield a copy of the backup's database, as this release would have it."""
    with storage.scratch() as scratch:
        file = shutil.copyfile(folder / DATABASE, scratch / DATABASE)
        with open_file(file) as copy:
            try:
                migrate(copy)
            except NewerSchemaError:
                raise InputError(
                    f"The backup is from Posterity {manifest.posterity}, which is newer than this "
                    "version. Upgrade Posterity."
                ) from None
            with copy.writing() as session:
                recovery.start_all_over(session)  # checkpoints are not backed up
                session.execute(delete(Installation))  # the target is another database
                taken = f"the backup of {manifest.taken_at:%Y-%m-%d %H:%M} UTC"
                audit.record(session, None, "restored", taken)
            yield copy


def _remove_unrecorded(keys: Set[str], database: Database, storage: Storage) -> None:
    # The rows may be in after all, by this restore's commit or by another's.
    with suppress(OSError, SQLAlchemyError):
        for key in keys - recorded_files(database).keys():
            storage.remove(key)
