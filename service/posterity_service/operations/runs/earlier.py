"""The earlier runs that a request builds on."""

from pydantic import Field
from sqlalchemy.orm import Session

from posterity.errors import InputError
from posterity_client import records
from posterity_service.operations import describe
from posterity_service.operations.kinds import kind_named, parameters_of
from posterity_service.operations.lab import Caller
from posterity_service.operations.requests import Id, Line, Request, Tag
from posterity_service.operations.runs.scopes import Scope, is_last_version, runs_in
from posterity_store.access import Access
from posterity_store.models.runs import Run
from posterity_store.models.studies import Analysis

MOST_EARLIER = 1000


class EarlierChoice(Request):
    """The runs to build on. Those of a study or tag are picked now, and recorded by their ids."""

    earlier: list[Id] = Field(default=[], max_length=MOST_EARLIER)
    earlier_study: Line | None = None
    """Adds the latest result of each of this study's analyses that the kind can build on."""
    earlier_tag: Tag | None = None
    """The same for all studies with this tag."""


class EarlierFilter(Request):
    kind: Line
    """The kind that is to build on them."""
    study: Line | None = None
    tag: Tag | None = None


def earlier_ids(
    session: Session, access: Access, kind: str, choice: EarlierChoice, *, but_not: int | None
) -> list[int]:
    """Return the runs that are named, and then those of a study or tag, less one analysis's."""
    ids = list(choice.earlier)
    if choice.earlier_study or choice.earlier_tag:
        wanted = EarlierFilter(kind=kind, study=choice.earlier_study, tag=choice.earlier_tag)
        ids += [run.id for run in _picked(session, access, wanted) if run.analysis_id != but_not]
    return list(dict.fromkeys(ids))  # a run that is named twice is evidence only once


def list_earlier(caller: Caller, wanted: EarlierFilter) -> records.Page[records.Run]:
    """Return the runs that a study or tag stands for, oldest first."""
    with caller.database.reading() as session:
        picked = _picked(session, caller.access, wanted)
        return records.Page(items=[describe.run(run, caller.access) for run in picked])


def _picked(session: Session, access: Access, wanted: EarlierFilter) -> list[Run]:
    kind = kind_named(wanted.kind)
    if kind.earlier is None:
        raise InputError(f"{kind.name} does not build on earlier runs.", field="earlier")
    usable = runs_in(session, access, Scope(study=wanted.study, tag=wanted.tag)).where(
        is_last_version(["succeeded"]), Run.analysis.has(Analysis.kind.in_(kind.earlier.kinds))
    )
    in_order = usable.order_by(Run.id).limit(MOST_EARLIER + 1).options(*describe.RUN_PARTS)
    runs = list(session.scalars(in_order))
    if not runs or len(runs) > MOST_EARLIER:
        count = f"more than the limit of {MOST_EARLIER:,} results" if runs else "no result"
        message = f"That picks {count} of {' or '.join(kind.earlier.kinds)}."
        raise InputError(message, field="earlier")
    # No evidence comes twice: not in a result that another of its kind has taken in, nor as the
    # same file and settings under several priors.
    taken_in = {
        link.run.analysis_id
        for run in runs
        for link in run.earlier
        if link.run.analysis.kind == run.analysis.kind and link.run.analysis_id != run.analysis_id
    }
    return list({_evidence(run): run for run in runs if run.analysis_id not in taken_in}.values())


def _evidence(run: Run) -> str:
    files = [(file.slot, file.dataset.sha256) for file in run.files]
    built_on = [link.earlier_id for link in run.earlier]
    is_own = run.prior_content is None and not files  # two studies may have the same numbers
    return repr(run.id if is_own else (run.analysis.kind, parameters_of(run), files, built_on))
