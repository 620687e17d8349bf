"""The application under gunicorn: several processes, with a thread for each connection."""

import logging
import resource
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.util import close_graceful
from gunicorn.workers.gthread import ThreadWorker

from posterity.threads import count_cores
from posterity_cli.loading import loading
from posterity_service.app import create_app
from posterity_service.transfers import MOST_TRANSFERS, note_silence
from posterity_store.settings import Settings

if TYPE_CHECKING:
    from flask import Flask

_THREADS_FOR_PAGES = 64
_FEWEST_PROCESSES, _MOST_PROCESSES = 2, 4
_OPEN_FILES = 2**16


class WebServer(BaseApplication):  # type: ignore[misc]
    """Serves on a socket that is already listening."""

    def __init__(self, socket: int, *, after_fork: Callable[[], None]) -> None:
        self.settings = Settings()
        _allow_open_files()
        usual = min(max(count_cores(), _FEWEST_PROCESSES), _MOST_PROCESSES)
        self._options = {
            "bind": f"fd://{socket}",
            "workers": self.settings.web_processes or usual,
            "worker_class": _Process,
            "threads": MOST_TRANSFERS + _THREADS_FOR_PAGES,  # each is started when first needed
            "keepalive": 0,  # so each request goes to whichever process is free first
            "timeout": 120,
            "graceful_timeout": 5,
            "forwarded_allow_ips": "",  # the application decides which proxies to believe
            "logger_class": _OurLog,
            "control_socket_disable": True,
            "post_fork": lambda arbiter, worker: after_fork(),
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            self.cfg.set(name, value)

    def load(self) -> "Flask":
        with loading():
            return create_app(self.settings)


def _allow_open_files() -> None:
    """Each connection, and each of the thousands of files that a form may bring, takes one."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    with suppress(ValueError):  # macOS has a lower limit of its own
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))


class _Process(ThreadWorker):  # type: ignore[misc]
    """Gunicorn's threaded worker, which streams uploads, with no peer able to hold it up."""

    def handle(self, conn: Any) -> object:
        # Gunicorn clears Python's timeout on a socket, but not the kernel's.
        timeout = struct.pack("ll", self.app.settings.silence_seconds, 0)
        for direction in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            conn.sock.setsockopt(socket.SOL_SOCKET, direction, timeout)
        goes_on = super().handle(conn)
        if not goes_on:
            # Wait for the peer to close here, or gunicorn would on the thread that accepts.
            close_graceful(conn.sock)
            conn.sock = socket.socket()  # which it can close at once
        return goes_on


class _OurLog(Logger):  # type: ignore[misc]
    """Hands gunicorn's lines, which may quote a request, to the process's own discreet log."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        log = logging.getLogger("gunicorn")
        # Bound directly, so that a record names the line that made it.
        self.critical, self.error = log.critical, log.error
        self.warning, self.info, self.debug = log.warning, log.info, log.debug

    def exception(self, message: str, *arguments: object) -> None:
        if isinstance(sys.exception(), BlockingIOError):
            note_silence()
        elif not isinstance(sys.exception(), ConnectionAbortedError):  # we cut it short
            logging.getLogger("gunicorn").exception(message, *arguments, stacklevel=2)
