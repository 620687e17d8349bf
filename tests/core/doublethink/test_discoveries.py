"""The list of discoveries, and what the confirmation test says of those that it leaves out."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from benchmarks.false_lists import LOOSE, TABLES, tally
from posterity import doublethink
from posterity.methods.doublethink.confirmation import procedure
from posterity.methods.doublethink.confirmation.leads import Lead


def normal_columns(names, n, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, len(names))), columns=[*names])


def near(table, source, own, r):
    return r * table[source] + np.sqrt(1 - r**2) * table[own]


def analyse(name, n=5000, **options):
    table, _, own = TABLES[name](np.random.default_rng(1), n)
    return doublethink(table, "y", large_odds=False, **own, **options)


def confirmation_of(result, variable):
    return result.variables.set_index("variable")["confirmation"][variable]


def columns_of(result):
    return sorted(map(sorted, result.discoveries["columns"]))


@pytest.mark.parametrize("name", sorted(TABLES.keys() - {"product_alone"}))
def test_the_list_is_true_where_the_model_is_not(name):
    """A short form of benchmarks/false_lists.py. The paper's recipe leans hardest on the test."""
    n_each = 1 if name == "total_of_many" else 5
    robust, paper = (
        tally(TABLES[name], 2000, range(n_each), recipe=recipe) for recipe in ("robust", "paper")
    )
    _, is_false, has_signal = np.concatenate([robust, paper]).transpose(2, 1, 0)
    assert len(robust) == len(paper) == n_each
    assert not is_false[0].any()
    if "signal" in TABLES[name](np.random.default_rng(0), 100)[0]:
        assert has_signal[0].mean() >= 0.8


@pytest.mark.parametrize("name", ["twenty_rows", "unequal_spread"])
def test_the_loose_rate_is_neither_exceeded_nor_far_too_careful(name):
    n_false = tally(TABLES[name], 600, range(300))[:, 1, 1].sum()
    assert 1 <= n_false <= stats.binom.isf(0.01, 300, LOOSE)


@pytest.mark.parametrize(
    ("name", "variable", "reason"),
    [
        ("forced_curve", "glasses", "explained by the curve of age"),
        ("gaps_in_a_confounder", "waist", "explained by the gaps in weight"),
        ("gaps_in_a_flag", "coffee", "explained by the gaps in smokes"),
        ("wide_gaps_in_a_confounder", "marker", "explained by severity"),
        ("gaps_that_follow_the_outcome", "married", "does not hold in the rows where it is known"),
        ("multiplicative_costs", "cataract", "rests on a few rows"),
        ("risks_that_add", "advised", "together"),
    ],
)
def test_a_variable_with_high_odds_that_fails_says_why_in_its_row(name, variable, reason):
    result = analyse(
        name, n=40_000 if name in ("forced_curve", "risks_that_add") else 5000, recipe="paper"
    )
    said = confirmation_of(result, variable)
    assert said.startswith("not confirmed: ")
    assert reason in said
    assert not any(variable in columns for columns in columns_of(result))
    assert any(w.startswith(f"{variable} has high odds") and reason in w for w in result.warnings)
    assert confirmation_of(result, "signal") == "confirmed"


def test_a_trait_of_the_hospitals_is_not_confirmed_once_they_are_the_clusters():
    rng = np.random.default_rng(0)
    hospital, (level, beds) = rng.integers(30, size=6000), rng.normal(size=(2, 30))
    beds += 0.3 * level
    table = pd.DataFrame({"beds": beds[hospital], "dose": rng.normal(size=6000)})
    table["y"] = level[hospital] + 0.2 * table["dose"] + rng.normal(size=6000)
    assert columns_of(doublethink(table, "y")) == [["beds"], ["dose"]]

    result = doublethink(table.assign(hospital=hospital), "y", cluster="Hospital")
    assert (columns_of(result), result.cluster, result.n_clusters) == ([["dose"]], "hospital", 30)
    assert "given the clusters of hospital" in confirmation_of(result, "beds")


def test_a_u_shaped_effect_is_found_alone_where_a_line_sees_nothing():
    table = normal_columns(["sleep", "mood", "noise", "y"], 3000, 0)
    table["mood"] = near(table, "sleep", "mood", 0.5)
    table["y"] += 0.15 * table["sleep"] ** 2
    result = doublethink(table, "y")
    (discovery,) = result.discoveries.to_dict("records")
    assert (discovery["discovery"], discovery["members"]) == ("sleep", ["sleep:curve", "sleep"])
    assert np.isnan(discovery["effect"])
    assert doublethink(table, "y", recipe="paper").discoveries.empty


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_a_twin_stands_in_and_a_cousin_does_not(family):
    table, rng = normal_columns("abcd", 800, 3), np.random.default_rng(3)
    table["b"], table["c"] = near(table, "a", "b", 0.3), near(table, "a", "c", 0.97)
    predictor = 0.35 * table["a"] + 0.4 * table["d"]
    y = {
        "gaussian": rng.normal(predictor, 1.2),
        "binomial": rng.logistic(2 * predictor) > 0,
        "poisson": rng.poisson(np.exp(predictor - 0.5)),
    }[family]
    result = doublethink(table.assign(y=y), "y", family=family)
    assert columns_of(result) == [["a", "c"], ["d"]]
    pips = result.variables.set_index("variable")["pip"]
    share = result.members.set_index("variable")["share"]["c"]
    assert share == pytest.approx(pips["c"] / result.test_groups("a,c")["pip"][0])


