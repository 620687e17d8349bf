"""Stored runs: one in full, several side by side, or a list of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import pyarrow as pa

from posterity.kind import Listing
from posterity.kinds import get_kind
from posterity.notation import format_value
from posterity.result import as_arrow
from posterity.tables.writing import TableFormat
from posterity_cli.printing.results import print_json, print_report
from posterity_cli.printing.side_by_side import FINDINGS_SHOWN, print_side_by_side, stacked
from posterity_cli.result_folders import fetch_folder, folder_for
from posterity_cli.terminal import print_fields, print_table, progress_bar, say
from posterity_client import Client, Run
from posterity_client.recipes import labels


def show(
    client: Client,
    run: Run,
    *,
    wait: bool,
    as_json: bool = False,
    out: Path | None = None,
    table_format: TableFormat = "csv",
    details: bool = False,
) -> None:
    """Print a run. To wait for one that does not succeed is to end with status 1."""
    if wait := wait or out is not None:
        run = wait_for(client, run)
    succeeded = run.state == "succeeded"
    if out and succeeded:
        fetch_folder(out, client, run.id, table_format)
    if as_json:
        print_json(run.model_dump(mode="json"), client.result(run.id) if succeeded else None)
    else:
        _print_run(client, run, details=details)
    if wait and not succeeded:
        raise click.ClickException(standing(run))


def compare(
    client: Client,
    runs: Sequence[Run],
    *,
    wait: bool,
    as_json: bool,
    out: Path | None,
    table_format: TableFormat,
) -> None:
    """Print runs beside each other. If one has ended without a result, end with status 1."""
    if wait or out:
        runs = [wait_for(client, run) for run in runs]
    for run in runs:
        if run.finished and run.state != "succeeded":
            raise click.ClickException(standing(run))
    ids, fields = [run.id for run in runs], {"runs": [run.model_dump(mode="json") for run in runs]}
    if not all(run.finished for run in runs):
        if as_json:
            print_json(fields | {"summary": {}, "warnings": []}, None)
        else:
            typed = " ".join(map(str, ids))
            say(f"The runs are under way. `posterity compare {typed} --wait` shows their answers.")
        return
    answers = client.side_by_side(ids, limit=FINDINGS_SHOWN)
    by_label = dict(zip(answers.labels, ids, strict=True))
    for position, (label, run_id) in enumerate(by_label.items(), 1):
        if out:
            fetch_folder(folder_for(out, position, label), client, run_id, table_format)
    if as_json:
        print_json(fields, stacked({label: client.result(one) for label, one in by_label.items()}))
    else:
        say(f"Runs {', '.join(map(str, ids))} ({runs[0].kind})", "bold")
        print_side_by_side(get_kind(runs[0].kind), answers.model_dump())


def print_runs(runs: Sequence[Run]) -> None:
    headings = ("id", "study", "analysis", "version", "kind", "prior", "state", "submitted")
    numeric = [heading in ("id", "version") for heading in headings]
    print_table(headings, map(_row, runs), numeric=numeric)


def _row(run: Run) -> tuple[str, ...]:
    return (
        str(run.id),
        run.study,
        run.name,
        str(run.version),
        run.kind,
        run.prior_name or (labels([run.prior])[0] if run.prior else ""),
        f"{run.standing}, {run.progress:.0%}" if run.state == "running" else run.state,
        f"{run.created_at.astimezone():%Y-%m-%d %H:%M}",
    )


def wait_for(client: Client, run: Run) -> Run:
    """Return a run once it has ended, and show its progress meanwhile."""
    if run.finished:
        return run
    try:
        with progress_bar() as report:
            return client.wait(
                run.id,
                on_progress=lambda now: now.finished or report(now.progress, now.doing),
            )
    except KeyboardInterrupt:
        say(f"Run {run.id} goes on. `posterity cancel {run.id}` stops it.", aside=True)
        raise


def standing(run: Run) -> str:
    if run.state == "failed":
        return f"Run {run.id} failed: {run.error}"
    if run.state in ("cancelled", "erased"):
        return f"Run {run.id} was {run.state}."
    now = "queued" if run.state == "queued" else f"{run.progress:.0%} done"
    return f"Run {run.id} is {now}. `posterity show {run.id} --wait` follows it."


def _print_run(client: Client, run: Run, *, details: bool) -> None:
    say(f"Run {run.id}: {run.name}, version {run.version} ({run.kind}, {run.standing})", "bold")
    print_fields(_inputs(run))
    for erasure in run.erasures:
        say(erasure, "yellow")
    say()
    if run.state != "succeeded":
        say(standing(run))
        return

    def first_rows(listing: Listing, n_rows: int, strongest: bool) -> pa.Table:
        rows = client.rows(run.id, listing.table, limit=n_rows, strongest_first=strongest)
        return as_arrow(rows)

    head = run.model_dump() | {"summary": _without_inputs(run)}
    print_report(get_kind(run.kind), head, run.table_sizes, first_rows, details=details)


def _without_inputs(run: Run) -> dict[str, Any]:
    """Return a run's summary, less the file and the prior that stand above it."""
    above = [file.name for file in run.files.values()]
    above += [run.prior.describe()] if run.prior else []
    return {name: value for name, value in run.summary.items() if value not in above}


def _inputs(run: Run) -> dict[str, str]:
    inputs = {"study": run.study} | {slot: file.reference for slot, file in run.files.items()}
    if run.prior:
        described = run.prior.describe()
        inputs["prior"] = f"{run.prior_name} ({described})" if run.prior_name else described
    if run.earlier:
        inputs["builds on"] = format_value(run.earlier)
    if run.learned_prior_name:
        inputs["saved as prior"] = run.learned_prior_name
    if run.withheld_tables:
        inputs["withheld with the data"] = ", ".join(run.withheld_tables)
    inputs["submitted"] = f"{run.created_at.astimezone():%Y-%m-%d %H:%M} by {run.author}"
    return inputs
