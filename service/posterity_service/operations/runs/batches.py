"""A batch's drafts: one for each file, each sheet, or each value of a column."""

from collections import Counter
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from posterity.batches import Part, parts_of
from posterity.errors import InputError
from posterity.saved.changes import distinct
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.runs.drafts import Draft, draft_submission
from posterity_service.operations.runs.requests import Batch
from posterity_service.operations.tasks.asking import answer_to
from posterity_service.operations.tasks.task import (
    BYTES_READ_A_SECOND,
    Inquiry,
    queue_to_look,
)
from posterity_store.inputs import StoredDataset, source
from posterity_store.models.queue import Queue


def draft_batch(caller: Caller, request: Batch) -> list[Draft]:
    """Return a draft for each part. Call it outside any transaction."""
    if request.save_prior_as:
        message = "Each run of a batch saves its prior under its analysis's name."
        raise InputError(message, field="save_prior_as")
    if request.data and "data" in request.files:
        raise InputError("Give the batch's files as data or in files, not both.", field="data")
    asked = [
        request.model_copy(update={"files": request.files | {"data": file}})
        for file in request.data
    ]
    with caller.database.reading() as session:
        wholes = [draft_submission(session, caller.access, one) for one in asked or [request]]
    datasets = [whole.datasets["data"] for whole in wholes if "data" in whole.datasets]
    if len({dataset.id for dataset in datasets}) < len(datasets):
        raise InputError("One file is given twice.", field="data")

    def plan(session: Session) -> _Splitting:
        for whole in wholes:
            whole.require_files(session, caller.access)
        files = [StoredDataset.of(dataset) for dataset in datasets]
        return _Splitting(
            kind=request.kind, parameters=request.parameters, files=files, each=request.each
        )

    parts = answer_to(caller, plan)
    labels = distinct([part.label for part in parts])
    n_parts = Counter(part.file for part in parts)
    wholes = [replace(whole, n_parts=n_parts[file]) for file, whole in enumerate(wholes)]
    return [_of(wholes[part.file], part, label) for part, label in zip(parts, labels, strict=True)]


class _Splitting(Inquiry[list[Part]]):
    activity = "Finding the parts of the batch"

    kind: str
    parameters: dict[str, Any]
    files: list[StoredDataset]
    each: str

    @property
    def queue(self) -> Queue | None:
        return queue_to_look(sum(file.size for file in self.files) / BYTES_READ_A_SECOND)

    def answer(self, lab: Lab) -> list[Part]:
        files = [source(lab.storage, file) for file in self.files]
        return parts_of(kind_named(self.kind), self.parameters, files, self.each)


def _of(whole: Draft, part: Part, label: str) -> Draft:
    # An unnamed analysis takes its file's name, and an unnamed prior must hold nothing of a file.
    is_labelled = whole.name or (part.options and not whole.saves_prior_as)
    return replace(
        whole,
        parameters={**whole.parameters, **part.options},
        part=label,
        name_suffix=f": {label}" if is_labelled else "",
    )
