"""Studies, who they are shared with, and their datasets."""

from datetime import datetime
from typing import Literal

from pydantic import ByteSize

from posterity.lab import Role
from posterity_client.records.base import Record, Version

LAB = "@lab"
"""In place of a user's name: everyone who has an account, now or later."""


class Study(Record):
    """A folder of datasets and analyses."""

    id: int
    name: str
    owner: str
    address: str
    """What you call it in a request: its name if it is yours, and else `owner/name`."""
    description: str
    tags: list[str]
    created_at: datetime
    archived: bool
    role: Role
    """Yours."""
    may_read_data: bool
    """Whether you may read the rows of its datasets, beyond those that you uploaded."""

    @property
    def takes_work(self) -> bool:
        """Whether you may upload and submit to it."""
        return self.role != "reader" and not self.archived


class Share(Record):
    """What one person, or the whole lab, may do in a study."""

    who: str
    """A user's name, or `@lab`."""
    role: Literal["reader", "editor"]
    data: bool
    """Whether they may also read the rows of its datasets."""


class Dataset(Version):
    """One version of an uploaded file."""

    study: str | None
    """Its study's address. Null where a run that you see read it from a study that you do not,
    and empty for a file that you dropped on a form and have not analysed yet."""
    sha256: str
    size: int
    """In bytes."""
    may_read: bool
    """Whether you are allowed its rows."""
    erased_at: datetime | None = None
    """When its owner erased it. Its name and checksum stay, as the record of what runs read."""

    @property
    def is_usable(self) -> bool:
        """Whether you can download or analyse it."""
        return self.may_read and self.erased_at is None


class FirstRows(Record):
    """The top of a dataset, as the reader understands it."""

    columns: list[str]
    rows: list[list[str | None]]
    n_columns: int
    """How many the file has, which may be more than are shown."""


class Erasure(Record):
    """What erasing a dataset does, or has done."""

    erased: list[Dataset]
    """The versions that were asked for, and their identical copies in your studies."""
    kept: list[Dataset]
    """What stays and may hold the same rows: other versions, and copies that are not erased."""
    n_unfinished_runs: int
    """They are cancelled."""
    n_results: int
    """Unless `results` was asked for, they stay, less any table's rows that quote the data."""
    n_results_built_on_them: int = 0
    """They go only if `results` was asked for."""
    n_results_of_others: int = 0
    """How many of both sorts are in studies that are not yours."""
    is_complete: bool = False
    """Whether the stored files are gone. If storage is out of reach, they go when it is back."""


class Usage(Record):
    """What one person stores, and may store."""

    datasets_bytes: int
    results_bytes: int
    expected_bytes: int = 0
    """What is set aside for the results of runs that have not ended."""
    quota_bytes: int

    @property
    def used_bytes(self) -> int:
        return self.datasets_bytes + self.results_bytes + self.expected_bytes

    def describe(self) -> str:
        used, quota = readable_size(self.used_bytes), readable_size(self.quota_bytes)
        datasets, results = readable_size(self.datasets_bytes), readable_size(self.results_bytes)
        text = f"You use {used} of {quota}: {datasets} in datasets and {results} in results"
        if self.expected_bytes:
            text += f", and {readable_size(self.expected_bytes)} is set aside for unfinished runs"
        return f"{text}."


def readable_size(n_bytes: int) -> str:
    return ByteSize(n_bytes).human_readable(decimal=True, separator=" ")
