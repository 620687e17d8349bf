"""Celery, on Redis or on a SQLite file.

A message is only a doorbell: it tells a worker to look in the database, where the queue is. So one
that is lost, late or repeated does no harm.
"""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import get_args

from celery import Celery

from posterity_store.models.queue import Queue
from posterity_store.settings import Settings
from posterity_worker import embedded_broker

_TASK = "posterity.work"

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
    url = settings.broker_url or embedded_broker.url_of(_embedded_file(settings))
    app.conf.update(broker_read_url=url, broker_write_url=url)
    if settings.broker_url:
        timeouts = {"socket_timeout": 3, "socket_connect_timeout": 2}
        app.conf.broker_transport_options = timeouts | {"max_retries": 0}
    else:
        app.conf.broker_transport = f"{embedded_broker.__name__}:Transport"
    return app


class Doorbell:
    """Wakes idle workers."""

    def __init__(self, app: Celery) -> None:
        self._app = app

    def ring(self, queue: Queue, times: int = 1) -> None:
        """Wake up to this many workers. Never fails: without a ring, sweeps find the work."""
        try:
            for _ in range(times):
                self._app.send_task(_TASK, queue=_queue_name(queue))
        except Exception as error:
            log.warning("The broker cannot be reached: %s", error)


def answer_doorbell(settings: Settings, queues: Iterable[Queue], wake: Callable[[], None]) -> None:
    """Call a function at each ring, in this thread. It returns only if Celery gives up."""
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
        embedded_broker.create(_embedded_file(settings), map(_queue_name, get_args(Queue)))


def _queue_name(queue: Queue) -> str:
    return f"posterity.{queue}"


def _embedded_file(settings: Settings) -> Path:
    return settings.home / "broker.sqlite"
