"""The life of a worker's process, and its threads.

The main thread sweeps, one waits at the broker and works when it is woken, and one does chores.
"""

import logging
import time

from posterity_store.database import SchemaChangedError
from posterity_worker.chores import Chores
from posterity_worker.context import Station
from posterity_worker.maintenance import SWEEP_SECONDS, Sweeper
from posterity_worker.outages import Trouble, patiently
from posterity_worker.waking import Waker, start_thread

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
