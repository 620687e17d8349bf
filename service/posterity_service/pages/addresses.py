"""Addresses, which hold a page's whole state."""

from typing import Any
from urllib.parse import quote, urlencode

from flask import request
from pydantic import BaseModel
from werkzeug.routing import IntegerConverter

from posterity_service.api.routing import PREFIX


class IdConverter(IntegerConverter):
    """The part of an address that is a row's id. A number too long for that matches no page."""

    regex = "[0-9]{1,15}"


def api(*path: object, **query: Any) -> str:
    """Return the address of one of the API's routes."""
    return _with_query("/".join([PREFIX, *(quote(str(part), safe="@") for part in path)]), query)


def here(**changes: Any) -> str:
    """Return this page's address, with some of its query changed or, by None, removed."""
    return _with_query(quote(request.path, safe="/@"), request.args.to_dict(flat=False) | changes)


def row_id(text: str) -> int:
    """Return an id that a database can hold, or raise `ValueError`."""
    if not 0 < int(text) < 2**53:
        raise ValueError(text)
    return int(text)


def query_for(shape: type[BaseModel]) -> dict[str, Any]:
    """Return those of a request's fields that this page's address fills in."""
    query: dict[str, Any] = {}
    for name, field in shape.model_fields.items():
        if texts := [text for text in request.args.getlist(name) if text.strip()]:
            query[name] = texts if isinstance(field.default, list) else texts[0]
    return query


def _with_query(path: str, query: dict[str, Any]) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "", [""], [])}
    return f"{path}?{urlencode(given, doseq=True, safe=':,@')}" if given else path
