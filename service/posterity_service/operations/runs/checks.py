"""Looking into a submission's files before it is accepted."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlalchemy.orm import Session

from posterity.batches import blaming
from posterity.kind import LongKind
from posterity_client import records
from posterity_service.operations import describe
from posterity_service.operations.errors import UnavailableError
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller, Lab
from posterity_service.operations.runs.drafts import Draft, draft_submission
from posterity_service.operations.runs.requests import Submission
from posterity_service.operations.studies import audit
from posterity_service.operations.tasks.asking import answer_to
from posterity_service.operations.tasks.task import (
    BYTES_READ_A_SECOND,
    Inquiry,
    queue_for,
    queue_to_look,
)
from posterity_store.inputs import Inputs
from posterity_store.models.queue import Queue

_MOST_QUEUED_SECONDS = 5


def preview(caller: Caller, request: Submission) -> records.Preview:
    """Say how a submission is understood, or refuse it as `submit` would. Nothing is stored."""
    with caller.database.reading() as session:
        draft = draft_submission(session, caller.access, request)
        draft.require_files(session, caller.access)
    for dataset in draft.datasets.values():
        audit.note_first_rows(caller, dataset.id)
    return answer_to(caller, lambda session: _Preview(inputs=_inputs(session, caller, draft)))


def vetted(caller: Caller, drafts: Sequence[Draft]) -> list[Draft]:
    """Return drafts with their defaults filled in, once their kind has checked them.

    Call it outside any transaction. Work is accepted without a free worker: a check that finds
    none is left to the run, which fails with the same words.
    """

    def plan(session: Session) -> _Check:
        return _Check(parts=[(draft.part, _inputs(session, caller, draft)) for draft in drafts])

    with suppress(UnavailableError):
        answer_to(caller, plan, most_queued=_MOST_QUEUED_SECONDS)
    return [_with_defaults(draft) for draft in drafts]


class _Check(Inquiry[None]):
    activity = "Checking the columns"

    parts: list[tuple[str | None, Inputs]]

    @property
    def queue(self) -> Queue | None:
        # A check reads only as far as it must, so it is never long.
        all_inputs = [inputs for _, inputs in self.parts]
        if any(map(_prepares_a_table, all_inputs)):
            return "short"
        return queue_to_look(sum(inputs.size for inputs in all_inputs) / BYTES_READ_A_SECOND)

    def answer(self, lab: Lab) -> None:
        for part, inputs in self.parts:
            with blaming(part):
                kind_named(inputs.kind).check(inputs.job(lab.storage))


class _Preview(Inquiry[records.Preview]):
    activity = "Checking the columns"

    inputs: Inputs

    @property
    def queue(self) -> Queue | None:
        seconds = self.inputs.size / BYTES_READ_A_SECOND
        if _prepares_a_table(self.inputs):
            return queue_for(seconds) or "short"
        return queue_to_look(seconds)

    def answer(self, lab: Lab) -> records.Preview:
        job = self.inputs.job(lab.storage)
        return describe.unstored(kind_named(self.inputs.kind).look_over(job))


def _inputs(session: Session, caller: Caller, draft: Draft) -> Inputs:
    inputs = draft.inputs(session, caller.access)
    with blaming(draft.part):
        inputs.require_fit()
    return inputs


def _with_defaults(draft: Draft) -> Draft:
    parameters = kind_named(draft.kind).parse(draft.parameters)
    filled = parameters.model_dump(mode="json", by_alias=True, round_trip=True)
    return replace(draft, parameters=filled)


def _prepares_a_table(inputs: Inputs) -> bool:
    """A long kind does so with compiled kernels, which no web process should have to load."""
    return isinstance(kind_named(inputs.kind), LongKind) and bool(inputs.datasets)
