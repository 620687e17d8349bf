"""The examples, as runs of the caller's own."""

from posterity_client import records
from posterity_client.examples import EXAMPLES, STUDY, Example, ExamplePrior
from posterity_client.frames import to_parquet
from posterity_service.operations.errors import ForbiddenError
from posterity_service.operations.lab import Caller
from posterity_service.operations.priors.stored import NewPrior, add_prior
from posterity_service.operations.requests import PriorChoice
from posterity_service.operations.runs.requests import Submission
from posterity_service.operations.runs.submitting import submit
from posterity_service.operations.studies.datasets import NewDataset, add_dataset


def run_examples(caller: Caller) -> list[records.Run]:
    """Queue each example, in the study `STUDY`."""
    return [_run(caller, example) for example in EXAMPLES]


def _run(caller: Caller, example: Example) -> records.Run:
    file = NewDataset(study=STUDY, name=example.file_name)
    dataset = add_dataset(caller, file, iter([to_parquet(example.table())]))
    submission = Submission(
        kind=example.kind,
        study=STUDY,
        name=example.name,
        parameters=dict(example.parameters),
        files={"data": dataset.id},
        prior=example.prior and _stored(caller, example.prior),
    )
    return submit(caller, submission)


def _stored(caller: Caller, prior: ExamplePrior) -> PriorChoice:
    try:
        add_prior(caller, NewPrior(name=prior.name, prior=prior.belief, note=prior.note))
    except ForbiddenError:  # a colleague ran the examples first, and may have revised it since
        return prior.belief
    return prior.name
