"""Clearing up that can wait, and that needs the storage. Every worker does it.

It has a thread of its own, since slow storage must not make a worker seem dead.
"""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from sqlalchemy.orm import Session

from posterity_store import logs
from posterity_store.database import SchemaChangedError
from posterity_store.queue import recovery, transitions
from posterity_store.upkeep.cleanup import tidy_files
from posterity_worker.context import Station
from posterity_worker.maintenance import SWEEP_SECONDS, Sweeper
from posterity_worker.outages import Trouble

_CHORE_SECONDS = 5.0
_MOST_UNITS_TIDIED = 100  # at a time, or a week's cancelled jobs would hold up everything else

log = logging.getLogger(__name__)


class Chores:
    def __init__(self, station: Station, sweeper: Sweeper) -> None:
        self._station, self._sweeper = station, sweeper
        self._database, self._storage = station.database, station.storage
        self._lease_seconds = station.settings.lease_seconds
        self._due_at = 0.0

    def do_until_stopped(self) -> None:
        chores, removals = Trouble("Chores"), Trouble("Removals of working files")
        with suppress(SchemaChangedError):  # the next sweep meets it too, and ends the process
            while not self._station.stopping.is_set():
                with chores.survived():
                    self.do_if_due()
                if not self._sweeper.queue_is_empty:
                    with removals.survived():
                        remove_working_files(self._station)
                time.sleep(SWEEP_SECONDS)

    def do_if_due(self) -> None:
        if time.monotonic() < self._due_at:
            return
        self._due_at = time.monotonic() + min(self._lease_seconds, _CHORE_SECONDS)
        if not self._sweeper.queue_is_empty:
            self._start_over(recovery.surplus_trials, "It makes room for its author's newer runs.")
            has_heard_from_all = self._sweeper.seconds_in_touch() >= self._lease_seconds
            if self._station.identity.takes_long and has_heard_from_all:
                self._start_over(recovery.stranded, "No worker has the software that began it.")
        tidy_files(self._database, self._storage)

    def _start_over(self, chosen: Callable[[Session], Sequence[int]], why: str) -> None:
        with self._database.reading() as session:
            run_ids = chosen(session)
        for run_id in run_ids:
            with self._database.writing() as session:
                run = transitions.lock_run(session, run_id)
                if run_id not in chosen(session):
                    continue
                files = recovery.start_over(session, run)
            with logs.about_run(run_id):
                log.warning("The run starts over. %s", why)
            for key in files:
                self._storage.remove(key)


def remove_working_files(station: Station) -> None:
    """Remove all but the result of runs that have ended."""
    with station.database.reading() as session:
        runs = recovery.untidy_runs(session, most=_MOST_UNITS_TIDIED)
    for run in runs:
        station.storage.clear(run.folder, sparing=run.result_folder)
        with station.database.writing() as session:
            recovery.forget_units(session, run.id)
