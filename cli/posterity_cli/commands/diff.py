"""`posterity diff`: what changed between two runs or two priors."""

from collections.abc import Sequence
from typing import Any

import click

from posterity.columns import Columns, Log10, format_cell, plain_name
from posterity.kind import Kind
from posterity.kinds import get_kind
from posterity.saved.changes import Change, RowChange, TableChanges
from posterity_cli.connecting import connect
from posterity_cli.options import output
from posterity_cli.options.arguments import run_or_prior
from posterity_cli.printing.records import print_listing
from posterity_cli.printing.results import ROWS_SHOWN, title_of
from posterity_cli.terminal import print_table, say
from posterity_client.records import Diff

_SECTIONS = ("inputs", "prior", "settings", "software", "summary")
_MOST_COLUMNS = 4


@click.command("diff", params=[output.JSON])
@click.argument("first", metavar="FIRST")
@click.argument("second", required=False)
def command(first: str, second: str | None, as_json: bool) -> None:
    """Show what changed between two runs, or two priors.

    Each is a run's id, or a prior as NAME@VERSION. One alone is compared with its previous version.
    """
    with connect() as client:
        sides = [run_or_prior(text) for text in (first, second) if text is not None]
        diff = client.diff(*sides)
        kinds = [get_kind(client.run(side).kind) for side in sides if isinstance(side, int)]
    if as_json:
        tables = {name: getattr(diff, name) for name in (*_SECTIONS, "findings")}
        summary = {"before": diff.before, "after": diff.after}
        print_listing(tables, summary=summary, warnings=diff.notes)
        return
    _print_changes(diff, {name: it for kind in kinds for name, it in kind.columns.items()})
    for changed in diff.findings:
        say()
        _print_findings(kinds[-1], changed)
    for note in diff.notes:
        say(f"Note: {note}", "yellow")


def _print_changes(diff: Diff, columns: Columns) -> None:
    rows = [
        [section, plain_name(columns, change.name), *_both_sides(columns, change)]
        for section in _SECTIONS
        for change in getattr(diff, section)
    ]
    if rows:
        print_table(["in", "what", diff.before, diff.after], rows)
    else:
        say(f"No input, setting or summary value differs between {diff.before} and {diff.after}.")


def _both_sides(columns: Columns, change: Change) -> list[str]:
    """Return a change's values as a reader sees them, or in full if they would look the same."""
    values = (change.before, change.after)
    short = [format_cell(columns, change.name, value) for value in values]
    if short[0] != short[1]:
        return short
    is_logarithm = isinstance(columns.get(change.name), Log10)
    return [f"10^{value}" if is_logarithm else str(value) for value in values]


def _print_findings(kind: Kind[Any], changed: TableChanges) -> None:
    counts = f"{changed.n_came:,} came, {changed.n_went:,} went, {changed.n_stayed:,} stayed"
    say(f"{title_of(kind, changed.table)} ({changed.rule}): {counts}", "bold")
    groups = {"came": changed.came, "went": changed.went, "moved": changed.moved}
    rows = [(how, row) for how, group in groups.items() for row in group[:ROWS_SHOWN]]
    if rows:
        shown = kind.listing(changed.table).columns
        differing = [name for name in shown if any(_differs(row, name) for _, row in rows)]
        filled = [
            name for name in shown if any(_values(row, name) != [None] * 2 for _, row in rows)
        ]
        columns = (differing or filled)[:_MOST_COLUMNS]
        print_table(
            ["", "finding", *map(kind.label, columns)],
            ([how, row.name, *_cells(kind, row, columns)] for how, row in rows),
            n_keys=2,
        )


def _values(row: RowChange, column: str) -> list[Any]:
    return [(side or {}).get(column) for side in (row.before, row.after)]


def _differs(row: RowChange, column: str) -> bool:
    before, after = _values(row, column)
    return bool(before != after)


def _cells(kind: Kind[Any], row: RowChange, columns: Sequence[str]) -> list[str]:
    texts = (
        [format_cell(kind.columns, name, value) for value in _values(row, name)] for name in columns
    )
    return [" → ".join(dict.fromkeys(pair)) for pair in texts]
