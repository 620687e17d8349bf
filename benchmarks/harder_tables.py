"""More tables in the manner of hard_tables.py, each written to break the confirmation test.

Those with a size of their own ignore the number of rows, and have no `signal`.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.hard_tables import base, clustered, near


def twenty_rows(rng, n):
    table = pd.DataFrame(rng.normal(size=(20, 5))).add_prefix("noise")
    return table.assign(y=rng.permutation(20) < 10), set(), {}


def twenty_rows_with_flags(rng, n):
    table = pd.DataFrame(rng.random((20, 4)) < 0.4).add_prefix("flag")
    table = table.assign(age=rng.normal(size=20), crp=rng.lognormal(size=20))
    y = rng.binomial(1, expit(table["age"] - 0.5))
    return table.assign(y=y), {"age"}, {"force": ["age"]}


def twelve_events(rng, n):
    """There are more forced covariates than so few events can bear."""
    table = pd.DataFrame(rng.normal(size=(150, 10))).add_prefix("x")
    forced = [f"x{i}" for i in range(4)]
    risk = table[forced].sum(axis=1) / 2 + rng.logistic(size=150)
    return table.assign(y=risk.rank() > 138), set(forced), {"force": forced}


def forced_curve(rng, n):
    """Risk is J-shaped in age, which is forced, and a harmless flag marks the old."""
    table, signal = base(rng, n)
    age = rng.uniform(20, 90, n)
    risk = expit(-2 + np.exp((age - 70) / 15) + 0.8 * (age < 25) + 2.6 * signal)
    table = table.assign(age=age, glasses=rng.random(n) < expit((age - 72) / 3))
    return table.assign(y=rng.binomial(1, risk)), {"signal", "age"}, {"force": ["age"]}


def forced_with_gaps(rng, n):
    """A forced covariate is 40% missing, and more often where it is high."""
    table, signal = base(rng, n)
    income = rng.normal(size=n)
    table = table.assign(rent=near(rng, income, 0.7), y=1.2 * signal + income + rng.normal(size=n))
    is_missing = rng.random(n) < expit(1.5 * income - 0.5)
    table["income"] = np.where(is_missing, np.nan, income)
    return table, {"signal", "income"}, {"force": ["income"]}


def step_confounder(rng, n):
    """The outcome jumps at 65, when most people also get a bus pass."""
    table, signal = base(rng, n)
    age = rng.normal(60, 8, n)
    table = table.assign(age=age, bus_pass=rng.random(n) < np.where(age > 65, 0.85, 0.03))
    return table.assign(y=signal + 0.7 * (age > 65) + rng.normal(size=n)), {"signal", "age"}, {}


def logarithmic_confounder(rng, n):
    table, signal = base(rng, n)
    log_crp = 1.2 * rng.normal(size=n)
    table = table.assign(crp=np.exp(log_crp), albumin=near(rng, -log_crp, 0.6))
    return table.assign(y=signal + 0.5 * log_crp + rng.normal(size=n)), {"signal", "crp"}, {}


def gaps_that_do_not_apply(rng, n):
    """Only smokers have pack-years, and only those go with coffee."""
    table, signal = base(rng, n)
    smokes, coffee = rng.random(n) < 0.4, rng.normal(size=n)
    pack_years = np.where(smokes, 20 + 5 * near(rng, coffee, 0.6), np.nan)
    y = 1.1 * signal + 0.08 * np.nan_to_num(pack_years) + rng.normal(size=n)
    table = table.assign(smokes=smokes, coffee=coffee, pack_years=pack_years, y=y)
    return table, {"signal", "smokes", "pack_years"}, {}


def gaps_that_follow_two_things(rng, n):
    """A test goes undone in those who die and in those who live far away."""
    table, signal = base(rng, n)
    y, distance = rng.binomial(1, expit(-0.8 + 2.6 * signal)), rng.normal(size=n)
    is_missing = rng.random(n) < expit(-1.5 + 2 * y + distance)
    table = table.assign(distance=distance, test=np.where(is_missing, np.nan, rng.normal(size=n)))
    return table.assign(y=y), {"signal"}, {}


def skewed_and_unequal(rng, n):
    """Rare groups have skewed outcomes that vary more, around the same mean."""
    table, signal = base(rng, n)
    flags = pd.DataFrame(rng.random((n, 3)) < 40 / n).add_prefix("flag")
    noise = (rng.exponential(size=n) - 1) * (1 + 2 * flags.any(axis=1))
    return table.join(flags).assign(y=1.6 * signal + noise), {"signal"}, {}


def heavy_tails(rng, n):
    table, signal = base(rng, n)
    wild = rng.standard_t(2.5, n)
    y = 2.5 * signal + rng.standard_t(3, n) * (1 + 0.3 * np.abs(wild))
    return table.assign(wild=wild, y=y), {"signal"}, {}


def counts_with_many_zeros(rng, n):
    table, signal = base(rng, n)
    flags = pd.DataFrame(rng.random((n, 3)) < 25 / n).add_prefix("flag")
    y = rng.poisson(6 * np.exp(2.2 * signal) * rng.gamma(1, size=n)) * (rng.random(n) < 0.5)
    return table.join(flags).assign(y=y), {"signal"}, {"family": "poisson"}


def unequal_hospitals(rng, n):
    """Twenty-five hospitals, of which a few hold most patients, differ in their risk."""
    table, signal = base(rng, n)
    sizes = rng.lognormal(size=25)
    hospital = rng.choice(25, n, p=sizes / sizes.sum())
    risk = expit(-0.5 + rng.normal(0, 0.5, 25)[hospital] + 4 * signal)
    table = table.assign(hospital=hospital, teaching=(np.arange(25) < 8)[hospital])
    table = table.assign(beds=np.log(sizes)[hospital], y=rng.binomial(1, risk))
    return table, {"signal"}, {"cluster": "hospital"}


def repeated_visits(rng, n):
    table, signal = base(rng, n)
    person = np.sort(rng.integers(n // 5, size=n))
    height, own = rng.normal(size=(2, n // 5))[:, person]
    table = table.assign(
        patient_id=person, height=height, y=1.5 * signal + own + rng.normal(size=n)
    )
    return table, {"signal"}, {"cluster": "patient_id"}


def rows_entered_twice(rng, n):
    table, signal = base(rng, n // 2)
    table = table.assign(y=signal + rng.normal(size=n // 2))
    return pd.concat([table, table], ignore_index=True), {"signal"}, {}


def numbered_centres(rng, n):
    """Twenty-five centres go by number and differ in no order, as their rainfall does."""
    table, signal = base(rng, n)
    centre, level = rng.integers(25, size=n), rng.normal(size=25)
    table = table.assign(centre=11001 + centre, rainfall=level[centre] + rng.normal(0, 0.7, n))
    y = 1.1 * signal + 0.4 * level[centre] + rng.normal(size=n)
    return table.assign(y=y), {"signal", "centre"}, {}


def risks_that_add(rng, n):
    """Two risks add, which a logistic model takes for an interaction, and a flag marks both."""
    table, signal = base(rng, n)
    smokes, obese = rng.random((2, n)) < 0.35
    advised = rng.random(n) < np.where(smokes & obese, 0.8, 0.05)
    risk = (0.05 + 0.3 * smokes + 0.3 * obese) * np.exp(1.8 * signal)
    table = table.assign(smokes=smokes, obese=obese, advised=advised, y=rng.random(n) < risk)
    return table, {"signal", "smokes", "obese"}, {}


def seasons(rng, n):
    """Over four years, the outcome and pollution both follow the seasons."""
    table, signal = base(rng, n)
    day = rng.integers(1461, size=n)
    season = np.cos(2 * np.pi * day / 365)
    y = signal + 0.3 * season + rng.normal(size=n)
    return table.assign(day=day, pollution=near(rng, season, 0.7), y=y), {"signal", "day"}, {}


def calendar_time(rng, n):
    """Deaths fall over the years, which are dates, while a harmless drug comes into use."""
    table, signal = base(rng, n)
    time = rng.random(n)
    admitted = pd.Timestamp("2010-01-01") + pd.to_timedelta((3650 * time).astype(int), "D")
    table = table.assign(admitted=admitted, new_drug=rng.random(n) < expit(6 * time - 3))
    return table.assign(y=rng.binomial(1, expit(2.4 * signal - 1.6 * time))), {"signal"}, {}


def confounder_whose_gaps_follow_two_things(rng, n):
    table, signal = base(rng, n)
    severity = rng.normal(size=n)
    marker, y = near(rng, severity, 0.5), rng.binomial(1, expit(severity - 0.5 + 2.6 * signal))
    is_missing = rng.random(n) < expit(-1.5 + 2 * y + marker)
    table = table.assign(marker=marker, severity=np.where(is_missing, np.nan, severity), y=y)
    return table, {"signal", "severity"}, {}


def threshold_on_a_ratio(rng, n):
    table, signal = base(rng, n)
    neutrophils, lymphocytes = rng.lognormal(sigma=0.6, size=(2, n))
    is_high = neutrophils / lymphocytes > 2.5
    table = table.assign(neutrophils=neutrophils, lymphocytes=lymphocytes)
    table["steroid"] = rng.random(n) < np.where(is_high, 0.8, 0.05)
    y = signal + 0.8 * is_high + rng.normal(size=n)
    return table.assign(y=y), {"signal", "neutrophils", "lymphocytes"}, {}


def slopes_by_diagnosis(rng, n):
    """Age matters in two diagnoses of four, in which a harmless drug goes by age."""
    table, signal = base(rng, n)
    code, age = rng.integers(4, size=n), rng.normal(size=n)
    drug = rng.random(n) < expit(-1 + 2 * age * (code > 1) + 1.5 * (code == 0))
    table = table.assign(age=60 + 10 * age, diagnosis=np.array([*"ABCD"])[code], drug=drug)
    y = signal + age * np.where(code > 1, 0.8, 0.1) + 0.3 * code + rng.normal(size=n)
    return table.assign(y=y), {"signal", "age", "diagnosis"}, {}


def hospitals_by_name(rng, n):
    """The user does not say that the hospitals are clusters."""
    table, real, _ = clustered(rng, n)
    return table.rename(columns={"hospital": "treated_at"}), real, {}


def product_alone(rng, n):
    """Two columns act only as a product, which a third follows, and neither is related to it."""
    table, signal = base(rng, n)
    a, b = rng.normal(size=(2, n))
    table = table.assign(a=a, b=b, follower=near(rng, a * b, 0.6))
    y = 1.1 * signal + 0.4 * a * b + rng.normal(size=n)
    return table.assign(y=y), {"signal", "a", "b"}, {}


TABLES = {
    make.__name__: make
    for make in (
        *(twenty_rows, twenty_rows_with_flags, twelve_events, forced_curve, forced_with_gaps),
        *(step_confounder, logarithmic_confounder, gaps_that_do_not_apply),
        *(gaps_that_follow_two_things, skewed_and_unequal, heavy_tails, counts_with_many_zeros),
        *(unequal_hospitals, repeated_visits, rows_entered_twice, numbered_centres),
        *(risks_that_add, seasons, calendar_time, confounder_whose_gaps_follow_two_things),
        *(threshold_on_a_ratio, slopes_by_diagnosis, hospitals_by_name, product_alone),
    )
}
