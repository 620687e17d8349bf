"""How often the 95% intervals of Doublethink's table `effects` hold the true effect.

python -m benchmarks.effect_coverage [--rows 5000] [--repeats 200] [TABLE ...]

In each hard table, the harmless column that a textbook model blames is forced, so its true effect
is none. The clear discoveries' true effects are those that the table was drawn with.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit

import posterity
from benchmarks import hard_tables, harder_tables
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


# For each table: the multiple of its signal, and the true effects of what is forced or discovered.
CASES = {
    hard_tables.plain: (1, {"noise0": 0}, {}),
    hard_tables.proxy: (1, {"noise0": 0}, {}),
    hard_tables.total_of_many: (1, {"noise0": 0}, {}),
    hard_tables.overdispersed_counts: (1.2, {"noise0": 0}, {}),
    hard_tables.unequal_spread: (1.1, {"rare": 0}, {}),
    hard_tables.skew_and_rare_flags: (2.2, {"flag0": 0}, {}),
    hard_tables.curved_confounder: (2.5, {"drug": 0}, {}),
    hard_tables.gaps_in_a_confounder: (1, {"waist": 0}, {"weight": 0.8}),
    hard_tables.gaps_in_a_flag: (1, {"coffee": 0}, {"smokes": 1.2}),
    hard_tables.wide_gaps_in_a_confounder: (2.5, {"marker": 0}, {"severity": 0.7}),
    hard_tables.gaps_that_follow_the_outcome: (2.4, {"married": 0}, {}),
    hard_tables.multiplicative_costs: (1.6 * np.exp(7.5), {"cataract": 0}, {}),
    hard_tables.coded_categories: (1, {"rainfall": 0}, {}),
    hard_tables.interaction: (1, {"screened": 0}, {}),
    hard_tables.clustered: (1.1, {"beds": 0}, {}),
    harder_tables.step_confounder: (1, {"bus_pass": 0}, {}),
    harder_tables.logarithmic_confounder: (1, {"albumin": 0}, {}),
    harder_tables.forced_with_gaps: (1.2, {"income": 1, "rent": 0}, {}),
    faint_confounder: (1, {"vitamin": 0}, {}),
    many_faint_confounders: (2.4, {"treated": 0.5}, {}),
    factor_with_two_effects: (2.5, {"noise0": 0}, {"smoking:former": 0.6, "smoking:current": 0.7}),
    few_events: (7, {"exposed": 0.7, "age": 0.3}, {}),
    times_to_an_event: (1.8, {"pension": 0}, {"treated": -0.4}),
    matched_pairs: (2.5, {"exposed": np.log(4)}, {}),
    rates_with_frailty: (1.4, {"treated": -0.3}, {}),
}


def covered(make, n_rows, seeds):
    """Return, for each column with a known effect, whether each interval that it got held that."""
    multiple, forced, others = CASES[make]
    truths = {**forced, "signal": multiple * 9 / np.sqrt(n_rows), **others}
    found = defaultdict(list)
    for seed in seeds:
        rng = np.random.default_rng([n_rows, seed, *make.__name__.encode()])
        table, _, options = make(rng, n_rows)
        # Rough odds choose the same columns, at a fraction of the cost.
        options |= {"force": list(forced), "target_se": 0.05, "max_draws": 256, "large_odds": False}
        options["per"] = {name: 1 for name in truths if name in table and table[name].nunique() > 3}
        try:
            effects = posterity.doublethink(table, "y", **options).effects.dropna(subset="lower")
        except posterity.InputError:
            continue
        for row in effects.itertuples():
            name = row.column if row.column in truths else f"{row.column}:{row.level}"
            if name in truths and (row.level == "per 1" or row.column not in options["per"]):
                truth = truths[name] if row.measure == "difference" else np.exp(truths[name])
                found[name].append(row.lower <= truth <= row.upper)
    return {name: found[name] for name in truths}


def main():
    by_name = {make.__name__: make for make in CASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(by_name))
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    asked, totals = parser.parse_args(), defaultdict(list)
    seeds = range(asked.first_seed, asked.first_seed + asked.repeats)
    for name in asked.tables:
        began, cells = time.process_time(), []
        for column, hits in covered(by_name[name], asked.rows, seeds).items():
            role = "forced" if column in CASES[by_name[name]][1] else "discovered"
            totals[role] += hits
            cells.append(f"{role} {column} {sum(hits)}/{len(hits)}")
        print(f"{name:30}", *cells, f"{time.process_time() - began:.0f} s", sep="  ", flush=True)
    for role, hits in totals.items():
        print(f"All {role}: {np.mean(hits):.1%} of {len(hits):,}")


if __name__ == "__main__":
    main()
