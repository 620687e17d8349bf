"""Small tables of times to an event, matched sets and rates, each with its options."""

import numpy as np
import pandas as pd
from scipy.special import expit

COLUMNS = ["a", "b", "c", "flag", "rare"]


def _covariates(rng, n):
    a = rng.normal(size=n)
    return pd.DataFrame(
        {
            "a": 50 + 10 * a,
            "b": 0.7 * a + 0.7 * rng.normal(size=n),
            "c": rng.normal(size=n),
            "flag": rng.binomial(1, expit(a / 2)),
            "rare": rng.binomial(1, 0.08, n),
        }
    )


def survival(n=300, seed=1, grid=None, late=False):
    """Hazards rise with `a` and `flag`, and differ among three centres."""
    rng = np.random.default_rng(seed)
    table = _covariates(rng, n)
    centre = rng.integers(3, size=n)
    rate = np.exp((table["a"] - 50) / 25 + 0.5 * table["flag"] + 0.7 * centre) / 20
    entry = rng.uniform(0, 6, n) * late
    event, censoring = rng.exponential(1 / rate), rng.uniform(2, 14, n)
    end = entry + np.minimum(event, censoring)
    if grid:
        entry, end = np.floor(entry / grid) * grid, np.ceil(end / grid) * grid
    table = table.assign(y=(event <= censoring) * 1, end=end, centre=np.array([*"NSW"])[centre])
    return table.assign(start=entry) if late else table


def matched(sizes, cases, seed=2):
    """Sets whose members resemble each other, with the cases that logistic noise favours."""
    rng = np.random.default_rng(seed)
    sets = np.repeat(np.arange(len(sizes)), sizes)
    table = _covariates(rng, len(sets))
    table["a"] += 15 * rng.normal(size=len(sizes))[sets]
    liability = table["a"] / 25 + 0.6 * table["flag"] + rng.logistic(size=len(sets))
    is_case = liability.groupby(sets).rank(ascending=False) <= np.asarray(cases)[sets]
    table = table.assign(y=is_case * 1, set=sets)
    return table.sample(frac=1, random_state=seed).reset_index(drop=True)


def rates(n=300, seed=3):
    rng = np.random.default_rng(seed)
    table, years = _covariates(rng, n), rng.uniform(0.1, 9, n)
    rate = np.exp((table["a"] - 50) / 60 + 0.25 * table["flag"]) / 4
    return table.assign(y=rng.poisson(years * rate), years=years)


TIMED, SETS = {"time": "end", "exclude": ["centre"]}, {"strata": ["set"]}
CASES = {
    "cox": (survival(), TIMED),
    "ties": (survival(grid=2), TIMED),
    "strata": (survival(grid=1), {"time": "end", "strata": ["centre"]}),
    "late": (survival(late=True), {**TIMED, "entry": "start"}),
    "all": (
        survival(grid=0.5, late=True),
        {"time": "end", "entry": "start", "strata": ["centre"], "force": ["c"]},
    ),
    "pairs": (matched([2] * 90, [1] * 90), SETS),
    "one case": (matched([2, 3, 5] * 30, [1] * 90), SETS),
    "several cases": (matched([2, 4, 7, 12] * 12, [1, 2, 6, 4] * 12), SETS),
    "large sets": (matched([150, 200, 60], [70, 30, 45]), SETS),
    "rates": (rates(), {"exposure": "years"}),
}
