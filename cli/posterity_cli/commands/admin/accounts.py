"""The commands that look after accounts. They need the server's settings, and no token."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import click

from posterity.errors import InputError
from posterity_cli.launch.server import sign_in_link
from posterity_cli.opening import open_database
from posterity_cli.options import output
from posterity_cli.printing.records import print_listing
from posterity_cli.terminal import print_table, say
from posterity_client.connection import web_address
from posterity_client.home import ServerInfo
from posterity_client.records import Account, Invitation, readable_size
from posterity_migrations import require_current_schema
from posterity_service.links import PASSWORD_LINK_DAYS
from posterity_service.operations.accounts import accounts, tokens
from posterity_service.operations.accounts.accounts import Admin
from posterity_service.operations.accounts.requests import (
    AccountChange,
    NewAccount,
    TokenRequest,
    typed_quota,
)
from posterity_service.operations.requests import checked
from posterity_store.accounts.users import owner_token
from posterity_store.settings import Settings

commands = click.Group()

_SITE = click.option(
    "--url",
    envvar="POSTERITY_URL",
    help="The server's address, as people reach it.  "
    "[default: https:// and the first of POSTERITY_HOSTS, or else where it is running]",
)


@commands.command()
@click.argument("name")
@click.option("--admin", "is_admin", is_flag=True, help="Make them an administrator.")
@_SITE
def invite(name: str, is_admin: bool, url: str | None) -> None:
    """Create an account, and print a link at which its person chooses a password."""
    new = checked(NewAccount, name=name, is_admin=is_admin)
    with _as_admin() as admin:
        _hand_over(accounts.invite(admin, new, _site(url)))


@commands.command()
@click.argument("name")
@_SITE
def reset_password(name: str, url: str | None) -> None:
    """End a person's password and tokens, and print a link at which they choose a password."""
    with _as_admin() as admin:
        account = accounts.account_named(admin, name)
        _hand_over(accounts.reset_password(admin, account.id, _site(url)))


@commands.command(params=[output.JSON])
def users(as_json: bool) -> None:
    """List the accounts."""
    with _as_admin() as admin:
        _print_accounts(accounts.list_accounts(admin), as_json=as_json)


@commands.command(params=[output.JSON])
@click.argument("name")
@click.option("--admin/--no-admin", "is_admin", default=None, help="Grant or remove the role.")
@click.option(
    "--disable/--enable",
    "is_disabled",
    default=None,
    help="Disabling signs them out and revokes their tokens. Their studies stay.",
)
@click.option("--quota", metavar="SIZE", help="Such as 50GB, or `default`.")
def set_user(name: str, quota: str | None, as_json: bool, **changes: object) -> None:
    """Change a person's role or quota, or disable their account."""
    if quota is not None:
        changes["quota_bytes"] = typed_quota(quota)
    change = checked(AccountChange, **changes)
    with _as_admin() as admin:
        changed = accounts.update_account(admin, accounts.account_named(admin, name).id, change)
    _print_accounts([changed], as_json=as_json)


@commands.command()
@click.argument("name")
def add_user(name: str) -> None:
    """Create an account with no password, as for a pipeline, and print its first token."""
    new = checked(NewAccount, name=name)
    with _as_admin() as admin:
        _print_token(admin, accounts.add_account(admin, new), None)


@commands.command()
@click.argument("name")
@click.option("--label", help="Where it will be used.")
def add_token(name: str, label: str | None) -> None:
    """Print another token for a person. It cannot be shown again."""
    with _as_admin() as admin:
        _print_token(admin, accounts.account_named(admin, name), label)


@commands.command()
@_SITE
def link(url: str | None) -> None:
    """Print a link that signs in the server's owner. It renews their token if that is revoked."""
    settings = Settings.from_environment()
    info = ServerInfo.read(settings.home)
    if info.url is None:
        raise InputError(f"No server is running on {settings.home}. `posterity serve` starts one.")
    with _as_admin() as admin, admin.database.writing_alone() as session:
        token = owner_token(session, info.token)
    if token is None:
        raise InputError("The owner is disabled. `posterity admin set-user owner --enable` helps.")
    if token != info.token:
        ServerInfo(url=info.url, token=token).write(settings.home)
    click.echo(sign_in_link(settings, _site(url)))


@contextmanager
def _as_admin() -> Iterator[Admin]:
    with open_database(settings := Settings.from_environment()) as database:
        require_current_schema(database)
        yield Admin(database, settings)


def _site(url: str | None) -> str:
    settings = Settings.from_environment()
    names = settings.hosts.replace(",", " ").split()
    url = url or (f"https://{names[0]}" if names else ServerInfo.read(settings.home).url)
    if url is None:
        raise InputError("No server is running here. Give the address that it will have as --url.")
    return web_address(url)


def _hand_over(invitation: Invitation) -> None:
    name = invitation.account.name
    say(f"Send this to {name}. It works once, within {PASSWORD_LINK_DAYS} days.", aside=True)
    click.echo(invitation.link)


def _print_token(admin: Admin, account: Account, label: str | None) -> None:
    label = None if label is None else checked(TokenRequest, label=label).label
    click.echo(tokens.create_token_for(admin.database, account.id, label, actor_id=None).token)


def _print_accounts(listed: Sequence[Account], *, as_json: bool) -> None:
    if as_json:
        print_listing({"accounts": listed})
    else:
        print_table(["name", "state", "role", "stored", "quota"], map(_row, listed))


def _row(account: Account) -> list[str]:
    role = "administrator" if account.is_admin else "member"
    quota = readable_size(account.usage.quota_bytes) + " (default)" * (account.quota_bytes is None)
    return [account.name, account.state, role, readable_size(account.usage.used_bytes), quota]
