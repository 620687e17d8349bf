import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text
from sqlalchemy.exc import IntegrityError

from posterity.errors import InputError
from posterity_migrations import migrate, require_current_schema
from posterity_store.database import Database
from posterity_store.models.accounts import Token
from posterity_store.models.base import Base
from posterity_store.settings import Settings


def test_models_and_migrations_agree(database):
    with database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})

        assert compare_metadata(context, Base.metadata) == []


def test_foreign_keys_are_enforced_after_migrating(database):
    with pytest.raises(IntegrityError), database.writing() as session:
        session.add(Token(user_id=404, sha256="0"))


def test_an_empty_database_is_refused_until_migrated_which_many_may_do_at_once(settings):
    settings.make_home()
    with closing(Database(settings.database)) as database:
        with pytest.raises(InputError, match="Run `posterity admin migrate`"):
            require_current_schema(database)

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(migrate, [database] * 3))

        require_current_schema(database)


def test_a_database_from_a_later_release_is_left_alone(database):
    with database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(InputError, match="newer than this version"):
        migrate(database)


def test_a_database_that_cannot_hold_every_name_is_refused(postgres):
    url = postgres.new_database("ENCODING 'SQL_ASCII' TEMPLATE template0")

    with (
        closing(Database(Settings(database_url=url).database)) as database,
        pytest.raises(InputError, match=r"SQL_ASCII.*--encoding UTF8"),
    ):
        migrate(database)


@pytest.mark.parametrize("stack", ["embedded"])
def test_the_write_ahead_log_is_used_only_by_a_sqlite_that_cannot_corrupt_it(database, monkeypatch):
    def journal_under(*release):
        monkeypatch.setattr(sqlite3, "sqlite_version_info", release)
        migrate(database)
        with closing(sqlite3.connect(database.engine.url.database)) as file:
            return file.execute("PRAGMA journal_mode").fetchone()[0]

    # sqlite.org/wal.html#walresetbug
    for mended, faulty in [
        ((3, 51, 3), (3, 51, 2)),
        ((3, 50, 7), (3, 50, 6)),
        ((3, 44, 6), (3, 45, 9)),
    ]:
        assert (journal_under(*mended), journal_under(*faulty)) == ("wal", "delete")


@pytest.mark.parametrize("stack", ["embedded"])
def test_no_migration_has_let_sqlite_use_a_units_id_again(database):
    with database.reading() as session:
        created = session.scalar(text("SELECT sql FROM sqlite_master WHERE name = 'units'"))

    assert "AUTOINCREMENT" in created
