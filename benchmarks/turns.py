"""The cost of a claim behind one person's backlog, beside that when the backlog is small.

python -m benchmarks.turns [--runs 20000]
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from posterity_migrations import migrate
from posterity_store.database import Database
from posterity_store.queue import recovery, scheduling
from tests.support.line import Line
from tests.support.processes import Postgres
from tests.support.stacks import new_settings

FEW, PEOPLE, REPEATS = 100, 30, 30


def milliseconds(work: Callable[[], object], then: Callable[..., object]) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
        then(outcome)
    return 1000 * statistics.median(times)


def costs(url: str | None, backlog: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        settings = new_settings(Path(folder), database_url=url)
        settings.make_home()
        with closing(Database(settings.database)) as database:
            migrate(database)
            line = Line(database)
            for person in range(PEOPLE - 1):
                line.add(f"idle{person}")
                line.finish(line.claim())
            line.add("busy", backlog)
            sweep = (recovery.expired, recovery.stranded, recovery.surplus_trials)
            return {
                "A claim": milliseconds(line.claim, line.fork),
                "A sweep": milliseconds(lambda: [line.do(query) for query in sweep], bool),
                "Every run's place": milliseconds(lambda: line.do(scheduling.places), bool),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20_000)
    many = parser.parse_args().runs
    with closing(Postgres(Postgres.find_programs())) as postgres:
        for name, new_url in {"SQLite": lambda: None, "PostgreSQL": postgres.new_database}.items():
            small, large = costs(new_url(), FEW), costs(new_url(), many)
            for what in small:
                both = f"{small[what]:.1f} ms with {FEW} runs, {large[what]:.1f} ms with {many}"
                print(f"{name}. {what}: {both}, ratio {large[what] / small[what]:.1f}", flush=True)


if __name__ == "__main__":
    main()
