"""Fifty people browse and submit while long jobs fill the workers, beside one on an idle server.

python -m benchmarks.load [--seconds 300] [--clients 50] [--stacks embedded lab] [--beside COMMIT]

It ends with status 1 if a request failed, or a run was lost or gave a wrong answer.
"""

import argparse
import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import pandas as pd
from lxml import html
from scipy.stats import false_discovery_control

from benchmarks.measuring import source_of
from posterity_client import Client
from tests.support.processes import Postgres, Redis, Server
from tests.support.stacks import new_settings

# What a click asks for, and its share of all clicks. The rest are an upload and a submission.
VIEWS = {
    "Page: overview": ("/", 10),
    "Page: runs": ("/runs", 15),
    "Page: a run": ("/runs/{run}", 15),
    "Page: queue": ("/queue", 10),
    "API: runs": ("/api/v1/runs", 15),
    "API: a run": ("/api/v1/runs/{run}", 15),
    "API: a table's rows": ("/api/v1/runs/{run}/tables/tests?limit=50", 5),
    "API: find": ("/api/v1/findings?name=rs7", 5),
    "API: a figure": ("/api/v1/runs/{run}/figures/qq", 5),
}
SUBMITTING_SHARE = 5
UPLOAD, SUBMIT, FINISH = "API: upload", "API: submit", "A short run, from submission to result"
TESTS_PER_SCAN, IDLE_REPEATS, WORKERS = 1000, 20, os.cpu_count() or 1


@dataclass
class Record:
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    faults: list[str] = field(default_factory=list)


class Member:
    """One person, with a browser's session and a token. Nothing is ever retried."""

    def __init__(self, server: Server, seed: int) -> None:
        self.random, self.expected = random.Random(seed), dict[int, int]()
        token = server.new_token()
        self.client = server.client(token)
        self.http = httpx.Client(base_url=server.url, timeout=60, trust_env=False, verify=False)
        form = html.fromstring(self.http.get("/sign-in").text).forms[0]
        self.http.post("/sign-in", data={"token": token, "csrf_token": form.fields["csrf_token"]})
        self.http.headers["Authorization"] = f"Bearer {token}"
        self.submit(Record())
        self.first = self.client.wait(next(iter(self.expected)))
        self.expected.clear()

    def view(self, name: str, record: Record) -> None:
        path = VIEWS[name][0].format(run=self.first.id)
        self._send(name, record, "GET", path)

    def submit(self, record: Record) -> None:
        p = np.array([self.random.random() ** (9 if n < 50 else 1) for n in range(TESTS_PER_SCAN)])
        scan = "id,p\n" + "".join(f"rs{n},{value}\n" for n, value in enumerate(p))
        path = "/api/v1/datasets?study=load&name=scan.csv"
        if uploaded := self._send(UPLOAD, record, "POST", path, content=scan):
            files = {"data": uploaded.json()["id"]}
            request = {"kind": "fdr", "study": "load", "files": files}
            if run := self._send(SUBMIT, record, "POST", "/api/v1/runs", json=request):
                self.expected[run.json()["id"]] = int(np.sum(false_discovery_control(p) <= 0.05))

    def browse(self, record: Record, *, until: float, pause: float) -> None:
        shares = [*(share for _, share in VIEWS.values()), SUBMITTING_SHARE]
        while (wait := self.random.uniform(0, 2 * pause)) < until - time.monotonic():
            time.sleep(wait)
            [name] = self.random.choices([*VIEWS, SUBMIT], shares)
            self.submit(record) if name == SUBMIT else self.view(name, record)

    def collect(self, record: Record) -> None:
        """Wait for each accepted run, and hold its discoveries to SciPy's."""
        for run_id, discoveries in self.expected.items():
            run = self.client.wait(run_id, timeout=600)
            if run.state != "succeeded" or run.summary["n_discoveries_bh"] != discoveries:
                record.faults.append(f"Run {run_id} {run.state}: {run.error or run.headline}")
            elif run.finished_at:
                record.seconds[FINISH].append((run.finished_at - run.created_at).total_seconds())
        self.expected.clear()

    def _send(
        self, name: str, record: Record, method: str, path: str, **body: Any
    ) -> httpx.Response | None:
        start = time.perf_counter()
        try:
            response = self.http.request(method, path, **body).raise_for_status()
        except httpx.HTTPError as error:
            record.faults.append(f"{name}: {error!r}")
            return None
        record.seconds[name].append(time.perf_counter() - start)
        return response


