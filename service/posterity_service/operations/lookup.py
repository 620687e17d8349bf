"""Finding one thing, or one page of things, among those that a query allows."""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from posterity.errors import suggest
from posterity_client.records import Page
from posterity_service.operations.errors import NotFoundError
from posterity_service.operations.requests import Paging, split_reference
from posterity_store.models.base import Numbered
from posterity_store.models.priors import Prior
from posterity_store.models.studies import Dataset

Row = TypeVar("Row", bound=Numbered)
Version = TypeVar("Version", Dataset, Prior)
T = TypeVar("T")

_MOST_NAMES_COMPARED = 1000


def by_id(
    session: Session,
    among: Select[Row],
    row_id: int,
    *,
    field: str | None = None,
    noun: str | None = None,
) -> Row:
    model = _model(among)
    row = session.scalar(among.where(model.id == row_id))
    if row is None:
        raise NotFoundError(f"There is no {noun or model.__name__.lower()} {row_id}.", field=field)
    return row


def latest(session: Session, among: Select[Version], name: str) -> Version | None:
    """Return the last version that has a name."""
    model = _model(among)
    return session.scalar(among.where(model.name == name).order_by(model.version.desc()).limit(1))


def by_reference(session: Session, among: Select[Version], text: str, *, field: str) -> Version:
    """Return the version that `NAME[@VERSION]` stands for."""
    model = _model(among)
    name, version = split_reference(text)
    last = latest(session, among, name)
    if last is None:
        raise no_such_name(session, among, model.name, name, field=field)
    if version is None:
        return last
    row = session.scalar(among.where(model.name == name, model.version == version))
    if row is None:
        message = f"{name!r} has no version {version}. Its latest is {last.version}."
        raise NotFoundError(message, field=field)
    return row


def no_such_name(
    session: Session,
    among: Select[Row],
    column: InstrumentedAttribute[str],
    name: str,
    *,
    field: str,
    noun: str | None = None,
) -> NotFoundError:
    names = among.with_only_columns(column).distinct().order_by(column).limit(_MOST_NAMES_COMPARED)
    noun = noun or _model(among).__name__.lower()
    message = f"There is no {noun} called {name!r}. {suggest(name, session.scalars(names))}"
    return NotFoundError(message, field=field)


def page(
    session: Session, among: Select[Row], paging: Paging, describe: Callable[[Row], T]
) -> Page[T]:
    """Return the newest rows before an id. Rows that are added meanwhile shift nothing."""
    row_id = _model(among).id
    if paging.before is not None:
        among = among.where(row_id < paging.before)
    rows = session.scalars(among.order_by(row_id.desc()).limit(paging.limit + 1)).all()
    shown = rows[: paging.limit]
    more = len(rows) > len(shown)
    return Page(items=[describe(row) for row in shown], next=shown[-1].id if more else None)


def _model(query: Select[Row]) -> type[Row]:
    model: type[Row] = query.column_descriptions[0]["entity"]
    return model
