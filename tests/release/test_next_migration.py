"""A later migration may rebuild the tables that the views read, and loses nothing by it."""

from contextlib import closing

import pytest
from sqlalchemy import inspect, text

from posterity_migrations import migrate, views
from posterity_migrations.backup import restore
from posterity_migrations.copying import open_file
from posterity_store.database import Database
from posterity_store.storage import storage_for
from tests.support.later_release import add_migration

REBUILT = {"runs": "state", "users": "name", "datasets": "name"}
# SQLite copies each table and drops it. PostgreSQL rewrites it, unless a view reads the column.
REBUILD = f"""
for table, column in {REBUILT}.items():
    with op.batch_alter_table(table) as batch:
        using = column + " || ''"
        batch.alter_column(column, type_=sa.Text(), nullable=True, postgresql_using=using)
"""


def ask(database, query):
    with database.reading() as session:
        return sorted(map(tuple, session.execute(text(query))), key=repr)


def execute(database, statement):
    with database.writing() as session:
        session.execute(text(statement))


def view_rows(database):
    names = inspect(database.engine).get_view_names()
    rows = {name: ask(database, f"SELECT * FROM {name}") for name in names}
    assert len(rows) >= 8
    assert all(rows.values())
    return rows


def tables(database):
    schema = inspect(database.engine)
    return {
        name: (
            ask(database, f"SELECT * FROM {name}"),
            schema.get_pk_constraint(name),
            sorted(schema.get_foreign_keys(name), key=lambda key: key["name"]),
            sorted(schema.get_unique_constraints(name), key=lambda key: key["name"]),
            [
                index | {"dialect_options": {k: str(v) for k, v in options.items()}}
                for index in schema.get_indexes(name)
                for options in [index.get("dialect_options", {})]
            ],
        )
        for name in set(schema.get_table_names()) - {"alembic_version"}
    }


def was_rebuilt(database):
    schema = inspect(database.engine)
    return [
        column["nullable"]
        for table, name in REBUILT.items()
        for column in schema.get_columns(table)
        if column["name"] == name
    ] == [True] * len(REBUILT)


@pytest.fixture
def old(old_settings):
    """The frozen lab's database, as this release leaves it."""
    with closing(Database(old_settings.database)) as database:
        migrate(database)
        yield database


def test_rebuilt_tables_keep_their_rows_keys_indexes_and_views(old, monkeypatch, tmp_path):
    execute(old, "CREATE VIEW their_own AS SELECT run, state FROM history_runs")
    before = tables(old), view_rows(old)
    assert not was_rebuilt(old)

    add_migration(REBUILD, monkeypatch, tmp_path)
    migrate(old)

    assert was_rebuilt(old)
    assert (tables(old), view_rows(old)) == before


@pytest.mark.parametrize("stack", ["lab"])
def test_a_reader_of_the_views_keeps_their_grant(old, monkeypatch, tmp_path):
    execute(old, "GRANT SELECT ON history_runs TO PUBLIC")

    add_migration(REBUILD, monkeypatch, tmp_path)
    migrate(old)

    assert ask(old, "SELECT has_table_privilege('public', 'history_runs', 'SELECT')") == [(True,)]


def test_a_migration_that_fails_leaves_the_views_as_they_were(old, monkeypatch, tmp_path):
    before = view_rows(old)

    add_migration(REBUILD + "raise ZeroDivisionError", monkeypatch, tmp_path)
    with pytest.raises(ZeroDivisionError):
        migrate(old)

    assert not was_rebuilt(old)
    assert view_rows(old) == before


def test_a_backup_is_restored_through_a_rebuild(settings, frozen, monkeypatch, tmp_path):
    def as_restored(row):
        return tuple("queued" if cell == "running" else cell for cell in row)

    with open_file(frozen / "home/posterity.sqlite") as lab:
        migrate(lab)
        expected = {name: set(map(as_restored, rows)) for name, rows in view_rows(lab).items()}
    settings.make_home()

    add_migration(REBUILD, monkeypatch, tmp_path)
    with closing(Database(settings.database)) as database:
        restore(frozen / "backup", database, storage_for(settings))

        assert was_rebuilt(database)
        assert {name: set(rows) for name, rows in view_rows(database).items()} == expected


def test_a_view_can_follow_a_renamed_column_and_gain_one(old, monkeypatch, tmp_path):
    tags, queries = ask(old, "SELECT * FROM history_tags"), views._queries
    later = """
        SELECT s.id AS study_id, s.name AS study, t.label AS tag, 7 AS weight
        FROM study_tags t JOIN studies s ON s.id = t.study_id"""
    monkeypatch.setattr(views, "_queries", lambda it: queries(it) | {"history_tags": later})
    rename = 'op.alter_column("study_tags", "tag", new_column_name="label")'
    add_migration(rename, monkeypatch, tmp_path)

    migrate(old)
    with open_file(tmp_path / "new.sqlite") as new:
        migrate(new)
        assert ask(new, "SELECT tag, weight FROM history_tags") == []

    assert ask(old, "SELECT * FROM history_tags") == [(*row, 7) for row in tags] != []


def test_no_view_has_changed_without_a_migration(old):
    def definitions():
        schema = inspect(old.engine)
        return {name: schema.get_view_definition(name).split() for name in schema.get_view_names()}

    before = definitions()
    with old.writing() as session:
        views.create_views(session.connection())

    assert definitions() == before
