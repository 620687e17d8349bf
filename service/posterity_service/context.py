"""Who is asking, and of which lab: what the API's routes and the pages both start from."""

from flask import Response, current_app, g

from posterity_service.operations.accounts.accounts import Admin
from posterity_service.operations.lab import Caller, Lab


def lab() -> Lab:
    attached: Lab = current_app.extensions["lab"]
    return attached


def caller() -> Caller:
    """Return the lab as the user who sent this request may use it."""
    return lab().caller(g.user_id)


def admin() -> Admin:
    """Return the user who sent this request, for an operation that is for administrators."""
    return Admin(lab().database, lab().settings, g.user_id)


def shown_once(response: Response) -> Response:
    """Keep an answer that holds a secret out of every cache."""
    response.cache_control.no_store = True
    return response
