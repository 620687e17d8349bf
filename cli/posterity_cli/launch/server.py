"""A whole server, for the length of a `with` block."""

import fcntl
import logging
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import httpx

from posterity.errors import InputError
from posterity_cli.launch.programs import Program, worker_programs
from posterity_cli.launch.supervisor import Supervisor
from posterity_cli.opening import open_database, open_storage
from posterity_client import ServerError
from posterity_client.home import ServerInfo
from posterity_migrations import migrate
from posterity_service import links
from posterity_store.accounts import users
from posterity_store.queue.workers import is_served
from posterity_store.settings import Settings
from posterity_store.upkeep import installation
from posterity_worker.broker import prepare_broker

_LOOPBACK_FOR = {"0.0.0.0": "127.0.0.1", "::": "::1"}

log = logging.getLogger(__name__)


@contextmanager
def running_server(
    settings: Settings,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    workers: int | None = None,
    quiet: bool = True,
) -> Iterator[str]:
    """Start the web server and workers, and yield the address once it answers.

    Meanwhile `Client(home=settings.home)` connects as the owner. Port 0 is any free one.
    """
    settings.make_home()
    settings = settings.model_copy(update={"hosts": f"{settings.hosts},{host}"})
    with (
        _only_server_on_home(settings),
        _listen(host, port) as listener,
        # Not in the home: these files are mapped, so a full disk would kill their writers.
        tempfile.TemporaryDirectory(prefix="posterity-metrics-") as metrics,
    ):
        token = _prepare_store(settings)
        links.secret_key(settings.home)  # now, or the web processes would race to make it
        prepare_broker(settings)
        url, descriptor = _address(listener), listener.fileno()
        web = Program(
            label="web server",
            arguments=["web", str(descriptor), metrics],
            descriptors=[descriptor],
        )
        # Named after the home, so that after a crash these take over their forerunners' units.
        programs = [web, *worker_programs(workers, launcher=str(settings.home))]
        try:
            # The socket already listens, so an early client simply waits its turn.
            with (
                ServerInfo(url=url, token=token).advertised(settings.home),
                Supervisor(programs, settings, quiet=quiet) as supervisor,
            ):
                _wait_until_up(url, supervisor)
                if workers != 0:
                    _wait_for_a_worker(settings, supervisor)
                yield url
        finally:
            with open_database(settings) as database:
                database.empty_write_ahead_log()  # so that its file can be copied, or replaced


def sign_in_link(settings: Settings, url: str) -> str:
    """Return an address at a running server that signs its owner in."""
    with open_database(settings) as database, database.reading() as session:
        token_id = users.token_id(session, ServerInfo.read(settings.home).token or "")
    return url + links.link_for(token_id, links.secret_key(settings.home))


@contextmanager
def _only_server_on_home(settings: Settings) -> Iterator[None]:
    with (settings.home / "server.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            url = ServerInfo.read(settings.home).url
            where = f", at {url}" if url else ""
            raise InputError(f"A server is already running on {settings.home}{where}.") from None
        yield


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        message = f"Cannot listen on {host}, port {port}: {reason}. Try another --host or --port."
        raise InputError(message, field="port") from None


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return str(httpx.URL(scheme="http", host=_LOOPBACK_FOR.get(host, host), port=port))


def _prepare_store(settings: Settings) -> str | None:
    """Make the database and the storage ready. Return the owner's token, unless disabled."""
    storage = open_storage(settings)
    with open_database(settings) as database:
        if copy := migrate(database):
            log.warning("The database was upgraded. As it was, it is kept in %s.", copy)
        installation.sign(database, storage)
        with database.writing_alone() as session:
            return users.owner_token(session, ServerInfo.read(settings.home).token)


def _wait_until_up(url: str, supervisor: Supervisor) -> None:
    with httpx.Client(trust_env=False, verify=False, timeout=1) as http:  # plain HTTP, to ourselves
        while not supervisor.restarts:
            try:
                http.get(f"{url}/healthz")
            except httpx.TransportError:
                continue
            return
    raise ServerError("The server did not start. The messages above say why.")


def _wait_for_a_worker(settings: Settings, supervisor: Supervisor) -> None:
    """Until one is there, the server would refuse what only workers do."""
    with open_database(settings) as database:
        while not supervisor.restarts:
            with database.reading() as session:
                if is_served(session, "long"):
                    return
            time.sleep(0.05)
