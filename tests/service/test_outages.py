"""A database that is away, locked, full or migrated gives a clear answer, and comes to no harm."""

import io
import shutil
import socket
import sqlite3
import threading
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest
from sqlalchemy import event, text

from posterity_client import Client, ServerError
from posterity_service.app import create_app
from posterity_service.pages import assets
from posterity_store import database as database_module
from posterity_store.accounts import users
from posterity_store.upkeep import installation

embedded_only = pytest.mark.parametrize("stack", ["embedded"])


@pytest.fixture
def app(database, settings, monkeypatch):
    monkeypatch.setattr(database_module, "_SQLITE_PATIENCE_SECONDS", 0.05)
    app = create_app(settings)
    app.config["WTF_CSRF_METHODS"] = []
    with closing(app.extensions["lab"].database):
        yield app


@pytest.fixture
def member(app, database):
    """Has a token for the API, and is signed in to the pages."""
    with database.writing() as session:
        token = users.issue_token(session, users.ensure_user(session, "ada"))
    member = app.test_client()
    member.post("/sign-in", data={"token": token})
    member.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {token}"
    return member


@contextmanager
def out_of_reach(settings):
    name = settings.database.database
    if settings.database_url is None:
        with closing(sqlite3.connect(name)) as other:
            other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
            yield
        return
    with psycopg.connect(settings.database_url.replace(name, "postgres"), autocommit=True) as other:
        other.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        cut_off = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
        other.execute(cut_off, [name])
        yield
        other.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_a_database_out_of_reach_is_a_503(app, member, settings, database):
    if settings.database_url is None:  # with a write-ahead log, idle connections bar the lock
        database.close()
        app.extensions["lab"].database.close()

    with out_of_reach(settings):
        api, page = member.post("/api/v1/studies", json={"name": "s"}), member.get("/studies")

    assert (api.status_code, page.status_code, page.mimetype) == (503, 503, "text/html")
    assert "cannot use its database" in api.json["error"]["message"]
    assert "cannot use its database" in page.text
    assert member.get("/api/v1/studies").json["items"] == []
    assert member.get("/studies").status_code == 200


@embedded_only
def test_a_full_database_is_a_507_and_can_still_be_read(app, member):
    engine, study = app.extensions["lab"].database.engine, {"name": "s", "description": "x" * 9000}
    engine.dispose()
    event.listen(engine, "connect", lambda it, _: it.execute("PRAGMA max_page_count = 1"))

    api, page = member.post("/api/v1/studies", json=study), member.post("/studies", data=study)

    assert (api.status_code, page.status_code, page.mimetype) == (507, 507, "text/html")
    assert "disk is full" in api.json["error"]["message"]
    assert member.get("/api/v1/studies").json["items"] == []


@pytest.mark.parametrize("stack", ["lab"])
def test_a_read_only_database_is_an_outage_that_can_still_be_read(app, member, settings, database):
    def set_read_only(value):
        with database.writing() as session:
            setting = f"default_transaction_read_only = {value}"
            session.execute(text(f"ALTER DATABASE {settings.database.database} SET {setting}"))

    with database.writing() as session:
        session.execute(text("UPDATE tokens SET last_used_at = NULL"))
    set_read_only("on")
    app.extensions["lab"].database.close()

    assert member.get("/api/v1/studies").json["items"] == []
    assert member.get("/readyz").status_code == 503
    assert member.post("/api/v1/studies", json={"name": "s"}).status_code == 503
    set_read_only("off")
    assert member.post("/api/v1/studies", json={"name": "s"}).status_code == 201


def migrate_further(database):
    with database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = 'later'"))


def test_a_database_that_another_version_has_migrated_is_not_served(member, database):
    migrate_further(database)

    api, page = member.get("/api/v1/studies"), member.get("/studies")

    assert (api.status_code, page.status_code, page.mimetype) == (503, 503, "text/html")
    assert "another version of Posterity" in api.json["error"]["message"]
    assert "another version of Posterity" in page.text
    assert member.get(f"{assets.folder()}/theme.css", buffered=True).status_code == 200
    assert member.get("/readyz").json["schema_is_current"] is False


def test_an_upload_that_a_migration_overtakes_is_not_recorded(member, database):
    class Overtaken(io.BytesIO):
        def readinto(self, buffer):
            migrate_further(database)
            return super().readinto(buffer)

    refused = member.post(
        "/api/v1/datasets?study=s&name=scan.csv", input_stream=Overtaken(b"p\n0.5\n")
    )

    assert "another version of Posterity" in refused.json["error"]["message"]
    with database.reading() as session:
        assert session.scalar(text("SELECT count(*) FROM datasets")) == 0


@pytest.mark.parametrize("reply", [b"", b"HTTP/1.1 504 Gateway Timeout\r\n\r\n"])
def test_the_client_repeats_only_what_is_safe_to_repeat(reply, monkeypatch):
    monkeypatch.setattr("posterity_client.connection._PAUSES", (0, 0))
    heard = []

    def fail_each_request(listener):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    heard.append(connection.recv(2**16).split()[1].decode())
                    connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=fail_each_request, args=[listener], daemon=True).start()
        client = Client(f"http://127.0.0.1:{listener.getsockname()[1]}", "pst_any")
        for ask in (client.me, lambda: client.create_token("laptop")):
            with pytest.raises(ServerError):
                ask()

    assert heard == [*["/api/v1/me"] * 3, "/api/v1/tokens"]


@embedded_only
def test_an_upload_to_a_disk_that_is_not_mounted_is_refused(app, member, settings):
    installation.sign(app.extensions["lab"].database, app.extensions["lab"].storage)
    shutil.rmtree(settings.storage_folder)
    settings.storage_folder.mkdir()

    refused = member.post("/api/v1/datasets?study=s&name=scan.csv", data=b"p\n0.5\n")

    assert (refused.status_code, member.get("/api/v1/datasets").json["items"]) == (503, [])
    assert "files are not there" in refused.json["error"]["message"]
