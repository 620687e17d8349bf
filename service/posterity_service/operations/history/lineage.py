"""What a run, prior or dataset rests on, and what rests on it. What is hidden ends a path."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

from sqlalchemy import Select, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session, joinedload

from posterity.errors import InputError
from posterity_client.records import Lineage, Relative
from posterity_service.operations import lookup
from posterity_service.operations.lab import Caller
from posterity_service.operations.priors.choosing import stored_prior
from posterity_service.operations.requests import Id, Line, Request
from posterity_store.access import Access
from posterity_store.models.priors import Prior
from posterity_store.models.runs import EarlierRun, Run, RunFile
from posterity_store.models.studies import Dataset

MOST_RELATIVES = 500

_Node: TypeAlias = Run | Prior | Dataset
_Key: TypeAlias = tuple[type[_Node], int | None]
_Link: TypeAlias = tuple[_Node, _Key]
"""A node, and the neighbour from which it is reached."""
_Step: TypeAlias = Callable[[Session, Access, Sequence[_Node]], Iterator[_Link]]


class Subject(Request):
    """One of these."""

    run: Id | None = None
    prior: Line | None = None
    """`NAME[@VERSION]`."""
    dataset: Id | None = None


def lineage(caller: Caller, subject: Subject) -> Lineage:
    with caller.database.reading() as session:
        start = _subject(session, caller.access, subject)
        up, down = (_walk(session, caller.access, start, step) for step in (_sources, _users))
        return Lineage(
            subject=_relative(caller.access, start),
            upstream=up[:MOST_RELATIVES],
            downstream=down[:MOST_RELATIVES],
            is_complete=max(len(up), len(down)) <= MOST_RELATIVES,
        )


def _subject(session: Session, access: Access, subject: Subject) -> _Node:
    match subject.run, subject.prior, subject.dataset:
        case int(run_id), None, None:
            return lookup.by_id(session, access.runs(), run_id, field="run")
        case None, str(reference), None:
            return stored_prior(session, access, reference)
        case None, None, int(dataset_id):
            return lookup.by_id(session, access.listed_datasets(), dataset_id, field="dataset")
    raise InputError("Give one of run, prior and dataset.")


def _walk(session: Session, access: Access, start: _Node, step: _Step) -> list[Relative]:
    """Return what steps in one direction reach, nearest first, up to one more than the limit."""
    reached: dict[_Key, Relative] = {(type(start), start.id): _relative(access, start)}
    frontier = [start]
    while frontier:
        links, frontier = step(session, access, frontier), []
        for node, neighbour in links:
            if (type(node), node.id) not in reached and len(reached) <= MOST_RELATIVES + 1:
                near = reached[neighbour]
                place = {"distance": near.distance + 1, "through": near.label}
                reached[type(node), node.id] = _relative(access, node).model_copy(update=place)
                frontier.append(node)
    return list(reached.values())[1:]


def _sources(session: Session, access: Access, nodes: Sequence[_Node]) -> Iterator[_Link]:
    runs, run_ids = access.runs(), _ids(nodes, Run)
    for run in nodes:
        if isinstance(run, Run) and run.prior and access.sees(run.prior):
            yield run.prior, (Run, run.id)
    files = access.listed_datasets().join(RunFile).where(RunFile.run_id.in_(run_ids))
    yield from _links(session, files, Dataset, RunFile.run_id, Run)
    earlier = runs.join(EarlierRun, EarlierRun.earlier_id == Run.id)
    earlier = earlier.where(EarlierRun.run_id.in_(run_ids))
    yield from _links(session, earlier, Run, EarlierRun.run_id, Run)
    makers = runs.where(Run.made_prior_id.in_(_ids(nodes, Prior)))
    yield from _links(session, makers, Run, Run.made_prior_id, Prior)


def _users(session: Session, access: Access, nodes: Sequence[_Node]) -> Iterator[_Link]:
    runs = access.runs()
    for run in nodes:
        if isinstance(run, Run) and run.made_prior:
            yield run.made_prior, (Run, run.id)
    believers = runs.where(Run.prior_id.in_(_ids(nodes, Prior)))
    yield from _links(session, believers, Run, Run.prior_id, Prior)
    readers = runs.join(RunFile).where(RunFile.dataset_id.in_(_ids(nodes, Dataset)))
    yield from _links(session, readers, Run, RunFile.dataset_id, Dataset)
    later = runs.join(EarlierRun, EarlierRun.run_id == Run.id)
    later = later.where(EarlierRun.earlier_id.in_(_ids(nodes, Run)))
    yield from _links(session, later, Run, EarlierRun.earlier_id, Run)


def _links(
    session: Session,
    query: Select[Any],
    model: type[Run | Dataset],
    neighbour_id: InstrumentedAttribute[Any],
    neighbour_type: type[_Node],
) -> Iterator[_Link]:
    """Yield the newest nodes of a query, each once, and enough to fill the answer."""
    pairs = query.with_only_columns(model.id, func.min(neighbour_id)).group_by(model.id)
    newest = pairs.order_by(model.id.desc()).limit(2 * MOST_RELATIVES + 2)
    neighbours = dict(session.execute(newest).all())
    nodes: Select[Any] = select(model).where(model.id.in_(neighbours)).order_by(model.id)
    if model is Run:
        nodes = nodes.options(joinedload(Run.analysis))
    for node in session.scalars(nodes).all():
        yield node, (neighbour_type, neighbours[node.id])


def _ids(nodes: Sequence[_Node], model: type[_Node]) -> list[int]:
    return [node.id for node in nodes if isinstance(node, model)]


def _relative(access: Access, node: _Node) -> Relative:
    version = {"id": node.id, "version": node.version}
    match node:
        case Run(analysis=analysis):
            study = access.address_of(analysis.study)
            about = {"study": study, "kind": analysis.kind, "state": node.state}
            fields = {"type": "run", "name": analysis.name, **about}
        case Prior():
            fields = {"type": "prior", "name": node.name}
        case Dataset():
            fields = {"type": "dataset", "name": node.name, "study": access.address_of(node.study)}
    return Relative.model_validate({**version, **fields})
