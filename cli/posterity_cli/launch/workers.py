"""The worker processes of one machine."""

import os
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from posterity_cli.launch.supervisor import LAST_STATUS, Program, ending
from posterity_store.settings import Settings

# The kernel weighs a worker as if it held half the machine's memory more than it does.
_OOM_HANDICAP, _MOST_OOM_HANDICAP = 500, 1000


def worker_programs(count: int | None, *, launcher: str) -> list[Program]:
    """Return workers for any job, one for each core by default, and one more for short jobs only.

    They take the seats of those that last went by this `launcher` on this machine.
    """
    if count is None:
        count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    slots = {str(number + 1): ["long", "short"] for number in range(count or 0)}
    if slots:
        slots["short"] = ["short"]
    return [
        Program(
            label=f"worker ({slot})",
            arguments=["worker", f"{socket.gethostname()}:{launcher}:{slot}", *queues],
        )
        for slot, queues in slots.items()
    ]


def work(seat: str, *queues: str) -> NoReturn:
    """Be one of those workers, for the rest of this process's life."""
    from posterity_worker import process
    from posterity_worker.station import Station

    _offer_to_the_oom_killer()
    station = Station.open(Settings(), seat, takes_long="long" in queues)
    signal.signal(signal.SIGTERM, lambda number, frame: station.stopping.set())
    last_status = os.environ.get(LAST_STATUS)
    last_death = _cause(int(last_status)) if last_status else None
    fits_the_database = process.run(station, last_death=last_death)
    # All is committed, and Celery's thread may be blocked on its broker.
    os._exit(os.EX_OK if fits_the_database else os.EX_CONFIG)


def _cause(status: int) -> str:
    hint = ", as happens when a machine runs out of memory" if status == -signal.SIGKILL else ""
    return f"The run's worker {ending(status)}{hint}."


def _offer_to_the_oom_killer() -> None:
    handicap = Path("/proc/self/oom_score_adj")
    with suppress(OSError):  # only Linux has it
        raised = min(int(handicap.read_text()) + _OOM_HANDICAP, _MOST_OOM_HANDICAP)
        handicap.write_text(str(raised))
