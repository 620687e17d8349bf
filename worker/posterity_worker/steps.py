"""One attempt at one unit: compute, write files, and only then tell the database."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from posterity.arrays import Arrays
from posterity.kinds import get_kind
from posterity.priors import build_prior
from posterity.progress import watched_by
from posterity.result import Result
from posterity.saved.result import SavedResult
from posterity.saved.verifying import differences
from posterity.saved.writeup import write_up
from posterity.software import fingerprint, software_versions
from posterity.stages import Checkpoint, Fork, repeatable_arithmetic
from posterity_store.inputs import Inputs, StoredResult
from posterity_store.models.queue import Step
from posterity_store.models.runs import Run
from posterity_store.queue import transitions
from posterity_store.queue.transitions import Held, Lease
from posterity_store.search.findings import Strongest
from posterity_store.storage import Storage, SummedFiles
from posterity_worker.heartbeat import Heartbeat


@dataclass(frozen=True, kw_only=True)
class Original:
    """A run as its readers are shown it: the database's part, and its files."""

    result: StoredResult
    shown: dict[str, Any]

    @classmethod
    def of(cls, run: Run) -> "Original":
        return cls(
            result=StoredResult.of(run),
            shown={"summary": run.summary, "warnings": run.warnings},
        )

    def differences(self, storage: Storage, again: SavedResult) -> list[dict[str, Any]]:
        stored = SavedResult(storage.path(self.result.folder))  # damage is a difference like any
        return [one.model_dump() for one in differences(stored, again, stored.head | self.shown)]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What an attempt came to. Its files are on disk, but nothing points to them yet."""

    record: Callable[[Held], None]
    supersedes: tuple[str, ...] = ()
    """Files that nothing needs once this is recorded."""
    new_units: int = 0


Computed: TypeAlias = Result | Fork | Checkpoint


@dataclass(frozen=True, kw_only=True)
class Attempt:
    """All that a step needs, read in the transaction that claimed it."""

    lease: Lease
    step: Step
    inputs: Inputs
    original: Original | None
    """What to compare the result with, if this is a verification."""
    kept: dict[str, str]
    states: tuple[str, ...]
    output: str
    """The one key that this attempt writes. No other attempt has it."""

    @classmethod
    def begin(cls, held: Held, lease: Lease) -> "Attempt":
        run, unit = held.run, held.unit
        if unit.step == "start":
            run.software = software_versions()
        return cls(
            lease=lease,
            step=unit.step,
            inputs=Inputs.of(run),
            original=Original.of(run.verifies) if run.verifies else None,
            kept=transitions.kept(run),
            states=tuple(held.states()),
            output=f"{run.folder}/unit-{lease.unit_id}-attempt-{lease.attempt}",
        )

    def carry_out(self, storage: Storage, heartbeat: Heartbeat) -> Outcome:
        """Run the step, and write what it gives."""
        with storage.holding(), watched_by(heartbeat):
            match self._compute(storage):
                case Checkpoint() as checkpoint:
                    return self._save_checkpoint(storage, checkpoint, heartbeat.progress)
                case Fork() as fork:
                    return self._save_fork(storage, fork)
                case result if self.original:
                    return self._compare(storage, result, self.original)
                case result:
                    return self._save_result(storage, result)

    def _compute(self, storage: Storage) -> Computed:
        stages = get_kind(self.inputs.kind).stages(self.inputs.job(storage))
        kept = _map_kept({name: storage.path(key) for name, key in self.kept.items()})
        states = [_load_state(storage.path(key)) for key in self.states]
        with repeatable_arithmetic():
            match self.step:
                case "start":
                    return stages.start()
                case "advance":
                    return stages.advance(kept, states[0])
                case "merge":
                    return stages.merge(kept, states)

    def _save_checkpoint(self, storage: Storage, checkpoint: Checkpoint, done: float) -> Outcome:
        with storage.creating(self.output) as path:
            _save_state(path, checkpoint.state)
        finished = bool(checkpoint.finished)
        record = partial(Held.checkpoint, key=self.output, progress=done, finished=finished)
        return Outcome(record=record, supersedes=self.states)

    def _save_fork(self, storage: Storage, fork: Fork) -> Outcome:
        if not fork.states:
            raise ValueError("a fork needs at least one unit")
        states = {f"state-{number}.npz": state for number, state in enumerate(fork.states)}
        with storage.creating(self.output) as folder:
            folder.mkdir()
            kept = _save_kept(folder, fork.keep)
            for file, state in states.items():
                _save_state(folder / file, state)
        record = partial(
            Held.fork,
            states=[f"{self.output}/{file}" for file in states],
            keep={name: f"{self.output}/{file}" for name, file in kept.items()},
            span=fork.span,
            activity=fork.activity,
            software=fingerprint(software_versions()),
        )
        replaced = [key for name, key in self.kept.items() if name in kept]
        return Outcome(record=record, supersedes=(*self.states, *replaced), new_units=len(states))

    def _save_result(self, storage: Storage, result: Result) -> Outcome:
        kind, head = get_kind(self.inputs.kind), result.head()
        methods = write_up(
            kind,
            parameters=self.inputs.parameters,
            summary=head["summary"],
            prior=None if self.inputs.prior is None else build_prior(self.inputs.prior),
            software=software_versions(),
        )
        with storage.creating(self.output) as folder:
            result.save(folder, create=(files := SummedFiles()).create)
            record = partial(
                Held.succeed,
                result_folder=self.output,
                files=files.as_recorded(folder),
                head=head,
                methods=asdict(methods),
                table_sizes={name: len(table) for name, table in result.tables.items()},
                strongest=Strongest.of(SavedResult(folder), kind),
            )
        return Outcome(record=record)

    def _compare(self, storage: Storage, result: Result, original: Original) -> Outcome:
        with storage.scratch() as folder:
            result.save(folder / "result")
            found = original.differences(storage, SavedResult(folder / "result"))
        return Outcome(record=partial(Held.report, differences=found))


def _save_state(path: Path, state: Arrays) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **state)


def _load_state(path: Path) -> Arrays:
    """Return a unit's own, writable copy of its state."""
    with np.load(path, allow_pickle=False) as state:
        return dict(state)


def _save_kept(folder: Path, arrays: Arrays) -> dict[str, str]:
    """Write each array to a file of its own, and return the files' names."""
    files = {name: f"kept-{number}.npy" for number, name in enumerate(arrays)}
    for name, values in arrays.items():
        np.save(folder / files[name], values, allow_pickle=False)
    return files


def _map_kept(paths: Mapping[str, Path]) -> Arrays:
    """Return read-only arrays whose memory every worker on this machine shares."""
    return {
        name: np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))
        for name, path in paths.items()
    }
