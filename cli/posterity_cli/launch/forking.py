"""Children that are copies of this process, and so share all that it has imported."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def can_fork() -> bool:
    """Say whether a copy of this process would be as good as a new one.

    It would not be with the locks of other threads, with the threads that NumPy starts as it
    loads, or with macOS's system libraries.
    """
    is_linux = Path("/proc/self/fd").is_dir()
    return is_linux and threading.active_count() == 1 and "numpy" not in sys.modules


class Fork:
    """Calls a function in a process group of its own, and is watched as a `Popen` is."""

    def __init__(self, main: Callable[[], None], *, stdin: int, pass_fds: Sequence[int]) -> None:
        self._status: int | None = None
        # Or a signal could have the copy unwind this process's `with` blocks.
        unblocked = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPPING)
        try:
            self._pid = os.fork()
            if self._pid == 0:
                status = 1
                try:
                    _part_from_parent(stdin, pass_fds)
                    signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)
                    status = _status_of(main)
                finally:
                    os._exit(status)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, unblocked)

    def poll(self) -> int | None:
        if self._status is None:
            has_ended, status = os.waitpid(self._pid, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if has_ended else None
        return self._status

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self._pid, number)


def _part_from_parent(stdin: int, pass_fds: Sequence[int]) -> None:
    os.setpgid(0, 0)
    for number in _STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
    os.dup2(stdin, 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    # The parent's locks, and its port, must be free as soon as it has gone.
    for descriptor in {int(it.name) for it in Path("/proc/self/fd").iterdir()} - {0, 1, 2}:
        if descriptor not in pass_fds:
            with suppress(OSError):  # the listing's own is closed already
                os.close(descriptor)


def _status_of(main: Callable[[], None]) -> int:
    try:
        main()
    except SystemExit as leaving:
        return leaving.code if isinstance(leaving.code, int) else int(bool(leaving.code))
    except BaseException as error:
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0
