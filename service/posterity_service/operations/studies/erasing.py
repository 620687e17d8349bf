"""Erasing a dataset for good, as when a participant withdraws. docs/erasing.md has the rules."""

import logging
from collections.abc import Sequence

from sqlalchemy import func
from sqlalchemy.orm import Session

from posterity.lab import UNFINISHED
from posterity_client.records import Erasure
from posterity_service.operations import describe, lookup, rights
from posterity_service.operations.lab import Caller
from posterity_service.operations.requests import Request
from posterity_service.operations.studies import audit
from posterity_store.access import Access
from posterity_store.models.runs import Run
from posterity_store.models.studies import Dataset, Study
from posterity_store.upkeep import erasure
from posterity_store.upkeep.cleanup import clean_up

log = logging.getLogger(__name__)


class Extent(Request):
    all_versions: bool = False
    """Erase every version that has this name in this study."""
    keep_copies: bool = False
    """Spare identical files that you keep under other names or versions, or in other studies."""


def plan(caller: Caller, dataset_id: int, extent: Extent) -> Erasure:
    with caller.database.reading() as session:
        return _described(session, caller, *_divide(session, caller.access, dataset_id, extent))


def erase(caller: Caller, dataset_id: int, extent: Extent) -> Erasure:
    """Erase a dataset. Asking twice is harmless, and workers finish what a crash cuts short."""
    with caller.database.writing_alone() as session:
        going, kept = _divide(session, caller.access, dataset_id, extent)
        planned = _described(session, caller, going, kept)
        for dataset in (present := [one for one in going if one.erased_at is None]):
            audit.record_dataset(session, caller, "erased", dataset)
        erasure.mark_erased(session, present)
        done = planned.model_copy(
            update={"erased": [describe.dataset(one, caller.access) for one in going]}
        )
    try:
        clean_up(caller.database, caller.storage)
    except OSError as error:
        log.warning("The files of dataset %d are still to be removed: %s", dataset_id, error)
        return done
    return done.model_copy(update={"is_complete": True})


def may_erase(caller: Caller, dataset_id: int) -> bool:
    with caller.database.reading() as session:
        dataset = lookup.by_id(session, caller.access.listed_datasets(), dataset_id)
        return caller.access.owns(dataset.study)


def _divide(
    session: Session, access: Access, dataset_id: int, extent: Extent
) -> tuple[list[Dataset], list[Dataset]]:
    """Return the datasets that go, and their relatives that stay."""
    named = lookup.by_id(session, access.listed_datasets(), dataset_id)
    rights.require_owner(access, named.study, "erase its files")
    present = access.datasets().where(Dataset.erased_at.is_(None)).order_by(Dataset.id)
    same_name = present.where(Dataset.study_id == named.study_id, Dataset.name == named.name)
    versions = session.scalars(same_name).all()
    going = [named, *(versions if extent.all_versions else ())]
    # What others uploaded to their own studies is never looked at, so it is never revealed.
    mine = (Study.owner_id == access.user_id) | (Dataset.author_id == access.user_id)
    same_bytes = Dataset.sha256.in_({one.sha256 for one in going})
    copies = session.scalars(present.where(mine, same_bytes)).all()
    if not extent.keep_copies:
        going += [one for one in copies if access.owns(one.study)]
    kept = [one for one in dict.fromkeys([*versions, *copies]) if one not in going]
    return list(dict.fromkeys(going)), kept


def _described(
    session: Session, caller: Caller, going: Sequence[Dataset], kept: Sequence[Dataset]
) -> Erasure:
    runs = erasure.runs_on([one.id for one in going]).where(Run.verifies_id.is_(None))
    counts = runs.with_only_columns(
        func.count(Run.id).filter(Run.state.in_(UNFINISHED)),
        func.count(Run.id).filter(Run.state == "succeeded"),
    )
    n_unfinished, n_results = session.execute(counts.order_by(None)).one()
    return Erasure(
        erased=[describe.dataset(one, caller.access) for one in going],
        kept=[describe.dataset(one, caller.access) for one in kept],
        n_unfinished_runs=n_unfinished,
        n_results=n_results,
    )
