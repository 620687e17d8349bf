"""How a worker waits out a database, or a storage, that is away."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy.exc import SQLAlchemyError

from posterity_store.database import SchemaChangedError, is_outage

T = TypeVar("T")

_RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


class Trouble:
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
    trouble = Trouble("Transactions")
    while True:
        try:
            return transaction()
        except SQLAlchemyError as error:
            if not is_outage(error):
                raise
            trouble.began(error)
            time.sleep(_RETRY_SECONDS)
