"""How often Doublethink lists a false discovery, on tables that its model does not fit.

python -m benchmarks.false_lists [TABLE ...] [--rows 5000] [--repeats 2000] [--recipe paper]
    [--version survival]

Each table is drawn afresh and analysed as a run would, and its posterior is then read at the
default threshold and at `--fwer 0.02`. A discovery is false if none of its columns is real.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from scipy import stats

from benchmarks import followed_tables, hard_tables, harder_tables
from posterity import InputError
from posterity.methods.doublethink.analysis import plan_analysis
from posterity.methods.doublethink.calibration.repeats import Level, discovered
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.shared_state import SharedState
from posterity.stages import Checkpoint, Stage, run_here

TABLES = hard_tables.TABLES | harder_tables.TABLES
LOOSE = 0.02


def discoveries(table, options):
    """Return, for the default threshold and the loose one, its stated rate and its columns."""
    default = Options(outcome="y", large_odds=False, **options)
    loose = default.model_copy(update={"fwer": LOOSE})
    analysis = plan_analysis({"data": table}, loose)
    stop = Stage(lambda *_: Checkpoint(state={}, finished=True), lambda kept, _: SharedState(kept))
    shared = run_here(replace(analysis, stages={**analysis.stages, "confirm": stop}), threads=1)
    if not isinstance(shared, SharedState):  # nothing has odds above even the loose threshold
        return [(each.fwer_for(shared.thresholds), []) for each in (default, loose)]
    computed, confirmer, lists = shared.computed(), shared.confirmer(shared.fitter), []
    for level in (Level.of(each, shared.info.thresholds) for each in (default, loose)):
        found = discovered(confirmer, computed.posterior, computed.groups, level)
        lists.append((level.fwer, [{shared.info.columns[v] for v in each} for each in found]))
    return lists


def tally(make, n_rows, seeds, **options):
    """Return, by repeat and threshold: the stated rate, a false list, and `signal` found."""
    rows = []
    for seed in seeds:
        table, real, own_options = make(np.random.default_rng([n_rows, seed]), n_rows)
        try:
            lists = discoveries(table, own_options | options)
        except InputError:
            continue
        rows.append(
            [
                (stated, any(map(real.isdisjoint, found)), any("signal" in one for one in found))
                for stated, found in lists
            ]
        )
    return np.array(rows, float).reshape(-1, 2, 3)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=2000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--recipe", default="robust")
    parser.add_argument("--version", choices=followed_tables.VERSIONS)
    asked = parser.parse_args()
    print("table, runs; then at each threshold: false lists (expected, P of so many), signal found")
    for name in asked.tables:
        began, seeds = (
            time.process_time(),
            range(asked.first_seed, asked.first_seed + asked.repeats),
        )
        make = TABLES[name]
        make = followed_tables.version_of(make, asked.version) if asked.version else make
        counts = tally(make, asked.rows, seeds, recipe=asked.recipe)
        cells = [
            f"{false:4.0f} ({expected:5.2f}, {stats.poisson.sf(false - 1, expected):.3f}) "
            f"{found / max(len(counts), 1):6.1%}"
            for expected, false, found in counts.sum(axis=0)
        ]
        seconds = time.process_time() - began
        print(f"{name:32}{len(counts):6}", *cells, f"{seconds:.0f} s", sep="  ", flush=True)


if __name__ == "__main__":
    main()
