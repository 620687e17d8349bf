"""Refusing to serve a database that another version of Posterity has migrated meanwhile.

Its rows may mean something else now, and so may the rules of who sees them.
"""

from flask import Flask, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, ServiceUnavailable

from posterity_migrations.schema import latest_revision
from posterity_service.api import health
from posterity_store.database import Database, SchemaChangedError

_MIGRATED = (
    "The server's database now belongs to another version of Posterity. "
    "Its administrator must install that version, and start the server again."
)


def refuse_once_migrated(app: Flask, database: Database) -> None:
    """Call this before any guard that reads the database is installed."""
    database.keep_to_schema(latest_revision())  # for a request that began before the migration

    @app.before_request
    def require_same_schema() -> None:
        is_asset = str(request.endpoint).endswith(".static")
        if not is_asset and request.blueprint != health.api.name:
            with database.reading() as session:
                database.require_same_schema(session)

    @app.errorhandler(SchemaChangedError)
    def refuse(error: SchemaChangedError) -> HTTPException | ResponseReturnValue:
        return app.handle_http_exception(ServiceUnavailable(_MIGRATED))
