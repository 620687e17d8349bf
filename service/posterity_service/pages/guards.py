"""What stands between a request and a page. A page needs a sign-in unless it is listed here."""

import hashlib
import ipaddress
from urllib.parse import urlsplit

from flask import Flask, Response, current_app, g, redirect, request, url_for
from flask.sessions import SecureCookieSessionInterface
from flask_wtf.csrf import CSRFError, CSRFProtect
from werkzeug.exceptions import BadRequest
from werkzeug.wrappers import Response as AnyResponse

from posterity_service.api.routing import PREFIX
from posterity_service.context import lab
from posterity_service.links import secret_key
from posterity_service.operations.accounts.signing_in import SESSION_LIFE
from posterity_service.pages import assets
from posterity_service.pages.forms import once
from posterity_service.pages.views import signing_in
from posterity_store.settings import Settings

_PROBES = ("/healthz", "/readyz", "/metrics")
_OPEN_PAGES = ("signing_in.sign_in", "signing_in.follow_link", "signing_in.welcome")
_MOST_TYPED_BYTES = 32 * 2**20  # about a million pasted cells
_MOST_ANONYMOUS_BYTES = 2**16

_PAGE_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_FILE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
# Swagger UI starts from an inline script of its own. It shows nothing that users have written.
_SWAGGER_POLICY = "default-src 'self' 'unsafe-inline' data:; frame-ancestors 'none'"


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def install(app: Flask, settings: Settings) -> None:
    key = secret_key(settings.home)
    app.session_interface = _Sessions()
    app.config.update(
        SECRET_KEY=key,
        # Browsers share cookies between ports, and two servers must not sign each other out.
        SESSION_COOKIE_NAME=f"posterity-{hashlib.sha256(key.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SESSION_LIFE,
        WTF_CSRF_CHECK_DEFAULT=False,  # the API has tokens, so only `_guard` checks
        WTF_CSRF_TIME_LIMIT=None,  # a form that was left open overnight loses nothing
        HOSTS={"localhost", *settings.hosts.casefold().replace(",", " ").split()},
    )
    CSRFProtect(app)
    signing_in.logins.init_app(app, add_context_processor=False)
    once.install(app)
    app.before_request(_guard)
    app.after_request(_add_policy)


def is_for_a_program() -> bool:
    """Return whether the request is one of the API's, and not for a page."""
    return request.path.startswith(f"{PREFIX}/") or request.path in _PROBES


def _guard() -> AnyResponse | None:
    if request.path in _PROBES:
        return None
    _check_host()
    if assets.is_asked_for():
        return None
    # Reading the API needs no token from a browser, so that a page can link to its JSON.
    if not is_for_a_program() or request.method in ("GET", "HEAD"):
        signing_in.recognize()
    if is_for_a_program():
        return None
    return _guard_page()


def _guard_page() -> AnyResponse | None:
    is_within_limits = _limit_size()
    if is_within_limits and (answer := once.earlier_answer()):
        return answer
    if "visitor" not in g and request.endpoint not in _OPEN_PAGES:
        page = request.full_path.rstrip("?") if request.method == "GET" else "/"
        return redirect(url_for("signing_in.sign_in", next=None if page == "/" else page))
    _check_form()
    # Two sign-ins do no harm, and a flood of guesses must not write to the database.
    return once.begin(alone=request.endpoint != "signing_in.sign_in")


def _check_host() -> None:
    """Refuse a name that is not ours, as another site's would be if it were pointed at us."""
    name = urlsplit(f"//{request.host}").hostname or ""
    try:
        ipaddress.ip_address(name)
    except ValueError:
        if name not in current_app.config["HOSTS"]:
            message = f"This server does not go by {name!r}. If it should, set POSTERITY_HOSTS."
            raise BadRequest(message) from None


def _limit_size() -> bool:
    """Set how much of this request may be read, and return whether that is all of it."""
    most = lab().settings.max_upload_bytes + _MOST_TYPED_BYTES
    takes_files = "visitor" in g and request.mimetype == "multipart/form-data"
    typed = _MOST_TYPED_BYTES if "visitor" in g else _MOST_ANONYMOUS_BYTES
    request.max_content_length = most if takes_files else typed
    request.max_form_memory_size = _MOST_TYPED_BYTES
    return (request.content_length or 0) <= request.max_content_length


def _check_form() -> None:
    try:
        current_app.extensions["csrf"].protect()
    except CSRFError:
        message = "That form was not from this sign-in. Go back, reload the page and send it again."
        raise BadRequest(message) from None
    if any("\0" in text for texts in request.values.listvalues() for text in texts):
        raise BadRequest("The request's text holds a NUL character.")


def _add_policy(response: Response) -> Response:
    policy = _PAGE_POLICY if response.mimetype == "text/html" else _FILE_POLICY
    if request.path == f"{PREFIX}/swagger":
        policy = _SWAGGER_POLICY
    response.headers["Content-Security-Policy"] = policy
    response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
    response.headers["Referrer-Policy"] = "same-origin"
    response.headers["X-Content-Type-Options"] = "nosniff"
    if assets.is_asked_for() and response.status_code < 400:
        response.headers["Cache-Control"] = assets.KEPT_FOR_GOOD
    elif not response.cache_control.no_store:
        response.headers["Cache-Control"] = "private, no-cache"
    return response
