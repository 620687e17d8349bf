"""One typed result as a whole process, beside a process that only imports scipy.stats.

python -m benchmarks.startup [--repeats 7]
"""

import argparse
import sys
from statistics import median_low

from benchmarks.measuring import POSTERITY, run

PEER = (sys.executable, "-c", "import scipy.stats")
TYPED = ("0.01", "t(28) = 2.2")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    ours = [(POSTERITY, "run", "intervals", "--p", typed, "--prior", "flat") for typed in TYPED]
    # In turns, so that a busy spell weighs on all alike.
    repeats = parser.parse_args().repeats
    turns = [[run(command)[1] for command in (PEER, *ours)] for _ in range(repeats)]
    peer, *costs = map(median_low, zip(*turns, strict=True))
    print(f"import scipy.stats: {peer}")
    for typed, cost in zip(TYPED, costs, strict=True):
        print(f"--p {typed!r}: {cost}, ratio {cost.cpu / peer.cpu:.2f}")


if __name__ == "__main__":
    main()
