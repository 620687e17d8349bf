"""Doublethink's time and memory on a synthetic cohort the size of the UK Biobank analysis.

python -m benchmarks.doublethink [run] [cores] [published] [scaling] [--cohort cohort.parquet]

Time is counted in fits: the CPU time of one single-threaded statsmodels `Logit` fit of 15
variables on the same cohort.
"""

import argparse
import json
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from benchmarks.cohort import N_ROWS

T = TypeVar("T")

MU = 0.0053
REFERENCE = json.loads(Path(__file__).with_name("cohort.json").read_text("utf-8"))
OPTIONS = ("--outcome", "pheno", "--id", "eid", "--json")
AS_PUBLISHED = ("--recipe", "paper", "--all-levels", "--mu", str(MU))
PUBLISHED_STEPS, STEPS_TIMED = 100 * 100_000, 100
MOVES = {"add": 0.45, "remove": 0.45, "swap": 0.1}

# The command itself, which last of all tells what its main thread took: units run in others.
COMMAND = """
import atexit, sys, time
atexit.register(lambda: print(time.thread_time(), file=sys.stderr))
from posterity_cli.main import main
main()
"""


@dataclass(frozen=True)
class Measured:
    """One whole `posterity run`, from the start of its process to the printed result."""

    result: dict[str, Any]
    cpu: float
    wall: float
    serial: float
    peak_bytes: int

    def describe(self, fit: float) -> str:
        summary = self.result["summary"]
        return (
            f"{self.cpu:.1f} CPU s = {self.cpu / fit:.0f} fits, {self.peak_bytes / 1e9:.2f} GB; "
            f"{summary['n']:,} rows, {summary['n_variables']:,} variables, "
            f"{summary['n_draws']:,} draws, largest SE {summary['max_pip_se']:.4f}, "
            f"{'converged' if summary['converged'] else 'NOT CONVERGED'}"
        )


def measure(cohort: Path, *more: str, n_cores: int = 2) -> Measured:
    """Run the command in a process of its own."""
    cores = sorted(os.sched_getaffinity(0))[:n_cores]
    command = [sys.executable, "-c", COMMAND, "run", "doublethink", str(cohort), *OPTIONS, *more]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdout=output, stderr=errors, preexec_fn=lambda: os.sched_setaffinity(0, cores)
        )
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(errors.read())
        cpu, serial = usage.ru_utime + usage.ru_stime, float(errors.readlines()[-1])
        return Measured(json.load(output), cpu, wall, serial, usage.ru_maxrss * 1024)


def apart(function: Callable[[Path], T], cohort: Path) -> T:
    """Call a function in another process: a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, cohort).result()


class Peer:
    """The cohort's variables, fitted by statsmodels."""

    def __init__(self, cohort: Path) -> None:
        import statsmodels.api as sm
        from threadpoolctl import threadpool_limits

        from posterity.methods.doublethink.model.fits import weighting_of
        from posterity.methods.doublethink.model.surrogate import choose_centre
        from posterity.methods.doublethink.options import Options
        from posterity.methods.doublethink.prepare.preparation import prepare
        from posterity.tables import Source

        threadpool_limits(1)
        options = Options(outcome="pheno", id="eid", all_levels=True, mu=MU, recipe="paper")
        self._logit = sm.Logit
        prepared = prepare({"data": Source.at(cohort)}, options)
        self.design, account = prepared.design, prepared.info
        self.weighting = weighting_of(account.prior, self.design)
        self.n_variables = len(account.variables)
        good = choose_centre(self.design, self.weighting)["centre_model"].tolist()
        spare = [variable for variable in range(0, 45, 3) if variable not in good]
        self.good_model = frozenset([*good, *spare][:15])

    def log_weight(self, model: frozenset[int]) -> tuple[float, float]:
        """Return a model's log weight, and the CPU time of the fit alone."""
        from posterity.methods.doublethink.model.design import column_values

        n_rows, columns = self.design.n_rows, [0, *(1 + variable for variable in model)]
        x = np.column_stack([column_values(self.design, column)[:n_rows] for column in columns])
        start = time.process_time()
        try:
            log_likelihood = self._logit(self.design.outcome[:n_rows], x).fit(disp=False).llf
        except np.linalg.LinAlgError:
            log_likelihood = -math.inf
        seconds = time.process_time() - start
        prior = self.weighting.per_variable[list(model)].sum()
        return prior + self.weighting.shrinkage * log_likelihood, seconds


def seconds_per_fit(cohort: Path) -> float:
    peer = Peer(cohort)
    return statistics.median(peer.log_weight(peer.good_model)[1] for _ in range(5))


def seconds_per_published_step(cohort: Path) -> float:
    """Add, remove or swap one variable, with a full fit of each model that is new."""
    peer, rng = Peer(cohort), np.random.default_rng(1)
    model, n_variables, seconds = peer.good_model, peer.n_variables, 0.0
    known = {model: peer.log_weight(model)[0]}
    for move in rng.choice(list(MOVES), STEPS_TIMED, p=list(MOVES.values())):
        joining = {int(rng.choice([j for j in range(n_variables) if j not in model]))}
        leaving, size = {int(rng.choice(sorted(model)))}, len(model)
        proposal, hastings = {
            "add": (model | joining, (n_variables - size) / (size + 1)),
            "remove": (model - leaving, size / (n_variables - size + 1)),
            "swap": (model - leaving | joining, 1.0),
        }[move]
        if proposal not in known:
            known[proposal], spent = peer.log_weight(proposal)
            seconds += spent
        if math.log(rng.random()) < known[proposal] - known[model] + math.log(hastings):
            model = proposal
    return seconds / STEPS_TIMED


