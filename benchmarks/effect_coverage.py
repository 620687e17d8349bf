"""How often the 95% intervals of Doublethink's `effects` and `curves` hold the truth.

python -m benchmarks.effect_coverage [--rows 1000] [--repeats 500] [TABLE ...]

In each hard table, the harmless column that a textbook model blames is forced, so its true effect
is none. The clear discoveries' true effects are those that the table was drawn with.
"""

import argparse
import time
from collections import defaultdict
from dataclasses import astuple, dataclass, field
from unittest import mock

import numpy as np

from benchmarks import effect_tables, hard_tables, harder_tables
from posterity import InputError
from posterity.methods.doublethink import analysis
from posterity.methods.doublethink.confirmation.procedure import listed
from posterity.methods.doublethink.effects.table import estimate_effects
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.report.discoveries import describe
from posterity.methods.doublethink.report.model_tables import best_model
from posterity.stages import run_here


@dataclass(frozen=True)
class Truth:
    """Effects by column, or by `column:level`."""

    signal: float | None
    """The multiple of the usual effect that `signal` has, if there is one."""
    forced: dict[str, float]
    discovered: dict[str, float] = field(default_factory=dict)


CASES = {
    hard_tables.plain: Truth(1, {"noise0": 0}),
    hard_tables.proxy: Truth(1, {"noise0": 0}),
    hard_tables.total_of_many: Truth(1, {"noise0": 0}),
    hard_tables.overdispersed_counts: Truth(1.2, {"noise0": 0}),
    hard_tables.unequal_spread: Truth(1.1, {"rare": 0}),
    hard_tables.skew_and_rare_flags: Truth(2.2, {"flag0": 0}),
    hard_tables.curved_confounder: Truth(2.5, {"drug": 0}),
    hard_tables.gaps_in_a_confounder: Truth(1, {"waist": 0}, {"weight": 0.8}),
    hard_tables.gaps_in_a_flag: Truth(1, {"coffee": 0}, {"smokes": 1.2}),
    hard_tables.wide_gaps_in_a_confounder: Truth(2.5, {"marker": 0}, {"severity": 0.7}),
    hard_tables.gaps_that_follow_the_outcome: Truth(2.4, {"married": 0}),
    hard_tables.multiplicative_costs: Truth(1.6 * np.exp(7.5), {"cataract": 0}),
    hard_tables.coded_categories: Truth(1, {"rainfall": 0}),
    hard_tables.interaction: Truth(1, {"screened": 0}),
    hard_tables.clustered: Truth(1.1, {"beds": 0}),
    harder_tables.step_confounder: Truth(1, {"bus_pass": 0}),
    harder_tables.logarithmic_confounder: Truth(1, {"albumin": 0}),
    harder_tables.forced_with_gaps: Truth(1.2, {"income": 1, "rent": 0}),
    effect_tables.faint_confounder: Truth(1, {"vitamin": 0}),
    effect_tables.many_faint_confounders: Truth(2.4, {"treated": 0.5}),
    effect_tables.factor_with_two_effects: Truth(2.5, {"smoking:former": 0.6}),
    effect_tables.few_events: Truth(7, {"exposed": 0.7, "age": 0.3}),
    effect_tables.times_to_an_event: Truth(1.8, {"pension": 0}),
    effect_tables.matched_pairs: Truth(2.5, {"exposed": np.log(4)}),
    effect_tables.rates_with_frailty: Truth(1.4, {"treated": -0.3}),
    effect_tables.small_trial: Truth(None, {"treated": -0.7, "age": 1}),
    # The average over this follow-up: what R's coxph finds in a million rows.
    effect_tables.crossing_hazards: Truth(None, {"surgery": -0.211}, {"age": 0.846}),
    effect_tables.dearer_in_a_rare_group: Truth(2.4, {"rare": np.exp(0.5)}),
    effect_tables.wild_counts: Truth(None, {}, {"dose": 0.9}),
    effect_tables.twelve_hospitals: Truth(1, {"teaching": 0}),
    **{getattr(effect_tables, name): Truth(None, {}) for name in effect_tables.CURVES},
}


def only_the_effects(prepared, covariance, _, options, computed, verdicts, __):
    """End a run without making its tables, which take most of a small one's time."""
    posterior, draws = computed.posterior, computed.chains and computed.chains.draws
    found = [describe(one, prepared.info, posterior) for one in listed(verdicts)]
    return estimate_effects(prepared, covariance, options, best_model(posterior, draws), found)


def analyse(make, n_rows, seed, truths):
    rng = np.random.default_rng([n_rows, seed, *make.__name__.encode()])
    table, _, options = make(rng, n_rows)
    # Less noise and rough odds choose the same columns, at a fraction of the cost.
    table = table.drop(columns=["noise1", "noise2"], errors="ignore")
    options |= {"target_se": 0.05, "max_draws": 256, "large_odds": False}
    options["method"] = "mcmc" if len(table.columns) > 7 else "auto"
    options["force"] = [name.partition(":")[0] for name in CASES[make].forced]
    options["per"] = {name: 1 for name in truths if name in table and table[name].nunique() > 3}
    options["reference"] = {"smoking": "never"} if "smoking" in table else {}
    with mock.patch.object(analysis, "conclude", only_the_effects):
        return run_here(
            analysis.plan_analysis({"data": table}, Options(outcome="y", **options)), threads=1
        )


def holds(row, truth):
    truth = truth if row["measure"] == "difference" else np.exp(truth)
    return row["lower"] <= truth <= row["upper"]


def covered(make, n_rows, seeds):
    """Return, for each known effect, whether each interval held it, or what share of a band did."""
    multiple, forced, discovered = astuple(CASES[make])
    signal = {"signal": multiple * 9 / np.sqrt(n_rows)} if multiple else {}
    truths, found = forced | signal | discovered, defaultdict(list)
    for seed in seeds:
        try:
            effects = analyse(make, n_rows, seed, truths)
        except InputError:  # as when a rare flag is too rare to force
            continue
        for row in effects.rows:
            name = row["column"] if row["column"] in truths else "{column}:{level}".format(**row)
            is_counted = "total" in row  # as the points of a curve are not
            if name in truths and is_counted and not np.isnan(row["lower"]):
                role = "forced" if name in forced else "discovered"
                found[role, name].append(holds(row, truths[name]))
        if curve := effect_tables.CURVES.get(make.__name__):
            band = [
                holds(effects.rows[0] | point, curve(point["value"]) - curve(point["reference"]))
                for point in effects.points
                if point["column"] == "x" and point["value"] != point["reference"]
            ]
            found["band", "x"] += [np.mean(band)] if band else []
    return dict(sorted(found.items(), reverse=True))


def main():
    by_name = {make.__name__: make for make in CASES}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(by_name))
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    asked, totals = parser.parse_args(), defaultdict(list)
    seeds = range(asked.first_seed, asked.first_seed + asked.repeats)
    for name in asked.tables:
        began, cells = time.process_time(), []
        for (role, column), hits in covered(by_name[name], asked.rows, seeds).items():
            totals[role] += hits
            cells.append(f"{role} {column} {np.mean(hits):.1%} of {len(hits)}")
        print(f"{name:30}", *cells, f"{time.process_time() - began:.0f} s", sep="  ", flush=True)
    for role, hits in totals.items():
        print(f"All {role}: {np.mean(hits):.1%} of {len(hits):,}")


if __name__ == "__main__":
    main()
