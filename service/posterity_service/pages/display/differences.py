"""A diff, ready for a template."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from posterity.columns import UNDECLARED, Columns, label_of
from posterity.kind import Kind
from posterity.saved.changes import Change, TableChanges
from posterity_client.records import Diff
from posterity_service.pages.display import typesetting
from posterity_service.pages.display.tables import Grid

_ROWS_SHOWN = 15


@dataclass(frozen=True)
class ChangedValue:
    label: str
    before: str
    after: str


@dataclass(frozen=True, kw_only=True)
class ChangedFindings:
    title: str
    changes: TableChanges
    grids: dict[str, tuple[Grid, int]]
    """Under each heading, rows in pairs of before and after, and how many pairs are not shown."""


def changed_values(diff: Diff, columns: Columns = UNDECLARED) -> dict[str, list[ChangedValue]]:
    """Return the values that differ, under their headings."""
    parts = {
        "Inputs": [_given(change) for change in diff.inputs],
        "Prior": [_measured(change) for change in diff.prior],
        "Settings": [_given(change) for change in diff.settings],
        "Software": [_given(change) for change in diff.software],
        "Summary": [
            _measured(change, columns) for change in diff.summary if change.name != "prior"
        ],
    }
    return {heading: values for heading, values in parts.items() if values}


def changed_findings(
    changes: TableChanges, kind: Kind[Any], runs: Sequence[int]
) -> ChangedFindings:
    """Return the findings that changed between two runs, which have these ids."""
    name_column = str(kind.listing(changes.table).finding)
    lists = {
        "Came": (changes.came, changes.n_came),
        "Went": (changes.went, changes.n_went),
        "Moved": (changes.moved, len(changes.moved)),
    }
    grids = {}
    for heading, (rows, count) in lists.items():
        if shown := rows[:_ROWS_SHOWN]:
            pairs = [
                {**(side or {}), name_column: row.name, "under": str(run)}
                for row in shown
                for run, side in zip(runs, (row.before, row.after), strict=True)
            ]
            grids[heading] = Grid.of(kind, changes.table, pairs), count - len(shown)
    title = typesetting.upper_first(kind.label(changes.table))
    return ChangedFindings(title=title, changes=changes, grids=grids)


def _given(change: Change) -> ChangedValue:
    """An input is shown in full: two that differ must not look alike."""
    before, after = (typesetting.as_text(side) or "–" for side in (change.before, change.after))
    return ChangedValue(typesetting.upper_first(change.name.replace("_", " ")), before, after)


def _measured(change: Change, columns: Columns = UNDECLARED) -> ChangedValue:
    label, column = label_of(columns, change.name), columns.get(change.name, "")
    sides = (change.before, change.after)
    before, after = (typesetting.prose(typesetting.value(side, column)) for side in sides)
    return ChangedValue(typesetting.upper_first(label), before, after)
