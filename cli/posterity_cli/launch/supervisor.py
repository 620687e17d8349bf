"""Child processes that are restarted when they die, and never outlive this one."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Self

from posterity.threads import count_cores
from posterity_store.settings import Settings

_WATCH_SECONDS = 0.5
_STOP_SECONDS = 20

LAST_STATUS = "POSTERITY_LAST_STATUS"
"""The variable that tells a restarted process how the one before it ended."""

# A worker is one core's worth. These are read when a library loads, so only a parent can set them.
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)


log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Program:
    """What `posterity_cli.launch.child` is to run."""

    label: str
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()


class Supervisor:
    """Keeps some programs running for the length of a `with` block."""

    def __init__(self, programs: Sequence[Program], settings: Settings, *, quiet: bool) -> None:
        self._programs = programs
        self._environment = os.environ | _ONE_THREAD | settings.as_environment()
        self._log_level = "ERROR" if quiet else "INFO"
        self._processes: list[subprocess.Popen[bytes]] = []
        self._stopping = threading.Event()
        self._watcher = threading.Thread(target=self._restart_the_dead, daemon=True)
        self.restarts = 0
        self.gave_up = threading.Event()
        """Set once a program has ended with `os.EX_CONFIG`, which no restart would mend."""

    def __enter__(self) -> Self:
        # Each child reads this pipe, which closes however this process ends, and then exits.
        self._lifeline = os.pipe()
        self._processes = [self._start(program) for program in self._programs]
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._watcher.join()
        try:
            for process in self._processes:
                process.terminate()
            deadline = time.monotonic() + _STOP_SECONDS
            for process in self._processes:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(max(deadline - time.monotonic(), 0))
        finally:
            for end in self._lifeline:
                os.close(end)
            for process in self._processes:
                process.kill()
                process.wait()

    def _start(self, program: Program, last_status: int | str = "") -> subprocess.Popen[bytes]:
        # -P keeps files in the user's working folder from standing in for our imports.
        python = [sys.executable, "-P", "-m", "posterity_cli.launch.child"]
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


def ending(status: int) -> str:
    """Return how a process ended, as the predicate of a sentence."""
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"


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


def worker_programs(count: int | None, *, launcher: str) -> list[Program]:
    """Return workers for any job, one for each core by default, and one more for short jobs only.

    They take the seats of those that last went by this `launcher` on this machine.
    """
    count = count_cores() if count is None else count
    slots = {str(number + 1): ["long", "short"] for number in range(count)}
    if slots:
        slots["short"] = ["short"]
    return [
        Program(
            label=f"worker ({slot})",
            arguments=["worker", f"{socket.gethostname()}:{launcher}:{slot}", *queues],
        )
        for slot, queues in slots.items()
    ]
