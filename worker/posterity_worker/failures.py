"""What follows a failure: a step's run waits, is tried again or fails; an outage is waited out."""

import errno
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from sqlalchemy.exc import SQLAlchemyError

from posterity.errors import InputError
from posterity.progress import Stopped
from posterity_store.database import SchemaChangedError, is_outage
from posterity_store.queue.transitions import Held
from posterity_store.storage import is_disk_full

_SHORTEST_WAIT_SECONDS = 3.0
_PASSING = {errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN, errno.ENODEV, errno.EROFS}

T = TypeVar("T")

_RETRY_SECONDS = 0.5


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


class FailureLog:
    """Logs when something that is tried again and again begins to fail, and when it stops."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._last: type[Exception] | None = None

    @contextmanager
    def survived(self) -> Iterator[None]:
        """Log what goes wrong in one try, and raise only what no later try could mend."""
        try:
            yield
        except SchemaChangedError:
            raise
        except Exception as error:
            self.began(error)
        else:
            self.ended()

    def began(self, error: Exception) -> None:
        if type(error) is not self._last:
            frames = None if is_outage(error) or isinstance(error, OSError) else error
            log.warning("%s are failing: %s", self._subject, error, exc_info=frames)
        self._last = type(error)

    def ended(self) -> None:
        if self._last:
            log.info("%s are working again.", self._subject)
        self._last = None


def patiently(transaction: Callable[[], T]) -> T:
    """Try a transaction until the database answers.

    It must be safe to repeat, since a commit may have been made though its answer was lost.
    """
    failures = FailureLog("Transactions")
    while True:
        try:
            return transaction()
        except SQLAlchemyError as error:
            if not is_outage(error):
                raise
            failures.began(error)
            time.sleep(_RETRY_SECONDS)
