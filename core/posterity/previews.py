"""How a table of tests is understood, shown before anything is computed from it."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from posterity.kind import Job, Listing
from posterity.result import Result
from posterity.scans import Roles, assign_roles
from posterity.scans.roles import ROLES
from posterity.tables import Table, open_table

COLUMNS_LISTING = Listing(table="columns", columns=("column", "role", "meaning", "first_values"))
NO_FILE = Result(headline="The input would be accepted. It has no file.", summary={}, tables={})

_VALUES_SHOWN = 3
_MEANINGS = ROLES | {
    "n1": "the size of the first group, or of the cases",
    "n2": "the size of the second group, or of the controls",
    "df1": "F's first degrees of freedom",
    "df2": "F's second degrees of freedom",
    "hold_out": "the group that is forecast from the others",
}


def preview_tests(job: Job[Any]) -> Result:
    """Return the preview of a kind that reads a table's tests, and chooses no columns itself."""
    table = open_table(job.files["data"])
    roles = assign_roles(table, job.parameters.column)
    return preview_columns(table, roles, roles.columns)


def preview_columns(
    table: Table, roles: Roles, columns: Mapping[str, str], warnings: Sequence[str] = ()
) -> Result:
    """Return the columns that a kind will use, by role, with their first values."""
    first = next(table.batches(columns.values())).values.slice(0, _VALUES_SHOWN)
    rows = [
        (column, role, _meaning(role), [str(value) for value in first[column].to_pylist()])
        for role, column in columns.items()
    ]
    sources = " and ".join(repr(roles.columns[role]) for role in roles.evidence)
    how = "are computed, two-sided, from" if roles.is_computed else "come from"
    layout = f"This is {roles.layout_name} output. " if roles.layout_name else ""
    return Result(
        headline=f"{layout}The P-values {how} {sources}; the option column changes that.",
        summary={
            "format": roles.layout_name,
            "columns_not_used": [c for c in table.columns if c not in columns.values()],
        },
        tables={"columns": pd.DataFrame(rows, columns=list(COLUMNS_LISTING.columns))},
        warnings=warnings,
    )


def _meaning(role: str) -> str:
    own = role.removesuffix("_rep")
    return _MEANINGS[own] if own == role else f"of the replication: {_MEANINGS[own]}"
