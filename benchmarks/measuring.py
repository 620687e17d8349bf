"""What the benchmarks share: clocks, cached inputs and a server to measure."""

import io
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from unittest import mock

import psutil

T = TypeVar("T")

POSTERITY = Path(sys.executable).with_name("posterity")
CACHE = Path(tempfile.gettempdir()) / "posterity-benchmarks"


@dataclass(frozen=True, order=True)
class Cost:
    """Seconds of processor time and of the clock, and bytes of memory at the peak."""

    cpu: float
    wall: float
    memory: int = 0

    def __str__(self) -> str:
        memory = f", {self.memory / 1e9:.2f} GB" if self.memory else ""
        return f"{self.cpu:.2f} s ({self.wall:.2f} s wall{memory})"


def timed(work: Callable[[], T], repeats: int = 3) -> tuple[T, Cost]:
    """Return what some work gives, and the least that it costs in a few runs."""
    costs = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        result = work()
        costs.append(Cost(time.process_time() - cpu, time.perf_counter() - wall))
    return result, min(costs)


def run(command: Sequence[object], *, status: int | None = 0) -> tuple[str, Cost]:
    """Return all that a whole process prints, and its cost. It must end with this status."""
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, ending, usage = os.wait4(process.pid, 0)
    if status not in (None, os.waitstatus_to_exitcode(ending)):
        raise RuntimeError(f"{command} ended with {os.waitstatus_to_exitcode(ending)}: {printed}")
    cpu = usage.ru_utime + usage.ru_stime
    return printed, Cost(cpu, time.perf_counter() - start, usage.ru_maxrss * 1024)


def cached(name: str, write: Callable[[Path], object]) -> Path:
    """Return a generated input, which is written only if no earlier run left it."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        draft = path.with_name(f"draft-{name}")
        write(draft)
        draft.rename(path)
    return path


@contextmanager
def source_of(commit: str) -> Iterator[None]:
    """Have the processes that are started in a block run another commit's source."""

    def extract(folder: Path) -> None:
        archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
            tar.extractall(folder, filter="data")

    name = subprocess.check_output(["git", "rev-parse", commit], cwd=Path(__file__).parent)
    folder = cached(name.decode().strip(), extract)
    layers = [str(package.parent) for package in folder.glob("*/posterity*")]
    layers.append(f"{folder}/tests/support/site")  # its tests' kinds, in place of ours
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(layers)):
        yield


def peak_memory(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


@dataclass(frozen=True)
class Server:
    """A running `posterity serve`, with its web processes and its workers."""

    home: Path
    process: psutil.Process

    def cpu(self) -> float:
        return sum(sum(member.cpu_times()[:4]) for member in self._family())

    def peak_memory(self) -> int:
        """Return the most memory that any one of its processes has held."""
        return max(peak_memory(member.pid) for member in self._family())

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


@contextmanager
def serving() -> Iterator[Server]:
    """Yield a server on loopback, with the default settings and nothing stored."""
    inherited = {name: value for name, value in os.environ.items() if "POSTERITY_" not in name}
    with tempfile.TemporaryDirectory() as folder:
        home, log = Path(folder) / "home", Path(folder) / "log"
        with log.open("w") as output:
            process = psutil.Popen(
                [POSTERITY, "serve", "--port", "0", "--workers", "1"],
                env=inherited | {"POSTERITY_HOME": str(home)},
                stdout=output,
                stderr=output,
            )
        try:
            while "Ctrl-C" not in log.read_text():
                if process.poll() is not None:
                    raise RuntimeError(log.read_text())
                time.sleep(0.1)
            yield Server(home, process)
        finally:
            if process.poll() is None:
                process.send_signal(signal.SIGINT)
                process.wait()
