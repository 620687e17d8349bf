"""The kinds of analysis that a server offers, and the runs of them."""

from datetime import datetime
from typing import Any, Literal

from posterity.lab import UNFINISHED, State
from posterity.priors import Prior
from posterity.saved.changes import Change, Difference
from posterity_client.records.base import Record
from posterity_client.records.studies import (
    Dataset,
)


class Slot(Record):
    """Something that a kind takes besides its parameters."""

    help: str
    required: bool


class FileSlotInfo(Slot):
    name: str


class PriorSlotInfo(Slot):
    forms: list[str]


class EarlierSlotInfo(Slot):
    kinds: list[str]


class KindInfo(Record):
    """A kind of analysis that the server offers."""

    name: str
    question: str
    parameters: dict[str, Any]
    """A JSON Schema."""
    files: list[FileSlotInfo]
    prior: PriorSlotInfo | None
    earlier: EarlierSlotInfo | None
    figures: list[str]
    makes_prior: bool


class Run(Record):
    """One version of an analysis: what it is computed from, how far it is, and its answer."""

    id: int
    study: str
    """Its study's address."""
    name: str
    """The name of the analysis."""
    version: int
    kind: str
    author: str

    parameters: dict[str, Any]
    """With the defaults filled in."""
    files: dict[str, Dataset]
    prior: Prior | None
    prior_name: str | None
    """`name@version`, if the prior is a stored one that you may see."""
    earlier: list[int]
    """The runs that this one builds on."""
    saves_prior_as: str | None
    """The name under which the prior that it learns is to be stored."""
    software: dict[str, str]
    """The versions on the worker that started the run."""

    state: State
    progress: float
    """From 0 to 1."""
    activity: str | None
    workers: int = 0
    """How many are computing it now. A long run that is `running` may be waiting for its turn."""
    lacks_workers: bool = False
    """Whether it is unfinished, and no worker that could take it is alive."""
    seconds_left: float | None = None
    """A rough estimate of the work that is left, from the pace so far. Waiting comes on top."""
    error: str | None
    """Why the run failed."""
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    erased_at: datetime | None = None
    """When all that it had found was erased. Its state is then `erased`."""
    data_erased_at: datetime | None = None
    """When a dataset that it rests on, itself or through earlier runs, was erased."""

    headline: str | None
    summary: dict[str, Any]
    warnings: list[str]
    table_sizes: dict[str, int]
    """The number of rows in each of the result's tables."""
    withheld_tables: list[str]
    """Its other tables, which quote files that you may not read."""
    learned_prior_name: str | None
    """`name@version` of the stored prior that it learned."""

    may_edit: bool
    """Whether you own or edit its study, and so may cancel it."""
    may_erase: bool = False
    """Whether you own its study, and so may erase its result."""
    archived: bool
    """Whether its study is."""

    @property
    def finished(self) -> bool:
        """Whether the run is neither queued nor running."""
        return self.state not in UNFINISHED

    @property
    def standing(self) -> str:
        """Its state, except that it is `waiting` between the turns of a long run."""
        return "waiting" if self.state == "running" and not self.workers else self.state

    @property
    def doing(self) -> str:
        """What an unfinished run is doing, or waiting for."""
        if self.workers or (self.activity or "").startswith("Waiting:"):
            return self.activity or "Starting"
        return "No worker is running" if self.lacks_workers else "Waiting for a worker"

    @property
    def takes_work(self) -> bool:
        """Whether you may add to its study."""
        return self.may_edit and not self.archived

    @property
    def may_rerun(self) -> bool:
        """Whether you may add to its study, and are allowed its files."""
        return self.takes_work and all(file.may_read for file in self.files.values())

    @property
    def erasures(self) -> list[str]:
        """A sentence for each of its files that has been erased, or one for an earlier run's."""
        own = [
            f"{file.name} was erased on {file.erased_at:%Y-%m-%d}, so this run cannot be "
            "computed again."
            for file in self.files.values()
            if file.erased_at
        ]
        if own or not self.data_erased_at:
            return own
        return [f"This run builds on one whose data was erased on {self.data_erased_at:%Y-%m-%d}."]


class ResultErasure(Record):
    """What erasing a run's result does, or has done."""

    erased: list[Run]
    kept: list[Run]
    """Results that stay and may hold the same names: other versions, and those built on these."""
    n_unfinished_runs: int
    """These, and those that build on them, are cancelled."""
    freed_bytes: int
    is_complete: bool = False
    """Whether the stored files are gone. If storage is out of reach, they go when it is back."""


class Queued(Record):
    """A run that waits or is being computed."""

    run: Run
    ahead: int
    """How many runs, anyone's, come first if each needs one more turn. 0 while a worker has it."""
    workers: int
    verification: int | None
    """If the run is only being recomputed to verify it, the id of that."""


class Task(Record):
    """Work that a worker is doing for a request: a check, a figure or a download."""

    id: str
    state: Literal["queued", "running", "ended"]
    """Once it has ended, send the request again for its answer."""
    activity: str | None = None
    progress: float = 0.0
    ahead: int = 0
    """How many tasks will be taken before it."""


class Queue(Record):
    """Your unfinished runs, in the order of their turns. Other people's are only counted."""

    items: list[Queued]
    total: int
    """How many of your runs are unfinished, which may be more than are listed."""
    others_running: int
    others_waiting: int


class Verification(Record):
    """A stored run's recomputation."""

    id: int
    run: int
    state: State
    progress: float
    activity: str | None
    error: str | None
    created_at: datetime
    verdict: Literal["identical", "within rounding", "different"] | None
    differences: list[Difference]
    software: list[Change]
    """The packages whose versions are not those that computed the run."""

    @property
    def finished(self) -> bool:
        return self.state not in UNFINISHED