@contextmanager
def serving(stack: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as parts:
        urls = {}
        if stack == "lab":
            postgres = parts.enter_context(closing(Postgres(Postgres.find_programs())))
            redis = parts.enter_context(closing(Redis(Path(folder))))
            urls = {"database_url": postgres.new_database(), "broker_url": redis.url}
        with closing(Server(new_settings(Path(folder), **urls), workers=WORKERS)) as server:
            yield server


@contextmanager
def workers_filled(client: Client, record: Record) -> Iterator[None]:
    """Keep every worker on Doublethink's sampler, with more steps than it can take in the time."""
    draws = np.random.default_rng(0).standard_normal((5000, 201))
    is_case = draws[:, :20].mean(axis=1) + draws[:, -1] > 0
    table = pd.DataFrame(draws[:, :-1]).add_prefix("x").assign(y=is_case.astype(int))
    options = {"outcome": "y", "target_se": 1e-6, "max_draws": 5_000_000}
    runs = [
        client.submit("doublethink", table, study="long", seed=seed, **options)
        for seed in range(WORKERS)
    ]
    while any(client.run(run.id).state == "queued" for run in runs):
        time.sleep(1)
    yield
    for run in runs:
        if (state := client.run(run.id).state) != "running":
            record.faults.append(f"The long run {run.id} was {state}, not running, at the end.")
        else:
            client.cancel(run.id)


def measure(stack: str, clients: int, seconds: float, pause: float) -> tuple[Record, Record]:
    idle, loaded = Record(), Record()
    with serving(stack) as server, ThreadPoolExecutor(clients) as pool:
        members = [Member(server, seed) for seed in range(clients)]
        for record in (Record(), *[idle] * IDLE_REPEATS):  # the first round only warms up
            for name in VIEWS:
                members[0].view(name, record)
            members[0].submit(record)
            members[0].collect(record)
        with workers_filled(server.client(), loaded):
            until = time.monotonic() + seconds
            list(pool.map(lambda one: one.browse(loaded, until=until, pause=pause), members))
            for member in members:
                member.collect(loaded)
        loaded.faults += [line for line in server.log().splitlines() if " ERROR " in line]
    return idle, loaded


def report(stack: str, idle: Record, loaded: Record, seconds: float) -> None:
    requests = sum(len(times) for name, times in loaded.seconds.items() if name != FINISH)
    faults = idle.faults + loaded.faults
    print(
        f"\n{stack.capitalize()} stack: {requests:,} requests ({requests / seconds:.0f} a second), "
        f"{len(loaded.seconds[SUBMIT]):,} runs accepted, {len(loaded.seconds[FINISH]):,} finished "
        f"with SciPy's answer, {len(faults)} faults.\n"
    )
    print(
        "| Milliseconds | Idle, median | Under load, median | 95th percentile | Slowest | Times |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name, alone in idle.seconds.items():
        if times := loaded.seconds[name]:
            figures = 1000 * np.array([np.median(alone), *np.percentile(times, [50, 95, 100])])
            cells = [name, *(f"{figure:,.0f}" for figure in figures), f"{len(times):,}"]
            print(f"| {' | '.join(cells)} |")
    print(*faults[:20], sep="\n", flush=True)


def compare(commit: str, ours: tuple[Record, Record], theirs: tuple[Record, Record]) -> None:
    print(f"| As a share of {commit}'s | Idle, median | Under load, 95th percentile |")
    print("|---|--:|--:|")
    for name in ours[0].seconds:
        shares = (
            np.percentile(new.seconds[name], at) / np.percentile(old.seconds[name], at)
            for new, old, at in zip(ours, theirs, (50, 95), strict=True)
        )
        print(f"| {name} | {' | '.join(f'{share:.2f}' for share in shares)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--pause", type=float, default=2, help="mean seconds between clicks")
    parser.add_argument("--stacks", nargs="+", choices=["embedded", "lab"])
    parser.add_argument("--beside", metavar="COMMIT", help="measure this commit's server too")
    asked = parser.parse_args()
    failed = False
    for stack in asked.stacks or ["embedded", "lab"]:
        idle, loaded = measure(stack, asked.clients, asked.seconds, asked.pause)
        report(stack, idle, loaded, asked.seconds)
        failed |= bool(idle.faults or loaded.faults)
        if asked.beside:
            with source_of(asked.beside):
                theirs = measure(stack, asked.clients, asked.seconds, asked.pause)
            report(f"{asked.beside}'s {stack}", *theirs, asked.seconds)
            compare(asked.beside, (idle, loaded), theirs)
    sys.exit(failed)


if __name__ == "__main__":
    main()
