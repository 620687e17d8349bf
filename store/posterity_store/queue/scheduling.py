"""Whose turn it is. docs/queue.md explains the order.

`next_turn` asks the database for the head of that order, in a time that does not depend on how
much is queued. `places` works out the whole of it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from sqlalchemy import ColumnElement, and_, func, or_, select, update
from sqlalchemy.orm import Session, aliased

from posterity.lab import UNFINISHED
from posterity_store.columns import DatabaseClock, probe
from posterity_store.models.queue import Lane, Queue, Unit
from posterity_store.models.runs import EarlierRun, Run
from posterity_store.queue.workers import Identity

MOST_ON_TRIAL = 3
"""How many of a lane's newest runs may pass its older ones, in case they prove to be small."""
TRIAL_SECONDS = 300
"""The work after which a run has proved not to be."""

_Earlier = aliased(Run)
_IS_DUE = and_(
    or_(Unit.rests_until.is_(None), Unit.rests_until < DatabaseClock()),
    ~probe(
        select(EarlierRun)
        .join(_Earlier, _Earlier.id == EarlierRun.earlier_id)
        .where(EarlierRun.run_id == Unit.run_id, _Earlier.state.in_(UNFINISHED))
        .correlate(Unit)
    ),
)
# A prior's versions should come in the order in which they were asked for.
_MAY_HAVE_TRIAL = and_(Run.worked_seconds < TRIAL_SECONDS, Run.saves_prior_as.is_(None))


@dataclass(frozen=True, kw_only=True)
class Turn:
    unit: Unit
    is_trial: bool
    """Whether the unit passes an older run in its lane."""


@dataclass(frozen=True, kw_only=True)
class Place:
    """Where an unfinished run stands."""

    run_id: int
    workers: int
    ahead: int
    """How many runs in its queue come before it, if each needs just one more turn."""


def open_lane(session: Session, author_id: int, queue: Queue) -> None:
    """Give a person a lane if they have none. Call it while writing alone."""
    if session.get(Lane, (author_id, queue)) is None:
        session.add(Lane(author_id=author_id, queue=queue))


def next_turn(session: Session, worker: Identity) -> Turn | None:
    """Return what a worker should take next, if anything."""
    is_ready = and_(
        _state_among("queued"),
        _IS_DUE,
        func.coalesce(Unit.software, worker.software) == worker.software,
    )
    for lane in _busy_lanes(session):
        if lane.queue in worker.queues and (turn := _turn_in(session, lane, is_ready)):
            return turn
    return None


def note_taken(session: Session, turn: Turn) -> None:
    """Send a lane to the back."""
    latest = select(func.max(aliased(Lane).last_turn)).scalar_subquery()
    session.execute(
        update(Lane)
        .where(Lane.author_id == turn.unit.author_id, Lane.queue == turn.unit.queue)
        .values(last_turn=latest + 1, trial_is_next=not turn.is_trial)
    )


def places(session: Session) -> list[Place]:
    """Return every unfinished run: first those that workers hold, then the others in turn."""
    standings = _standings(session)
    in_lanes = [
        _in_order(lane, standings[lane.author_id, lane.queue]) for lane in _busy_lanes(session)
    ]
    in_turn = filter(None, chain.from_iterable(zip_longest(*in_lanes)))
    passed_over = (run for run in chain.from_iterable(standings.values()) if not run.wants_a_turn)
    found, before = [], Counter[Queue]()
    for run in chain(in_turn, sorted(passed_over, key=lambda run: run.id)):
        ahead = 0 if run.workers else before[run.queue]
        found.append(Place(run_id=run.id, workers=run.workers, ahead=ahead))
        before[run.queue] += run.wants_a_turn or not run.workers
    return sorted(found, key=lambda place: not place.workers)


def _busy_lanes(session: Session) -> list[Lane]:
    """Return the lanes with work: those that hold fewest workers, then the longest unserved."""
    held = select(Unit.author_id, Unit.queue).where(Unit.state == "running")
    workers = Counter((author_id, queue) for author_id, queue in session.execute(held))
    has_work = probe(select(Unit).where(_in_lane(Lane), _state_among("queued", "running")))
    lanes = session.scalars(select(Lane).where(has_work).order_by(Lane.last_turn, Lane.author_id))
    return sorted(lanes, key=lambda lane: workers[lane.author_id, lane.queue])


def _turn_in(session: Session, lane: Lane, is_ready: ColumnElement[bool]) -> Turn | None:
    ready = select(Unit).where(_in_lane(lane), is_ready).limit(1)
    oldest = session.scalar(ready.order_by(Unit.run_id, Unit.queued_at, Unit.id))
    if oldest is None:
        return None
    if lane.trial_is_next:
        unfinished = select(Unit.run_id).where(_in_lane(lane), _state_among("queued", "running"))
        newest = unfinished.distinct().order_by(Unit.run_id.desc()).limit(MOST_ON_TRIAL)
        untried = select(Run.id).where(Run.id.in_(session.scalars(newest).all()), _MAY_HAVE_TRIAL)
        passing = ready.where(Unit.run_id.in_(untried), Unit.run_id > oldest.run_id)
        if unit := session.scalar(passing.order_by(Unit.run_id.desc(), Unit.queued_at, Unit.id)):
            return Turn(unit=unit, is_trial=True)
    return Turn(unit=oldest, is_trial=False)


def _in_lane(lane: Lane | type[Lane]) -> ColumnElement[bool]:
    return and_(Unit.author_id == lane.author_id, Unit.queue == lane.queue)


def _state_among(*states: str) -> ColumnElement[bool]:
    # As an expression, so that a lane is walked by its own index and never by that of the state.
    return (Unit.state + "").in_(states)


@dataclass(frozen=True, kw_only=True)
class _Standing:
    id: int
    queue: Queue
    workers: int
    wants_a_turn: bool
    may_have_trial: bool


def _standings(session: Session) -> dict[tuple[int, Queue], list[_Standing]]:
    """Return each lane's unfinished runs, oldest first."""
    run = (Unit.run_id, Unit.author_id, Unit.queue)
    counts = (
        func.count().filter(Unit.state == "running"),
        func.count().filter(Unit.state == "queued", _IS_DUE),
        func.count().filter(_MAY_HAVE_TRIAL),
    )
    unfinished = select(*run, *counts).join(Run).where(Unit.state.in_(("queued", "running")))
    lanes = defaultdict(list)
    for run_id, author_id, queue, workers, due, untried in session.execute(
        unfinished.group_by(*run).order_by(Unit.run_id)
    ):
        lanes[author_id, queue].append(
            _Standing(
                id=run_id,
                queue=queue,
                workers=workers,
                # A long run that workers hold will be back at the end of its slice.
                wants_a_turn=bool(due or (workers and queue == "long")),
                may_have_trial=bool(untried),
            )
        )
    return lanes


def _in_order(lane: Lane, runs: list[_Standing]) -> Iterator[_Standing]:
    """Yield a lane's runs as `_turn_in` would choose them, if each ended in one turn."""
    left, trial_is_next = {run.id: run for run in runs}, lane.trial_is_next
    for oldest in filter(lambda run: run.wants_a_turn, runs):
        if oldest.id not in left:
            continue
        if trial_is_next:
            newest = islice(reversed(left.values()), MOST_ON_TRIAL)
            passing = (run for run in newest if run.wants_a_turn and run.may_have_trial)
            if (trial := next(passing, oldest)).id > oldest.id:
                yield left.pop(trial.id)
        yield left.pop(oldest.id)
        trial_is_next = True
