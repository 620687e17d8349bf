"""Draft a migration from the changed models: `python -m posterity_migrations "What changed"`."""

import sys
import tempfile

from alembic import command
from sqlalchemy import URL

from posterity_migrations.schema import alembic_config, latest_revision, migrate
from posterity_store.database import Database

with tempfile.NamedTemporaryFile() as scratch:
    database = Database(URL.create("sqlite", database=scratch.name))
    migrate(database)
    with database.engine.connect() as connection:
        config = alembic_config(connection)
        number = int(latest_revision()) + 1
        command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
