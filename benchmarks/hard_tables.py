"""Ordinary tables, on most of which a textbook linear model finds effects that are not there.

Each function takes a random generator and a number of rows, and returns a table with an outcome
`y`, the columns that really affect it, and the options that a user would give. `signal` is real in
every table, with a z near 9, so that a remedy cannot pass by finding nothing.
"""

import numpy as np
import pandas as pd
from scipy.special import expit


def base(rng, n):
    table = pd.DataFrame({f"noise{i}": rng.normal(size=n) for i in range(3)})
    table["signal"] = rng.normal(size=n)
    return table, 9 / np.sqrt(n) * table["signal"].to_numpy()


def near(rng, x, r):
    return r * (x - x.mean()) / x.std() + np.sqrt(1 - r * r) * rng.normal(size=len(x))


def plain(rng, n):
    table, signal = base(rng, n)
    return table.assign(y=signal + rng.normal(size=n)), {"signal"}, {}


def proxy(rng, n):
    table, signal = base(rng, n)
    return (
        table.assign(twin=near(rng, signal, 0.95), y=signal + rng.normal(size=n)),
        {"signal"},
        {},
    )


def total_of_many(rng, n):
    """A score beats its 40 faint parts on parsimony."""
    table, signal = base(rng, n)
    parts = pd.DataFrame(rng.normal(size=(n, 40))).add_prefix("item")
    total = parts.sum(axis=1).to_numpy()
    table = table.join(parts).assign(
        score=near(rng, total, 0.95), y=signal + 1.5 / np.sqrt(n) * total + rng.normal(size=n)
    )
    return table, {"signal", *parts}, {}


def overdispersed_counts(rng, n):
    table, signal = base(rng, n)
    mean = np.exp(1.5 + 1.2 * signal)
    return (
        table.assign(y=rng.negative_binomial(0.8, 0.8 / (0.8 + mean))),
        {"signal"},
        {"family": "poisson"},
    )


def unequal_spread(rng, n):
    """A rare group varies more, around the same mean."""
    table, signal = base(rng, n)
    rare = (rng.random(n) < 0.03).astype(int)
    return (
        table.assign(rare=rare, y=1.1 * signal + rng.normal(size=n) * (1 + 2 * rare)),
        {"signal"},
        {},
    )


def skew_and_rare_flags(rng, n):
    table, signal = base(rng, n)
    flags = {f"flag{i}": (rng.random(n) < 0.006).astype(int) for i in range(5)}
    return table.assign(**flags, y=2.2 * signal + rng.lognormal(size=n)), {"signal"}, {}


def curved_confounder(rng, n):
    """Risk is U-shaped in BMI, and a harmless drug goes to the heaviest."""
    table, signal = base(rng, n)
    bmi = rng.normal(27, 4.5, n)
    drug = (bmi + rng.normal(0, 2, n) > 33).astype(int)
    risk = expit(-1.6 + 0.018 * (bmi - 26) ** 2 + 2.5 * signal)
    return table.assign(bmi=bmi, drug=drug, y=rng.binomial(1, risk)), {"signal", "bmi"}, {}


def gaps_in_a_confounder(rng, n):
    table, signal = base(rng, n)
    weight = rng.normal(size=n)
    table = table.assign(waist=near(rng, weight, 0.8), y=signal + 0.8 * weight + rng.normal(size=n))
    return (
        table.assign(weight=np.where(rng.random(n) < 0.12, np.nan, weight)),
        {"signal", "weight"},
        {},
    )


def gaps_in_a_flag(rng, n):
    table, signal = base(rng, n)
    smokes = rng.random(n) < 0.3
    table = table.assign(
        coffee=smokes + rng.normal(0, 0.5, n), y=signal + 1.2 * smokes + rng.normal(size=n)
    )
    return (
        table.assign(smokes=np.where(rng.random(n) < 0.12, np.nan, smokes)),
        {"signal", "smokes"},
        {},
    )


def wide_gaps_in_a_confounder(rng, n):
    """The paper's recipe drops a column that is over 15% missing."""
    table, signal = base(rng, n)
    severity = rng.normal(size=n)
    table = table.assign(
        marker=near(rng, severity, 0.5),
        y=rng.binomial(1, expit(-1 + 0.7 * severity + 2.5 * signal)),
    )
    return (
        table.assign(severity=np.where(rng.random(n) < 0.3, np.nan, severity)),
        {"signal", "severity"},
        {},
    )


def gaps_that_follow_the_outcome(rng, n):
    """Marital status has no effect, but goes unrecorded more often in those who die."""
    table, signal = base(rng, n)
    y = rng.binomial(1, expit(-1.1 + 2.4 * signal))
    married = np.where(rng.random(n) < np.where(y, 0.25, 0.03), np.nan, rng.random(n) < 0.6)
    return table.assign(married=married, y=y), {"signal"}, {}


def multiplicative_costs(rng, n):
    """Costs rise by a factor with age, and a harmless flag marks the oldest."""
    table, signal = base(rng, n)
    age = rng.normal(size=n)
    table = table.assign(age=60 + 10 * age, cataract=rng.binomial(1, expit(-3.5 + 2 * age)))
    return (
        table.assign(y=np.exp(7 + 0.6 * age + 1.6 * signal + 0.8 * rng.normal(size=n))),
        {"signal", "age"},
        {"measured": ["y"]},
    )


def coded_categories(rng, n):
    """Regions are numbered 1 to 5, and only the third differs."""
    table, signal = base(rng, n)
    region = rng.integers(1, 6, n)
    rainfall = (region == 3) + rng.normal(0, 0.5, n)
    table = table.assign(
        region=region, rainfall=rainfall, y=signal + 0.6 * (region == 3) + rng.normal(size=n)
    )
    return table, {"signal", "region"}, {}


def interaction(rng, n):
    """Risk needs both age and diabetes, and a harmless screening goes to those with both."""
    table, signal = base(rng, n)
    age, diabetes = rng.normal(size=n), (rng.random(n) < 0.4).astype(int)
    screened = (rng.random(n) < np.where((age > 0.5) & (diabetes == 1), 0.8, 0.05)).astype(int)
    table = table.assign(age=age, diabetes=diabetes, screened=screened)
    return (
        table.assign(y=signal + 0.7 * age * diabetes + rng.normal(size=n)),
        {"signal", "age", "diabetes"},
        {},
    )


def clustered(rng, n):
    """Patients share 60 hospitals, whose size has no effect. The user names the clusters."""
    table, signal = base(rng, n)
    hospital = rng.integers(0, 60, n)
    table = table.assign(hospital=[f"H{h}" for h in hospital], beds=rng.normal(size=60)[hospital])
    y = 1.1 * signal + rng.normal(0, 0.4, 60)[hospital] + rng.normal(size=n)
    return table.assign(y=y), {"signal"}, {"cluster": "hospital"}


TABLES = {
    make.__name__: make
    for make in (
        *(plain, proxy, total_of_many, overdispersed_counts, unequal_spread, skew_and_rare_flags),
        *(curved_confounder, gaps_in_a_confounder, gaps_in_a_flag, wide_gaps_in_a_confounder),
        *(gaps_that_follow_the_outcome, multiplicative_costs, coded_categories, interaction),
        clustered,
    )
}
