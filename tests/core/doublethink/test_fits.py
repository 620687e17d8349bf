"""Exact fits and weights against statsmodels, and where the likelihood has no maximum."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import special, stats

from posterity.methods.doublethink.model import fits, gram
from posterity.methods.doublethink.model.design import column_values
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import chains
from posterity.methods.doublethink.prepare.preparation import prepare
from posterity.progress import watched_by
from tests.core.doublethink.cases import Hurried, as_published, small_cohort

REGRESSIONS = {"binomial": sm.Logit, "poisson": sm.Poisson, "gaussian": sm.OLS}


def log_weight(size, log_likelihood, n, mu=0.1):
    xi = 1 / (n + 1)
    return size * np.log(mu * np.sqrt(xi)) + (1 - xi) * log_likelihood


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("family", REGRESSIONS)
def test_every_model_weighs_what_statsmodels_says(family, intercept):
    table = small_cohort(n=2500, family=family).drop(columns="noise")
    result = as_published(table, "y", family=family, force=["sex"], intercept=intercept)

    columns = pd.get_dummies(table, prefix_sep=":", dtype=float).astype(float)
    names = result.variables["variable"].tolist()
    expected = np.full(2 ** len(names), -np.inf)
    estimates, variances = np.zeros((2, len(expected), len(names)))
    for number, flags in enumerate(itertools.product([False, True], repeat=len(names))):
        held = np.flatnonzero(flags[::-1])
        x = columns[["sex:F", "sex:M", *(names[j] for j in held)]].to_numpy()
        if np.linalg.matrix_rank(x) == x.shape[1]:
            fit = REGRESSIONS[family](table["y"].to_numpy(), x).fit(disp=False)
            expected[number] = log_weight(len(held), fit.llf, len(table))
            estimates[number, held], variances[number, held] = fit.params[2:], fit.bse[2:] ** 2
    assert np.isinf(expected).sum() == 8  # those with all three levels of smoking
    assert_allclose(result.posterior.log_weights, expected - expected[0], atol=1e-6)

    shrinkage = len(table) / (len(table) + 1)
    weights = special.softmax(np.where(variances > 0, expected[:, None], -np.inf), axis=0)
    mean = (weights * shrinkage * estimates).sum(axis=0)
    variance = (weights * (shrinkage * variances + (shrinkage * estimates - mean) ** 2)).sum(axis=0)
    assert_allclose(result.variables["effect"], mean, rtol=1e-5)
    assert_allclose(result.variables["effect_sd"], np.sqrt(variance), rtol=1e-4)


def test_complete_separation_uses_the_supremum():
    table = pd.DataFrame({"dose": np.arange(40.0), "y": np.arange(40) >= 20})
    result = as_published(table, "y")
    expected = log_weight(1, 40 * np.log(2), 40) / np.log(10)  # a perfect fit, against coin tosses
    assert result.variables["log10_odds"][0] == pytest.approx(expected, abs=1e-5)
    assert result.variables[["effect", "effect_sd"]].isna().all(axis=None)
    assert "'dose' (AUC 1.000) gives away the outcome" in result.warnings[0]
    assert "Separation leaves no finite effect size for dose" in result.warnings[1]


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_a_flag_held_only_by_cases_has_odds_but_no_effect(method):
    table = small_cohort()[["weight", "y"]]
    table["flag"] = table["y"] * (table.index < 14)
    result = as_published(table, "y", method=method, force=["weight"], max_draws=1024)

    # In the limit the flagged rows are fitted perfectly, and the rest as if they were alone.
    rest, everyone = (
        sm.Logit(rows["y"], sm.add_constant(rows["weight"])).fit(disp=False).llf
        for rows in (table[table["flag"] == 0], table)
    )
    flag = result.variables.iloc[0]
    expected = special.expit(log_weight(1, rest - everyone, len(table)))
    assert flag["pip"] == pytest.approx(expected, abs=1e-6 + 4 * flag["pip_se"])
    assert np.isnan(flag["effect"])


def test_separation_by_one_variable_leaves_the_others_their_effects():
    table = small_cohort()[["weight", "y"]]
    table["flag"] = table["y"] * (table.index < 100)
    rest = table[table["flag"] == 0]
    alone = sm.Logit(rest["y"], sm.add_constant(rest["weight"])).fit(disp=False).params["weight"]
    assert_allclose(as_published(table, "y").variables["effect"], [alone * 600 / 601, np.nan], 1e-4)


def test_copies_share_their_odds_and_are_never_in_one_model():
    table = small_cohort()[["weight", "y"]]
    alone = as_published(table, "y").variables["log10_odds"][0]
    result = as_published(table.assign(pounds=table["weight"] * 2.2), "y", group=["weight,pounds"])
    assert result.posterior.log_weights[0b11] == -np.inf
    assert result.groups["log10_odds"][0] == pytest.approx(alone + np.log10(2))
    assert result.discoveries["members"].tolist() == [["weight", "pounds"]]


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_a_copy_of_a_forced_covariate_is_in_no_model(method):
    table = small_cohort().eval("pounds = weight * 2.2")
    result = as_published(table, "y", force=["weight"], method=method, max_draws=256)
    pounds = result.variables.iloc[-1]
    assert pounds["pip"] == 0
    assert pounds[["log10_odds", "effect"]].isna().all()


def test_odds_beyond_the_range_of_a_float():
    rng = np.random.default_rng(1)
    x = rng.normal(size=3000)
    y = x + rng.normal(size=3000)
    found = as_published(pd.DataFrame({"x": x, "y": y}), "y").variables.iloc[0]
    gain = -1500 * np.log1p(-(stats.pearsonr(x, y).statistic ** 2))
    assert found["log10_odds"] == pytest.approx(log_weight(1, gain, 3000) / np.log(10))
    assert found["log10_odds"] > 400
    assert -500 < found["log10_p_adjusted"] < -400


@pytest.mark.parametrize("n", [200, 10_001])
def test_the_gram_matrix_is_the_weighted_product(n):
    rng = np.random.default_rng(0)
    flags = pd.DataFrame(rng.random((n, 70)) < rng.uniform(0.05, 0.95, 70)).add_prefix("flag")
    numbers = pd.DataFrame(rng.normal(size=(n, 18))).add_prefix("number")
    table = small_cohort(n).join([flags, numbers])
    design = prepare({"data": table}, Options(outcome="y")).design
    weights = rng.uniform(0.01, 1, n)
    state = gram.first_state()
    with watched_by(Hurried()):
        while not (checkpoint := gram.advance(design, weights, state)).finished:
            state = checkpoint.state

    x = np.array([column_values(design, column)[:n] for column in range(len(design.slots))])
    assert (state["n_chunks"] > 0) == (n > 200)
    assert_allclose(checkpoint.state["products"], (x * weights) @ x.T, atol=1e-12 * n)
    unweighted = gram.advance(design, np.ones(n), gram.first_state())
    assert_allclose(unweighted.state["products"], x @ x.T, atol=1e-12 * n)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_fits_that_leave_out_their_variances_give_the_same_answers(family, monkeypatch):
    monkeypatch.setattr(fits, "_MANY_ROWS", 0)
    table = small_cohort(n=1500, family=family)
    table["flag"] = (table["y"] == 0) & (table.index < 50)  # whose estimate diverges
    exact, sampled = (
        as_published(table, "y", family=family, method=method, max_draws=1024)
        for method in ("exact", "mcmc")
    )
    models = sampled.attachments["draws_models"].astype(int)
    numbers = np.where(models < 0, 0, 1 << models.clip(0)).sum(axis=2)
    found = sampled.attachments["draws_log_weights"]
    assert_allclose(found, exact.posterior.log_weights[numbers], atol=1e-3)

    likely = exact.variables["pip"] > 0.5
    effects = [result.variables[likely][["effect", "effect_sd"]] for result in (sampled, exact)]
    assert_allclose(*effects, rtol=0.1)
    assert effects[0]["effect"].isna().tolist() == [False] * (likely.sum() - 1) + [True]


def test_a_variable_that_few_draws_hold_has_about_the_exact_sd(monkeypatch):
    monkeypatch.setattr(fits, "_MANY_ROWS", 0)
    monkeypatch.setattr(chains, "_DRAWS_PER_VARIANCE", 10**6)
    table = small_cohort(n=1500).drop(columns="waist")  # whose SD is mostly between models
    exact, sampled = (
        as_published(table, "y", method=method, max_draws=1024).variables["effect_sd"]
        for method in ("exact", "mcmc")
    )
    assert sampled.notna().sum() > 4
    assert_allclose(sampled.dropna(), exact[sampled.notna()], rtol=0.15)
