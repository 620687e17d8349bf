"""The application under gunicorn: one process, with a thread for each request."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger

from posterity_cli.loading import loading

if TYPE_CHECKING:
    from flask import Flask

_THREADS = 16


class _OurLog(Logger):  # type: ignore[misc]
    """Hands gunicorn's lines, which may quote a request, to the process's own discreet log."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        log = logging.getLogger("gunicorn")
        # Bound directly, so that a record names the line that made it.
        self.critical, self.error, self.exception = log.critical, log.error, log.exception
        self.warning, self.info, self.debug = log.warning, log.info, log.debug


class WebServer(BaseApplication):  # type: ignore[misc]
    """Serves on a socket that is already listening."""

    def __init__(self, socket: int, *, after_fork: Callable[[], None]) -> None:
        self._options = {
            "bind": f"fd://{socket}",
            "worker_class": "gthread",  # streams an upload, however long it takes
            "threads": _THREADS,
            "keepalive": 0,  # an idle connection would hold up a stop, or close under its client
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
            from posterity_service.app import create_app
            from posterity_store.settings import Settings

            return create_app(Settings())
