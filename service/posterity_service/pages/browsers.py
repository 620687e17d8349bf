"""Telling one browser from another before it has signed in, so that each has its own guesses."""

import ipaddress
from datetime import timedelta

from flask import current_app, request
from werkzeug.wrappers import Response

from posterity_service.operations.accounts.signing_in import Browser

_MARK_LIFE = timedelta(days=365)


def this_browser() -> Browser:
    return Browser(_address(), request.cookies.get(_cookie_name(), ""))


def leave_mark(response: Response, mark: str) -> None:
    """Give a browser a cookie that, unlike its session's, outlasts signing out."""
    response.set_cookie(
        _cookie_name(),
        mark,
        max_age=_MARK_LIFE,
        secure=request.is_secure,
        httponly=True,
        samesite="Strict",
    )


def _address() -> str:
    try:
        address = ipaddress.ip_address(request.remote_addr or "")
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    # One IPv6 machine can use any address of its network.
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def _cookie_name() -> str:
    return f"{current_app.config['SESSION_COOKIE_NAME']}-browser"
