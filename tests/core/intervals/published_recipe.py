"""Compute published.json again, by closed forms and scipy's quadrature.

python -m tests.core.intervals.published_recipe

An id names a table of Vsevolozhskaya, Ruiz and Zaykin (2017), or else a number in their text.
"""

import numpy as np
from scipy import integrate, optimize
from scipy.stats import norm

from tests.support.recipes import beside, confirm


def shrinkage_of(variance):
    return 1 if variance == "flat" else variance / (1 + variance)


def interval(p, variance, level):
    """Return the ends for a one-sided P. The variance is the noncentrality's, under the prior."""
    shrinkage = shrinkage_of(variance)
    return norm.sf(norm.interval(level, shrinkage * norm.isf(p), np.sqrt(1 + shrinkage)))[::-1]


def coverage(true, assumed, *, level, select_p=(0, 1), sides=1, smallest_of=1):
    """Return the percentage of selected studies whose interval holds their replication."""
    right, used, sd = shrinkage_of(true), shrinkage_of(assumed), np.sqrt(1 + true)
    half_width = norm.isf((1 - level) / 2) * np.sqrt(1 + used)

    def density(x):
        return norm.pdf(x / sd) * norm.cdf(x / sd) ** (smallest_of - 1)

    def covered(x):
        miss, spread = (right - used) * x, np.sqrt(1 + right)
        return density(x) * np.ptp(norm.cdf([-half_width, half_width], miss, spread))

    most, least = np.clip(norm.isf(np.divide(select_p, sides)), -10 * sd, 10 * sd)
    hit, total = (integrate.quad(f, least, most, epsabs=0)[0] for f in (covered, density))
    return 100 * hit / total


def largest_effect(odds_ratio):
    return np.log(odds_ratio) / (4 * np.cosh(np.log(odds_ratio) / 4))


def in_the_text():
    def extra_width(p):
        return np.ptp(interval(p / 2, 0.5, 0.8)) - np.ptp(interval(p / 2, "flat", 0.8))

    peak = np.exp(4 * optimize.brentq(lambda u: u * np.tanh(u) - 1, 1, 2))
    return {
        "cumming": interval(0.05 / 2, "flat", 0.8),
        "equal-width": optimize.brentq(extra_width, 0.2, 0.8),
        "0.446-p-interval": interval(0.777, "flat", 0.8),
        "0.446-conjugate": interval(0.777, 0.5, 0.8),
        "delta-max": largest_effect([4, 10]),
        "delta-max-argmax": peak,
        "delta-max-bound": largest_effect(peak),
        "prior-variance": (largest_effect(3) / norm.isf(0.01)) ** 2,
        "tables1-2-conjugate": [
            coverage(3, 3, level=0.8, select_p=(5e-9, 5e-8), sides=2),
            coverage(0.5, 0.5, level=0.8, smallest_of=1000),
        ],
    }


def in_a_table(name, given):
    if name.startswith("table4"):
        variance = given["n"] * given["variance"] if "variance" in given else "flat"
        return interval(given["p"], variance, given["level"])[int(name.endswith("upper"))]
    options = {
        key: given[key] for key in given.keys() & {"level", "select_p", "sides", "smallest_of"}
    }
    return [
        coverage(true, assumed, **options)
        for true in np.atleast_1d(given["n_times_variance"])
        for assumed in given.get("assumed", ["flat"])
    ]


CASES = beside(__file__)["cases"]


def compute():
    found = in_the_text()
    return found | {
        case["id"]: in_a_table(case["id"], case["inputs"])
        for case in CASES
        if case["id"] not in found
    }


if __name__ == "__main__":
    found = compute()
    for case in CASES:
        confirm(case["id"], found[case["id"]], case["computed"], rtol=1e-8)
