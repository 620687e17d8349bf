"""What preparation made of a table: the names behind the design matrix, and what was left out."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from pydantic import BaseModel

from posterity.cohorts.people import LeftOut
from posterity.errors import InputError, suggest
from posterity.methods.doublethink.model.families import FamilyName
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.options import rejoined
from posterity.priors import ModelPrior


class Step(BaseModel):
    """What was done with one column, or with a file."""

    column: str
    action: str
    n_variables: int = 0
    detail: str = ""


class Group(BaseModel):
    """Variables that are tested together."""

    name: str
    origin: str
    members: list[int]


class DesignInfo(BaseModel):
    """All that a result says about the design matrix."""

    outcome: str
    family: FamilyName
    case: str | None
    n_cases: int | None
    n_rows: int
    prior: ModelPrior
    variables: list[str]
    columns: list[str]
    """For each variable, the table's column that it came from."""
    units: list[float]
    """For each variable, what turns its coefficient into that column's units."""
    groups: list[Group]
    steps: list[Step]
    rows_left_out: list[LeftOut]
    warnings: list[str]
    labels: dict[str, str] = {}
    """By column."""

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.prior, self.n_rows, len(self.variables))

    def about_variables(self) -> dict[str, Any]:
        """Return the columns of the table `variables` that say where each came from."""
        labels = [
            self.labels[column] + variable.removeprefix(column).replace(":", ": ", 1)
            if column in self.labels
            else None
            for variable, column in zip(self.variables, self.columns, strict=True)
        ]
        return {"column": self.columns} | ({"label": labels} if any(labels) else {})

    def rows_table(self) -> pd.DataFrame:
        """Return the table `excluded_rows`."""
        return pd.DataFrame(self.rows_left_out, columns=list(LeftOut._fields), dtype="str")


def steps_table(steps: Sequence[Step], labels: dict[str, str]) -> pd.DataFrame:
    """Return what was done with each column."""
    table = pd.DataFrame([step.model_dump() for step in steps])
    return table.assign(label=table["column"].map(labels).astype("str")) if labels else table


def find_members(
    names: Sequence[str], variables: Sequence[str], columns: Sequence[str]
) -> list[int]:
    """Return the variables that a group's names mean. A column's name means all of its own."""
    members: set[int] = set()
    for name in rejoined(names, [*variables, *columns]):
        spellings = list(enumerate(zip(variables, columns, strict=True)))
        found = [index for index, both in spellings if name in both] or [
            index for index, both in spellings if name.casefold() in map(str.casefold, both)
        ]
        if not found:
            message = f"{name!r} is not one of the variables. {suggest(name, variables)}"
            raise InputError(message, field="group")
        members.update(found)
    if not members:
        raise InputError("A group needs at least one variable.", field="group")
    return sorted(members)
