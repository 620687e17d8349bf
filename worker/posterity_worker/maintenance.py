"""Saying that this worker is alive, and recovering the units of those that are not."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress

from posterity_store import logs
from posterity_store.queue import recovery, transitions, workers
from posterity_worker.context import Station

SWEEP_SECONDS = 0.5

_SETTLING_SECONDS = 5.0

log = logging.getLogger(__name__)


class Sweeper:
    def __init__(self, station: Station) -> None:
        self._database, self._worker = station.database, station.identity
        self._lease_seconds = station.settings.lease_seconds
        self._in_touch_since = self._in_touch_at = time.monotonic()
        self._attend_at = 0.0
        self.queue_is_empty = False
        """As of the last sweep. An idle server then asks the database next to nothing."""

    def take_seat(self, last_death: str | None) -> None:
        """Recover at once what this seat's last worker held, and blame it if that one crashed."""
        with self._database.reading() as session:
            self._database.require_same_schema(session)
            forerunners = workers.forerunners(session, self._worker)
        for name in forerunners:
            self.recover_from(name)
            with self._database.writing() as session:
                if last_death:
                    recovery.blame(session, name, last_death)
                workers.leave(session, name)
        self._attend()

    def leave_seat(self) -> None:
        with self._database.writing() as session:
            workers.leave(session, self._worker.name)

    def recover_from(self, worker: str) -> None:
        with self._database.reading() as session:
            leases = recovery.held_by(session, worker)
        self._recover(leases)

    def sweep(self) -> None:
        """Keep the queue moving. It needs only the database."""
        if time.monotonic() >= self._attend_at:
            self._attend()
        with self._database.reading() as session:
            self._database.require_same_schema(session)
            self.queue_is_empty = transitions.is_empty(session)
            expired = [] if self.queue_is_empty else recovery.expired(session)
        self._in_touch_since = time.monotonic() - self.seconds_in_touch()
        self._in_touch_at = time.monotonic()
        # After an outage every lease has run out, so their holders get a moment to renew them.
        if self.seconds_in_touch() >= min(self._lease_seconds, _SETTLING_SECONDS):
            self._recover(expired)

    def seconds_in_touch(self) -> float:
        """Return how long the database has been answering this worker without a long gap."""
        now = time.monotonic()
        has_lapsed = now - self._in_touch_at > self._lease_seconds * 0.75
        return 0.0 if has_lapsed else now - self._in_touch_since

    def _attend(self) -> None:
        with self._database.writing() as session:
            workers.attend(session, self._worker, seconds=self._lease_seconds)
        self._attend_at = time.monotonic() + self._lease_seconds / 6

    def _recover(self, leases: Iterable[transitions.Lease]) -> None:
        for lease in leases:
            with logs.about_run(lease.run_id), suppress(transitions.LeaseLostError):
                with self._database.writing() as session:
                    recovery.recover(session, lease)
                log.warning("The run lost a worker.")
