"""The refusals of what a user can see but may not do. `Access` decides; these say why."""

from sqlalchemy.orm import Session

from posterity_service.operations import lookup
from posterity_service.operations.errors import ConflictError, ForbiddenError
from posterity_store.access import Access
from posterity_store.models.runs import Run
from posterity_store.models.studies import Dataset, Study


def require_owner(access: Access, study: Study, deed: str) -> None:
    if not access.owns(study):
        raise ForbiddenError(f"Only {study.owner.name}, who owns {study.name!r}, can {deed}.")


def require_editor(access: Access, study: Study) -> None:
    if not access.may_edit(study):
        reading = f"You may read {access.address_of(study)!r}, but not change it"
        raise ForbiddenError(f"{reading}. {study.owner.name} can let you.", field="study")


def require_open(access: Access, study: Study) -> None:
    """Raise unless the user may add work to a study."""
    require_editor(access, study)
    if study.archived_at:
        archived = f"{access.address_of(study)!r} is archived, and takes no new work"
        raise ConflictError(f"{archived}. Its owner can bring it back.", field="study")


def require_rows(access: Access, dataset: Dataset, *, field: str | None = None) -> None:
    if not access.may_read(dataset):
        message = f"The rows of {dataset.name} are not shared with you. Its owner can share them."
        raise ForbiddenError(message, field=field)


def readable_dataset(session: Session, access: Access, dataset_id: int) -> Dataset:
    dataset = lookup.by_id(session, access.listed_datasets(), dataset_id)
    require_rows(access, dataset)
    return dataset


def require_table(access: Access, run: Run, name: str) -> None:
    if name in access.withheld_tables(run):
        message = f"The table {name!r} quotes the run's data, which is not shared with you."
        raise ForbiddenError(message, field="table")
