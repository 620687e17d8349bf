"""A gzipped scan from submission to stored result, beside the time that pandas takes to read it.

python -m benchmarks.scan [--rows 1000000 10000000] [--layout plink2|regenie|six] [--commands]
"""

import argparse
import gzip
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv
from scipy import special

from benchmarks.measuring import POSTERITY, Cost, cached, run, serving, timed
from posterity_client import Client

SEPARATORS = {"plink2": "\t", "regenie": " ", "six": "\t"}
MEGABASES = (249, 242, 198, 190, 182, 171, 159, 145, 138, 134, 135)
MEGABASES += (133, 114, 107, 102, 90, 83, 80, 59, 64, 47, 51)
READ_WITH_PANDAS = """
import sys, time, pandas
cpu, wall = time.process_time(), time.perf_counter()
pandas.read_csv(sys.argv[1], sep=sys.argv[2])
print(time.process_time() - cpu, time.perf_counter() - wall)
"""


def printed(values: np.ndarray) -> pa.Array:
    """Return numbers to six digits, as the programs print them, with NA for NaN."""
    return pa.array([f"{value:.6g}" if value == value else "NA" for value in values.tolist()])


def chromosome(number: int, rows: int, layout: str) -> pa.Table:
    """Return variants with small effects in one of ten, a few peaks, and a few failed fits."""
    rng = np.random.default_rng(number)
    position = np.sort(rng.integers(1, MEGABASES[number - 1] * 10**6, rows))
    n = 400_000 - rng.exponential(8_000, rows).astype(int)
    frequency = rng.uniform(0.01, 0.5, rows)
    z = rng.normal(size=rows) + rng.normal(0, 1.3, rows) * (rng.random(rows) < 0.1)
    for peak in rng.choice(position, 4):
        linkage = np.exp(-np.abs(position - peak) / 1e5) * rng.random(rows)
        z += linkage * min(5 + 4 * rng.pareto(2), 30) * rng.choice([-1, 1])
    z[rng.random(rows) < 0.001] = np.nan
    se = np.where(np.isnan(z), np.nan, (2 * frequency * (1 - frequency) * n) ** -0.5)
    ids = pc.binary_join_element_wise("rs", pa.array(rng.integers(1, 10**9, rows)).cast("str"), "")
    first = rng.integers(4, size=rows)
    bases = pa.array(list("ACGT"))
    reference, alternate = bases.take(first), bases.take((first + rng.integers(1, 4, rows)) % 4)
    place = {"CHROM": np.full(rows, number), "POS": position, "ID": ids}
    fit = {"TEST": pa.repeat("ADD", rows), "N": n, "BETA": printed(z * se), "SE": printed(se)}
    p = 2 * special.ndtr(-np.abs(z))
    if layout == "six":
        return pa.table(place | {"BETA": fit["BETA"], "SE": fit["SE"], "P": printed(p)})
    if layout == "regenie":
        alleles = {"ALLELE0": reference, "ALLELE1": alternate, "A1FREQ": printed(frequency)}
        test = {"CHISQ": printed(z**2), "LOG10P": printed(-np.log10(p))}
        columns = place | alleles | fit | test | {"EXTRA": pa.repeat("NA", rows)}
        return pa.table(columns).rename_columns({"POS": "GENPOS"})
    alleles = {"REF": reference, "ALT": alternate, "A1": alternate}
    error = pc.if_else(np.isnan(z), "CONST_OMITTED_ALLELE", ".")
    columns = place | alleles | fit | {"T_STAT": printed(z), "P": printed(p), "ERRCODE": error}
    return pa.table(columns).rename_columns({"CHROM": "#CHROM", "N": "OBS_CT"})


def write_scan(path: Path, rows: int, layout: str) -> None:
    ends = np.round(rows * np.cumsum([0, *MEGABASES]) / sum(MEGABASES)).astype(int)
    separator = SEPARATORS[layout]
    plain = csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
    with gzip.open(path, "wb", compresslevel=4) as file:
        for number, count in enumerate(np.diff(ends), 1):
            table = chromosome(number, count, layout)
            if number == 1:
                file.write(f"{separator.join(table.column_names)}\n".encode())
            csv.write_csv(table, file, plain)


def through_a_server(scan: Path, rows: int) -> Cost:
    """Return the cost to client, web server and worker together, and the largest one's memory."""
    with serving() as server, Client(home=server.home) as client:
        (first := server.home / "first.csv").write_text("p\n0.5\n")
        for warming_up in [client.submit("fdr", first, study="imports") for _ in range(6)]:
            client.wait(warming_up.id)
        before = server.cpu()
        done, own = timed(lambda: client.wait(client.submit("fdr", scan, study="scan").id), 1)
        assert done.table_sizes["tests"] == rows
        return Cost(own.cpu + server.cpu() - before, own.wall, server.peak_memory())


def commands(scan: Path, rows: int) -> Iterator[str]:
    """Yield what whole commands cost, and what writing their tables and figures adds."""
    with tempfile.TemporaryDirectory() as folder:
        for kind, *options in (("fdr",), ("intervals", "--prior", "learn")):
            command = [POSTERITY, "run", kind, scan, *options]
            _, alone = run(command)
            yield f"posterity run {' '.join([kind, 'FILE', *options])}: {alone}"
            for ending in ("csv", "parquet", "xlsx")[: 3 if kind == "fdr" else 2]:
                _, cost = run([*command, "--out", folder, "--format", ending])
                cpu, wall = cost.cpu / alone.cpu - 1, cost.wall / alone.wall - 1
                yield f"  --out as {ending}: {cost}, which adds {cpu:.0%} ({wall:.0%} wall)"
        again = cached(f"replication-{rows}.gz", partial(write_replication, scan))
        _, cost = run([POSTERITY, "run", "score", again, "--from", folder])
        yield f"posterity run score FILE: {cost}"


def write_replication(scan: Path, path: Path) -> None:
    """Write nineteen in twenty of a PLINK 2 scan's variants, with new and smaller estimates."""
    rng = np.random.default_rng(0)
    table = pd.read_csv(scan, sep="\t").drop(columns=["T_STAT", "P"])
    table["BETA"] = rng.normal(0.2 * table["BETA"], table["SE"]).round(7)
    table[rng.random(len(table)) < 0.95].to_csv(path, sep="\t", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--layout", choices=SEPARATORS, default="plink2")
    parser.add_argument("--commands", action="store_true", help="time --out and score too")
    options = parser.parse_args()
    for rows in options.rows:
        write = partial(write_scan, rows=rows, layout=options.layout)
        scan = cached(f"scan-{rows}.{options.layout}.gz", write)
        times, whole = run(
            [sys.executable, "-c", READ_WITH_PANDAS, scan, SEPARATORS[options.layout]]
        )
        cpu, wall = map(float, times.split()[-2:])
        peer, ours = Cost(cpu, wall, whole.memory), through_a_server(scan, rows)
        print(f"{rows:,} rows, {scan.stat().st_size / 1e6:.0f} MB")
        print(f"  pandas.read_csv: {peer}")
        print(f"  submission to stored fdr result: {ours}")
        print(f"  ratio: {ours.cpu / peer.cpu:.2f} ({ours.wall / peer.wall:.2f} wall)", flush=True)
        for line in commands(scan, rows) if options.commands and options.layout == "plink2" else ():
            print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
