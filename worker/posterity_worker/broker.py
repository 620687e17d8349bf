"""Celery, on Redis or on a SQLite file.

A message is only a notice: it tells a worker to look in the database, where the queue is. So one
that is lost, late or repeated does no harm.
"""

import logging
import sqlite3
import ssl
from collections.abc import Callable, Iterable
from contextlib import closing
from functools import cached_property
from pathlib import Path
from queue import Empty
from typing import Any, get_args
from urllib.parse import parse_qs, urlsplit

from celery import Celery
from kombu import Connection
from kombu.transport import sqlalchemy as sql_transport
from kombu.utils.url import parse_url
from sqlalchemy import URL, make_url

from posterity_store.models.queue import Queue
from posterity_store.settings import Settings

_TASK = "posterity.work"
_UNTRUSTED = (
    " Its certificate is not trusted for that host. Name its authority in POSTERITY_BROKER_URL, "
    "as ?ssl_ca_certs=FILE."
)

# Kombu only hides the messages that it has delivered, so its file would grow for ever.
_FORGET_DELIVERED = """
CREATE TRIGGER IF NOT EXISTS forget_delivered AFTER UPDATE OF visible ON kombu_message
BEGIN DELETE FROM kombu_message WHERE id = NEW.id; END
"""
_ANY_MESSAGE = """
SELECT 1 FROM kombu_message JOIN kombu_queue ON kombu_queue.id = queue_id WHERE name = ? LIMIT 1
"""

log = logging.getLogger(__name__)


def celery_app(settings: Settings) -> Celery:
    app = Celery("posterity", set_as_current=False, fixups=[])
    app.conf.update(
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    # Named for each direction, because CELERY_BROKER_URL would override a plain `broker_url`.
    url = _verifying(settings.broker_url or _url_of(_embedded_file(settings)))
    app.conf.update(broker_read_url=url, broker_write_url=url)
    if settings.broker_url:
        timeouts = {"socket_timeout": 3, "socket_connect_timeout": 2}
        app.conf.broker_transport_options = timeouts | {"max_retries": 0}
    else:
        app.conf.broker_transport = f"{__name__}:Transport"
    return app


class Notifier:
    """Wakes idle workers."""

    def __init__(self, app: Celery) -> None:
        self._app = app

    def notify(self, queue: Queue, times: int = 1) -> None:
        """Wake up to this many workers. Never fails: without a notice, sweeps find the work."""
        try:
            for _ in range(times):
                self._app.send_task(_TASK, queue=_queue_name(queue))
        except Exception as error:
            log.warning("The broker cannot be reached: %s.%s", error, _advice_on(error))


def listen_for_work(settings: Settings, queues: Iterable[Queue], wake: Callable[[], None]) -> None:
    """Call a function at each notice, in this thread. It returns only if Celery gives up."""
    app = celery_app(settings)
    app.set_current()
    app.task(name=_TASK, shared=False)(wake)
    # The solo pool takes no message while it works, so none waits behind a long unit.
    app.WorkController(
        pool_cls="solo",
        concurrency=1,
        queues=[_queue_name(queue) for queue in queues],
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()


def prepare_broker(settings: Settings) -> None:
    """Do what must be done once, before any process uses the broker."""
    if not settings.broker_url:
        _create_embedded(_embedded_file(settings), map(_queue_name, get_args(Queue)))
    elif parse_url(settings.broker_url).get("ssl", {}).get("ssl_cert_reqs") == ssl.CERT_NONE:
        log.warning("POSTERITY_BROKER_URL says not to verify Redis's certificate.")


def _verifying(url: str) -> str:
    """Return a URL under which TLS checks the certificate. Kombu's default is to accept any."""
    parts = urlsplit(url)
    if parts.scheme != "rediss" or "ssl_cert_reqs" in parse_qs(parts.query):
        return url
    return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=required"


def _advice_on(error: BaseException | None) -> str:
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return _UNTRUSTED if error else ""


def _queue_name(queue: Queue) -> str:
    return f"posterity.{queue}"


def _embedded_file(settings: Settings) -> Path:
    return settings.home / "broker.sqlite"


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
    """The broker that needs no other program: Kombu's SQL transport, on its own SQLite file."""

    Channel = _Channel
    polling_interval = 0.05


def _url_of(file: Path) -> str:
    return str(URL.create("sqlite", database=str(file)))


def _create_embedded(file: Path, queues: Iterable[str]) -> None:
    """Make the tables and queues, which processes that start together would race to do."""
    if _is_damaged(file):
        file.unlink()  # it holds only notices
    with Connection(_url_of(file), transport=Transport) as connection:
        for queue in queues:
            connection.default_channel.queue_declare(queue)
        session = connection.default_channel.session
    # Kombu would keep its connection for ever, and SQLite's must not be inherited by a fork.
    session.close()
    session.bind.dispose()
    with closing(sqlite3.connect(file)) as database:
        database.execute(_FORGET_DELIVERED)
        database.execute("PRAGMA journal_mode = WAL")  # in any release, as damage loses nothing


def _is_damaged(file: Path) -> bool:
    try:
        with closing(sqlite3.connect(file)) as database:
            return bool(database.execute("PRAGMA quick_check").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        return not isinstance(error, sqlite3.OperationalError)
