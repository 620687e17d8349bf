"""`posterity submit`: an analysis on the server."""

from typing import Any

import click
import pandas as pd

from posterity.errors import InputError
from posterity.kind import Kind
from posterity.result import Result
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.options.arguments import prior_or_name
from posterity_cli.options.of_kinds import KindGroup, Request, batch_options
from posterity_cli.printing.batches import show_batch
from posterity_cli.printing.results import print_check, print_json
from posterity_cli.printing.runs import compare, show
from posterity_client.records import Preview

_FILING: list[click.Parameter] = [
    click.Option(["--study"], required=True, help="Yours, made if it is new, or OWNER/NAME."),
    click.Option(["--name"], help="The analysis's name. One that is in use gains a version."),
    click.Option(["--tag", "tags"], multiple=True, help="A tag for the study. May be repeated."),
]
_SAVING: list[click.Parameter] = [
    click.Option(
        ["--save-prior-as"],
        metavar="NAME",
        help="The stored prior that gains a version. By default it has the analysis's name.",
    ),
    click.Option(["--no-save-prior"], is_flag=True, help="Learn the prior, but do not store it."),
]


def submit(
    kind: Kind[Any],
    request: Request,
    *,
    study: str,
    name: str | None,
    tags: tuple[str, ...],
    check: bool,
    each: str | None = None,
    save_prior_as: str | None = None,
    no_save_prior: bool = False,
    details: bool = False,
    **showing: Any,
) -> None:
    """Send an analysis to the server, which keeps it with its data and its prior.

    A FILE is a path, or a dataset of the study as NAME or NAME@VERSION.
    """
    kind.parse(request.parameters)  # a slip in an option should not cost a long upload
    priors = [prior_or_name(text) for text in request.priors]
    data, request = request.apart(each) if each else ([], request)
    asked = {"study": study, "name": name, **request.keywords(), **request.parameters}
    if check and (len(priors) > 1 or showing["out"] or each):
        raise InputError("On a server, --check takes one --prior, and no --out or --each.")
    with connect() as client:
        if tags and not check:
            client.create_study(study, tags=tags)
        if len(priors) > 1:
            compare(client, client.submit_under_each(kind.name, priors=priors, **asked), **showing)
            return
        saving = {"save_prior": not no_save_prior, "save_prior_as": save_prior_as}
        asked |= {"prior": priors[0] if priors else None, **saving}
        if check:
            _print_preview(kind, client.preview(kind.name, **asked), as_json=showing["as_json"])
        elif each:
            show_batch(client, client.submit_each(kind.name, data, each=each, **asked), **showing)
        else:
            show(client, client.submit(kind.name, **asked), details=details, **showing)


def _print_preview(kind: Kind[Any], seen: Preview, *, as_json: bool) -> None:
    tables = {name: pd.DataFrame(rows) for name, rows in seen.tables.items()}
    result = Result(
        headline=seen.headline, summary=seen.summary, tables=tables, warnings=seen.warnings
    )
    if as_json:
        print_json({"kind": kind.name}, result)
    else:
        print_check(kind, result)


def _options(kind: Kind[Any]) -> list[click.Parameter]:
    saving = _SAVING if kind.makes_prior else []
    showing = [output.CHECK, *output.FOR_A_STORED_RUN, *([output.DETAILS] if kind.details else [])]
    return [*_FILING, *saving, *batch_options(kind), *showing]


command = KindGroup("submit", submit, _options)
