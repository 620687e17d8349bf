"""`posterity runs`: the history."""

from typing import Any, get_args

import click

from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.options.scope import SCOPE
from posterity_cli.printing.records import print_page
from posterity_cli.printing.runs import print_runs
from posterity_cli.terminal import say
from posterity_client import State


@click.command("runs", params=[*SCOPE, output.JSON])
@click.option("--name", help="Only the versions of this analysis.")
@click.option("--state", type=click.Choice(get_args(State)), help="Only those in this state.")
@click.option("--search", metavar="TEXT", help="Only those whose name or headline holds this.")
@click.option("--limit", type=click.IntRange(min=1), default=50, show_default=True, help="At most.")
def command(as_json: bool, limit: int, **filters: Any) -> None:
    """List the server's runs, newest first."""
    with connect() as client:
        runs = client.runs(limit=limit + 1, **filters)
    print_page("runs", runs, limit, print_runs, as_json=as_json)
    if not (runs or as_json):
        say("There are no such runs. `posterity submit` makes one.")
