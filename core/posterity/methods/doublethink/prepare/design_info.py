"""What preparation made of a table: the names behind the design matrix, and what was left out."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from posterity.arrays import Floats
from posterity.cohorts.people import LeftOut
from posterity.errors import InputError, suggest
from posterity.methods.doublethink.model.families import FamilyName
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.codings import Coding
from posterity.methods.doublethink.prepare.pair_names import loosely, readings, whole_names
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.notation import count_of
from posterity.priors import ModelPrior


class Change(NamedTuple):
    """Something done to a column that its owner must know of. It quotes none of the data."""

    column: str
    change: Literal["dropped", "filled", "recoded"]
    reason: str
    n_rows: int | None = None


class Step(BaseModel):
    """What was done with one column, or with a file."""

    column: str
    action: str
    n_variables: int = 0
    detail: str = ""

    def note(self, detail: str) -> None:
        self.detail = "; ".join(filter(None, (self.detail, detail)))


class Group(BaseModel):
    """Variables that are tested together."""

    name: str
    origin: str
    members: list[int]
    awaited: list[int] = []
    """Candidates that will be members, once they are admitted."""


class Screened(BaseModel):
    """The candidates that are screened, and the prior odds of each."""

    n_pairs: int = 0
    pair_odds: float = 0.0
    n_flags: int = 0
    flag_odds: float = 0.0

    @property
    def total_odds(self) -> float:
        return self.n_pairs * self.pair_odds + self.n_flags * self.flag_odds


class Factor(NamedTuple):
    """One side of a pair."""

    term: int
    column: str


class Admitted(BaseModel):
    """A screened candidate that has become a variable."""

    candidate: int
    prior_odds: float
    factors: list[Factor] = []
    """Those of a pair."""


class StudyDesign(BaseModel):
    """The columns that say how rows were followed or matched, and what they come to."""

    time: str | None = None
    entry: str | None = None
    exposure: str | None = None
    strata: str | None = None
    n_strata: int | None = None
    person_time: float | None = None
    median_follow_up: float | None = None
    time_unit: Literal["days"] | None = None
    """If time and entry were dates, between which the days were counted."""


class DesignInfo(BaseModel):
    """All that a result says about the design matrix."""

    outcome: str
    family: FamilyName
    case: str | None
    n_cases: int | None
    n_rows: int
    n_for_prior: int
    design: StudyDesign
    recipe: str
    cluster: str | None
    """What the clusters are, in a reader's words."""
    n_clusters: int | None
    prior: ModelPrior
    variables: list[str]
    columns: list[str]
    """For each variable, the table's column that it came from."""
    shapes: list[Shape]
    units: list[float]
    """For each variable, what turns its coefficient into that column's units."""
    owners: list[str]
    """The columns that have any term in the whole design."""
    term_names: list[str]
    """For each column of the whole design."""
    codings: dict[str, Coding]
    """By column, for those that are forced or tested."""
    outcome_unit: float
    forced: list[str]
    allowed: list[str]
    """The columns that may give the outcome away."""
    groups: list[Group]
    steps: list[Step]
    changes: list[Change]
    rows_left_out: list[LeftOut]
    warnings: list[str]
    labels: dict[str, str] = {}
    """By column."""
    screened: Screened = Screened()
    admitted: list[Admitted] = []
    """The last of the variables."""

    @property
    def n_unscreened(self) -> int:
        return len(self.variables) - len(self.admitted)

    @property
    def prior_odds(self) -> Floats:
        """Each variable's."""
        return np.array([self.prior.mu] * self.n_unscreened + [a.prior_odds for a in self.admitted])

    def factors_of(self, variable: int) -> list[Factor]:
        """Return the two sides of a pair, or none for any other variable."""
        place = variable - self.n_unscreened
        return self.admitted[place].factors if place >= 0 else []

    @property
    def thresholds(self) -> Thresholds:
        return Thresholds(self.prior, self.n_for_prior, self.n_unscreened, self.screened.total_odds)

    def about_variables(self) -> dict[str, Any]:
        """Return the columns of the table `variables` that say where each came from."""
        labels = list(map(self._label, range(len(self.variables))))
        about = {"column": self.columns, "term": [shape.name.lower() for shape in self.shapes]}
        about |= {"prior_odds": self.prior_odds.tolist()} if self.screened.total_odds else {}
        return about | ({"label": labels} if any(labels) else {})

    def _label(self, variable: int) -> str | None:
        sides = [(self.term_names[term], column) for term, column in self.factors_of(variable)]
        sides = sides or [(self.variables[variable], self.columns[variable])]
        if not any(column in self.labels for _, column in sides):
            return None
        return " × ".join(
            self.labels.get(column, column) + name.removeprefix(column).replace(":", ": ", 1)
            for name, column in sides
        )

    @property
    def is_robust(self) -> bool:
        return self.recipe == "robust"

    @property
    def is_gap(self) -> list[bool]:
        return [shape == Shape.GAP for shape in self.shapes]

    @cached_property
    def variables_of(self) -> dict[str, list[int]]:
        """Each tested column's variables, but for the indicator of its gaps."""
        found = defaultdict(list)
        for variable, (column, shape) in enumerate(zip(self.columns, self.shapes, strict=True)):
            if shape != Shape.GAP:
                found[column].append(variable)
        return dict(found)

    def rows_table(self) -> pd.DataFrame:
        """Return the table `excluded_rows`."""
        return pd.DataFrame(self.rows_left_out, columns=list(LeftOut._fields), dtype="str")


def candidates_in_words(n_variables: int, n_pairs: int = 0, n_flags: int = 0) -> str:
    """Return how much was tested, as in "12 variables and 66 pairs"."""
    counts = {"variable": n_variables, "pair": n_pairs, "rare flag": n_flags}
    *others, last = [count_of(n, noun) for noun, n in counts.items() if n or noun == "variable"]
    return f"{', '.join(others)} and {last}" if others else last


def steps_table(steps: Sequence[Step], labels: dict[str, str]) -> pd.DataFrame:
    """Return what was done with each column."""
    table = pd.DataFrame([step.model_dump() for step in steps])
    return table.assign(label=table["column"].map(labels).astype("str")) if labels else table


def changes_table(changes: Sequence[Change]) -> pd.DataFrame:
    """Return what was dropped, filled or recoded."""
    table = pd.DataFrame(changes, columns=list(Change._fields))
    return table.astype({"column": "str", "change": "str", "reason": "str", "n_rows": "Int64"})


def find_members(
    names: Sequence[str], variables: Sequence[str], columns: Sequence[str], is_gap: Sequence[bool]
) -> list[int]:
    """Return the variables that a group's names mean. A column's name means all but its gaps."""
    columns = [v if gap else c for v, c, gap in zip(variables, columns, is_gap, strict=True)]
    members: set[int] = set()
    for name in whole_names(names, [*variables, *columns]):
        spellings = list(enumerate(zip(variables, columns, strict=True)))
        found = [index for index, both in spellings if name in both] or [
            index for index, both in spellings if any(_is_meant(name, one) for one in both)
        ]
        if not found:
            message = f"{name!r} is not one of the variables. {suggest(name, variables)}"
            raise InputError(message, field="group")
        members.update(found)
    if not members:
        raise InputError("A group needs at least one variable.", field="group")
    return sorted(members)


def _is_meant(typed: str, name: str) -> bool:
    return loosely(typed) == loosely(name) or bool(readings(typed) & readings(name))
