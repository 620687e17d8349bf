"""`posterity worker`."""

import secrets

import click

from posterity.errors import InputError
from posterity_cli.launch.programs import worker_programs
from posterity_cli.launch.supervisor import Supervisor, until_told_to_stop
from posterity_cli.opening import open_database, open_storage
from posterity_migrations import require_current_schema
from posterity_store import logs
from posterity_store.settings import Settings
from posterity_store.upkeep.installation import require_own_storage
from posterity_worker.broker import prepare_broker


@click.command()
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    help="How many jobs to compute at once, besides one short one.  [default: one for each core]",
)
def command(workers: int | None) -> None:
    """Run more workers, on any machine that has the server's settings."""
    logs.set_up("launcher", "INFO")
    with open_database(settings := Settings.from_environment()) as database:
        require_current_schema(database)
        storage = open_storage(settings)
        try:
            require_own_storage(database, storage)
        except OSError as error:
            advice = "Give this machine the server's POSTERITY_STORAGE_URL."
            raise InputError(f"Cannot work on {storage}: {error.strerror}. {advice}") from None
    prepare_broker(settings)
    # Two containers can have the same host name, home and process id.
    programs = worker_programs(workers, launcher=secrets.token_hex(8))
    with until_told_to_stop(), Supervisor(programs, settings, quiet=False) as supervisor:
        click.echo(f"{len(programs)} workers are running. Press Ctrl-C to stop.")
        supervisor.gave_up.wait()
        raise InputError(
            "The workers have stopped, as the database now belongs to another version of "
            "Posterity. Install that version here, and start them again."
        )
