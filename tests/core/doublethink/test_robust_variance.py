"""The confirmation test's two statistics, against statsmodels and exact distributions."""

import itertools

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from posterity.methods.doublethink.confirmation import evidence
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.model.regression import make_response

N = 4000


def weigh(family, y, covariate, lead, clusters=None):
    model = np.array([np.ones(len(y)), covariate])

    def predict(weights):
        return sm.WLS(lead, model.T, weights).fit().fittedvalues

    response = make_response(FAMILIES[family].code, y.astype(float))
    return evidence.weigh_lead(evidence.fit_baseline(response, model), lead, clusters, predict)


def as_normal(t, df):
    return stats.norm.isf(stats.t.sf(t, df))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_least_squares_gives_the_exact_t_and_the_hc3_sandwich(rng):
    z, x = rng.normal(size=(2, N))
    y = z + 0.15 * x + rng.normal(size=N) * np.abs(x)
    found, fit = weigh("gaussian", y, z, x), sm.OLS(y, sm.add_constant(np.c_[z, x]))
    assert found.likelihood == pytest.approx(as_normal(fit.fit().tvalues[2], N - 3), rel=1e-6)
    assert found.sandwich == pytest.approx(fit.fit(cov_type="HC3").tvalues[2], rel=0.03)
    assert found.sandwich < 0.7 * found.likelihood


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_flag_that_no_complete_row_holds_has_no_evidence(rng, family):
    z, y = rng.normal(size=(2, N))
    assert weigh(family, y > 0, z, np.zeros(N)) == (0, 0)


def test_clusters_give_the_clustered_sandwich(rng):
    clusters, z = np.arange(N) // 10, rng.normal(size=N)
    x, shared = rng.normal(size=(2, N // 10))[:, clusters]
    y = 0.25 * x + shared + rng.normal(size=N)
    fit = sm.OLS(y, sm.add_constant(np.c_[z, x])).fit(
        cov_type="cluster", cov_kwds={"groups": clusters}
    )
    assert weigh("gaussian", y, z, x, clusters).sandwich == pytest.approx(fit.tvalues[2], rel=0.04)


def test_counts_give_the_quasi_likelihood_ratio(rng):
    z, x = rng.normal(size=(2, N))
    y = rng.poisson(np.exp(1 + 0.3 * z + 0.1 * x) * rng.gamma(1, size=N))
    full, null = (
        sm.GLM(y, sm.add_constant(columns), sm.families.Poisson()).fit()
        for columns in (np.c_[z, x], z)
    )
    f = (null.deviance - full.deviance) / (full.pearson_chi2 / (N - 3))
    expected = as_normal(np.sqrt(f), N - 3)
    assert weigh("poisson", y, z, x).likelihood == pytest.approx(expected, rel=1e-4)


def test_a_binary_outcome_in_many_rows_gives_the_likelihood_ratio(rng):
    z, x = rng.normal(size=(2, N))
    y = rng.logistic(z + 0.2 * x) > 0
    full, null = (sm.Logit(y, sm.add_constant(c)).fit(disp=0).llf for c in (np.c_[z, x], z))
    assert min(weigh("binomial", y, z, x)) == pytest.approx(np.sqrt(2 * (full - null)), rel=2e-3)
    assert weigh("binomial", y, z, -x) == (0, 0)


def test_the_saddlepoint_gives_the_tail_over_all_flips_of_sign(rng):
    parts = rng.lognormal(sigma=0.7, size=16)
    sums = np.array(list(itertools.product([-1, 1], repeat=16))) @ parts
    total = np.quantile(sums, 0.998)
    assert evidence._by_flipping_signs(parts, total) == pytest.approx(
        stats.norm.isf(0.002), abs=0.05
    )


def test_a_t_against_the_skew_has_the_tail_of_a_gamma():
    n, mean = 40, 0.6  # of exponential draws, whose SD goes down with their mean
    t, exact = (1 - mean) * np.sqrt(n) / mean, stats.norm.isf(stats.gamma.cdf(mean * n, n))
    assert evidence._against_the_skew(t, -2 / np.sqrt(n)) == pytest.approx(exact, abs=0.1)
