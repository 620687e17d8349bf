"""PostgreSQL, Redis and Posterity's own commands as processes of the tests, on loopback."""

import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import httpx
import psycopg

from posterity_client import Client
from posterity_client.home import ServerInfo
from posterity_store.accounts import users
from posterity_store.database import Database

PATIENCE = 180  # seconds; only a test that is failing anyway waits this long
POSTERITY = Path(sys.executable).with_name("posterity")


def eventually(condition):
    """Return the first true value of a function."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _processes():
    command = ["ps", "-Aww", "-o", "pid=,ppid=,stat=,comm=,args="]
    rows = map(str.split, subprocess.check_output(command, text=True).splitlines())
    return [(int(pid), int(up), " ".join(rest)) for pid, up, *rest in rows if rest[0][0] != "Z"]


def still_alive(pids):
    return {pid for pid, _, _ in _processes()} & set(pids)


def descendants(pid, matching=""):
    """Return the ids of the processes under one whose names or command lines hold some text."""
    processes, family = _processes(), {pid}
    while born := {one for one, parent, _ in processes if parent in family} - family:
        family |= born
    return [one for one, _, command in processes if one in family - {pid} and matching in command]


def send(number, pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def freeze_family(process):
    """SIGSTOP a process and all under it. Return their ids."""
    send(signal.SIGSTOP, [process.pid])  # first, so that it starts no more
    send(signal.SIGSTOP, children := descendants(process.pid))
    return [process.pid, *children]


def kill_family(process):
    """SIGKILL a process and all under it, as a power cut would."""
    send(signal.SIGKILL, everyone := freeze_family(process))
    process.wait()
    eventually(lambda: not still_alive(everyone))


def _keep_starting(launch, is_up):
    """Return a server's process. Just after a kill, its port or its memory may not yet be free."""
    process = launch()

    def has_started():
        nonlocal process
        if process.poll() is not None:
            process = launch()
        return is_up()

    eventually(has_started)
    return process


class Postgres:
    def __init__(self, programs):
        # PostgreSQL refuses to run as root, and another user cannot enter pytest's folders.
        self.folder = Path(tempfile.mkdtemp(prefix="posterity-postgres-"))
        as_user = {"cwd": self.folder, "user": "nobody" if os.geteuid() == 0 else None}
        if as_user["user"]:
            shutil.chown(self.folder, as_user["user"])
        data, port = self.folder / "data", free_port()
        options = ["-U", "tests", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.check_output([programs / "initdb", data, *options], **as_user)
        options = ["-h", "127.0.0.1", "-p", str(port), "-k", "", "-F", "-c", "TimeZone=Asia/Tokyo"]
        command = [programs / "postgres", "-D", data, *options]
        self._launch = partial(subprocess.Popen, command, stderr=subprocess.DEVNULL, **as_user)
        self._url = f"postgresql://tests@127.0.0.1:{port}"
        self.start()

    def start(self):
        self.process = _keep_starting(self._launch, self._answers)

    @staticmethod
    def find_programs():
        found = shutil.which("initdb") or max(
            Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
        )
        return found and Path(found).resolve().parent

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return f"{self._url}/{name}"

    def close(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(PATIENCE)
        shutil.rmtree(self.folder)

    def _answers(self):
        with suppress(psycopg.OperationalError), self._connect():
            return True
        return False

    def _connect(self):
        return psycopg.connect(f"{self._url}/postgres", autocommit=True)


class Redis:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self.url = f"redis://127.0.0.1:{self._port}/0"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self._port), "--save", ""]
        command = ["redis-server", *options]
        launch = partial(subprocess.Popen, command, cwd=self._folder, stdout=subprocess.DEVNULL)
        self.process = _keep_starting(launch, lambda: is_listening(self._port))

    def close(self):
        self.process.kill()
        self.process.wait()


def environment(settings):
    """Return the variables under which a command has these settings, and no others of ours."""
    inherited = {name: value for name, value in os.environ.items() if "POSTERITY_" not in name}
    return inherited | settings.as_environment()


def posterity(settings, *arguments):
    """Run a command to its end."""
    command = [POSTERITY, *map(str, arguments)]
    env = environment(settings)
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)


class Launched:
    """A running `posterity serve` or `posterity worker`, which also knows the tests' kinds."""

    def __init__(self, settings, *arguments):
        self.settings = settings
        self.env = environment(settings)
        self._log = settings.home.with_name(f"{uuid.uuid4().hex}.log")
        paths = [self.env.get("PYTHONPATH"), str(Path(__file__).with_name("site"))]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [POSTERITY, *map(str, arguments)],
                env=self.env | {"PYTHONPATH": os.pathsep.join(filter(None, paths))},
                stdout=log,
                stderr=log,
            )
        eventually(lambda: "Ctrl-C" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()

    def log(self):
        return self._log.read_text()

    def children(self, matching=""):
        return descendants(self.process.pid, matching)

    def kill(self):
        kill_family(self.process)

    def close(self):
        if self.process.poll() is None:
            self.kill()


class Server(Launched):
    """`env` lets a command find it, as its owner."""

    def __init__(self, settings, *, workers=2, port=0):
        super().__init__(settings, "serve", "--port", port, "--workers", workers)
        info = ServerInfo.read(settings.home)
        self.url, self.token = info.url, info.token

    def client(self, token=None):
        return Client(self.url, token or self.token)

    def http(self, token):
        return httpx.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=PATIENCE,
            trust_env=False,
            verify=False,  # it is plain HTTP, and reading the certificates takes a while
        )

    def database_is_free(self):
        """Return whether every run could be changed right now."""
        with closing(Database(self.settings.database)) as database:
            connection = database.engine.raw_connection()
            try:
                if self.settings.database_url:
                    connection.execute("SELECT 1 FROM runs FOR UPDATE NOWAIT")
                else:
                    connection.executescript("PRAGMA busy_timeout = 0; BEGIN EXCLUSIVE; ROLLBACK")
            except (psycopg.OperationalError, sqlite3.OperationalError):
                return False
            finally:
                connection.close()
        return True

    def new_token(self):
        """Return the token of a new user, who has nothing yet."""
        with closing(Database(self.settings.database)) as database, database.writing() as session:
            return users.issue_token(session, users.ensure_user(session, uuid.uuid4().hex))
