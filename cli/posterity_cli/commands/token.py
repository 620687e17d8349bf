"""`posterity token`: your own API tokens."""

from collections.abc import Sequence

import click

from posterity.errors import InputError, suggest
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.printing.records import print_listing
from posterity_cli.terminal import print_table, say
from posterity_client.records import ApiToken


@click.group("token")
def command() -> None:
    """Make, list and revoke your API tokens."""


@command.command("add", params=[output.JSON])
@click.argument("label")
def add(label: str, as_json: bool) -> None:
    """Print a new token, which cannot be shown again. LABEL says where it will be used."""
    with connect() as client:
        made = client.create_token(label)
    if as_json:
        print_listing({"tokens": [made]})
    else:
        click.echo(made.token)


@command.command("list", params=[output.JSON])
def list_tokens(as_json: bool) -> None:
    """List your tokens, newest first."""
    with connect() as client:
        tokens = client.tokens()
    if as_json:
        print_listing({"tokens": tokens})
    else:
        print_table(["id", "label", "made", "last used"], map(_row, tokens))


@command.command("revoke")
@click.argument("which", metavar="LABEL|ID")
def revoke(which: str) -> None:
    """End a token for good."""
    with connect() as client:
        revoked = client.revoke_token(_pick(client.tokens(), which).id)
    say(f"Token {revoked.id} is revoked.")


def _pick(tokens: Sequence[ApiToken], which: str) -> ApiToken:
    match [token for token in tokens if which in (token.label, str(token.id))]:
        case [token]:
            return token
        case []:
            hint = suggest(which, (token.label or str(token.id) for token in tokens))
            raise InputError(f"You have no token {which!r}. {hint}")
        case several:
            each = " or ".join(f"{token.id} ({token.label!r})" for token in several)
            raise InputError(f"{which!r} could mean token {each}.")


def _row(token: ApiToken) -> list[str]:
    made, used = (
        f"{moment.astimezone():%Y-%m-%d %H:%M}" if moment else "never"
        for moment in (token.created_at, token.last_used_at)
    )
    return [str(token.id), token.label, made, used]
