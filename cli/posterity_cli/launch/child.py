"""A supervised process: `LOG_LEVEL web SOCKET METRICS` or `LOG_LEVEL worker SLOT LAUNCHER`.

Imports come late, so that the process is tied to its parent before the slow ones begin.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from posterity.kinds import get_kind, kind_names
from posterity.software import software_versions
from posterity_cli.loading import loading
from posterity_store import logs


def main(log_level: str, role: str, *arguments: str) -> None:
    with suppress(OSError):  # for `ps` and `top` on Linux, where a fork has its parent's command
        Path("/proc/self/comm").write_text(f"{role} {arguments[0]}" if role == "worker" else role)
    _exit_with_parent()
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # or under `stty tostop`, logging would stop it
    logs.set_up(role, log_level)
    load(role, *arguments)()


def load(role: str, *arguments: str) -> Callable[[], None]:
    """Import all that a role needs, and return what plays it."""
    software_versions()  # first, so that an upgrade during the imports counts as a change
    with loading():
        if role == "worker":
            from posterity_cli.launch.worker import work

            return partial(work, *arguments)

        socket, metrics = arguments
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = metrics  # which is read at its import
        from posterity_cli.launch.web import WebServer

        for name in kind_names():
            get_kind(name)
        return lambda: WebServer(int(socket), after_fork=_exit_with_parent).run()


def _exit_with_parent() -> None:
    def wait_for_the_pipe_to_close() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=wait_for_the_pipe_to_close, daemon=True).start()


if __name__ == "__main__":
    main(*sys.argv[1:])
