"""`posterity study`: studies, and who they are shared with."""

from collections.abc import Sequence
from typing import Any, Literal

import click

from posterity.errors import InputError
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.printing.records import print_listing
from posterity_cli.terminal import print_table, say
from posterity_client import LAB, Share, Study

_WHO = [
    click.Argument(["study"]),
    click.Argument(["people"], nargs=-1, metavar="[PERSON]..."),
    click.Option(["--lab"], is_flag=True, help="Everyone who has an account, now or later."),
]


@click.group("study")
def command() -> None:
    """Describe, tag, share and archive studies. A colleague's is called OWNER/NAME."""


@command.command("add", params=[output.JSON])
@click.argument("name")
@click.option("--description", default="", help="What the study is about.")
@click.option("--tag", "tags", multiple=True, help="May be repeated.")
def add(name: str, as_json: bool, **fields: Any) -> None:
    """Create a study. Submitting to a new name also does."""
    with connect() as client:
        _print_studies([client.create_study(name, **fields)], as_json=as_json)


@command.command("set", params=[output.JSON])
@click.argument("study")
@click.option("--description", help="Replaces the study's own.")
@click.option("--tag", "add_tags", multiple=True, help="A tag to add. May be repeated.")
@click.option("--untag", "remove_tags", multiple=True, help="A tag to remove. May be repeated.")
@click.option("--name", help="A new name.")
def change(study: str, as_json: bool, **changes: Any) -> None:
    """Change a study's description, tags or name."""
    with connect() as client:
        _print_studies([client.update_study(study, **changes)], as_json=as_json)


@command.command("list", params=[output.JSON])
@click.option("--tag", help="Only those with this tag.")
@click.option("--archived", is_flag=True, help="Archived ones too.")
def list_studies(as_json: bool, **filters: Any) -> None:
    """List your studies and those shared with you, newest first."""
    with connect() as client:
        _print_studies(client.studies(**filters), as_json=as_json)


@command.command("archive", params=[output.JSON])
@click.argument("study")
def archive(study: str, as_json: bool) -> None:
    """Keep a study out of lists and searches, and close it to new work. Nothing is deleted."""
    with connect() as client:
        _print_studies([client.update_study(study, archived=True)], as_json=as_json)


@command.command("unarchive", params=[output.JSON])
@click.argument("study")
def unarchive(study: str, as_json: bool) -> None:
    """Bring an archived study back."""
    with connect() as client:
        _print_studies([client.update_study(study, archived=False)], as_json=as_json)


@command.command("share", params=[*_WHO, output.JSON])
@click.option("--edit", is_flag=True, help="They may also upload, submit and cancel.")
@click.option("--data", is_flag=True, help="They may also read the rows of its datasets.")
def share(study: str, edit: bool, data: bool, as_json: bool, **who: Any) -> None:
    """Let people see a study's results. This replaces any share that they had."""
    role: Literal["reader", "editor"] = "editor" if edit else "reader"
    named = _named(**who)
    with connect() as client:
        for name in named:
            shares = client.share(study, name, role=role, data=data)
    _print_shares(shares, as_json=as_json)


@command.command("unshare", params=[*_WHO, output.JSON])
def unshare(study: str, as_json: bool, **who: Any) -> None:
    """Withdraw shares, at once."""
    named = _named(**who)
    with connect() as client:
        for name in named:
            shares = client.unshare(study, name)
    _print_shares(shares, as_json=as_json)


@command.command("shares", params=[output.JSON])
@click.argument("study")
def list_shares(study: str, as_json: bool) -> None:
    """List who a study of yours is shared with."""
    with connect() as client:
        _print_shares(client.shares(study), as_json=as_json)


@command.command("hand-over", params=[output.JSON])
@click.argument("study")
@click.argument("person")
def hand_over(study: str, person: str, as_json: bool) -> None:
    """Make someone else a study's owner. You stay on as an editor, until they decide otherwise."""
    with connect() as client:
        _print_studies([client.hand_over(study, person)], as_json=as_json)


def _named(people: Sequence[str], lab: bool) -> list[str]:
    if not (people or lab):
        raise InputError("Name at least one PERSON, or give --lab.")
    return [*people, LAB] if lab else [*people]


def _print_studies(studies: Sequence[Study], *, as_json: bool) -> None:
    if as_json:
        print_listing({"studies": studies})
    elif studies:
        rows = (
            [study.address, _standing(study), ", ".join(study.tags), study.description]
            for study in studies
        )
        print_table(["study", "you are", "tags", "description"], rows)
    else:
        say("There are no studies. `posterity submit` makes one.")


def _standing(study: Study) -> str:
    data = ", with data" if study.may_read_data and study.role != "owner" else ""
    return study.role + data + (" (archived)" if study.archived else "")


def _print_shares(shares: Sequence[Share], *, as_json: bool) -> None:
    if as_json:
        print_listing({"shares": shares})
    elif shares:
        rows = (
            ["the whole lab" if one.who == LAB else one.who, one.role, "yes" if one.data else "no"]
            for one in shares
        )
        print_table(["shared with", "as", "raw data"], rows)
    else:
        say("It is shared with nobody.")