@dataclass
class Bench:
    options: argparse.Namespace
    folder: Path

    def generate(self, name: str, *arguments: str) -> Path:
        path = self.folder / f"{name}.parquet"
        command = [sys.executable, "-m", "benchmarks.cohort", path, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return path

    @cached_property
    def cohort(self) -> Path:
        return self.options.cohort or self.generate("full")

    @cached_property
    def fit(self) -> float:
        return apart(seconds_per_fit, self.cohort)

    def compile_kernels(self) -> None:
        rng, path = np.random.default_rng(0), self.folder / "tiny.csv"
        x = rng.normal(size=(400, 2))
        rows = np.column_stack([np.arange(400), x[:, 0] > rng.logistic(size=400), x])
        np.savetxt(path, rows, "%g", ",", header="eid,pheno,a,b", comments="")
        measure(path, "--method", "mcmc", "--max-draws", "256")


def run(bench: Bench) -> Iterator[str]:
    """The whole command by default, and as published: without and with the large odds."""
    yield f"one fit: {bench.fit:.3f} CPU s"
    yield f"by default: {measure(bench.cohort).describe(bench.fit)}"
    counted = measure(bench.cohort, *AS_PUBLISHED, "--no-large-odds")
    whole = measure(bench.cohort, *AS_PUBLISHED)
    yield f"without large odds: {counted.describe(bench.fit)}"
    yield f"with large odds: {whole.describe(bench.fit)}"
    n_sets = len(_with_odds(whole) - _with_odds(counted))
    each = (whole.cpu - counted.cpu) / max(n_sets, 1) / bench.fit
    yield f"{n_sets} sets were too large to count: about {each:.1f} fits each"
    share = whole.serial / whole.cpu
    yield f"main thread: {share:.0%} of the CPU time, so two cores give up to {2 / (1 + share):.2f}"
    if whole.result["summary"]["n_cases"] != REFERENCE["cases"]:
        yield "this is not the cohort that cohort.json describes"
        return
    pairs = [
        (row, REFERENCE["variables"].get(row["variable"], {"pip": 0, "pip_se": math.inf}))
        for row in whole.result["tables"]["variables"]
    ]
    gaps = [abs(ours["pip"] - theirs["pip"]) for ours, theirs in pairs]
    errors = [math.hypot(ours["pip_se"], theirs["pip_se"], 1e-4) for ours, theirs in pairs]
    yield f"largest difference from the reference's probabilities: {max(gaps):.4f}"
    worst = max(gap / error for gap, error in zip(gaps, errors, strict=True))
    yield f"largest in the two samplers' joint standard error: {worst:.1f}"


def cores(bench: Bench) -> Iterator[str]:
    """Wall time on one core and on two. The machine must be otherwise idle."""
    one, two = (measure(bench.cohort, n_cores=count) for count in (1, 2))
    yield f"{one.wall:.1f} s and {two.wall:.1f} s: {one.wall / two.wall:.2f} times as fast"
    yield f"the results are {'identical' if one.result == two.result else 'DIFFERENT'}"


def published(bench: Bench) -> Iterator[str]:
    """The published sampler, written plainly, for a bounded number of steps."""
    step = apart(seconds_per_published_step, bench.cohort)
    yield f"{STEPS_TIMED} steps: {step:.3f} CPU s each = {step / bench.fit:.2f} fits"
    yield (
        f"EXTRAPOLATED to {PUBLISHED_STEPS:,} steps: {PUBLISHED_STEPS * step / 3600:,.0f} CPU hours"
        " (somewhat less in a long chain, which meets more models again)"
    )


def scaling(bench: Bench) -> Iterator[str]:
    """Other shapes, with large odds. A fit is always one on the cohort in question."""
    shapes = {
        "a tenth of the rows": ("--rows", str(round(N_ROWS / 10))),
        "ten times the rows, a tenth of the columns": ("--rows", str(10 * N_ROWS), "--scale", ".1"),
    }
    for name, arguments in shapes.items():
        cohort = bench.generate("scaled", *arguments)
        yield f"{name}: {measure(cohort).describe(apart(seconds_per_fit, cohort))}"


def _with_odds(measured: Measured) -> set[frozenset[str]]:
    """Return the likely sets of variables whose odds are a number."""
    tables = measured.result["tables"]
    rows: Sequence[dict[str, Any]] = tables["variables"] + tables["groups"] + tables["discoveries"]
    return {
        frozenset(row.get("members") or [row["variable"]])
        for row in rows
        if row["pip"] > 0.5 and row["log10_odds"] is not None
    }


def main() -> None:
    parts = {part.__name__: part for part in (run, cores, published, scaling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--cohort", type=Path, help="what benchmarks.cohort wrote, to save time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        bench.compile_kernels()
        for name in options.parts or parts:
            print(parts[name].__doc__)
            for line in parts[name](bench):
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
