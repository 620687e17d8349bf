"""What an exception in a step means for its run: wait, try again, or fail."""

import errno
import logging
from collections.abc import Callable
from functools import partial

from posterity.errors import InputError
from posterity.progress import Stopped
from posterity_store.queue.transitions import Held
from posterity_store.storage import is_disk_full

_SHORTEST_WAIT_SECONDS = 3.0
_PASSING = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.ENODEV, errno.EROFS}

log = logging.getLogger(__name__)


def consequence(error: Exception, *, seconds_lost: float = 0) -> Callable[[Held], None]:
    """Return what to record of an attempt that raised."""
    match error:
        case Stopped():
            return Held.give_back
        case InputError():
            return partial(Held.fail, reason=str(error))
        case OSError() if is_disk_full(error) or error.errno in _PASSING:
            # As long again as was lost, so that a long step does not keep a worker busy in vain.
            seconds = max(seconds_lost, _SHORTEST_WAIT_SECONDS)
            why = "the server's disk is full" if is_disk_full(error) else error.strerror
            record = partial(Held.postpone, seconds=seconds, why=str(why))
        case MemoryError():
            record = partial(Held.try_again, reason="The run's worker ran out of memory.")
        case OSError(strerror=str(reason)):
            reason = f"The run's worker could not read or write a file: {reason}."
            record = partial(Held.try_again, reason=reason)
        case _:
            reason = f"Posterity met a fault of its own: {type(error).__name__}: {error}"
            record = partial(Held.fail, reason=reason)
    return partial(_log_and_record, error, record)


def _log_and_record(error: Exception, record: Callable[[Held], None], held: Held) -> None:
    # Logged only now that the lease is known good: a stale attempt's files may simply be gone.
    log.error("The %s step failed.", held.unit.step, exc_info=error)
    record(held)
