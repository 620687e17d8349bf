"""The broker that needs no other program: Kombu's SQL transport, on a SQLite file of its own."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any

from kombu import Connection
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy import URL, make_url

# Kombu only hides the messages that it has delivered, so its file would grow for ever.
_FORGET_DELIVERED = """
CREATE TRIGGER IF NOT EXISTS forget_delivered AFTER UPDATE OF visible ON kombu_message
BEGIN DELETE FROM kombu_message WHERE id = NEW.id; END
"""
_ANY_MESSAGE = """
SELECT 1 FROM kombu_message JOIN kombu_queue ON kombu_queue.id = queue_id WHERE name = ? LIMIT 1
"""


class _Channel(sql_transport.Channel):  # type: ignore[misc]
    def _get(self, queue: str) -> Any:
        # Kombu's own poll takes a write lock through the ORM: 8% of a core for each idle worker.
        if not self._file.execute(_ANY_MESSAGE, [queue]).fetchall():
            raise Empty
        return super()._get(queue)

    @cached_property
    def _file(self) -> sqlite3.Connection:
        return sqlite3.connect(str(make_url(self.connection.client.hostname).database))


class Transport(sql_transport.Transport):  # type: ignore[misc]
    Channel = _Channel
    polling_interval = 0.05


def url_of(file: Path) -> str:
    return str(URL.create("sqlite", database=str(file)))


def create(file: Path, queues: Iterable[str]) -> None:
    """Make the tables and queues, which processes that start together would race to do."""
    if _is_damaged(file):
        file.unlink()  # it holds only doorbells
    with Connection(url_of(file), transport=Transport) as connection:
        for queue in queues:
            connection.default_channel.queue_declare(queue)
    with closing(sqlite3.connect(file)) as database:
        database.execute(_FORGET_DELIVERED)
        database.execute("PRAGMA journal_mode = WAL")  # in any release, as damage loses nothing


def _is_damaged(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as database:
            return bool(database.execute("PRAGMA quick_check").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)
