"""Sampled Doublethink results against exact ones, over many seeds.

python -m benchmarks.doublethink_errors [--seeds 20] [FAMILY ...]
"""

import argparse

import numpy as np
import pandas as pd

from tests.core.doublethink.cases import as_published, odds_by_set, strong_effects


def compare(family: str, n_rows: int, n_seeds: int) -> pd.DataFrame:
    """Return a row for each seed and set, with its error and the one that was reported."""
    table = strong_effects(family, n=n_rows)
    exact = as_published(table, "y", family=family, method="exact")
    runs = []
    for seed in range(n_seeds):
        found = odds_by_set(as_published(table, "y", family=family, method="mcmc", seed=seed))
        truth = exact.test_groups(*found.index).set_index(found.index)
        errors = found[["pip", "log10_odds"]] - truth[["pip", "log10_odds"]]
        runs.append(found.join(errors.add_suffix("_error")).join(truth.add_prefix("exact_")))
    return pd.concat(runs)


def spread_over_reported(rows: pd.DataFrame, column: str) -> float:
    """Return the root mean square of the real errors, over that of the reported ones."""
    squares = rows[[f"{column}_error", f"{column}_se"]] ** 2
    real, reported = np.sqrt(squares.mean())
    return float(real / reported)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=["binomial", "poisson", "gaussian"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--rows", type=int, default=1800)
    options = parser.parse_args()
    for family in options.families:
        rows = compare(family, options.rows, options.seeds)
        large = rows[rows["exact_log10_odds"] > 2]
        doubtful = rows[rows["exact_pip"].between(0.02, 0.98)]
        print(
            f"{family}: {len(large)} log10 odds from {large['exact_log10_odds'].min():.1f} to "
            f"{large['exact_log10_odds'].max():.0f}, {large['log10_odds'].isna().sum()} only "
            f"bounded, largest error {large['log10_odds_error'].abs().max():.3f}, "
            f"real over reported error {spread_over_reported(large, 'log10_odds'):.2f}; "
            f"{len(doubtful)} doubtful probabilities, "
            f"largest error {doubtful['pip_error'].abs().max():.4f}, "
            f"real over reported error {spread_over_reported(doubtful, 'pip'):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
