"""Every pair of variables: its score test, its column, and what a run makes of it."""

from itertools import combinations, groupby

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats

from benchmarks import hard_pairs
from benchmarks.screening import agreement
from posterity import InputError, calibrate, doublethink, save_manuscript, stages
from posterity.kinds.doublethink.report import as_result
from posterity.kinds.groups import KIND as GROUPS
from posterity.methods.doublethink.analysis import plan_analysis
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.design_info import find_members
from posterity.methods.doublethink.prepare.preparation import parse_call, prepare
from posterity.methods.doublethink.screening import scores, search
from posterity.methods.doublethink.screening.pairs import Pairs
from posterity.methods.doublethink.screening.working_set import Pool

QUICK = {"interactions": True, "large_odds": False, "target_se": 0.05}


def trial(n=1500):
    """A drug helps women and harms men, and so has no effect on average. Nor has sex."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n, 18))).add_prefix("x")
    table = table.assign(sex=rng.choice(["F", "M"], n), dose=rng.normal(50, 10, n))
    slopes = np.where(table["sex"] == "M", 0.03, -0.03)
    return table.assign(y=slopes * (table["dose"] - 50) + 0.3 * table["x0"] + rng.normal(size=n))


@pytest.fixture(scope="module")
def found():
    return doublethink(trial(), "y", interactions=True)


def test_the_gram_matrices_give_each_pair_its_own_score_test():
    rng = np.random.default_rng(1)
    n, common = 3000, rng.normal(size=3000)
    table = pd.DataFrame({name: np.exp(0.3 * common + rng.normal(0, 0.3, n)) for name in "ab"})
    table = table.assign(**{name: 1 * (common + rng.normal(size=n) > 1) for name in "cd"})
    options = {"outcome": "y", "interactions": True}
    pairs = Pairs(prepare(*parse_call(Options, table.assign(y=rng.normal(size=n)), options)))
    weights = rng.uniform(0.5, 1.5, n)
    residuals = np.sqrt(weights) * np.sign(rng.normal(size=n) + 0.3 * common**2 - 0.3)
    gains = pairs.gains(scores.Misfit(residuals, weights)).reshape(4, 4)
    for (i, a), (j, b) in combinations(enumerate(table), 2):
        own = sm.WLS(table[a] * table[b], sm.add_constant(table[[a, b]]), weights).fit().resid
        score = abs(own @ residuals) / np.sqrt(own**2 @ weights)
        assert np.sqrt(2 * gains[i, j]) == pytest.approx(score, rel=1e-5)


@pytest.mark.parametrize("n_cases", [0, 1, 3, 8])
def test_a_few_cases_are_scored_by_their_likelihood_ratio(n_cases):
    risk, n_people = 0.01, 20
    residuals = (np.arange(n_people) < n_cases) - risk
    sums = residuals.sum(), n_people * risk * (1 - risk), residuals @ residuals
    ratio = np.diff(stats.binom.logpmf(n_cases, n_people, [risk, n_cases / n_people]))
    assert scores.gains(*np.array(sums)[:, None]) == pytest.approx(ratio, rel=0.1)


def test_an_interaction_with_no_main_effects_is_discovered(found):
    assert set(found.discoveries["discovery"]) == {"sex:M*dose", "x0"}
    assert "39 variables and 190 pairs" in found.headline
    assert found.screening.largest_outside < search.NEGLIGIBLE
    assert 0 < found.screening.n_admitted < found.screening.n_pairs


def test_its_effects_are_those_of_an_ordinary_regression(found):
    fit = sm.formula.ols("y ~ sex * dose + x0", trial()).fit()
    in_women, more_in_men = fit.params[["dose", "sex[T.M]:dose"]]
    effects = found.effects.set_index("level")["estimate"]
    assert effects["dose per 10, where sex is F"] == pytest.approx(10 * in_women, abs=0.005)
    in_men = 10 * (in_women + more_in_men)
    assert effects["dose per 10, where sex is M"] == pytest.approx(in_men, abs=0.005)
    at_50 = fit.params["sex[T.M]"] + 50 * more_in_men
    assert effects["sex M against F, where dose is 50"] == pytest.approx(at_50, abs=0.005)
    averaged = found.variables.set_index("variable")["effect"]
    assert averaged["sex:M*dose"] == pytest.approx(more_in_men, rel=0.02)


def test_the_adjusted_p_is_for_the_sum_of_all_prior_odds(found):
    row = found.variables.set_index("variable").loc["sex:M*dose"]
    assert row["prior_odds"] == pytest.approx(1 / 190)
    for column, odds in (("adjusted", 0.1 * found.n_variables + 1), ("unadjusted", 1 / 190)):
        deviance = 2 * (row["log10_odds"] * np.log(10) - np.log(odds / np.sqrt(1501)))
        assert row[f"log10_p_{column}"] == pytest.approx(np.log10(stats.chi2.sf(deviance, 1)))


def test_the_manuscript_counts_the_pairs_among_what_p_is_adjusted_for(found, tmp_path):
    book = openpyxl.load_workbook(save_manuscript(found, tmp_path / "paper.xlsx"))
    text = " ".join(str(cell) for sheet in book for row in sheet.values for cell in row)
    assert "adjusted for the search among 39 variables and 190 pairs." in text


def test_a_stored_run_tests_groups_of_pairs_in_either_order(found):
    job = GROUPS.job(
        {"group": [["Dose*sex"]]}, files={}, earlier=[("doublethink", as_result(found))]
    )
    (row,) = GROUPS.compute(job).tables["groups"].to_dict("records")
    own = found.variables.set_index("variable").loc["sex:M*dose"]
    assert row["members"] == ["sex:M*dose"]
    for column in ("log10_p_adjusted", "log10_p_unadjusted"):
        assert row[column] == own[column]


def test_a_pair_that_screening_leaves_out_gets_a_number_if_it_is_named(found):
    names = (f"x{a}*x{b}" for a, b in combinations(range(18), 2))
    outside = next(name for name in names if name not in set(found.variables["variable"]))
    with pytest.raises(InputError, match="screening left out"):
        found.test_groups(outside)
    with pytest.raises(InputError, match="working set lacks"):
        doublethink(trial(), "y", group=[[outside]], extend=found, **QUICK)
    named = doublethink(trial(), "y", group=[[outside]], **QUICK)
    assert named.groups["members"][0] == [outside]
    assert named.groups["pip"][0] < search.NEGLIGIBLE


def test_pauses_and_extensions_change_nothing(monkeypatch):
    short = {"interactions": True, "large_odds": False, "max_draws": 256}
    at_once = doublethink(trial(), "y", **short | {"max_draws": 512})
    monkeypatch.setattr(stages._LocalWatcher, "wants_checkpoint", lambda watcher: True)
    first = doublethink(trial(), "y", **short)
    extended = doublethink(trial(), "y", extend=first, **short)
    np.testing.assert_equal(dict(extended.attachments), dict(at_once.attachments))
    assert extended.screening == at_once.screening
    with pytest.raises(InputError, match="other options"):
        doublethink(trial(), "y", extend=first)


def test_what_the_first_screen_misses_is_admitted_after_sampling(monkeypatch):
    monkeypatch.setattr(search, "_round", lambda pool, state: (state, True))
    result = doublethink(trial(), "y", **QUICK)
    assert "sex:M*dose" in set(result.discoveries["discovery"])


def test_a_working_set_that_is_too_small_is_reported(monkeypatch):
    monkeypatch.setattr(search, "_MOST_BYTES", 0)
    result = doublethink(trial(), "y", **QUICK)
    assert result.screening.largest_outside > 0.99
    assert any("working set could not take" in warning for warning in result.warnings)


def test_the_working_set_agrees_with_every_product_as_a_column():
    compared = agreement(n_flags=21, n_rows=2000)
    inside, outside = compared.dropna(), compared[compared["pip_screened"].isna()]
    assert inside["pip"].between(0.05, 0.95).any()
    assert len(outside) > 50
    assert np.allclose(inside["pip"], inside["pip_screened"], atol=0.025)
    assert compared.attrs["remainder"].sum_outside == pytest.approx(outside["pip"].sum(), rel=0.4)


@pytest.mark.parametrize(
    "name", ["product_like_a_curve", "spread_follows_both", "filled_from_a_modifier"]
)
def test_ordinary_faults_of_a_model_make_no_false_pair(name):
    table, real, options = hard_pairs.TABLES[name](np.random.default_rng(0), 3000)
    claims = doublethink(table, "y", **QUICK, **options).discoveries["columns"]
    assert ["signal"] in claims.tolist()
    assert not any(map(real.isdisjoint, claims))


def test_no_pair_is_named_that_fewer_than_five_people_share():
    rng = np.random.default_rng(0)
    rows = np.arange(600)
    table = pd.DataFrame({"a": rows < 40, "b": (rows >= 36) & (rows < 80), "c": rows % 2 == 0})
    table["y"] = rng.normal(size=600) + 6 * (table["a"] & table["b"])
    assert "a*b" not in set(doublethink(table, "y", **QUICK).variables["variable"])
    with pytest.raises(InputError, match="too few people"):
        doublethink(table, "y", group=[["a*b"]], **QUICK)


def test_a_forced_treatment_is_paired_in_a_model_of_times():
    rng = np.random.default_rng(0)
    table = trial(1200).drop(columns="y").assign(treated=rng.integers(0, 2, 1200))
    times = rng.exponential(np.exp(-0.9 * (table["treated"] - 0.5) * table["x3"]))
    table = table.assign(time=times.clip(max=1), died=1 * (times < 1))
    result = doublethink(table, "died", time="time", force=["treated"], **QUICK)
    assert result.discoveries["discovery"].tolist() == ["treated*x3"]


def test_calibrate_plants_a_pair():
    table = trial(800).drop(columns=[f"x{i}" for i in range(4, 18)])
    table["y"] = 1 * (special.expit(table["y"]) > 0.5)
    result = calibrate(table, "y", interactions=True, real=["x2*x1"], z=10, repeats=5)
    assert (result.rate("power").estimate, result.rate("fwer").estimate) == (1, 0)
    assert result.variables.query("effect != 0")["variable"].tolist() == ["x1*x2"]


@pytest.mark.parametrize("typed", ["(B*08)*(A*01)", "a*01*b*08", "A*01 * B*08"])
def test_a_pair_of_alleles_is_not_taken_for_another_with_the_same_pieces(typed):
    pairs = ["(A*08)*(B*01)", "(A*01)*(B*08)"]
    assert find_members([typed], pairs, pairs, [False] * 2) == [1]
    with pytest.raises(InputError, match="not one of the variables"):
        find_members([typed], pairs[:1], pairs[:1], [False])


@pytest.mark.parametrize("typed", ["(HLA-B*27)*(dose, mg)", "Dose,mg*HLA-B*27"])
def test_a_pair_can_be_named_whatever_its_columns_are_called(typed):
    table = trial(300)[["x0", "x1", "dose", "y"]]
    table = table.rename(columns={"x0": "HLA-B*27", "dose": "dose, mg"})
    options = {"outcome": "y", "interactions": True, "group": [typed]}
    prepared = prepare(*parse_call(Options, table, options))
    info = Pool(prepared).widened(prepared.info.groups[0].awaited).info
    assert [info.variables[one] for one in info.groups[0].members] == ["(HLA-B*27)*(dose, mg)"]
    planted = calibrate(table, "y", interactions=True, real=typed, repeats=1).variables
    assert planted.query("effect != 0")["variable"].tolist() == ["(HLA-B*27)*(dose, mg)"]


@pytest.mark.parametrize(("n_of_both", "is_named"), [(1, False), (4, False), (5, True)])
def test_nor_is_a_pair_of_doses_that_so_few_share(n_of_both, is_named):
    """Its effect would be their outcome."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": 0, "b": 0, "y": rng.normal(size=600)})
    table.loc[:59, "a"] = rng.choice([1, 2], 60, p=[0.8, 0.2])
    table.loc[60 - n_of_both : 119 - n_of_both, "b"] = rng.choice([1, 2], 60, p=[0.8, 0.2])
    table["y"] += 9 * table["a"] * table["b"]
    result = doublethink(table, "y", **QUICK)
    assert ("a*b" in set(result.variables["variable"])) == is_named


def test_two_doses_that_are_mostly_zero_together_are_still_paired():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 40, (600, 2)), columns=["cigarettes", "years"])
    table.loc[200:, "cigarettes"], table.loc[202:, "years"] = 0, 0
    table["y"] = table["cigarettes"] * table["years"] / 100 + rng.normal(size=600)
    pips = doublethink(table, "y", **QUICK).variables.set_index("variable")["pip"]
    assert pips["cigarettes*years"] > 0.99


def test_a_pair_that_the_first_screen_misses_is_found_and_progress_never_falls(monkeypatch):
    monkeypatch.setattr(search, "_round", lambda pool, state: (state, True))
    files, options = parse_call(Options, trial(), {"outcome": "y", **QUICK})
    reports = []
    result = stages.run_here(
        plan_analysis(files, options), threads=1, on_progress=lambda *news: reports.append(news)
    )
    done, activities = zip(*reports, strict=True)
    assert [activity for activity, _ in groupby(activities)].count("Multiplying the columns") > 1
    assert (np.diff(done) > -1e-12).all()
    assert any("*" in name for name in result.discoveries["discovery"])
