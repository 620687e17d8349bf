"""Mixed jobs from several people, while the server's processes are killed and frozen at random.

python -m benchmarks.faults [--stacks embedded lab] [--jobs 300] [--seed 1]
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any

import httpx
from sqlalchemy import text

from posterity_store.database import Database
from posterity_worker.failures import patiently
from tests.support.havoc import LEASE_SECONDS, Installation
from tests.support.processes import eventually
from tests.support.workload import Job, are_identical, mixed_jobs

PEOPLE = 5
MOST_UNFINISHED = 8
"""Faults wait for the queue to be this short, so a slow machine has as many for each job."""

# The database itself notes each ending of a run, so that a second one could not hide the first.
_NOTE = "INSERT INTO endings VALUES (NEW.id)"
_WITNESS = {
    "sqlite": [
        "CREATE TRIGGER note AFTER UPDATE OF finished_at ON runs "
        f"WHEN NEW.finished_at IS NOT NULL BEGIN {_NOTE}; END"
    ],
    "postgresql": [
        "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql "
        f"AS 'BEGIN {_NOTE}; RETURN NULL; END'",
        "CREATE TRIGGER note AFTER UPDATE OF finished_at ON runs FOR EACH ROW "
        "WHEN (NEW.finished_at IS NOT NULL) EXECUTE FUNCTION note()",
    ],
}


@dataclass(frozen=True, kw_only=True)
class Form:
    jobs: int
    jobs_per_fault: int
    machines: int
    longest_fault: float
    reboots: bool


FULL = Form(jobs=300, jobs_per_fault=3, machines=2, longest_fault=2 * LEASE_SECONDS, reboots=True)
SHORT = Form(jobs=8, jobs_per_fault=1, machines=1, longest_fault=1, reboots=False)


@dataclass
class Report:
    jobs: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    refused_requests: Counter[str] = field(default_factory=Counter)
    units_recovered: int = 0
    identical: int = 0
    problems: list[str] = field(default_factory=list)


def trial(stack: str, folder: Path, *, seed: int, form: Form) -> Report:
    """Run jobs under faults on an installation of their own, and audit what became of them."""
    random, report = Random(seed), Report()
    jobs = mixed_jobs(form.jobs, random, folder)
    # First, so that no worker spends its time between faults on compiling.
    distinct = enumerate({repr(job): job for job in jobs}.items())
    expected = {key: job.undisturbed(folder / f"expected{n}") for n, (key, job) in distinct}
    with (
        closing(Installation(stack, folder, machines=form.machines)) as lab,
        closing(Database(lab.settings.database)) as database,
    ):
        with database.writing() as session:
            session.execute(text("CREATE TABLE endings (run_id bigint)"))
            for statement in _WITNESS[database.engine.name]:
                session.execute(text(statement))
        people = [lab.server.new_token() for _ in range(PEOPLE)]
        tokens = random.choices(people, weights=range(1, PEOPLE + 1), k=len(jobs))
        run_ids = _run_under_faults(
            lab, database, list(zip(jobs, tokens, strict=True)), random, form, report
        )

        report.jobs.update(job.kind for job in jobs)
        report.units_recovered = lab.log().count("lost a worker")
        report.problems += _audit(lab, database, run_ids)
        for run_id, token, job in zip(run_ids, tokens, jobs, strict=True):
            with lab.server.client(token) as client:
                run, undisturbed = client.wait(run_id), expected[repr(job)]
                if run.state == "succeeded" and are_identical(client.result(run_id), undisturbed):
                    report.identical += 1
                else:
                    report.problems.append(f"Run {run_id}, {run.kind}: {run.error or 'differs'}")
    return report


def _run_under_faults(
    lab: Installation,
    database: Database,
    jobs: Sequence[tuple[Job, str]],
    random: Random,
    form: Form,
    report: Report,
) -> list[int]:
    faults = lab.faults(random, longest=form.longest_fault, reboots=form.reboots)
    order = _shuffled_again_and_again(list(faults), random)
    accepted: list[Future[int]] = []

    def unfinished() -> int:
        return len(accepted) - len(set(_column(database, "SELECT run_id FROM endings")))

    def wait_until(condition: Callable[[], bool]) -> None:
        eventually(lambda: time.sleep(0.2) or condition())

    eventually(lambda: len(_column(database, "SELECT name FROM workers")) == 2 * form.machines)
    with ThreadPoolExecutor(PEOPLE) as submitters:
        for number, (job, token) in enumerate(jobs, 1):
            accepted.append(submitters.submit(_submit, lab, job, number, token, report))
            if number % form.jobs_per_fault == 0:
                time.sleep(random.uniform(0, 0.6))
                faults[name := next(order)]()
                report.faults[name] += 1
                for done in filter(Future.done, accepted):
                    done.result()
                wait_until(lambda: unfinished() <= MOST_UNFINISHED)
        run_ids = [run_id.result() for run_id in accepted]
    wait_until(lambda: not _column(database, "SELECT id FROM units"))
    return run_ids


def _submit(lab: Installation, job: Job, number: int, token: str, report: Report) -> int:
    """Send a job until it is accepted, under one idempotency key, as the client does."""

    def post(path: str, **request: Any) -> int:
        def attempt() -> int | None:
            outcome = "no answer"
            with suppress(httpx.TransportError), lab.server.http(token) as http:
                response = http.post(path, headers={"Idempotency-Key": str(number)}, **request)
                if response.is_success:
                    return int(response.json()["id"])
                if response.status_code != 503:
                    raise RuntimeError(f"{path} answered {response.status_code}: {response.text}")
                outcome = "503"
            report.refused_requests[outcome] += 1
            time.sleep(0.5)
            return None

        return int(eventually(attempt))

    files, name = {}, f"job {number}"
    if job.data:
        place = {"study": "s", "name": job.data.name}
        files["data"] = post("/datasets", params=place, content=job.data.read_bytes())
    request = {"kind": job.kind, "parameters": job.options, "prior": job.prior, "files": files}
    return post("/runs", json=request | {"study": "s", "name": name})


def _audit(lab: Installation, database: Database, run_ids: Sequence[int]) -> Iterator[str]:
    """Yield each way in which the runs did not happen exactly once."""
    learned = "SELECT made_prior_id FROM runs WHERE saves_prior_as IS NOT NULL"
    for what, query, expected in [
        ("runs", "SELECT id FROM runs", run_ids),
        ("endings", "SELECT run_id FROM endings", run_ids),
        ("priors", "SELECT id FROM priors", _column(database, learned)),
    ]:
        if Counter(_column(database, query)) != Counter(set(expected)):
            yield f"The {what} are not one for each that was asked for."
    if len(set(run_ids)) < len(run_ids):
        yield "Two jobs became one run."
    root = lab.settings.storage_folder
    results = set(_column(database, "SELECT result_folder FROM runs"))
    for path in root.glob("runs/*/*"):
        if str(path.relative_to(root)) not in results:
            yield f"{path.relative_to(root)} was left behind."


def _column(database: Database, query: str) -> Sequence[Any]:
    def read() -> Sequence[Any]:
        with database.reading() as session:
            return session.scalars(text(query)).all()

    return patiently(read)


def _shuffled_again_and_again(names: list[str], random: Random) -> Iterator[str]:
    while True:
        yield from random.sample(names, len(names))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    stacks = ["embedded", "lab"]
    parser.add_argument("--stacks", nargs="+", choices=stacks, default=stacks)
    parser.add_argument("--jobs", type=int, default=FULL.jobs)
    parser.add_argument("--seed", type=int, default=1)
    asked, has_failed = parser.parse_args(), False
    for stack in asked.stacks:
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            report = trial(
                stack, Path(folder), seed=asked.seed, form=replace(FULL, jobs=asked.jobs)
            )
        print(f"\n{stack}, in {time.monotonic() - began:.0f} s")
        for name, value in vars(report).items():
            shown = dict(sorted(value.items())) if isinstance(value, Counter) else value
            print(f"  {name.replace('_', ' ')}: {shown}", flush=True)
        has_failed |= bool(report.problems)
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
