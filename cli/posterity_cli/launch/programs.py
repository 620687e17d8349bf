"""What a launcher asks of its children, and what it tells them."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass

from posterity.threads import count_cores

LAST_STATUS = "POSTERITY_LAST_STATUS"
"""The variable that tells a restarted process how the one before it ended."""

SHORT_SLOT = "short"


@dataclass(frozen=True, kw_only=True)
class Program:
    """What `posterity_cli.launch.child` is to run."""

    label: str
    arguments: Sequence[str]
    descriptors: Sequence[int] = ()


def worker_programs(count: int | None, *, launcher: str) -> list[Program]:
    """Return workers for any job, one for each core by default, and one more for short jobs only.

    They take the seats of those that last went by this `launcher` on this machine.
    """
    count = count_cores() if count is None else count
    slots = [*map(str, range(1, count + 1)), SHORT_SLOT] if count else []
    return [
        Program(label=f"worker ({slot})", arguments=["worker", slot, launcher]) for slot in slots
    ]


def ending(status: int) -> str:
    """Return how a process ended, as the predicate of a sentence."""
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"
