"""The list of discoveries, against the rule worked out with statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

from posterity.methods.doublethink import doublethink
from posterity.methods.doublethink.calibration import calibrate
from posterity.methods.doublethink.report.overstated import log_tail


def normal_columns(names, n, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n, len(names))), columns=[*names])


def near(table, source, own, r):
    return r * table[source] + np.sqrt(1 - r**2) * table[own]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_stand_ins_follow_the_rule(family):
    table, rng = normal_columns("abcdefg", 800, 3), np.random.default_rng(3)
    for own, r in zip("bcd", (0.3, 0.88, 0.94), strict=True):
        table[own] = near(table, "a", own, r)
    predictor = 0.35 * table["a"] + 0.4 * table["e"]
    y, model = {
        "gaussian": (rng.normal(predictor, 1.2), sm.OLS),
        "binomial": (rng.binomial(1, special.expit(2 * predictor)), sm.Logit),
        "poisson": (rng.poisson(np.exp(predictor - 0.5)), sm.Poisson),
    }[family]
    result = doublethink(table.assign(y=y), "y", family=family)

    def deviance(names):
        quietly = {} if model is sm.OLS else {"disp": 0}
        return 2 * model(y, sm.add_constant(table[[*names]])).fit(**quietly).llf

    allowed = stats.norm.isf(result.fwer / 2) ** 2
    expected = {
        k
        for k in "bcdfg"
        if deviance("e" + k) - deviance("e") - (deviance("ae" + k) - deviance("ae")) >= 2
        and deviance("ae") - deviance("e" + k) < allowed
    }
    assert {"d"} <= expected <= {"c", "d"}
    assert sorted(map(set, result.discoveries["members"]), key=len) == [{"e"}, {"a", *expected}]

    members = result.members.set_index("variable")
    pips = result.variables.set_index("variable")["pip"]
    together = result.test_groups(["a", *expected])["pip"][0]
    assert members["share"]["d"] == pytest.approx(pips["d"] / together)
    assert members["role"][["a", "e"]].tolist() == ["found", "found"]


def test_a_blend_of_two_effects_is_not_listed_alone():
    table = normal_columns(["weight", "height", "bmi", "noise", "y"], 500, 0)
    table["bmi"] = table["weight"] - table["height"] + 0.1 * table["bmi"]
    table["y"] += 0.3 * (table["weight"] - table["height"])
    result = doublethink(table, "y")
    assert result.variables["pip"][2] > 0.95
    (discovery,) = result.discoveries.to_dict("records")
    assert discovery["members"][0] == "bmi"
    assert sorted(discovery["stand_ins"]) == ["height", "weight"]
    assert discovery["discovery"] in ("bmi or weight or height", "bmi or height or weight")
    assert discovery["effect"] == result.variables["effect"][2]


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_total_is_listed_with_the_parts_that_have_the_effects(family):
    table = normal_columns([*"abcde", "total", "noise", "y"], 800, 0)
    parts = table[[*"abcde"]].sum(axis=1)
    table["total"] = parts + 0.3 * table["total"]
    table["y"] += 0.4 * parts
    result = doublethink(table if family == "gaussian" else table.assign(y=table["y"] > 0), "y")
    assert result.variables["pip"][5] > 0.95
    (discovery,) = result.discoveries.to_dict("records")
    assert discovery["members"][0] == "total"
    assert len(discovery["stand_ins"]) > 2
    assert set(discovery["stand_ins"]) <= set("abcde")


def test_unrelated_variables_are_no_parts_of_a_finding_however_many():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(150, 200))).add_prefix("v")
    table["y"] = 0.514 * (table["v0"] + table["v1"]) + rng.normal(size=150)
    result = doublethink(table, "y", large_odds=False, max_draws=256)
    assert sorted(result.discoveries["members"]) == [["v0"], ["v1"]]


def test_a_total_that_beats_its_parts_stands_alone():
    table = normal_columns([*"abcde", "total", "y"], 800, 0)
    table["total"] += table[[*"abcde"]].sum(axis=1)
    table["y"] += 0.4 * table["total"]
    assert doublethink(table, "y").discoveries["members"].tolist() == [["total"]]


def test_groups_that_owe_their_odds_to_one_effect_are_one_discovery():
    table = normal_columns("abcdy", 500, 1)
    table["b"], table["c"] = near(table, "a", "b", 0.99999), near(table, "a", "c", 0.99999)
    table["y"] += 0.5 * table["a"]
    result = doublethink(table, "y", tau=1.5, group=["a,b", "a,c", "b,c", "a,b,c,d"])
    assert result.variables["pip"].max() < 0.5
    assert (result.groups["pip"] > 0.6).sum() >= 4
    assert [sorted(members) for members in result.discoveries["members"]] == [["a", "b", "c"]]
    assert result.members["role"].value_counts().to_dict() == {"found": 2, "stand-in": 1}
    assert result.members["share"].sum() == pytest.approx(1, abs=0.02)


def test_a_level_is_not_restated_by_the_others():
    table = normal_columns("y", 600, 2).assign(smoking=["current", "never", "past"] * 200)
    table["y"] += table["smoking"] == "current"
    assert doublethink(table, "y").discoveries["members"].tolist() == [["smoking:current"]]


@pytest.mark.parametrize(("margin", "expected"), [(-0.3, ["b"]), (0.3, [])])
def test_a_rival_stands_in_up_to_the_one_sided_quantile(margin, expected):
    table = normal_columns("aby", 800, 3)
    table["b"] = near(table, "a", "b", 0.9)
    table["y"] += 0.3 * table["a"]
    with_a, with_b = (sm.OLS(table["y"], sm.add_constant(table[x])).fit().llf for x in "ab")
    fwer = stats.norm.sf(np.sqrt(2 * (with_a - with_b) - margin))
    assert doublethink(table, "y", fwer=fwer).discoveries["stand_ins"].tolist() == [expected]


def test_a_flag_that_owes_its_odds_to_one_outlier_is_no_discovery():
    table = normal_columns(["y", "dose"], 2000, 1)
    table["y"] += 0.3 * table["dose"]
    table["lucky"], table["real"] = table.index < 20, table.index >= 1980
    table.loc[0, "y"] = 35  # which some flag's 20 rows hold one time in 50
    table.loc[table["real"], "y"] += 5

    result = doublethink(table, "y", measured=["y"])

    assert (result.variables["pip"] > 0.99).all()
    assert set(result.discoveries["discovery"]) == {"dose", "real"}
    assert "The odds of lucky are overstated" in result.warnings[-1]


def test_the_saddlepoint_gives_the_tail_of_a_sum_of_skewed_draws():
    noise = stats.expon.ppf((np.arange(100_000) + 0.5) / 100_000) - 1
    weights = np.repeat([0.0, 10**-0.5], [5000, 10])
    exact = stats.gamma.logsf(10 + 5 * 10**0.5, 10)
    assert log_tail(noise, weights, 5.0) == pytest.approx(exact, abs=0.25)


def test_few_rows_do_not_break_the_error_rate_of_discoveries():
    table = normal_columns("yabcde", 10, 1)
    rates = calibrate(table, "y", fwer=0.02, repeats=2000).rates.query("measure == 'fwer'")
    assert rates.set_index("list")["verdict"].to_dict() == {
        "discoveries": "holds",
        "variables": "exceeded",
    }


def test_a_group_that_owes_its_odds_to_one_outlier_is_named_in_a_warning():
    table = normal_columns("y", 2000, 1)
    table["a"], table["b"] = table.index < 20, table.index < 21
    table.loc[0, "y"] = 35
    result = doublethink(table, "y", measured=["y"], group=["a,b"])
    assert result.variables["pip"].max() < 0.9 < result.groups["pip"][0]
    assert result.discoveries.empty
    assert "The odds of a,b are overstated" in result.warnings[-1]
