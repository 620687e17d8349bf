"""The worker processes of one machine."""

import os
import socket

from posterity_cli.launch.supervisor import Program


def worker_programs(count: int | None, *, launcher: str) -> list[Program]:
    """Return workers for any job, one for each core by default, and one more for short jobs only.

    They take the seats of those that last went by this `launcher` on this machine.
    """
    if count is None:
        count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    slots = {str(number + 1): ["long", "short"] for number in range(count or 0)}
    if slots:
        slots["short"] = ["short"]
    return [
        Program(
            label=f"worker ({slot})",
            arguments=["worker", f"{socket.gethostname()}:{launcher}:{slot}", *queues],
        )
        for slot, queues in slots.items()
    ]
