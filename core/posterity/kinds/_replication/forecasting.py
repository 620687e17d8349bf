"""What `intervals` and `plan` do alike, from a job to a model and the rows that it applies to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from posterity.errors import InputError
from posterity.kind import Job
from posterity.kinds._replication.only import Choice, check_options
from posterity.kinds._replication.reading import Rows, StudyTable, model_of, open_studies
from posterity.kinds._replication.samples import tests_in
from posterity.kinds._scans.findings import doubt_of_learning
from posterity.methods.learning import LearningResult, learn
from posterity.methods.learning.gathering import gather
from posterity.methods.replication.model import ReplicationModel
from posterity.previews import NO_FILE
from posterity.priors import LearnFromData, Scale
from posterity.result import Result


@dataclass(frozen=True, kw_only=True)
class Basis:
    """What a forecast rests on."""

    model: ReplicationModel
    rows: Rows
    """Those chosen, with any that the prior cannot take left out."""
    learned: LearningResult | None
    warnings: list[str]


def open_under_prior(job: Job[Any], *, with_replication: bool) -> Rows | StudyTable:
    """Return a job's studies, once its options are known to suit its prior."""
    studies = open_studies(job, with_replication=with_replication)
    check_options(job)
    if not isinstance(job.prior, LearnFromData):
        model_of(job.parameters, job.prior, studies)
    elif "data" not in job.files:
        raise InputError("A prior is learned from a file of tests.", field="prior")
    return studies


def preview_of(
    job: Job[Any], studies: Rows | StudyTable, check: Callable[[Job[Any]], None]
) -> Result:
    if isinstance(studies, StudyTable):
        return studies.preview()
    check(job)
    return NO_FILE


def check_rows(
    job: Job[Any], choice: Choice, selected_below: float | None = None, scale: Scale | None = None
) -> None:
    """Refuse what `basis_of` would, without learning anything."""
    if isinstance(job.prior, LearnFromData):
        gather([tests_in(choice.whole, selected_below)], scale)
        choice.chosen.usable_under(job.prior)
    else:
        model = model_of(job.parameters, job.prior, choice.chosen)
        rows = choice.chosen.usable_under(model.prior)
        model.check(rows.log_p, rows.sizes)


def basis_of(
    job: Job[Any], choice: Choice, selected_below: float | None = None, scale: Scale | None = None
) -> Basis:
    """Learn the prior from the whole file, if that was asked for, and apply it to those chosen."""
    options, learned, notes = job.parameters, None, []
    if isinstance(job.prior, LearnFromData):
        sample = tests_in(choice.whole, selected_below)
        learned = learn([sample], scale=scale, rho=None, leads=choice.leads)
        notes = list(learned.warnings)
        # `only` has its own caution on bias.
        if options.only is None and learned.share_real and learned.share_real.lower:
            notes += doubt_of_learning(choice.whole.tests, options)
    model = model_of(options, learned.prior if learned else job.prior, choice.chosen)
    rows = choice.chosen.usable_under(model.prior)
    return Basis(model=model, rows=rows, learned=learned, warnings=[*rows.warnings, *notes])
