"""`posterity refresh`: rerun all that rests on an outdated version of a prior."""

import click

from posterity.notation import count_of
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.printing.records import print_listing
from posterity_cli.printing.runs import standing, wait_for
from posterity_cli.terminal import print_table, say
from posterity_client.records import Refresh, Refreshed


@click.command("refresh", params=[output.JSON])
@click.argument("prior")
@click.option("--dry-run", is_flag=True, help="Only list what would be rerun.")
@click.option("--include-pinned", is_flag=True, help="Also those that named it with @VERSION.")
@click.option("--wait", is_flag=True, help="Wait for the new runs.")
def command(prior: str, dry_run: bool, include_pinned: bool, wait: bool, as_json: bool) -> None:
    """Rerun every analysis that rests on an outdated version of PRIOR.

    That includes those that rest on it through earlier runs. Each gains a version.
    """
    with connect() as client:
        done = client.refresh(prior, dry_run=dry_run, include_pinned=include_pinned)
        new = [item.new_run for item in done.items if item.new_run]
        ended = [wait_for(client, client.run(run_id)) for run_id in new] if wait else []
    if as_json:
        print_listing({"runs": done.items}, summary={"prior": done.prior})
    else:
        _print_refresh(done, dry_run=dry_run)
    if faults := [standing(run) for run in ended if run.state != "succeeded"]:
        raise click.ClickException(" ".join(faults))


def _print_refresh(done: Refresh, *, dry_run: bool) -> None:
    if not done.items:
        say(f"None of your analyses rests on a version before {done.prior}.")
        return
    rows = ([str(it.run), it.study, it.name, it.rests_on, _outcome(it)] for it in done.items)
    print_table(["run", "study", "analysis", "rests on", "now"], rows)
    count = count_of(sum(not item.skipped for item in done.items), "analysis", "analyses")
    say(f"{'Would rerun' if dry_run else 'Reran'} {count} under {done.prior}.", "bold")


def _outcome(item: Refreshed) -> str:
    if item.skipped:
        return f"Left as it is. {item.skipped}"
    return f"run {item.new_run}" if item.new_run else "to be rerun"
