"""The API's records as JSON, or a page at a time."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import click
from pydantic import BaseModel

from posterity_cli.terminal import say
from posterity_client.records import AuditEvent, Run

R = TypeVar("R", AuditEvent, Run)


def print_listing(
    tables: Mapping[str, Sequence[BaseModel]],
    *,
    summary: Mapping[str, Any] | None = None,
    warnings: Sequence[str] = (),
) -> None:
    """Print records in the shape that `--json` gives a result."""
    rows = {name: [row.model_dump(mode="json") for row in table] for name, table in tables.items()}
    if summary is None:
        summary = {"count": len(next(iter(rows.values())))}
    click.echo(json.dumps({"summary": summary, "tables": rows, "warnings": warnings}))


def print_page(
    name: str, found: list[R], limit: int, show: Callable[[list[R]], None], *, as_json: bool
) -> None:
    """Print up to `limit` records. One more in `found` means that another page follows."""
    shown, following = found[:limit], found[limit - 1].id if len(found) > limit else None
    if as_json:
        print_listing({name: shown}, summary={"count": len(shown), "next": following})
    elif shown:
        show(shown)
        if following:
            say(f"--before {following} lists the next ones.", aside=True)
