"""What becomes of a user's columns and rows, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from posterity import InputError
from posterity.methods.doublethink import doublethink
from tests.core.doublethink.cases import as_published, small_cohort


@pytest.fixture
def table():
    return small_cohort(n=1000)


def test_the_papers_recipe(table):
    row = np.arange(1000)
    messy = table.assign(
        eid=row + 5000,
        visit=pd.date_range("2020-01-01", periods=1000),
        notes=[f"note {i % 51}" for i in row],
        site="Oxford",
        sparse=np.where(row < 151, np.nan, row % 7),
        rare_flag=row < 2,
        smoking=table["smoking"].mask(row < 2, "pipe").mask(row > 990),
        noise=table["noise"].mask(row < 150),
    )
    result = as_published(messy, "y", exclude=["WAIST"])

    steps = result.preparation.set_index("column")
    assert steps.index.tolist() == messy.columns.tolist()
    assert steps["action"].to_dict() == {
        **dict.fromkeys(["weight", "noise"], "number"),
        **dict.fromkeys(["smoking", "sex"], "factor"),
        **dict.fromkeys(["eid", "visit", "notes", "site", "sparse", "rare_flag"], "dropped"),
        "waist": "excluded",
        "stroke": "flag",
        "y": "outcome",
    }
    assert steps["detail"]["sparse"] == "15.1% missing"
    assert steps["detail"]["smoking"] == (
        'too rare for an indicator: pipe; missing in 9 rows, filled with "no"'
    )
    levels = ["smoking:current", "smoking:never", "smoking:past"]
    assert result.variables["variable"].tolist() == ["weight", "noise", *levels, "sex:M", "stroke"]
    assert result.groups.query("origin == 'factor'")["members"].tolist() == [levels]


def test_missing_numbers_get_the_mean(table):
    gaps = table["weight"].mask(table.index < 100)
    imputed, by_hand = (
        as_published(table.assign(weight=weight), "y")
        for weight in (gaps, gaps.fillna(gaps.mean()))
    )
    pd.testing.assert_frame_equal(imputed.variables, by_hand.variables)


def test_all_levels_splits_a_two_level_factor(table):
    table["sex"] = table["sex"].mask((table.index < 500) & (table["y"] == 1), "M")
    result = doublethink(table, "y", all_levels=True)
    assert_allclose(result.variables.query("column == 'sex'")["pip"], 0.5, atol=0.01)
    assert ["sex:F", "sex:M"] in result.discoveries["members"].tolist()


@pytest.mark.parametrize(
    ("control", "case"),
    [
        *[("No", "Yes"), ("FALSE", "TRUE"), (False, True), (1, 2), ("control", "case"), ("n", "y")],
        *[("no cancer", "cancer"), ("Non-diabetic", "Diabetic"), ("nonsmoker", "current")],
        *[("survivor", "non-survivor"), ("relapse-free", "relapse"), ("healthy control", "AMD")],
        *[("none", "MI"), ("-", "+")],
    ],
)
def test_the_ways_to_write_a_case(table, control, case):
    result = doublethink(table.assign(y=table["y"].map({0: control, 1: case})), "Y")
    assert (result.family, result.case, result.n_cases) == ("binomial", str(case), table["y"].sum())
    assert f"y = {case}" in result.headline
    pd.testing.assert_frame_equal(result.variables, doublethink(table, "y").variables)


def test_naming_the_other_level_as_the_case_turns_the_effects_round(table):
    usual, turned = doublethink(table, "y"), doublethink(table, "y", case="0")
    assert_allclose(turned.variables["effect"], -usual.variables["effect"], rtol=1e-5)


def test_rows_with_no_outcome_are_listed(table):
    table = table.assign(person=[f"p{i}" for i in range(1000)], y=table["y"].mask(table.index == 4))
    result = doublethink(table, "y", id="person")
    assert result.n == 999
    assert result.excluded_rows.to_numpy().tolist() == [["row 5 of the table", "p4", "no outcome"]]
    assert result.warnings == ("Left out 1 row: no outcome.",)


def test_a_forced_factor_is_its_indicators(table):
    by_hand = pd.get_dummies(table, columns=["smoking"], drop_first=True)
    expected = doublethink(by_hand, "y", force=["smoking_never", "smoking_past"]).variables
    pd.testing.assert_frame_equal(doublethink(table, "y", force=["Smoking"]).variables, expected)


def test_a_group_takes_columns_and_levels_in_any_case(table):
    result = as_published(table, "y", group=[["Smoking", "stroke"], ["SMOKING:past"]])
    assert [len(members) for members in result.groups["members"][:3]] == [4, 1, 3]
    past = result.variables.set_index("variable").loc["smoking:past"]
    assert result.groups.loc[1, ["pip", "effect"]].tolist() == past[["pip", "effect"]].tolist()


def test_a_typed_list_may_hold_names_with_commas(table):
    table = table.rename(columns={"weight": "weight, kg", "waist": "waist,cm"})
    table["smoking"] = table["smoking"].replace("past", "past, not now")
    typed = "stroke,smoking:past, not now,Weight, kg"
    result = as_published(table, "y", exclude="waist,cm,noise", group=[typed])
    assert {"waist,cm", "noise"}.isdisjoint(result.variables["variable"])
    for groups in (result.groups, result.test_groups(typed)):
        assert groups["members"][0] == ["weight, kg", "smoking:past, not now", "stroke"]


@pytest.mark.parametrize(
    ("n_variables", "options", "mu"),
    [(6, {}, 0.1), (110, {}, 0.1), (210, {}, 0.05), (12, {"expected_size": 2}, 0.2)],
)
def test_the_default_prior(n_variables, options, mu):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(400, n_variables + 1)))
    assert as_published(table, "0", max_draws=256, **options).prior.mu == pytest.approx(mu)


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: np.where(y, np.arange(1000) % 30, 30),
        lambda y: 1 - y,
        lambda y: np.where(y, "morgue", np.where(np.arange(1000) % 2, "home", "ward")),
    ],
)
def test_a_column_that_gives_the_outcome_away_is_refused_until_allowed(table, leak):
    table["later"] = leak(table["y"])
    with pytest.raises(InputError, match=r"'later' \(AUC 1.000\) gives away the outcome 'y'"):
        doublethink(table, "y")
    allowed = doublethink(table, "y", allow=["later"])
    assert allowed.discoveries["discovery"][0].startswith("later")


def test_two_dates_whose_difference_gives_the_outcome_away_are_named(table):
    rng = np.random.default_rng(0)
    days = np.where(table["y"], rng.uniform(0, 30, 1000), rng.uniform(29, 200, 1000))
    table["admitted"] = rng.uniform(10_000, 12_000, 1000)
    table["last_seen"] = table["admitted"] + days
    with pytest.raises(InputError, match=r"Together, .* Otherwise allow them"):
        doublethink(table, "y")
    assert "last_seen" in doublethink(table, "y", allow="last_seen").headline
    warning = as_published(table, "y").warnings[0]
    assert warning.startswith("Together, ")
    assert all(part in warning for part in ("'admitted'", "'last_seen'", "(AUC 1.000)"))


@pytest.mark.parametrize("scale", [range(1, 6), range(-2, 3), range(0, 100, 25)])
def test_an_even_scale_is_a_gaussian_outcome(table, scale):
    assert doublethink(table.assign(y=np.resize(scale, 1000)), "y").family == "gaussian"


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_noise_with_more_variables_than_rows_gives_no_discoveries(method):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 11)))
    with pytest.raises(InputError, match="8 rows are too few for 10 variables"):
        doublethink(noise, "0", method=method)


def test_overdispersed_counts_get_a_warning_under_the_papers_recipe(table):
    counts = np.random.default_rng(0).negative_binomial(1, 0.2, 1000)
    result = as_published(table.assign(y=counts), "y", family="poisson")
    assert "as much as the paper's model allows" in result.warnings[0]


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"y": 1}, {}, "The outcome 'y' has only one value, 1,"),
        ({"y": np.nan}, {}, "The outcome 'y' has no values"),
        ({"y": [1, 2, -9, 1] * 250}, {}, r"3 values \(-9, 1, 2\). If one means missing"),
        ({"y": [1, 2, -9, 0] * 250}, {}, r"4 values \(-9, 0, 1, 2\). If one means missing"),
        ({"y": [0, 1, 8, 9] * 250}, {}, "If one means missing"),
        ({"y": np.r_[-9, np.linspace(18, 40, 999)]}, {}, "If -9 means missing"),
        ({"y": np.r_[-1, -3, 999, np.linspace(18, 40, 997)]}, {}, "If -3 or -1 or 999 means"),
        ({"bp": [*map(str, range(100, 130)), *["unknown"] * 20] * 20}, {}, "row 31 .* 'unknown'"),
        ({"y": list("abcd") * 250}, {}, "A binomial outcome needs two, and others need numbers"),
        ({"y": range(1000)}, {"family": "binomial"}, "A binomial outcome needs two"),
        ({"y": [0, 1.5] * 500}, {"family": "poisson"}, "row 2 .* '1.5', which is not a count"),
        ({"y": [0, np.inf, 2, 3] * 250}, {}, "row 2 .* is not a finite number"),
        ({"noise": [1, 2, 3, -np.inf] * 250}, {}, "'noise' on row 4 .* is not a finite number"),
        ({"noise": [1, 2, 3, 8.988e307] * 250}, {}, r"'noise' reach a size of 8.988e\+307"),
        ({"y": np.linspace(0, 1e-200, 1000)}, {}, "'y' reach a size of 1e-200"),
        ({"y": lambda t: t["noise"] * 2}, {}, r"'noise' \(R² 1.000\) gives away"),
        ({"y": lambda t: t["noise"] + t["weight"] / 9}, {"force": "noise,weight"}, "determine"),
        ({"sex:M": np.linspace(0, 1, 1000)}, {}, "Two variables would both be called 'sex:M'"),
        ({"site": "Oxford"}, {"force": ["site"]}, "'site' cannot be forced: constant"),
        ({}, {"case": "maybe"}, "The outcome is never 'maybe'. There are: 0, 1"),
        ({}, {"exclude": ["wieght"]}, "no column 'wieght'. Did you mean 'weight'"),
        ({}, {"force": ["y"]}, "'y' is the outcome"),
        ({}, {"force": ["sex"], "exclude": ["sex"]}, "'sex' cannot be forced"),
        ({}, {"force": ["sex"], "group": [["sex"]]}, "'sex' cannot be in a group"),
        ({}, {"group": [["smoking:pst"]]}, "Did you mean 'smoking:past'"),
        ({}, {"exclude": "weight,waist,noise,smoking,sex,stroke"}, "No column is left to test"),
        ({}, {"mu": 1}, "mu: Input should be less than 1"),
        ({}, {"mu": 0.1, "expected_size": 2}, "give mu or expected_size, not both"),
        ({}, {"expected_size": 6}, "less than half of the 11 variables"),
        ({"noise": list("abcdefghijklmnopqrst") * 50}, {"method": "exact"}, "at most 22 variables"),
    ],
)
def test_bad_input_is_named(table, change, options, message):
    with pytest.raises(InputError, match=message):
        doublethink(table.assign(**change), "y", **options)
