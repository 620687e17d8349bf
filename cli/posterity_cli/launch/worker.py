"""A supervised process as a worker."""

import os
import signal
import socket
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from posterity_cli.launch.programs import LAST_STATUS, SHORT_SLOT, ending
from posterity_service.operations.tasks.performing import perform
from posterity_store.settings import Settings
from posterity_worker import process
from posterity_worker.context import WorkerContext

# The kernel weighs a worker as if it held half the machine's memory more than it does.
_OOM_HANDICAP, _MOST_OOM_HANDICAP = 500, 1000
# Beside one busy process, a quarter of a core. With less, a worker would sit on its locks.
_NICENESS = 5


def work(slot: str, launcher: str) -> NoReturn:
    """Be a worker for the rest of this process's life."""
    _offer_to_the_oom_killer()
    if takes_long := slot != SHORT_SLOT:
        os.nice(_NICENESS)  # before any thread starts, as on Linux each has its own
    seat = f"{socket.gethostname()}:{launcher}:{slot}"
    context = WorkerContext.open(Settings(), seat, takes_long=takes_long, perform=perform)
    signal.signal(signal.SIGTERM, lambda number, frame: context.stopping.set())
    last_status = os.environ.get(LAST_STATUS)
    last_death = _cause(int(last_status)) if last_status else None
    fits_the_database = process.run(context, last_death=last_death)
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
