"""Llewelyn: the probability of replication, after 50 successes in 99 trials."""

from collections.abc import Iterator

import numpy as np

from posterity.methods.posterior import PAPER_GRID, ir_index, posterior, realistic_bounds
from posterity.papers.comparison import Comparison, Exhibit

_K, _N = 50, 99


def exhibits() -> Iterator[Exhibit]:
    yield Exhibit(name="llewelyn", rows=[*_posteriors(), *_realism()])


def _posteriors() -> Iterator[Comparison]:
    exact = posterior(_K, _N, upper=0.404)
    # The posterior density is the likelihood over its mean, which is 1 / (n + 1).
    low, high = exact.belief.density(np.array([0.43, 0.59])) / (_N + 1)
    coarse = posterior(_K, _N, lower=0.45, grid=101).idealistic
    assert exact.log10_p is not None
    yield Comparison("likelihood-0.43", "Likelihood at 0.43", "0.02595", [low])
    yield Comparison(
        "likelihood-0.59", "Likelihood at 0.59", "0.01869", [high], "Cut, not rounded."
    )
    yield Comparison(
        "grid-mass",
        "Posterior of 0.43 on 10,001 points",
        "0.0002595",
        [posterior(_K, _N, lower=0.43, upper=0.43, grid=PAPER_GRID).idealistic],
    )
    yield Comparison(
        "posterior-gaussian",
        "Chance of at most 0.404, Gaussian variant",
        "0.0194",
        [posterior(_K, _N, upper=0.404, likelihood="gaussian").idealistic],
    )
    yield Comparison(
        "posterior-exact",
        "Chance of at most 0.404, exact",
        "0.0194",
        [exact.idealistic],
        "The printed value holds for the Gaussian variant only.",
    )
    yield Comparison(
        "p-value",
        "One-sided P against 0.404",
        "0.0225",
        [10**exact.log10_p],
        "Ours is the exact binomial tail. The printed value is near a normal approximation.",
    )
    yield Comparison(
        "above-0.45",
        "Chance of at least 0.45",
        "0.88",
        [posterior(_K, _N, lower=0.45).idealistic],
        f"A grid of 101 points counts all of the point 0.45, and gives {coarse:.4f}.",
    )


def _realism() -> Iterator[Comparison]:
    finite = posterior(mean=0, se=1).prob_replication
    index, finite_index = ir_index(0.95, 0.47), ir_index(finite, 0.47)
    assert index is not None
    joint = 0.073 * 0.48
    yield Comparison(
        "realistic-bounds",
        "Realistic bounds on 0.95, if 90% are reproducible",
        "0.855 0.95",
        realistic_bounds(0.95, 0.9),
    )
    yield Comparison(
        "index",
        "I/R index, if 47% replicate",
        "0.49",
        [index],
        f"A replication of the same size can only reach {finite:.3f}, not 0.95, which makes the "
        f"index {finite_index:.2f}.",
    )
    yield Comparison(
        "subpopulation",
        "0.073 × 0.48, and that over 0.475",
        "0.038 0.080",
        [joint, joint / 0.475],
        "A slip in the multiplication, carried into the ratio.",
    )
