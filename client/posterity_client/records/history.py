"""The answers to questions that span runs."""

from datetime import datetime
from typing import Any, Literal

from pydantic import Field, computed_field

from posterity.lab import State
from posterity.saved.changes import Change, TableChanges
from posterity_client.records.base import Record


class Finding(Record):
    """What one run said about one SNP, gene or variable."""

    name: str
    run: int
    study: str
    analysis: str
    version: int
    kind: str
    table: str
    row: int
    """The row's offset in the table, in input order."""
    rank: int | None
    """1 for the table's strongest row. Null if it is no discovery, nor among the first 100."""
    group_size: int
    """How many names the row is about. Above 1, the evidence is for the group, not for each."""
    evidence: dict[str, Any]
    data_erased_at: datetime | None = None
    """When a dataset that the run rests on was erased."""


class Searched(Record):
    """What one search looked at."""

    region: str | None = None
    """Set if the text was taken for a region of the genome, and not for a name."""
    before: int | None
    """If set, only runs with a lower id."""
    back_to: int | None
    """If set, only runs with this id or a higher one."""
    strongest_only_before: int | None
    """If set, runs with a lower id were searched only among the strongest rows of each table."""
    tables_read: int
    rows_read: int
    crowded_runs: list[int]
    """The runs in which more rows match than are listed."""
    damaged_runs: list[int] = Field(default=[])
    """The runs whose files are lost or damaged. Only their strongest rows were searched."""
    lacks_aliases: bool = False
    """Whether some of the runs are from before 0.3.0, which kept no symbol beside a gene's id."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def statement(self) -> str:
        """All of this in words."""
        span = f" before run {self.before}" if self.before else ""
        oldest = self.strongest_only_before or self.back_to
        span += f" back to run {oldest}" if oldest else ""
        text = f"Searched every row of every result{span}"
        if self.strongest_only_before:
            older = f"older ones back to run {self.back_to}" if self.back_to else "older ones"
            text += f", but of {older} only the discoveries and each table's 100 strongest rows"
        text += ". Older runs were not searched." if self.back_to else "."
        if self.region:
            text += f" Only rows that have a position can be in {self.region}."
        if self.lacks_aliases:
            text += (
                " Runs from before Posterity 0.3.0 were searched by id alone: rerun one to find "
                "its genes by their symbols."
            )
        if self.crowded_runs:
            runs = ", ".join(map(str, self.crowded_runs))
            text += f" More rows match than are listed in these runs: {runs}."
        if self.damaged_runs:
            runs = ", ".join(map(str, self.damaged_runs))
            text += f" Only the strongest rows of these runs were, as a file is damaged: {runs}."
        return text


class Search(Record):
    """What runs said of a name, newest run first."""

    items: list[Finding]
    next: int | None
    """Send this as `before` to search older runs. Null if there are none."""
    searched: Searched

    def followed_by(self, older: "Search") -> "Search":
        """Return this page and the next as one."""
        own, theirs = self.searched, older.searched
        both = {
            "before": own.before,
            "tables_read": own.tables_read + theirs.tables_read,
            "rows_read": own.rows_read + theirs.rows_read,
            "crowded_runs": theirs.crowded_runs + own.crowded_runs,
            "damaged_runs": theirs.damaged_runs + own.damaged_runs,
            "lacks_aliases": theirs.lacks_aliases or own.lacks_aliases,
        }
        searched = theirs.model_copy(update=both)
        return Search(items=self.items + older.items, next=older.next, searched=searched)


class Diff(Record):
    """What changed between two runs, or two priors. What is the same is left out."""

    before: str
    after: str
    inputs: list[Change]
    prior: list[Change]
    settings: list[Change]
    software: list[Change]
    summary: list[Change]
    findings: list[TableChanges]
    notes: list[str]
    """What could not be compared, and why."""


class SideBySide(Record):
    """The answers of several runs of one kind. Each list has an item for each run."""

    runs: list[int]
    labels: list[str]
    headlines: list[str]
    warnings: list[list[str]]
    inputs: dict[str, list[Any]]
    """The files, earlier runs and settings that differ."""
    summary: dict[str, list[Any]]
    """The values that differ."""
    tables: dict[str, list[dict[str, Any]]]
    """Every run's strongest findings, each in a row for each run, whose label is in `under`."""


class Relative(Record):
    """A run, or a version of a prior or of a dataset."""

    type: Literal["run", "prior", "dataset"]
    id: int
    name: str
    version: int
    study: str | None = None
    kind: str | None = None
    state: State | None = None
    distance: int = 0
    """How many links lie between it and the subject."""
    through: str | None = None
    """The `label` of the next one towards the subject."""

    @property
    def label(self) -> str:
        """Such as `run 12` or `prior lab@2`."""
        known_as = self.id if self.type == "run" else f"{self.name}@{self.version}"
        return f"{self.type} {known_as}"


class Lineage(Record):
    """What something rests on, and what rests on it, nearest first."""

    subject: Relative
    upstream: list[Relative]
    downstream: list[Relative]
    is_complete: bool
    """False if a direction has more than are listed."""


class Refreshed(Record):
    """An analysis that rests on an outdated version of a prior."""

    run: int
    study: str
    name: str
    rests_on: str
    """The outdated version, or the earlier run through which it is reached."""
    new_run: int | None = None
    skipped: str | None = None
    """Why it is not rerun."""


class Refresh(Record):
    prior: str
    """The latest version."""
    items: list[Refreshed]
    is_complete: bool
    """False if there is more to rerun than one request queues. Send it again."""
