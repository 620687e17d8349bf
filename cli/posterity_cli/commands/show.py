"""`posterity show`: a stored run and its result."""

from typing import Any

import click

from posterity.errors import InputError
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.printing.records import print_listing
from posterity_cli.printing.runs import show
from posterity_cli.terminal import say
from posterity_client.records import Methods


@click.command("show", params=[*output.FOR_A_STORED_RUN, output.DETAILS])
@click.argument("run_id", metavar="ID", type=int)
@click.option("--methods", "text", flag_value="methods", help="Only its methods paragraph.")
@click.option("--command", "text", flag_value="command", help="Only its request, as a command.")
@click.option("--python", "text", flag_value="python", help="Only its request, as Python.")
def command(run_id: int, text: str | None, **showing: Any) -> None:
    """Show a run: what it was computed from, how far it is, and its result."""
    with connect() as client:
        if not text:
            show(client, client.run(run_id), **showing)
            return
        if showing["out"] or showing["wait"]:
            raise InputError(f"--{text} goes with neither --out nor --wait.")
        written = client.methods(run_id) if text == "methods" else client.recipe(run_id)
    if showing["as_json"]:
        print_listing({}, summary=written.model_dump())
    elif isinstance(written, Methods):
        say(written.paragraph)
        for reference in written.references:
            say()
            say(reference)
    else:
        click.echo(getattr(written, text).rstrip())
