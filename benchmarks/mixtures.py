"""A million intervals under a prior of 76 points, beside a loop over scipy's brentq.

python -m benchmarks.mixtures [--rows 1000000]
"""

import argparse
import math

import numpy as np
from scipy import optimize, special, stats
from threadpoolctl import threadpool_limits

from benchmarks.measuring import timed
from posterity.methods.intervals import intervals
from posterity.priors import EffectTable

ROWS_LOOPED = 200
SIZE = 50

# The paper's grid for a normal prior, and one whose quantiles leap from mode to mode.
GRID = 0.2 * (np.arange(76) - 37.5) / 8
MODES = np.concatenate([np.linspace(-0.01, 0.01, 36), np.linspace(1.2, 1.25, 20), [-1.5] * 20])
PRIORS = {
    "normal": (GRID, stats.norm.pdf(GRID, 0, 0.2)),
    "three modes": (MODES, np.repeat([25, 3, 2], [36, 20, 20])),
}


def by_brentq(p: float, n: float, df: float | None, effects: np.ndarray, weights: np.ndarray):
    """Return one 95% interval. The loop avoids scipy.stats wherever it can, being slow to call."""
    shifts = math.sqrt(n) * effects
    if df is None:
        posterior = weights * np.exp(-((special.ndtri(p / 2) + shifts) ** 2) / 2)
    else:
        posterior = weights * stats.nct.pdf(-special.stdtrit(df, p / 2), df, shifts)
    posterior /= posterior.sum()

    def excess(x: float, q: float) -> float:
        if df is None:
            return posterior @ special.ndtr(x - shifts) - q
        below = special.nctdtr(df, shifts, x)
        return posterior @ np.where(np.isnan(below), x > shifts, below) - q

    reach = 1.5 * np.abs(shifts).max() + 5
    return [optimize.brentq(excess, -reach, reach, (q,), xtol=1e-9) for q in (0.025, 0.975)]


def measure(rows: int, family: str, prior: str, *, own_sizes: bool) -> str:
    rng = np.random.default_rng(1)
    effects, weights = PRIORS[prior]
    weights = weights / weights.sum()
    n = rng.integers(SIZE // 2, 2 * SIZE, rows) if own_sizes else SIZE
    df = n - 1 if family == "t" else None
    x = rng.normal(np.sqrt(n) * rng.choice(effects, rows, p=weights))
    if df is None:
        p = 2 * special.ndtr(-np.abs(x))
    else:
        p = 2 * special.stdtr(df, -np.abs(x) / np.sqrt(rng.chisquare(df, rows) / df))

    table = EffectTable(effects=effects, weights=weights)
    result, ours = timed(lambda: intervals(p, prior=table, family=family, n=n, df=df))
    sizes = np.broadcast_to(n, rows)[:ROWS_LOOPED]
    looped, peer = timed(
        lambda: [
            by_brentq(one, size, size - 1 if family == "t" else None, effects, weights)
            for one, size in zip(p, sizes, strict=False)
        ]
    )
    error = np.abs(np.c_[result.stat_lower, result.stat_upper][:ROWS_LOOPED] - looped).max()
    each = peer.cpu / ROWS_LOOPED
    return (
        f"| {family} | {prior} | {'own' if own_sizes else 'shared'} | {ours} | {1e6 * each:.0f} µs "
        f"| {each * rows / ours.cpu:.0f} | {error:.0e} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    print("| Family | Prior | n | All rows | brentq, a row | Times faster | Largest difference |")
    with threadpool_limits(1):
        for own_sizes in (False, True):
            for prior in PRIORS:
                for family in ("z", "t"):
                    print(measure(rows, family, prior, own_sizes=own_sizes), flush=True)


if __name__ == "__main__":
    main()
