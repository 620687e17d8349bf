"""Tables that strain an interval, made as those of `hard_tables` are."""

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.hard_tables import base, near


def faint_confounder(rng, n):
    """It goes closely with the exposure, and its own z of 2.5 is too small for the search."""
    table, signal = base(rng, n)
    wealth = rng.normal(size=n)
    table = table.assign(wealth=wealth, vitamin=near(rng, wealth, 0.8))
    return table.assign(y=signal + 2.5 / np.sqrt(0.36 * n) * wealth + rng.normal(size=n)), {}, {}


def many_faint_confounders(rng, n):
    table, signal = base(rng, n)
    habits = pd.DataFrame(rng.normal(size=(n, 6))).add_prefix("habit")
    total = habits.sum(axis=1).to_numpy()
    table = table.join(habits).assign(treated=rng.random(n) < expit(0.6 * total))
    risk = expit(-1 + 2.4 * signal + 0.5 * table["treated"] + 4 / np.sqrt(n) * total)
    return table.assign(y=rng.binomial(1, risk)), {}, {}


def factor_with_two_effects(rng, n):
    """Current and former smokers are nearly alike, so the best model holds only `never`."""
    table, signal = base(rng, n)
    smoking = rng.choice(["never", "former", "current"], n, p=[0.45, 0.35, 0.2])
    effect = np.select([smoking == "former", smoking == "current"], [0.6, 0.7])
    y = rng.binomial(1, expit(-1.5 + effect + 2.5 * signal))
    return table.assign(smoking=smoking, y=y), {}, {}


def few_events(rng, n):
    """There are about 60, of which the exposed have 20."""
    table, signal = base(rng, n)
    table = table.assign(exposed=rng.random(n) < 0.2, age=rng.normal(size=n))
    log_odds = np.log(35 / n) + 0.7 * table["exposed"] + 0.3 * table["age"] + 7 * signal
    return table.assign(y=rng.binomial(1, expit(log_odds))), {}, {}


def times_to_an_event(rng, n):
    """Weibull times in whole months, with late entry, and a flag that only marks the old."""
    table, signal = base(rng, n)
    age, treated = rng.normal(size=n), rng.random(n) < 0.4
    hazard = np.exp(0.7 * age + 0.1 * age**2 - 0.4 * treated + 1.8 * signal)
    entry = rng.uniform(0, 12, n).round()
    event = 90 * ((entry / 90) ** 1.5 + rng.exponential(size=n) / hazard) ** (1 / 1.5)
    end = entry + rng.uniform(1, 72, n).round()
    table = table.assign(age=age, treated=treated, pension=age + rng.normal(0, 0.5, n) > 1)
    table = table.assign(entry=entry, time=np.minimum(np.ceil(event), end), y=event <= end)
    return table, {}, {"time": "time", "entry": "entry"}


def matched_pairs(rng, n):
    table, signal = base(rng, n)
    pair = np.arange(n) // 2
    table = table.assign(pair=pair, exposed=rng.random(n) < expit(rng.normal(size=n)[pair]))
    log_odds = (np.log(4) * table["exposed"] + 2.5 * signal).to_numpy().reshape(-1, 2)
    is_first = rng.random(n // 2) < expit(log_odds[:, 0] - log_odds[:, 1])
    return table.assign(y=np.column_stack([is_first, ~is_first]).ravel()), {}, {"strata": ["pair"]}


def rates_with_frailty(rng, n):
    table, signal = base(rng, n)
    treated = rng.random(n) < 0.3
    years = rng.uniform(0.5, 3 + 4 * treated)
    rate = rng.gamma(1, 1, n) * np.exp(-0.5 - 0.3 * treated + 1.4 * signal)
    y = rng.poisson(rate * years)
    return table.assign(treated=treated, years=years, y=y), {}, {"exposure": "years"}


def small_trial(rng, n):
    """Sixty people, of whom about 35 have the event."""
    table = pd.DataFrame({"noise0": rng.normal(size=60), "age": rng.normal(size=60)})
    table["treated"] = np.arange(60) % 2 == 0
    life = rng.exponential(size=60) / np.exp(table["age"] - 0.7 * table["treated"])
    end = rng.uniform(0, 3, 60)
    return table.assign(time=np.minimum(life, end), y=life < end), {}, {"time": "time"}


def crossing_hazards(rng, n):
    """Surgery kills early and saves later. Age speeds up the clock, so its ratio fades."""
    table = pd.DataFrame({"noise0": rng.normal(size=n), "age": rng.normal(size=n)})
    table["surgery"] = rng.random(n) < 0.3
    life = np.exp(-0.7 * table["age"]) * rng.weibull(np.where(table["surgery"], 0.6, 2.0))
    end = rng.uniform(0, 4, n)
    return table.assign(time=np.minimum(life, end), y=life < end), {}, {"time": "time"}


def dearer_in_a_rare_group(rng, n):
    """Costs are lognormal, and twice as high in about 40 people."""
    table, signal = base(rng, n)
    table["rare"] = rng.random(n) < 40 / n
    return table.assign(y=2.4 * signal + rng.lognormal(size=n) * (1 + table["rare"])), {}, {}


def wild_counts(rng, n):
    """A few rows hold most of the information, and they vary the most."""
    table = pd.DataFrame({"noise0": rng.normal(size=n), "dose": rng.normal(size=n)})
    y = rng.poisson(rng.gamma(0.7, 1 / 0.7, n) * np.exp(1 + 0.9 * table["dose"]))
    return table.assign(y=y), {}, {"family": "poisson", "measured": ["y"]}


def twelve_hospitals(rng, n):
    """They differ in size and in their rates. Half are teaching hospitals, to no effect."""
    table, signal = base(rng, n)
    sizes = rng.lognormal(0, 0.8, 12)
    hospital = np.append(np.arange(60) % 12, rng.choice(12, n - 60, p=sizes / sizes.sum()))
    y = rng.poisson(np.exp(1 + rng.normal(0, 0.5, 12)[hospital] + signal))
    table = table.assign(hospital=hospital, teaching=hospital < 6, y=y)
    return table, {}, {"cluster": "hospital", "family": "poisson", "measured": ["y"]}


CURVES = {
    "u_shape": lambda x: 0.5 * x**2,
    "threshold": lambda x: 1.5 * np.maximum(x - 0.5, 0),
    "plateau": lambda x: np.tanh(1.5 * x + 1),
    "logarithm": lambda x: 0.7 * np.log(x),
}


def u_shape(rng, n):
    table = pd.DataFrame({"noise0": rng.normal(size=n), "x": rng.normal(size=n)})
    return table.assign(y=rng.random(n) < expit(CURVES["u_shape"](table["x"]) - 1)), {}, {}


def threshold(rng, n):
    """The hazard is flat, and then climbs."""
    table = pd.DataFrame({"noise0": rng.normal(size=n), "x": rng.normal(size=n)})
    life, end = rng.exponential(np.exp(-CURVES["threshold"](table["x"]))), rng.uniform(0, 2, n)
    return table.assign(time=np.minimum(life, end), y=life < end), {}, {"time": "time"}


def plateau(rng, n):
    table = pd.DataFrame({"noise0": rng.normal(size=n), "x": rng.normal(size=n)})
    return table.assign(y=CURVES["plateau"](table["x"]) + rng.normal(size=n)), {}, {}


def logarithm(rng, n):
    table = pd.DataFrame({"noise0": rng.normal(size=n), "x": rng.lognormal(size=n)})
    return table.assign(y=CURVES["logarithm"](table["x"]) + rng.normal(size=n)), {}, {}
