"""Reaching the database and the storage themselves, with the server's settings."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

import click
from sqlalchemy.exc import DBAPIError

from posterity_store.database import Database, reason_for
from posterity_store.settings import Settings
from posterity_store.storage import Storage, storage_for


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """Yield the database. One that fails, or whose copy does, ends the command with status 1."""
    settings.make_home()
    try:
        with closing(Database(settings.database)) as database:
            yield database
    except (DBAPIError, sqlite3.Error) as error:
        raise click.ClickException(f"A database failed: {reason_for(error)}.") from None


def open_storage(settings: Settings) -> Storage:
    """Return the storage, once it has shown that it keeps files."""
    storage = storage_for(settings)
    storage.check()
    return storage
