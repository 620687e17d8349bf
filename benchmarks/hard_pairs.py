"""Ordinary tables on which a search of all pairs finds interactions that are not there.

They are made as those of hard_tables.py are, which are among them. A real pair is named `a*b`.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks import hard_tables, harder_tables
from benchmarks.hard_tables import base, near


def pure_interaction(rng, n):
    """Neither column has an effect on average, and each has a close proxy."""
    table, signal = base(rng, n)
    a, b = rng.normal(size=(2, n))
    table = table.assign(a=a, b=b, like_a=near(rng, a, 0.9), like_b=near(rng, b, 0.97))
    y = signal + 9 / np.sqrt(n) * a * b + rng.normal(size=n)
    return table.assign(y=y), {"signal", "a", "b", "a*b"}, {}


def product_like_a_curve(rng, n):
    """Risk has a hinge in BMI, and any two of its correlates multiply to something like it."""
    table, signal = base(rng, n)
    bmi = rng.normal(size=n)
    table = table.assign(bmi=bmi, waist=near(rng, bmi, 0.85), hip=near(rng, bmi, 0.8))
    y = signal + 3 * np.maximum(bmi - 0.8, 0) + np.sin(3 * bmi) / 2 + rng.normal(size=n)
    return table.assign(y=y), {"signal", "bmi"}, {}


def spread_follows_both(rng, n):
    """The outcome varies most where two columns are extreme together."""
    table, signal = base(rng, n)
    a, b = rng.normal(size=(2, n))
    y = 2 * signal + rng.normal(size=n) * (0.5 + 1.5 * np.abs(a * b))
    return table.assign(a=a, b=b, y=y), {"signal"}, {}


def rare_flags(rng, n, n_flags=20):
    frailty = rng.normal(size=(n, 1))
    holds = 0.6 * frailty + 0.8 * rng.normal(size=(n, n_flags)) > 2
    return pd.DataFrame(holds.astype(int)).add_prefix("flag")


def few_share_two_flags(rng, n):
    """A rare disease, and flags that meet in ten people or so. Two of them raise the risk."""
    table, signal = base(rng, n)
    flags = rare_flags(rng, n)
    risk = expit(-4 + 6 * signal + 1.2 * flags["flag0"] + 1.2 * flags["flag1"])
    return table.join(flags).assign(y=rng.binomial(1, risk)), {"signal", "flag0", "flag1"}, {}


def outliers_with_two_flags(rng, n):
    table, signal = base(rng, n)
    y = 3 * signal + rng.lognormal(0, 1.2, n)
    return table.join(rare_flags(rng, n)).assign(y=y), {"signal"}, {"measured": ["y"]}


def filled_from_a_modifier(rng, n):
    """Weight is missing mostly in men, and is filled from waist, whose tie to it differs by sex."""
    table, signal = base(rng, n)
    male, waist = rng.integers(0, 2, n), rng.normal(size=n)
    weight = (0.4 + 0.8 * male) * waist + 0.5 * rng.normal(size=n)
    is_missing = rng.random(n) < np.where(male, 0.5, 0.1)
    table = table.assign(male=male, waist=waist, weight=np.where(is_missing, np.nan, weight))
    return table.assign(y=signal + weight + rng.normal(size=n)), {"signal", "weight"}, {}


def total_with_a_modifier(rng, n):
    """A treatment changes the effect of each of 15 items, and so seems to change their score's."""
    table, signal = base(rng, n)
    items = pd.DataFrame(rng.normal(size=(n, 15))).add_prefix("item")
    total, treated = items.sum(axis=1).to_numpy(), rng.integers(0, 2, n)
    table = table.join(items).assign(score=near(rng, total, 0.95), treated=treated)
    y = signal + 5 / np.sqrt(n) * total * (treated - 0.5) + rng.normal(size=n)
    real = {"signal", "treated", *items, *(f"{item}*treated" for item in items)}
    return table.assign(y=y), real, {}


def _with_pairs(make, *pairs):
    def made(rng, n):
        table, real, options = make(rng, n)
        return table, real | set(pairs), options

    return made


_REAL_PAIRS = {
    "interaction": ["age*diabetes"],
    "multiplicative_costs": ["signal*age"],
    "product_alone": ["a*b"],
}
_OTHERS = {**hard_tables.TABLES, "product_alone": harder_tables.product_alone}
TABLES = {name: _with_pairs(make, *_REAL_PAIRS.get(name, ())) for name, make in _OTHERS.items()} | {
    make.__name__: make
    for make in (
        *(pure_interaction, product_like_a_curve, spread_follows_both, few_share_two_flags),
        *(outliers_with_two_flags, filled_from_a_modifier, total_with_a_modifier),
    )
}
