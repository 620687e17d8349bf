"""`posterity verify`: recompute a stored run, and report any difference."""

from collections.abc import Sequence

import click
from pydantic import BaseModel

from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.printing.records import print_listing
from posterity_cli.terminal import print_table, progress_bar, say
from posterity_client import Client
from posterity_client.records import Verification

_VERDICTS = {
    "identical": "gives exactly what is stored",
    "within rounding": "gives what is stored, apart from rounding",
    "different": "does not give what is stored",
}


@click.command("verify", params=[output.JSON])
@click.argument("run_id", metavar="ID", type=int)
def command(run_id: int, as_json: bool) -> None:
    """Recompute a stored run on the server, and report any difference. No version is added.

    A difference beyond rounding ends the command with status 1.
    """
    with connect() as client:
        done = _verify(client, run_id)
    if done.verdict is None:
        reason = done.error or "It was cancelled."
        raise click.ClickException(f"Run {run_id} could not be recomputed. {reason}")
    if as_json:
        tables: dict[str, Sequence[BaseModel]] = {
            "differences": done.differences,
            "software": done.software,
        }
        print_listing(tables, summary=done.model_dump(mode="json", exclude=set(tables)))
    else:
        if done.differences:
            print_table(["where", "how"], ([one.place, one.text] for one in done.differences))
        for change in done.software:
            say(f"Note: {change.name} was {change.before}, and is now {change.after}.", "yellow")
        say(f"Recomputing run {run_id} {_VERDICTS[done.verdict]}.", "bold")
    if done.verdict == "different":
        click.get_current_context().exit(1)


def _verify(client: Client, run_id: int) -> Verification:
    latest = None

    def follow(now: Verification) -> None:
        nonlocal latest
        latest = now
        if not now.finished:
            report(now.progress, now.activity or "Waiting for a worker")

    try:
        with progress_bar() as report:
            return client.verify(run_id, on_progress=follow)
    except KeyboardInterrupt:
        if latest and not latest.finished:  # its only product is this command's answer
            client.cancel_verification(latest.id)
        raise
