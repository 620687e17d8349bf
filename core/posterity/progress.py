"""How work says how far it is, and learns that it should stop or checkpoint.

Whoever runs the work watches its thread, so a reader or a kernel's caller needs no argument for
this. Work that nobody watches simply runs to its end.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class Stopped(Exception):  # noqa: N818
    """Raised inside work that is no longer wanted."""


class Watcher:
    """Whatever runs a step. This one ignores it."""

    def hear(self, done: float | None, activity: str | None) -> None:
        """Take a report, in which None is no news. Raise `Stopped` to end the work."""

    def wants_checkpoint(self) -> bool:
        return False


_watcher: ContextVar[Watcher] = ContextVar("watcher", default=Watcher())  # noqa: B039


@contextmanager
def watched_by(watcher: Watcher) -> Iterator[None]:
    """Have this thread's work report to a watcher."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(done: float | None = None, activity: str | None = None) -> None:
    """Say what share of this unit is done, or what is going on. May raise `Stopped`."""
    _watcher.get().hear(done, activity)


def stop_if_asked() -> None:
    """Mark the end of a piece of work. Long work does so, or reports, every second or two."""
    report()


def checkpoint_is_due() -> bool:
    """Return whether a unit should save its state now, and let others have the worker."""
    return _watcher.get().wants_checkpoint()


@contextmanager
def in_one_piece() -> Iterator[None]:
    """Run units inside another's step: they can be stopped, but never checkpoint or report."""
    with watched_by(_OnlyStops(_watcher.get())):
        yield


class _OnlyStops(Watcher):
    def __init__(self, outer: Watcher) -> None:
        self._outer = outer

    def hear(self, done: float | None, activity: str | None) -> None:
        self._outer.hear(None, None)
