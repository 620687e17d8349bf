"""The whole lab in numbers, for Prometheus. No label is anything that a user wrote."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from posterity.lab import State
from posterity_migrations.backup.taking import BACKED_UP
from posterity_service.operations.errors import ForbiddenError
from posterity_service.operations.lab import Caller
from posterity_store.columns import DatabaseClock
from posterity_store.models.audit import AuditEvent
from posterity_store.models.queue import Queue, Unit
from posterity_store.models.runs import Run
from posterity_store.models.studies import Dataset
from posterity_store.queue import workers


@dataclass(frozen=True)
class LabMetrics(Collector):
    """Read from the database when asked for, so they are the same whichever process answers."""

    caller: Caller

    def collect(self) -> list[Metric]:
        with self.caller.database.reading() as session:
            if not self.caller.access.is_admin(session):
                raise ForbiddenError("Only an administrator may read the metrics.")
            return [*_work(session), *_holdings(session), self._free_space()]

    def _free_space(self) -> Metric:
        settings = self.caller.settings
        disks = {"home": settings.home} | (
            {} if settings.bucket else {"storage": settings.storage_folder}
        )
        free = {name: shutil.disk_usage(path).free for name, path in disks.items() if path.exists()}
        return _gauge("free_bytes", "Room left on the web server's disks", "disk", free)


def _work(session: Session) -> Iterator[Metric]:
    queues = dict.fromkeys(get_args(Queue), 0.0)
    waiting = select(Unit.queue, func.count(), DatabaseClock() - func.min(Unit.queued_at))
    rows = session.execute(waiting.where(Unit.state == "queued").group_by(Unit.queue)).all()
    depths = queues | {queue: depth for queue, depth, _ in rows}
    waits = queues | {queue: wait for queue, _, wait in rows}
    yield _gauge("queue_units", "Units that wait for a worker", "queue", depths)
    yield _gauge("queue_oldest_seconds", "The longest that one has waited", "queue", waits)

    counted = session.execute(select(Run.state, func.count()).group_by(Run.state)).all()
    states = dict.fromkeys(get_args(State), 0) | dict(counted)
    yield _gauge("runs", "Runs and verifications", "state", states)

    live = workers.live(session)
    serving = {"short": len(live), "long": sum(worker.takes_long for worker in live)}
    yield _gauge("workers", "Live workers that serve a queue", "queue", serving)


def _holdings(session: Session) -> Iterator[Metric]:
    datasets = session.scalar(select(func.sum(Dataset.size)).where(Dataset.erased_at.is_(None)))
    results = session.scalar(select(func.sum(Run.result_bytes)))
    sizes = {"datasets": datasets or 0, "results": results or 0}
    yield _gauge("stored_bytes", "The size of what is kept", "content", sizes)

    backups = select(func.max(AuditEvent.created_at)).where(AuditEvent.action == BACKED_UP)
    last = session.scalar(backups)
    yield GaugeMetricFamily(
        "posterity_last_backup_timestamp_seconds",
        "When the last backup ended, or 0",
        value=last.timestamp() if last else 0,
    )


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"posterity_{name}", meaning, labels=[label])
    for labelled, value in values.items():
        gauge.add_metric([labelled], float(value))
    return gauge
