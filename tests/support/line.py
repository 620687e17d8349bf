"""The queue's transitions, one call each, with no computation behind them."""

from dataclasses import dataclass
from itertools import count

from posterity_store.accounts.users import ensure_user
from posterity_store.database import Database
from posterity_store.models.runs import EarlierRun, Run
from posterity_store.models.studies import Analysis, Study
from posterity_store.queue import scheduling, transitions, workers

_names = map(str, count())


def worker(name="w", software="1", takes_long=True):
    return workers.Identity(
        name=name, seat=name, host="h", software=software, takes_long=takes_long
    )


@dataclass(frozen=True)
class Line:
    database: Database

    def add(self, person="ada", runs=1, served="long", after=None, **columns):
        """Queue some runs, and return their ids."""
        with self.database.writing_alone() as session:
            user = ensure_user(session, person)
            study = Study(owner_id=user.id, name=next(_names))
            of = {"study": study, "analysis": Analysis(study=study, name="a", kind="k")}
            added = [
                Run(**of, version=number, author=user, parameters={}, **columns)
                for number in range(runs)
            ]
            for run in added if after else ():
                run.earlier = [EarlierRun(position=0, earlier_id=after)]
            session.add_all(added)
            session.flush()
            for run in added:
                transitions.enqueue(session, run, served)
        return [run.id for run in added]

    def claim(self, by=None, seconds=60):
        with self.database.writing() as session:
            turn = scheduling.next_turn(session, by or worker())
            return turn and transitions.claim(session, turn, by or worker(), seconds=seconds)

    def record(self, lease, what, *arguments, **options):
        with self.database.writing() as session:
            getattr(transitions.Held(session, lease), what)(*arguments, **options)
        return lease.run_id

    def fork(self, lease, units=1):
        states = [f"state {lease.run_id}"] * units
        keep = {"table": f"table {lease.run_id}"}
        options = {"keep": keep, "span": (0.2, 0.6), "activity": "Sampling", "software": "1"}
        return self.record(lease, "fork", states, **options)

    def finish(self, lease):
        return self.record(lease, "report", [])

    def run(self, run_id):
        with self.database.reading() as session:
            return session.get_one(Run, run_id)

    def do(self, function, *arguments, **options):
        with self.database.writing() as session:
            return function(session, *arguments, **options)
