"""Child processes that are restarted when they die, and never outlive this one."""

import logging
import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Self

from posterity_cli.launch import child
from posterity_cli.launch.forking import Fork, can_fork
from posterity_cli.launch.programs import LAST_STATUS, Program, ending
from posterity_store.settings import Settings

_WATCH_SECONDS = 0.5
_STOP_SECONDS = 20

# A worker is one core's worth. These are read when a library loads, so they must be set before.
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


log = logging.getLogger(__name__)


class Supervisor:
    """Keeps some programs running for the length of a `with` block."""

    def __init__(self, programs: Sequence[Program], settings: Settings, *, quiet: bool) -> None:
        self._programs = programs
        self._environment = os.environ | _ONE_THREAD | settings.as_environment()
        self._log_level = "ERROR" if quiet else "INFO"
        self._processes: list[Fork | subprocess.Popen[bytes]] = []
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._restart_the_dead, daemon=True)
        self.restarts = 0
        self.gave_up = threading.Event()
        """Set once a program has ended with `os.EX_CONFIG`, which no restart would mend."""

    def __enter__(self) -> Self:
        # Each child reads this pipe, which closes however this process ends, and then exits.
        self._lifeline = os.pipe()
        self._processes += self._fork_all() if can_fork() else map(self._start, self._programs)
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._watcher.join()
        try:
            self._stop_all(signal.SIGTERM, _STOP_SECONDS)
        finally:
            for end in self._lifeline:
                os.close(end)
            self._stop_all(signal.SIGKILL, math.inf)

    def _stop_all(self, number: signal.Signals, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self._processes:
            process.send_signal(number)
        for process in self._processes:
            while process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.01)

    def _fork_all(self) -> Iterator[Fork]:
        """Import once for all, which takes most of a start's time and an idle child's memory."""
        os.environ.update(self._environment)
        for program in self._programs:
            child.load(*program.arguments)
        for program in self._programs:
            main = partial(child.main, self._log_level, *program.arguments)
            yield Fork(main, stdin=self._lifeline[0], pass_fds=program.descriptors)

    def _start(self, program: Program, last_status: int | str = "") -> subprocess.Popen[bytes]:
        """Start afresh, with the software that is on disk now."""
        # -P keeps files in the user's working folder from standing in for our imports.
        python = [sys.executable, "-P", "-m", child.__name__]
        return subprocess.Popen(
            [*python, self._log_level, *program.arguments],
            stdin=self._lifeline[0],
            stdout=subprocess.DEVNULL,
            env=self._environment | {LAST_STATUS: str(last_status)},
            pass_fds=program.descriptors,
            # So Ctrl-C reaches only this process, which stops them in order. A session of their
            # own would too, but Linux may share the cores between sessions, whatever is nice.
            process_group=0,
        )

    def _restart_the_dead(self) -> None:
        while not self._stopping.wait(_WATCH_SECONDS):
            for place, program in enumerate(self._programs):
                status = self._processes[place].poll()
                if status == os.EX_CONFIG:
                    self.gave_up.set()
                elif status is not None:
                    self._restart(place, program, status)

    def _restart(self, place: int, program: Program, status: int) -> None:
        log.warning("The %s %s. Restarting it.", program.label, ending(status))
        try:
            self._processes[place] = self._start(program, status)
        except OSError as error:  # such as no memory to start it in; the next look tries again
            log.warning("It could not be started: %s", error)
        self.restarts += 1


@contextmanager
def until_told_to_stop() -> Iterator[Callable[[], None]]:
    """Yield a function that waits for Ctrl-C, SIGTERM or a hang-up. Each ends the block quietly."""

    def wait() -> None:
        while True:
            signal.pause()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield wait
