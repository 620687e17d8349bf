"""The time to learn a prior from a scan, beside the time that pandas takes only to read it.

python -m benchmarks.learning [--rows 1000000 10000000]
"""

import argparse
import gzip
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy import special
from threadpoolctl import threadpool_limits

from posterity.methods.learning import learn_prior

T = TypeVar("T")


def write_scan(path: Path, rows: int) -> None:
    """Write skewed, heavy-tailed effects in only the columns that learning uses."""
    rng = np.random.default_rng(1)
    n = rng.integers(50_000, 250_000, rows)
    effect = 0.002 * (rng.standard_t(4, rows) + 0.5) * (rng.random(rows) < 0.1)
    z = rng.normal(np.sqrt(n) * effect).clip(-37, 37)
    p = 2 * special.ndtr(-np.abs(z))
    digits = 10.0 ** (3 - np.floor(np.log10(p)))  # as programs print: four significant digits
    table = pa.table(
        {"beta": np.round(z / np.sqrt(n), 5), "p": np.round(p * digits) / digits, "n": n}
    )
    with gzip.open(path, "wb", compresslevel=1) as file:
        csv.write_csv(table, file)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Return what some work gives, and the least CPU time that it takes in three runs."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return result, min(seconds)


def measure(rows: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "scan.csv.gz"
        write_scan(path, rows)
        scan, reading = timed(lambda: pd.read_csv(path))
    learned, learning = timed(lambda: learn_prior(scan.p, n=scan.n, direction=scan.beta))
    assert learned.fits
    return f"| {rows:,} | {learning:.2f} s | {reading:.2f} s | {learning / reading:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    sizes = parser.parse_args().rows
    print("| Tests | Learning | pandas.read_csv | Ratio |")
    with threadpool_limits(1):
        for rows in sizes:
            print(measure(rows), flush=True)


if __name__ == "__main__":
    main()
