"""The queue as a user sees it."""

from collections import Counter

from sqlalchemy import select

from posterity_client import records
from posterity_service.operations import describe
from posterity_service.operations.lab import Caller
from posterity_store.access import Access
from posterity_store.models.queue import Unit
from posterity_store.models.runs import Run
from posterity_store.queue import scheduling

_MOST_LISTED = 200


def list_queue(caller: Caller) -> records.Queue:
    """Return the caller's unfinished runs in the order of their turns, and a count of others'."""
    with caller.database.reading() as session:
        places = scheduling.places(session)
        unfinished = caller.access.own_work().where(Run.id.in_(select(Unit.run_id)))
        visible = set(session.scalars(unfinished.with_only_columns(Run.id)))
        own = [place for place in places if place.run_id in visible]
        listed = {place.run_id: place for place in own[:_MOST_LISTED]}
        rows = session.scalars(unfinished.where(Run.id.in_(listed)).options(*describe.RUN_PARTS))
        runs = {row.id: _as_run(row, caller.access) for row in rows}
    others = Counter(place.workers > 0 for place in places if place.run_id not in visible)
    return records.Queue(
        items=[
            records.Queued(
                run=runs[run_id],
                ahead=place.ahead,
                workers=place.workers,
                verification=None if runs[run_id].id == run_id else run_id,
            )
            for run_id, place in listed.items()
            if run_id in runs
        ],
        total=len(own),
        others_running=others[True],
        others_waiting=others[False],
    )


def _as_run(work: Run, access: Access) -> records.Run:
    """Return a run, or for a verification its own progress under the id of the run it repeats."""
    return describe.run(work, access).model_copy(update={"id": work.verifies_id or work.id})
