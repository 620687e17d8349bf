"""Compute the `computed` values of published.json again, with scipy.

python -m tests.core.papers.published_recipe

The `printed` values are the sources' own. An id begins with its source, and docs/papers.md lists
each under its paper and table:

    vrz2017        Vsevolozhskaya, Ruiz and Zaykin (2017): the table that the id names, or the text
    llewelyn       Llewelyn's example of 50 successes in 99 trials
    tutorial       A tutorial on P-values, after the Wellcome Trust Case Control Consortium (2007)
    aleadeum2013   Alea Deum (2013)
    jagerleek2014  Jager and Leek (2014). The recipe in ../swfdr runs their code
"""

import numpy as np
from scipy import stats

from tests.core.intervals import published_recipe as intervals
from tests.core.swfdr import reference_recipe as swfdr
from tests.support.recipes import beside, confirm


def vrz2017():
    bins = 2 * stats.norm.isf(1e-6) * 8
    return intervals.compute() | {"n-for-half": 0.5 / 5e-6, "grid-bins": bins}


def llewelyn():
    grid = np.arange(1, 10_000) / 10_000  # both likelihoods are 0 at the ends
    gaussian = stats.norm.pdf(50 / 99, grid, np.sqrt(grid * (1 - grid) / 99))
    return {
        "likelihood-0.43": stats.binom.pmf(50, 99, 0.43),
        "likelihood-0.59": stats.binom.pmf(50, 99, 0.59),
        "grid-mass": stats.binom.pmf(50, 99, 0.43) / stats.binom.pmf(50, 99, grid).sum(),
        "posterior-gaussian": gaussian[grid <= 0.404].sum() / gaussian.sum(),
        "posterior-exact": stats.beta.cdf(0.404, 51, 50),
        "p-value": stats.binom.sf(49, 99, 0.404),
        "above-0.45": stats.beta.sf(0.45, 51, 50),
        "realistic-bounds": [0.9 * 0.95, 0.95],
        "index": 0.47 / 0.95,
        "subpopulation": [0.073 * 0.48, 0.073 * 0.48 / 0.475],
    }


def tutorial():
    odds = 0.5 / 5e-7 * 1e-5
    t = np.divide([0.0447, 0.0392, 0.0477], [0.0165, 0.0109, 0.0124])
    return {
        "wtccc-odds": odds,
        "wtccc-probability": odds / (1 + odds),
        "regression": 2 * stats.t.sf(t, 21),
    }


def aleadeum2013():
    first = swfdr.derived(1.870551, 1.88398)
    return {name.replace("_", "-"): value for name, value in first.items()} | {
        "rate": first["rate_underpowered"],
        "first-fit-derived": first,
        "update-derived": swfdr.derived(0.6283843, 1.3576996),
        "observed-share": 12_632 / 15_653,
    }


def jagerleek2014():
    return {"rate": swfdr.REFERENCE["cases"][0]["em_100"]["pi0"]}


if __name__ == "__main__":
    found = {
        f"{source.__name__}/{name}": value
        for source in (vrz2017, llewelyn, tutorial, aleadeum2013, jagerleek2014)
        for name, value in source().items()
    }
    for case in beside(__file__)["cases"]:
        confirm(case["id"], found[case["id"]], case["computed"], rtol=1e-8)