def test_a_blend_of_two_effects_is_not_listed_alone():
    table = normal_columns(["weight", "height", "bmi", "noise", "y"], 500, 0)
    table["bmi"] = table["weight"] - table["height"] + 0.1 * table["bmi"]
    table["y"] += 0.3 * (table["weight"] - table["height"])
    result = doublethink(table, "y")
    bmi = result.variables.set_index("variable").loc["bmi"]
    assert bmi["pip"] > 0.95
    assert bmi["confirmation"].startswith("confirmed only with stand-ins: cannot be told from")
    (discovery,) = result.discoveries.to_dict("records")
    assert discovery["discovery"] in ("bmi (or weight)", "bmi (or height)")
    assert discovery["effect"] == bmi["effect"]
    assert result.members.groupby("role").size().to_dict() == {"found": 2, "stand-in": 2}


def test_unrelated_variables_are_no_stand_ins_however_many():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(150, 200))).add_prefix("v")
    table["y"] = 0.7 * (table["v0"] + table["v1"]) + rng.normal(size=150)
    assert columns_of(doublethink(table, "y", large_odds=False, max_draws=256)) == [["v0"], ["v1"]]


def test_a_total_that_beats_its_parts_stands_alone():
    table = normal_columns([*"abcde", "total", "y"], 800, 0)
    table["total"] += table[[*"abcde"]].sum(axis=1)
    table["y"] += 0.4 * table["total"]
    assert columns_of(doublethink(table, "y")) == [["total"]]


def test_groups_that_owe_their_odds_to_one_effect_are_one_discovery():
    table = normal_columns("abcdy", 500, 1)
    table["b"], table["c"] = near(table, "a", "b", 0.99999), near(table, "a", "c", 0.99999)
    table["y"] += 0.5 * table["a"]
    result = doublethink(table, "y", tau=1.5, group=["a,b", "a,c", "b,c", "a,b,c,d"])
    assert result.variables["pip"].max() < 0.5
    assert columns_of(result) == [["a", "b", "c"]]


def test_a_factor_is_discovered_whole_and_has_no_one_coefficient():
    table = normal_columns("y", 600, 2).assign(smoking=["past", "never", "current"] * 200)
    table["y"] += table["smoking"] == "past"
    (discovery,) = doublethink(table, "y").discoveries.to_dict("records")
    assert (discovery["discovery"], discovery["origin"]) == ("smoking", "factor")
    assert np.isnan(discovery["effect"])
    assert (discovery["members"][0], len(discovery["members"])) == ("smoking:past", 3)


def test_a_flag_that_owes_its_odds_to_one_outlier_is_no_discovery():
    table = normal_columns(["y", "dose"], 2000, 1)
    table["y"] += 0.3 * table["dose"]
    table["lucky"], table["real"] = table.index < 20, table.index >= 1980
    table.loc[0, "y"] = 35  # which some flag's 20 rows hold one time in 50
    table.loc[table["real"], "y"] += 5
    result = doublethink(table, "y", measured=["y"])
    assert result.variables.set_index("variable")["pip"]["lucky"] > 0.99
    assert columns_of(result) == [["dose"], ["real"]]


def test_a_drug_that_is_given_above_a_threshold_on_a_ratio_is_not_listed_alone():
    counts = tally(TABLES["threshold_on_a_ratio"], 3000, range(12))
    assert counts[:, 1, 1].sum() <= 1  # at a stated rate of 0.02


def test_each_discovery_among_real_genotypes_holds_a_causal_variant(public_data):
    table = public_data / "genotypes" / "susie_n3_genotypes.csv.gz"
    truth = pd.read_csv(public_data / "genotypes" / "susie_n3_truth.csv.gz")
    causal = set(truth["variant"][truth["true_coef_y1"] != 0])
    found = columns_of(doublethink(table, "y1", exclude="y2", large_odds=False))
    assert len(found) >= 2
    assert not any(map(causal.isdisjoint, found))


def test_the_leads_share_the_error_rate_as_in_holms_method():
    p_values = [0.001, 0.012, 0.02, 0.3]
    tested = [
        procedure.Tested(
            lead=Lead(columns=[f"x{place}"], origin="variable", model=[place]),
            attempts=[procedure.Attempt(stand_ins=[], p_value=p_value)],
            doubt="weak",
        )
        for place, p_value in enumerate(p_values)
    ]
    passed = [verdict.stand_ins == [] for verdict in procedure.settle(tested, 0.045)]
    assert passed == multipletests(p_values, 0.045, "holm")[0].tolist() == [True] * 3 + [False]


def test_fwer_makes_no_discovery_of_what_is_more_likely_null():
    table = normal_columns("xy", 5000, 0)
    table["y"] -= table["x"] * np.polyfit(table["x"], table["y"], 1)[0]
    table["y"] += 3 / np.sqrt(5000) * table["x"]  # P = 0.003, and odds near 0.1
    result = doublethink(table, "y", fwer=0.02)
    assert result.variables["log10_p_adjusted"][0] < np.log10(0.02)
    assert result.variables["pip"][0] < 0.5
    assert (result.tau, result.fwer, len(result.discoveries)) == (1, 0.02, 0)


def test_a_rare_flag_that_skew_makes_likely_says_so():
    rng = np.random.default_rng(3)
    table = pd.DataFrame({f"f{i}": (rng.random(2000) < 0.006) * 1 for i in range(8)})
    result = doublethink(table.assign(y=rng.lognormal(size=2000)), "y")
    likely = result.variables.query("0.5 < pip < 0.9")
    assert likely["confirmation"].str.contains("so skewed an outcome").tolist() == [True]
    assert result.variables["confirmation"].count() == 1
