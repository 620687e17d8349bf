"""`posterity admin`: what is done on the database itself, with the server's settings."""

import click

from posterity_cli.commands.admin import accounts, upkeep

command = click.Group(
    commands={**accounts.commands.commands, **upkeep.commands.commands},
    help="Look after a server: its accounts, schema and backups.",
)
