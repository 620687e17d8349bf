"""pi0, q-values and local FDRs, beside R's qvalue and scipy's Benjamini-Hochberg adjustment.

python -m benchmarks.fdr [--rows 1000000 10000000]
"""

import argparse
import tempfile

import numpy as np
from scipy import special, stats

from benchmarks.measuring import Cost, run, timed
from posterity.methods.fdr import fdr

IN_R = """
file <- commandArgs(TRUE)[1]
p <- readBin(file, "double", file.size(file) / 8)
invisible(qvalue::qvalue(p[1:1000]))
took <- system.time(found <- qvalue::qvalue(p))
cat(took[1] + took[2], took[3], found$pi0, sum(found$qvalues <= 0.05))
"""


def measure(rows: int) -> str:
    rng = np.random.default_rng(1)
    z = rng.normal(size=rows) + rng.normal(0, 2, rows) * (rng.random(rows) < 0.1)
    p = 2 * special.ndtr(-np.abs(z))
    # q is made on request, so it is asked for inside the timing.
    (pi0, q, _), ours = timed(lambda: ((found := fdr(p)).pi0, found.q, found.lfdr))
    _, scipys = timed(lambda: stats.false_discovery_control(p))
    with tempfile.NamedTemporaryFile() as file:
        p.tofile(file.name)
        printed, _ = run(["Rscript", "-e", IN_R.strip().replace("\n", "; "), file.name])
    cpu, wall, pi0_in_r, found_in_r = map(float, printed.split()[-4:])
    assert abs(pi0 - pi0_in_r) < 1e-4
    assert abs(np.count_nonzero(q <= 0.05) / found_in_r - 1) < 1e-3
    peers = (f"{peer} | {peer.cpu / ours.cpu:.1f}" for peer in (Cost(cpu, wall), scipys))
    return f"| {rows:,} | {ours} | {' | '.join(peers)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    sizes = parser.parse_args().rows
    print("| P-values | fdr | qvalue | Times faster | scipy | Times faster |")
    for rows in sizes:
        print(measure(rows), flush=True)


if __name__ == "__main__":
    main()
