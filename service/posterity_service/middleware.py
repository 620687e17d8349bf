"""What every request passes before its route: a trusted proxy's word, and a check of the schema."""

from collections.abc import Iterable
from ipaddress import ip_address, ip_network
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException, ServiceUnavailable
from werkzeug.middleware.proxy_fix import ProxyFix

from posterity_migrations.schema import latest_revision
from posterity_service.api import health
from posterity_service.pages import assets
from posterity_store.database import Database, SchemaChangedError
from posterity_store.settings import Settings

_MIGRATED = (
    "The server's database now belongs to another version of Posterity. "
    "Its administrator must install that version, and start the server again."
)


def trust_proxies(app: Flask, settings: Settings) -> None:
    """Take the client's address, the scheme and the host from the proxies in the settings.

    Anyone can send those headers, so nobody else is heard.
    """
    named = settings.trusted_proxies.replace(",", " ").split()
    networks = [ip_network(network, strict=False) for network in named]
    direct = app.wsgi_app
    proxied = ProxyFix(direct, x_for=1, x_proto=1, x_host=1)  # the last entry is the proxy's own

    def by_peer(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        trusted = any(ip_address(environ["REMOTE_ADDR"]) in network for network in networks)
        return (proxied if trusted else direct)(environ, start_response)

    app.wsgi_app = by_peer  # type: ignore[method-assign]


def refuse_once_migrated(app: Flask, database: Database) -> None:
    """Refuse to serve a database that another version of Posterity has migrated meanwhile.

    Its rows may mean something else now, and so may the rules of who sees them. Call this before
    any guard that reads the database is installed.
    """
    database.keep_to_schema(latest_revision())  # for a request that began before the migration

    @app.before_request
    def require_same_schema() -> None:
        if not assets.is_asked_for() and request.blueprint != health.api.name:
            with database.reading() as session:
                database.require_same_schema(session)

    @app.errorhandler(SchemaChangedError)
    def refuse(error: SchemaChangedError) -> HTTPException | ResponseReturnValue:
        return app.handle_http_exception(ServiceUnavailable(_MIGRATED))
