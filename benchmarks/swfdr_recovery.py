"""Does `swfdr` recover a known rate, and does its interval cover it?

python -m benchmarks.swfdr_recovery [--repeats 200] [--papers 5000] [--resamples 100]
"""

import argparse

import numpy as np
from scipy import special

from posterity.methods.swfdr import Reports, swfdr

RATES = (0.05, 0.1, 0.2, 0.35, 0.5)


def literature(
    random: np.random.Generator, rate: float, n_papers: int, a: float = 0.15, b: float = 10
) -> Reports:
    """Return the significant P-values of some papers, printed as journals print them.

    A paper gives 2.5 on average, and half of them share the paper's luck: whether it is null, and
    where its P falls. Those below 0.001 are censored, and 80% of those above 0.005 are rounded.
    """
    papers = np.repeat(np.arange(n_papers), random.geometric(1 / 2.5, n_papers))
    is_shared = random.random((len(papers), 1)) < 0.5
    luck = np.where(
        is_shared, random.random((n_papers, 2))[papers], random.random((len(papers), 2))
    )
    is_null, quantile = luck[:, 0] < rate, luck[:, 1]
    real = special.betaincinv(a, b, quantile * special.betainc(a, b, 0.05))
    p = np.where(is_null, 0.05 * quantile, real)
    is_censored, is_rounded = p < 0.001, (p > 0.005) & (random.random(len(p)) < 0.8)
    printed = np.select([is_censored, is_rounded], [0.001, p.round(2)], p)
    return Reports.of(printed, censored=is_censored, papers=papers)


def trial(reports: Reports, resamples: int, seed: int) -> list[float]:
    """Return the estimate, its interval, and the estimate by the published likelihood."""
    fit = swfdr(reports, resamples=resamples, seed=seed)
    assert fit.interval is not None
    return [fit.swfdr, *fit.interval, swfdr(reports, likelihood="published", level=None).swfdr]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--papers", type=int, default=5000)
    parser.add_argument("--resamples", type=int, default=100)
    options = parser.parse_args()
    random = np.random.default_rng(2014)
    print("| True rate | Mean estimate | Its SD | 95% interval covers | Mean width | Published |")
    print("|---|---|---|---|---|---|")
    for rate in RATES:
        estimate, lower, upper, published = np.transpose(
            [
                trial(literature(random, rate, options.papers), options.resamples, seed)
                for seed in range(options.repeats)
            ]
        )
        print(
            f"| {rate:.2f} | {estimate.mean():.3f} | {estimate.std():.3f} "
            f"| {np.mean((lower <= rate) & (rate <= upper)):.1%} | {np.mean(upper - lower):.3f} "
            f"| {published.mean():.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
