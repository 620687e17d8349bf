"""A result on standard output: for a reader, or as JSON."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pyarrow as pa

from posterity.columns import filled_in, format_row, heading_of
from posterity.kind import Kind, Listing
from posterity.result import Result, as_arrow, as_rows
from posterity.saved.ordering import first_in_order
from posterity_cli.terminal import print_fields, print_table, say

ROWS_SHOWN = 20
_MOST_ROWS = 200  # of a table that is read whole, as an answer or a check is
_ROWS_PER_WRITE = 10_000

FirstRows = Callable[[Listing, int, bool], pa.Table]
"""Gives so many first rows of a table: the strongest if asked, else in input order."""


def print_result(kind: Kind[Any], result: Result, *, details: bool = False) -> None:
    """Print a result that is in memory."""
    print_report(kind, result.head(), *_tables_of(result), details=details)


def print_check(kind: Kind[Any], preview: Result) -> None:
    """Print how an input is understood, and last whether it would run."""
    _print_summary(kind, preview.head()["summary"])
    _print_listings(kind, kind.listings, *_tables_of(preview), _MOST_ROWS)
    say()
    print_verdict(preview.warnings, preview.headline)


def _tables_of(result: Result) -> tuple[dict[str, int], FirstRows]:
    def first_rows(listing: Listing, n_rows: int, strongest: bool) -> pa.Table:
        table = as_arrow(result.tables[listing.table])
        order = listing.strongest_first if strongest else ()
        return table.take(first_in_order(table, order, n_rows))

    return {name: len(table) for name, table in result.tables.items()}, first_rows


def print_report(
    kind: Kind[Any],
    head: Mapping[str, Any],
    sizes: Mapping[str, int],
    first_rows: FirstRows,
    *,
    details: bool = False,
) -> None:
    """Print a result's summary and the top of its tables, and what it all means.

    That comes last, where the eye is, unless the kind keeps its details back and so is short.
    """
    if kind.details is None:
        _print_summary(kind, head["summary"])
        _print_listings(kind, kind.listings, sizes, first_rows, ROWS_SHOWN)
        say()
        print_verdict(head["warnings"], head["headline"])
        return
    hidden = () if details else kind.details(head["summary"])
    listings = [listing.without(hidden) for listing in kind.listings if listing.table not in hidden]
    say(head["headline"], "bold")
    _print_notes(head["warnings"])
    _print_listings(kind, listings, sizes, first_rows, ROWS_SHOWN)
    say()
    _print_summary(kind, {name: it for name, it in head["summary"].items() if name not in hidden})
    if hidden:
        say("--details prints the other tables, and the diagnostics.", "dim", aside=True)


def _print_listings(
    kind: Kind[Any],
    listings: Sequence[Listing],
    sizes: Mapping[str, int],
    first_rows: FirstRows,
    n_rows: int,
) -> None:
    for listing in listings:
        if size := sizes.get(listing.table):
            most = _MOST_ROWS if listing.is_answer else n_rows
            is_ranked = size > most and bool(listing.strongest_first)
            say()
            _print_listing(kind, listing, first_rows(listing, most, is_ranked), size)


def print_verdict(warnings: Sequence[str], headline: str) -> None:
    _print_notes(warnings)
    say(headline, "bold")


def _print_notes(warnings: Sequence[str]) -> None:
    for warning in warnings:
        say(f"Note: {warning}", "yellow")


def _print_summary(kind: Kind[Any], summary: Mapping[str, Any]) -> None:
    """Print a line for each answer, and one for all the options that are at their defaults."""
    texts, options = format_row(kind.columns, summary), kind.parameters.model_fields
    known = [name for name, value in summary.items() if value not in (None, [], {})]
    usual = [name for name in known if name in options and summary[name] == options[name].default]
    fields = {kind.label(name): texts[name] for name in known if name not in usual}
    if usual:
        fields["defaults"] = ", ".join(f"{kind.label(name)} = {texts[name]}" for name in usual)
    print_fields(fields)


def _print_listing(kind: Kind[Any], listing: Listing, table: pa.Table, size: int) -> None:
    title = title_of(kind, listing.table)
    if size > len(table):
        title += f": the {'strongest' if listing.strongest_first else 'first'} {len(table)}"
        title += f" of {size:,} rows (--out or --json gives all)"
    n_keys = 1 if listing.finding else 2  # a row without a name may take two columns to tell
    print_rows(kind, listing.shown(table.column_names), as_rows(table), title=title, n_keys=n_keys)


def title_of(kind: Kind[Any], table: str) -> str:
    label = kind.label(table)
    return label[:1].upper() + label[1:]


def print_rows(
    kind: Kind[Any],
    wanted: Sequence[str],
    rows: Sequence[Mapping[str, Any]],
    *,
    title: str,
    n_keys: int = 1,
) -> None:
    """Print those of the wanted columns that hold something, in a reader's words."""
    filled = filled_in(rows)
    columns = [name for name in wanted if name in filled]
    print_table(
        [heading_of(kind.columns, name, rows) for name in columns],
        (
            list(format_row(kind.columns, {name: row.get(name) for name in columns}).values())
            for row in rows
        ),
        numeric=[_is_numeric([row.get(name) for row in rows]) for name in columns],
        title=title,
        n_keys=n_keys,
    )


def _is_numeric(values: Sequence[object]) -> bool:
    return any(isinstance(value, int | float) for value in values)


def print_json(fields: Mapping[str, Any], result: Result | None) -> None:
    """Print one object: these fields, and a result with its tables in full."""
    head = {**fields, **(result.head() if result else {})}
    # Written in pieces, as ten million row objects would not fit in memory.
    write = sys.stdout.write
    write(json.dumps(head, allow_nan=False).removesuffix("}") + ', "tables": {')
    for index, (name, frame) in enumerate(result.tables.items() if result else ()):
        write(f"{', ' if index else ''}{json.dumps(name)}: [")
        table = as_arrow(frame)
        for start in range(0, len(table), _ROWS_PER_WRITE):
            rows = as_rows(table.slice(start, _ROWS_PER_WRITE))
            write((", " if start else "") + json.dumps(rows, allow_nan=False)[1:-1])
        write("]")
    write("}}\n")
