"""`posterity serve`."""

import sys

import click

from posterity_cli.launch.server import running_server, sign_in_link
from posterity_cli.launch.supervisor import until_told_to_stop
from posterity_client.home import ServerInfo
from posterity_service.links import LINK_MINUTES
from posterity_store import logs
from posterity_store.settings import Settings


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 picks a free one.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=0),
    help="How many jobs to compute at once, besides one short one; 0 leaves all to "
    "`posterity worker`.  [default: one for each core]",
)
def command(host: str, port: int, workers: int | None) -> None:
    """Run the web server and its workers."""
    logs.set_up("launcher", "INFO")
    settings = Settings.from_environment()
    with (
        until_told_to_stop() as wait,
        running_server(settings, host=host, port=port, workers=workers, quiet=False) as url,
    ):
        click.echo(f"Posterity is running at {url}")
        # Anything but a terminal is someone's log, where a link that signs in must never go.
        if sys.stdout.isatty() and ServerInfo.read(settings.home).token:
            click.echo(f"  Open: {sign_in_link(settings, url)}")
            click.echo(f"        (this link signs you in, and lasts for {LINK_MINUTES} minutes)")
        else:
            click.echo("  To sign in as its owner, run `posterity admin link`.")
        click.echo(f"  API:  {url}/api/v1/swagger")
        click.echo(f"  Home: {settings.home}")
        click.echo("Press Ctrl-C to stop. Unfinished runs go on at the next start.")
        wait()
