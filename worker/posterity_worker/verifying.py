"""Holding a stored run to its recomputation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from posterity.saved.changes import Difference
from posterity.saved.result import SavedResult
from posterity.saved.verifying import differences
from posterity_store.inputs import StoredResult
from posterity_store.models.datasets import Dataset
from posterity_store.models.runs import Run
from posterity_store.storage import Checksum, Storage


@dataclass(frozen=True, kw_only=True)
class Original:
    """A run as its readers are shown it: the database's part, and its files."""

    result: StoredResult
    shown: dict[str, Any]
    datasets: Sequence[Dataset]

    @classmethod
    def of(cls, run: Run) -> "Original":
        return cls(
            result=StoredResult.of(run),
            shown={"summary": run.summary, "warnings": run.warnings},
            datasets=[file.dataset for file in run.files],
        )

    def differences(self, storage: Storage, again: SavedResult) -> list[dict[str, Any]]:
        stored = self.result.saved(storage)
        found = [*self._damage(storage), *differences(stored, again, stored.head | self.shown)]
        return [one.model_dump() for one in found]

    def _damage(self, storage: Storage) -> Iterator[Difference]:
        for dataset in self.datasets:
            if Checksum.of(storage.read(dataset.key)).sha256 != dataset.sha256:
                text = "Its stored bytes are no longer those that were uploaded."
                yield Difference(place=f"dataset {dataset.name}", text=text)
