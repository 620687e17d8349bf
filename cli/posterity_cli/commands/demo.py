"""`posterity demo`: three examples through the real API and queue."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from posterity.errors import InputError
from posterity_cli.connecting import connect
from posterity_cli.launch.server import running_server
from posterity_cli.terminal import print_fields, say
from posterity_client import Client, Run, ServerError
from posterity_store.settings import Settings

if TYPE_CHECKING:
    from posterity_client.examples import Example


@click.command("demo")
def command() -> None:
    """Send three examples through the server, and print their results.

    If no server is running, one is started for as long as this takes. The results stay stored.
    """
    was_running = _is_running()
    with _client(was_running) as client:
        # Only now, since a server starts faster from a process that has not loaded NumPy.
        from posterity_cli.printing.runs import show
        from posterity_client.examples import EXAMPLES, STUDY

        runs = [_submit(client, example, STUDY) for example in EXAMPLES]
        for number, (example, run) in enumerate(zip(EXAMPLES, runs, strict=True), 1):
            say(f"{number}. {example.title}", "bold reverse")
            say(example.story)
            say()
            show(client, run, wait=True)
            say()

    posterity = _as_typed()
    say(f"These results are stored in the study {STUDY!r}. To look at them:", "bold")
    starting = {f"{posterity} serve": "starts the server; go on in another terminal"}
    print_fields(
        ({} if was_running else starting)
        | {
            f"{posterity} runs": "lists them",
            f"{posterity} show {runs[0].id} --out results": "writes tables and figures",
        }
    )


def _submit(client: Client, example: "Example", study: str) -> Run:
    if prior := example.prior:
        client.add_prior(prior.name, prior.belief, note=prior.note)
    return client.submit(
        example.kind,
        client.upload(example.table(), study=study, name=example.file_name),
        study=study,
        name=example.name,
        prior=prior.name if prior else None,
        **example.parameters,
    )


def _is_running() -> bool:
    if os.environ.get("POSTERITY_URL"):
        return True  # and if it is not, the user should hear of it
    try:
        with Client() as client:
            client.runs(limit=1)
    except (ServerError, InputError):
        return False
    return True


@contextmanager
def _client(is_running: bool) -> Iterator[Client]:
    if is_running:
        with connect() as client:
            yield client
    else:
        say("Starting a server for the examples.", aside=True)
        with running_server(Settings.from_environment(), port=0) as url, connect(url) as client:
            yield client


def _as_typed() -> str:
    """Return the command's name as it works in the user's shell, where it may not be on PATH."""
    return "posterity" if shutil.which("posterity") else shlex.quote(os.path.relpath(sys.argv[0]))
