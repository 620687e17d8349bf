"""The life of a worker's process, and its threads.

The main thread sweeps, one waits at the broker and works when it is woken, and one does chores.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from posterity_store.database import SchemaChangedError
from posterity_store.queue import scheduling
from posterity_worker.broker import answer_doorbell
from posterity_worker.context import Station
from posterity_worker.failures import Trouble, patiently
from posterity_worker.maintenance import SWEEP_SECONDS, Chores, Sweeper
from posterity_worker.worker import Worker

log = logging.getLogger(__name__)


def run(station: Station, *, last_death: str | None) -> bool:
    """Work until told to stop and the unit in hand is put down. False if the schema changed.

    `last_death` is how this seat's last worker died, if the launcher saw it.
    """
    try:
        _serve(station, last_death)
    except SchemaChangedError:
        log.error("The database has been migrated, so this worker stops.")
        return False
    finally:
        station.database.close()
    return True


def _serve(station: Station, last_death: str | None) -> None:
    sweeper, sweeps = Sweeper(station), Trouble("Sweeps")
    patiently(lambda: sweeper.take_seat(last_death))
    waker = Waker(station, sweeper)
    start_thread(waker.listen)
    start_thread(Chores(station, sweeper).do_until_stopped)
    try:
        while not station.stopping.is_set():
            with sweeps.survived():
                sweeper.sweep()
                if not sweeper.queue_is_empty:
                    waker.wake_if_wanted()
            time.sleep(SWEEP_SECONDS)
    finally:
        waker.stop()
    with sweeps.survived():
        sweeper.leave_seat()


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
