"""Fixtures for the two stacks: `embedded` is SQLite alone, and `lab` is PostgreSQL with Redis."""

import shutil
from contextlib import ExitStack, closing

import pytest

from posterity_migrations import migrate
from posterity_store.database import Database
from posterity_store.queue.workers import leave
from posterity_store.settings import Settings
from tests.support.bench import Bench
from tests.support.line import Line
from tests.support.processes import Postgres, Redis, Server

SHARED_SERVER = {"slice_seconds": 0.5, "max_upload_bytes": 20 * 2**20}


def new_settings(folder, **chosen):
    """Return settings that owe nothing to the environment of whoever runs the tests."""
    defaults = {name: field.get_default() for name, field in Settings.model_fields.items()}
    return Settings(**defaults | {"home": folder / "home"} | chosen)


@pytest.fixture(scope="session")
def postgres(missing):
    with closing(
        Postgres(Postgres.find_programs() or missing("PostgreSQL is not installed"))
    ) as it:
        yield it


@pytest.fixture(scope="session")
def start_redis(missing, tmp_path_factory):
    if not shutil.which("redis-server"):
        missing("Redis is not installed")
    return lambda: closing(Redis(tmp_path_factory.mktemp("redis")))


@pytest.fixture
def redis(start_redis):
    with start_redis() as it:
        yield it


@pytest.fixture(params=["embedded", "lab"])
def stack(request):
    return request.param


@pytest.fixture
def settings(stack, request, tmp_path):
    """The settings of a new, empty installation on each stack."""
    if stack == "embedded":
        return new_settings(tmp_path)
    database_url = request.getfixturevalue("postgres").new_database()
    broker_url = request.getfixturevalue("redis").url
    return new_settings(tmp_path, database_url=database_url, broker_url=broker_url)


@pytest.fixture
def database(settings):
    """A new database of each sort, with the schema and nothing else."""
    settings.make_home()
    with closing(Database(settings.database)) as it:
        migrate(it)
        yield it


@pytest.fixture(scope="session")
def embedded_bench(tmp_path_factory):
    with Bench.open(new_settings(tmp_path_factory.mktemp("bench"))) as it:
        yield it


@pytest.fixture(scope="session")
def lab_bench(tmp_path_factory, postgres):
    settings = new_settings(tmp_path_factory.mktemp("bench"), database_url=postgres.new_database())
    with Bench.open(settings) as it:
        yield it


@pytest.fixture
def bench(stack, request):
    """The operations and a worker in this process, on an empty database of each sort."""
    return request.getfixturevalue(f"{stack}_bench").emptied().as_user("ada")


@pytest.fixture
def line(bench):
    """An empty queue on each database, which a test moves by hand."""
    line = Line(bench.caller.database)
    line.do(leave, bench.context.identity.name)
    return line


@pytest.fixture
def start_server(settings):
    """Starts servers on one new installation, for a test that stops or harms them."""
    with ExitStack() as started:

        def start(*, workers=2, port=0, **changes):
            server = Server(settings.model_copy(update=changes), workers=workers, port=port)
            return started.enter_context(closing(server))

        yield start


@pytest.fixture(scope="session")
def embedded_server(tmp_path_factory):
    with closing(Server(new_settings(tmp_path_factory.mktemp("embedded"), **SHARED_SERVER))) as it:
        yield it


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory, postgres, start_redis):
    with start_redis() as redis:
        urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        settings = new_settings(tmp_path_factory.mktemp("lab"), **urls, **SHARED_SERVER)
        with closing(Server(settings)) as it:
            yield it


@pytest.fixture
def server(stack, request):
    """A running `posterity serve` on each stack, which tests share."""
    return request.getfixturevalue(f"{stack}_server")


@pytest.fixture
def token(server):
    """The token of a user whom no other test knows. Only priors' names are shared."""
    return server.new_token()


@pytest.fixture
def client(server, token):
    with server.client(token) as it:
        yield it


@pytest.fixture
def http(server, token):
    """Plain HTTP under /api/v1, as the same user as `client`."""
    with server.http(token) as it:
        yield it
