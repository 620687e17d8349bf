from sqlalchemy import update

from posterity_store.models.queue import Unit


def end_pauses(bench):
    """Let the units that were put off be claimed at once."""
    with bench.caller.database.writing() as session:
        session.execute(update(Unit).values(rests_until=0))
