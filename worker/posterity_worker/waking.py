"""Setting a worker to work: when its doorbell rings, or when a sweep finds that it should have."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from posterity_store.database import SchemaChangedError
from posterity_store.queue import scheduling
from posterity_worker.broker import answer_doorbell
from posterity_worker.context import Station
from posterity_worker.maintenance import Sweeper
from posterity_worker.outages import Trouble
from posterity_worker.worker import Worker


class Waker:
    """Lets one thread at a time work."""

    def __init__(self, station: Station, sweeper: Sweeper) -> None:
        self._station, self._sweeper = station, sweeper
        self._worker, self._turns = Worker(station), Trouble("Turns")
        self._busy = threading.Lock()

    def listen(self) -> None:
        """Work at each ring, for ever."""
        settings, broker = self._station.settings, Trouble("Connections to the broker")
        while True:
            # Celery waits out a broker that is away, but gives up on one that answers with errors.
            with broker.survived():
                answer_doorbell(settings, self._station.identity.queues, self._wake)
            time.sleep(settings.lease_seconds)

    def wake_if_wanted(self) -> None:
        """Find the work whose message was lost or never sent."""
        identity = self._station.identity
        if not self._busy.acquire(blocking=False):
            return
        try:
            self._sweeper.recover_from(identity.name)  # a claim that was never acknowledged
            with self._station.database.reading() as session:
                is_wanted = scheduling.next_turn(session, identity) is not None
        finally:
            self._busy.release()
        if is_wanted:
            start_thread(self._wake)

    def stop(self) -> None:
        """Return once the unit in hand is put down. No other is taken."""
        self._station.stopping.set()
        with self._busy:
            pass

    def _wake(self) -> None:
        # The next sweep meets a changed schema too, and ends the process.
        with self._busy, suppress(SchemaChangedError), self._turns.survived():
            self._worker.work()


def start_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, name=work.__name__, daemon=True).start()
