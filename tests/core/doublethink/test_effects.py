"""The table `effects`, against statsmodels and against the effects that tables were drawn with."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

from benchmarks import effect_tables, hard_tables
from posterity import InputError, doublethink

ENDS = ["estimate", "lower", "upper"]


def smokers(n=6000):
    """Current and former smokers are alike, so the best model holds only `smoking:never`."""
    rng = np.random.default_rng(3)
    smoking = rng.choice(["never", "former", "current"], n, p=[0.35, 0.45, 0.2])
    table = pd.DataFrame({"smoking": smoking, "age": rng.normal(60, 8, n).round()})
    table["sex"] = rng.choice(["female", "male"], n, p=[0.4, 0.6])
    effect = table["smoking"].map({"never": 0, "former": 0.6, "current": 0.7})
    return table.assign(y=rng.binomial(1, expit(-5 + effect + 0.05 * table["age"])))


def effects_of(table, **options):
    return doublethink(table, "y", **options).effects.set_index(["column", "level"])


def with_ends(fit, name, scale=1):
    return scale * np.array([fit.params[name], *fit.conf_int().loc[name]])


def test_every_level_is_compared_with_one_reference_as_in_a_plain_regression():
    table = smokers()
    result = doublethink(table, "y", force=["sex"], reference={"Smoking": "NEVER"}, per={"age": 5})
    found, level = result.effects.set_index(["column", "level"]), "C(smoking, Treatment('never'))"
    adjusted = smf.logit(f"y ~ {level} + age + sex", table).fit(disp=0)
    crude = smf.logit(f"y ~ {level}", table).fit(disp=0)
    for name in ("former", "current"):
        row = found.loc["smoking", name]
        expected = [with_ends(fit, f"{level}[T.{name}]") for fit in (adjusted, crude)]
        ends = row[[*ENDS, "crude_estimate", "crude_lower", "crude_upper"]].astype(float)
        assert np.log(ends.to_numpy()) == pytest.approx(np.concatenate(expected), abs=1e-5)
        outcomes = table["y"][table["smoking"] == name]
        assert (row["cases"], row["total"]) == (outcomes.sum(), len(outcomes))
        assert (row["reference"], row["measure"]) == ("never", "odds ratio")
    for key, name, step in ((("age", "per 5"), "age", 5), (("sex", "male"), "sex[T.male]", 1)):
        expected = np.exp(with_ends(adjusted, name, step))
        assert found.loc[key, ENDS].tolist() == pytest.approx(expected, rel=1e-5)
    assert result.discoveries["discovery"].tolist() == ["age", "smoking"]
    assert result.discoveries["effect"].isna().tolist() == [False, True]


def test_the_defaults_are_the_commonest_level_the_first_of_two_and_a_round_step():
    found = doublethink(smokers(), "y", force=["sex"]).effects.groupby("column").first()
    assert found["reference"].dropna().to_dict() == {"sex": "female", "smoking": "former"}
    assert found.loc["age", "level"] == "per 10"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": {"smoking": "nevr"}}, "not a level of 'smoking'.*Did you mean 'never'"),
        ({"reference": {"age": "old"}}, "must be a number within its range"),
        ({"reference": {"smokin": "never"}}, "no column 'smokin'. Did you mean 'smoking'"),
        ({"per": {"smoking": 2}}, "not a measurement"),
        ({"per": {"age": 0}}, "greater than 0"),
        ({"per": {"age": 1e300}}, "out of all proportion to 'age'"),
        ({"per": {"age": 1e-300}}, "out of all proportion to 'age'"),
    ],
)
def test_a_reference_or_a_unit_that_cannot_be_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        doublethink(smokers(300), "y", **options)


def test_a_difference_is_in_the_outcomes_units_with_a_robust_interval():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"dose": rng.uniform(0, 50, 3000), "noise": rng.normal(size=3000)})
    table["y"] = 100 + 0.4 * table["dose"] + rng.normal(size=3000) * (1 + table["dose"] / 2)
    expected = with_ends(smf.ols("y ~ dose", table).fit(cov_type="HC3"), "dose", 20)
    found = effects_of(table, per={"dose": 20}).loc["dose", "per 20"]
    assert found[ENDS].tolist() == pytest.approx(expected, rel=1e-3)


def test_hazard_ratios_have_events_and_person_time():
    table, _, options = effect_tables.times_to_an_event(np.random.default_rng(1), 1500)
    table = table[["treated", "noise0", "entry", "time", "y"]]
    found = effects_of(table, force=["treated"], **options).loc["treated", "yes"]
    fit = smf.phreg(
        "time ~ treated", table, status=table["y"], entry=table["entry"] + 0.5, ties="efron"
    ).fit()
    assert found[ENDS].tolist() == pytest.approx(np.exp([*fit.params, *fit.conf_int()[0]]), 1e-4)
    treated = table[table["treated"]]
    assert (found["measure"], found["cases"]) == ("hazard ratio", treated["y"].sum())
    assert found["person_time"] == (treated["time"] - treated["entry"]).sum()


def test_a_u_shape_has_a_curve_with_its_band_and_no_slope():
    rng = np.random.default_rng(2)
    table = pd.DataFrame({"bmi": rng.normal(27, 4, 6000)})
    table["y"] = rng.binomial(1, expit(-2 + 0.03 * (table["bmi"] - 27) ** 2))
    result = doublethink(table, "y", reference={"bmi": 25})
    slope, curve = result.effects.iloc[0], result.curves
    assert np.isnan(slope["estimate"])
    assert "rises and falls" in slope["note"]
    truth = np.exp(0.03 * ((curve["value"] - 27) ** 2 - 4))
    assert truth.between(curve["lower"] - 1e-9, curve["upper"] + 1e-9).all()
    assert (curve["upper"] / curve["lower"]).max() < 2


@pytest.mark.parametrize("shape", ["plateau", "logarithm"])
def test_a_band_holds_a_curve_that_is_no_parabola(shape):
    table, _, _ = getattr(effect_tables, shape)(np.random.default_rng(0), 2000)
    result, curve = doublethink(table, "y"), effect_tables.CURVES[shape]
    band = result.curves.query("value != reference")
    truth = curve(band["value"]) - curve(band["reference"])
    assert truth.between(band["lower"], band["upper"]).mean() > 0.8
    assert result.effects["note"][0] == "curved, so this is its average slope"


def test_hazards_that_cross_widen_an_interval_to_the_robust_one():
    table, _, options = effect_tables.crossing_hazards(np.random.default_rng(0), 400)
    found = effects_of(table[["surgery", "time", "y", "noise0"]], force=["surgery"], **options)
    low, high = np.log(found.loc[("surgery", "yes"), ["lower", "upper"]].astype(float))
    # R, on the same table: coxph(Surv(time, y) ~ surgery, robust = TRUE), and its model's error.
    assert (high - low) / 3.92 == pytest.approx(0.1566, rel=0.03)
    assert (high - low) / 3.92 > 1.1 * 0.1328


def test_skew_lengthens_only_the_end_that_it_puts_at_risk():
    table, _, _ = effect_tables.dearer_in_a_rare_group(np.random.default_rng(0), 1000)
    found = effects_of(table[["rare", "noise0", "y"]], force=["rare"]).loc["rare", "yes"]
    assert found["upper"] - found["estimate"] > 1.2 * (found["estimate"] - found["lower"])


def test_a_confounder_too_faint_for_the_search_is_adjusted_for():
    table, _, _ = effect_tables.faint_confounder(np.random.default_rng(0), 3000)
    result = doublethink(table[["wealth", "vitamin", "y"]], "y", force=["vitamin"])
    assert result.variables["pip"].max() < 0.5
    expected = with_ends(smf.ols("y ~ vitamin + wealth", table).fit(cov_type="HC3"), "vitamin")
    assert result.effects.loc[0, ENDS].tolist() == pytest.approx(expected, abs=1e-3)
    assert result.also_adjusted_for == ("wealth",)


def test_a_flag_that_marks_a_product_of_confounders_has_no_effect():
    table, _, _ = hard_tables.interaction(np.random.default_rng(0), 3000)
    table = table[["age", "diabetes", "screened", "y"]]
    assert smf.ols("y ~ age + diabetes + screened", table).fit().tvalues["screened"] > 4
    found = effects_of(table, force=["screened"]).loc["screened", "1"]
    assert found["lower"] < 0 < found["upper"]


def test_columns_that_cannot_be_told_apart_are_each_estimated_without_the_other():
    rng = np.random.default_rng(5)
    table = pd.DataFrame({"bmi": rng.normal(size=2000), "age": rng.normal(size=2000)})
    table["waist"] = hard_tables.near(rng, table["bmi"], 0.995)
    table["born"] = hard_tables.near(rng, -table["age"], 0.999)
    table["y"] = 0.1 * (table["bmi"] + table["waist"]) + rng.normal(size=2000)
    found = doublethink(table, "y", force=["age"]).effects.set_index("column")
    for own, other in (("bmi", "waist"), ("waist", "bmi")):
        expected = smf.ols(f"y ~ {own} + age", table).fit().params[own]
        assert found.loc[own, "estimate"] == pytest.approx(expected)
        assert found.loc[own, "note"].startswith(f"not adjusted for {other},")
    assert found.loc["age", "note"].startswith("not adjusted for born,")
    assert found.loc["age", "upper"] - found.loc["age", "lower"] < 0.1


def test_a_curve_ends_where_five_people_lie_beyond_it():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"dose": rng.normal(size=80)})
    curve = doublethink(table.assign(y=table["dose"] ** 2 + rng.normal(0, 0.2, 80)), "y").curves
    doses = np.sort(table["dose"])
    assert doses[4] <= curve["value"].min() < curve["value"].max() <= doses[-5]
    assert not curve["value"].isin(doses).any()


def test_a_level_with_no_case_has_no_estimate_and_spoils_no_other():
    table = smokers(2000)
    table.loc[:39, ["smoking", "y"]] = "pipe", 0
    found = effects_of(table, force=["smoking"]).loc["smoking"]
    assert found["adjusted"].isna().tolist() == (found.index == "pipe").tolist()
    assert found.loc["pipe", "note"] == "no finite estimate, since it settles the outcome"


def test_a_forced_column_that_another_implies_says_so():
    table = smokers(500).assign(months=lambda it: 12 * it["age"])
    found = effects_of(table, force=["age", "months"]).loc["months"]
    assert found["note"].tolist() == ["no estimate, since other columns or the strata determine it"]


def test_a_step_does_not_betray_an_outlier():
    table = smokers(500)
    table.loc[0, "age"] = 60_000
    assert effects_of(table, force=["age"], measured=["age"]).loc["age"].index[0] == "per 10"


def test_few_clusters_widen_an_interval_as_a_test_of_their_means_would():
    rng = np.random.default_rng(0)
    hospital = np.repeat(np.arange(12), 100)
    table = pd.DataFrame({"hospital": hospital, "teaching": hospital % 2})
    table["noise"] = rng.normal(size=1200)
    table["y"] = rng.normal(size=12)[hospital] + rng.normal(size=1200)
    found = effects_of(table, force=["teaching"], cluster="hospital").loc["teaching", "1"]
    of_means = smf.ols("y ~ teaching", table.groupby("hospital").mean()).fit()
    assert found[ENDS].tolist() == pytest.approx(with_ends(of_means, "teaching"), rel=0.03)
