"""`posterity lineage`: what something rests on, and what rests on it."""

from collections.abc import Iterator, Sequence

import click

from posterity.errors import InputError
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.options.arguments import run_or_prior
from posterity_cli.printing.records import print_listing
from posterity_cli.terminal import say
from posterity_client import Client
from posterity_client.records import Lineage, Relative


@click.command("lineage", params=[output.JSON])
@click.argument("text", metavar="ID|NAME[@VERSION]")
@click.option("--dataset-of", "study", metavar="STUDY", help="NAME is this study's dataset.")
def command(text: str, study: str | None, as_json: bool) -> None:
    """Show what a run, a prior or a dataset rests on, and what rests on it."""
    with connect() as client:
        found = _lineage(client, text, study)
    notes = [] if found.is_complete else ["There are more than are listed."]
    if as_json:
        tables = {"upstream": found.upstream, "downstream": found.downstream}
        print_listing(tables, summary=found.subject.model_dump(), warnings=notes)
        return
    say(_line(found.subject), "bold")
    for heading, relatives in (("Rests on", found.upstream), ("Leads to", found.downstream)):
        say()
        say(f"{heading}:" if relatives else f"{heading} nothing that you may see.")
        for relative in _as_tree(relatives, found.subject):
            say("  " * relative.distance + _line(relative))
    for note in notes:
        say(f"Note: {note}", "yellow")


def _lineage(client: Client, text: str, study: str | None) -> Lineage:
    if study is None:
        subject = run_or_prior(text)
        return client.lineage(subject) if isinstance(subject, int) else client.lineage(prior=text)
    for dataset in client.datasets(study=study):
        if text in (dataset.name, dataset.reference):
            return client.lineage(dataset=dataset.id)
    raise InputError(f"The study {study!r} has no dataset {text!r}.")


def _as_tree(relatives: Sequence[Relative], root: Relative) -> Iterator[Relative]:
    """Yield each relative after the one through which it is reached."""
    waiting = [root]
    while waiting:
        if (last := waiting.pop()) is not root:
            yield last
        place = (last.label, last.distance + 1)
        waiting += [one for one in reversed(relatives) if (one.through, one.distance) == place]


def _line(relative: Relative) -> str:
    if relative.type == "run":
        about = f"{relative.kind} in {relative.study}, {relative.state}"
        return f"{relative.label}: {relative.name}, version {relative.version} ({about})"
    return f"{relative.label} (in {relative.study})" if relative.study else relative.label
