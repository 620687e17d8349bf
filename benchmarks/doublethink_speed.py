"""Doublethink's time beside susieR's, beside the last release's, and beside its own estimate.

python -m benchmarks.doublethink_speed [susie] [release] [wide] [--rscript PATH] [--cohort FILE]

Each of our times is the CPU time of a whole `posterity run`, from the file to the printed result.
"""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import Cost, cached, run, source_of
from posterity.methods.doublethink.model.design import column_values
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.preparation import prepare
from posterity.tables import Source
from tests.support.public_data import PublicData

RELEASE = "8097099"
COMMAND = sys.executable, "-P", "-c", "from posterity_cli.main import main; main()"
PUBLIC = {
    "genotypes/susie_n3_genotypes.csv.gz": ("y1", "y2"),
    "cohorts/rhc.csv.gz": ("dth30", "ptid,sadmdte,dschdte,dthdte,lstctdte,death,t3d30"),
}
# Rows, columns, the correlation of neighbouring columns, effects, their size, and the family.
WIDE = {
    "Three effects on a measurement": (189, 250, 0.9, 3, 1.0, "gaussian"),
    "Three effects on a diagnosis": (189, 250, 0.9, 3, 1.0, "binomial"),
    "The same, nearly separated": (189, 250, 0.9, 3, 4.0, "binomial"),
    "Ten effects on a count": (189, 250, 0.5, 10, 0.3, "poisson"),
    "Eight effects that separate": (600, 40, 0.5, 8, 10.0, "binomial"),
    "Few rows": (60, 500, 0.7, 1, 1.0, "binomial"),
    "Thirty effects": (400, 1000, 0.3, 30, 1.0, "gaussian"),
}


def doublethink(table: Path, outcome: str, *more: str) -> tuple[dict[str, Any], Cost]:
    """Return a run's summary, and its cost."""
    arguments = "run", "doublethink", table, "--outcome", outcome, "--json", *more
    printed, cost = run([*COMMAND, *arguments])
    result, _ = json.JSONDecoder().raw_decode(printed, printed.index("{"))
    return result["summary"], cost


def susie(given: argparse.Namespace) -> Iterator[str]:
    """| The cohort | Posterity | susieR, in memory | Ratio |"""
    write = [sys.executable, "-m", "benchmarks.cohort", "--seed", "7"]
    cohort = given.cohort or cached("cohort-7.parquet", lambda path: run([*write, path]))
    ours = {  # first, since a child's peak memory starts from its parent's
        " ".join(more) or "Every default": doublethink(cohort, "pheno", "--id", "eid", *more)[1]
        for more in (("--recipe", "paper", "--no-large-odds"), ())
    }
    options = Options(outcome="pheno", id="eid", recipe="paper")
    design = prepare({"data": Source.at(cohort)}, options).design
    with tempfile.NamedTemporaryFile() as file:
        design.outcome[: design.n_rows].tofile(file)
        for column in range(design.n_fixed, len(design.slots)):
            column_values(design, column)[: design.n_rows].tofile(file)
        script = Path(__file__).with_name("susie.R")
        printed, whole = run([given.rscript, script, file.name, design.n_rows])
    theirs = float(printed.split()[-1])
    for name, cost in ours.items():
        yield f"| {name} | {cost} | {theirs:.1f} s (all of R: {whole}) | {cost.cpu / theirs:.2f} |"


def release(given: argparse.Namespace) -> Iterator[str]:
    """| Table | Posterity | 0.2.0 | Ratio |"""
    with source_of(RELEASE):
        _compile()
    for name, (outcome, excluded) in PUBLIC.items():
        work = partial(doublethink, PublicData() / name, outcome)
        _, ours = work("--exclude", excluded)
        with source_of(RELEASE):
            _, theirs = work("--exclude", excluded)
        yield f"| {name} | {ours.cpu:.1f} s | {theirs.cpu:.1f} s | {ours.cpu / theirs.cpu:.2f} |"


def wide(given: argparse.Namespace) -> Iterator[str]:
    """| Table | Rows, columns | Estimate | Time | Ratio | Converged |"""
    for name, shape in WIDE.items():
        work = partial(doublethink, _wide_table(*shape), "y", "--family", shape[-1])
        estimate, (summary, cost) = work("--check")[0]["cpu_seconds"], work()
        times = f"{estimate} s | {cost.cpu:.1f} s | {cost.cpu / estimate:.1f}"
        yield f"| {name} | {shape[0]}, {shape[1]} | {times} | {summary['converged']} |"


def _wide_table(n: int, v: int, r: float, n_effects: int, size: float, family: str) -> Path:
    rng = np.random.default_rng(20)
    x = rng.normal(size=(n, v))
    for column in range(1, v):
        x[:, column] = r * x[:, column - 1] + np.sqrt(1 - r**2) * x[:, column]
    predictor = size * x[:, :: v // n_effects][:, :n_effects].sum(axis=1)
    outcomes: dict[str, Callable[[], Any]] = {
        "gaussian": lambda: predictor + rng.normal(size=n),
        "binomial": lambda: predictor > rng.logistic(size=n),
        "poisson": lambda: rng.poisson(np.exp(1 + predictor)),
    }
    table = pd.DataFrame(x).add_prefix("x").assign(y=outcomes[family]())
    name = f"wide-{n}-{v}-{r}-{n_effects}-{size}-{family}.csv"
    return cached(name, partial(table.to_csv, index=False))


def _compile() -> None:
    doublethink(_wide_table(400, 4, 0.8, 1, 1.0, "binomial"), "y", "--method", "mcmc")


def main() -> None:
    parts = {part.__name__: part for part in (release, wide, susie)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rscript", default="Rscript", help="an Rscript that has susieR")
    parser.add_argument("--cohort", type=Path, help="what benchmarks.cohort wrote, to save time")
    given = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or R's idle threads would count against it
    _compile()
    for name in given.parts or parts:
        print(parts[name].__doc__)
        for line in parts[name](given):
            print(line, flush=True)


if __name__ == "__main__":
    main()
