"""The posteriors, against scipy.stats, quadrature and simulation."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

from posterity.errors import InputError
from posterity.methods.posterior import ir_index, posterior, realistic_bounds

counts = st.integers(1, 3000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))
percents = st.lists(st.integers(0, 100), min_size=2, max_size=2, unique=True).map(sorted)


@given(counts, percents, st.integers(1, 3000))
def test_a_proportion_is_beta_and_its_replication_beta_binomial(study, ends, trials):
    (k, n), (lower, upper) = study, ends
    result = posterior(k, n, lower=lower / 100, upper=upper / 100, n_rep=trials)
    beta = stats.beta(k + 1, n - k + 1)
    assert result.idealistic == pytest.approx(beta.cdf(upper / 100) - beta.cdf(lower / 100))
    tails = {0: [0, 0.95], n: [0.05, 1]}.get(k, [0.025, 0.975])
    assert (result.credible_lower, result.credible_upper) == pytest.approx(beta.ppf(tails))
    landing = [j for j in range(trials + 1) if lower * trials <= 100 * j <= upper * trials]
    expected = stats.betabinom.pmf(landing, trials, k + 1, n - k + 1).sum()
    assert result.prob_replication == pytest.approx(expected, abs=1e-9)


@given(counts, st.floats(0.01, 0.99))
def test_the_p_value_of_a_proportion_is_the_exact_binomial_tail(study, null):
    k, n = study
    side = "greater" if k / n >= null else "less"
    expected = stats.binomtest(k, n, null, alternative=side).pvalue
    assert 10 ** posterior(k, n, null=null).log10_p == pytest.approx(expected, abs=1e-250, rel=1e-8)


def test_tails_beyond_a_float_keep_their_digits():
    assert posterior(5000, 5000, null=0.5).log10_p == pytest.approx(5000 * math.log10(0.5))
    expected = float(mpmath.log10(mpmath.ncdf(-60)))
    assert posterior(mean=60, se=1).log10_prob_beyond_null == pytest.approx(expected)
    far = posterior(mean=0, se=1, lower=20, upper=21)
    assert far.idealistic == pytest.approx(stats.norm.sf(20) - stats.norm.sf(21), rel=1e-9, abs=0)


def test_a_huge_replication_reaches_the_idealistic_probability():
    result = posterior(50, 99, lower=0.45, n_rep=10**12)
    assert result.prob_replication == pytest.approx(stats.beta.sf(0.45, 51, 50))


@pytest.mark.parametrize("study", [{"mean": 3, "se": 2}, {"k": 4 * 10**8, "n": 10**9}])
def test_a_replication_of_the_same_size_lands_in_the_interval_five_times_in_six(study):
    assert posterior(**study).prob_replication == pytest.approx(0.8342, abs=1e-4)


def test_a_mean_matches_the_t_test_and_its_prediction_interval():
    data = np.random.default_rng(1).normal(0.7, 2, 9)
    test = stats.ttest_1samp(data, 0, alternative="greater")
    result = posterior(mean=data.mean(), se=stats.sem(data), df=8)
    assert 10**result.log10_p == pytest.approx(test.pvalue)
    assert result.log10_prob_beyond_null == result.log10_p
    interval = stats.ttest_1samp(data, 0).confidence_interval()
    assert (result.credible_lower, result.credible_upper) == pytest.approx(interval)
    first, second = np.random.default_rng(2).normal(size=(2, 200_000, 9))
    lands = abs(second.mean(1) - first.mean(1)) <= stats.t.isf(0.025, 8) * stats.sem(first, axis=1)
    assert result.prob_replication == pytest.approx(lands.mean(), abs=0.003)


@pytest.mark.parametrize(
    ("means", "ses", "dfs"),
    [
        ([1, 2.5], [0.5, 1], [4, 9]),
        ([0, 30], [1, 1], [2, 2]),
        ([1, 2, 0], [1, 2, 0.3], [1, 5, 900]),
    ],
)
def test_pooled_t_is_the_product_of_the_likelihoods(means, ses, dfs):
    x = np.sinh(np.linspace(-9, 9, 200_001))
    density = stats.t.pdf(x[:, None], dfs, means, ses).prod(axis=1)
    below = integrate.cumulative_simpson(density, x=x, initial=0)
    density, below = density / below[-1], below / below[-1]
    result = posterior(mean=means, se=ses, df=dfs, lower=0.5, se_rep=0.7)
    assert result.idealistic == pytest.approx(1 - np.interp(0.5, x, below), abs=1e-6)
    ends = np.interp([0.025, 0.975], below, x)
    assert (result.credible_lower, result.credible_upper) == pytest.approx(ends, abs=1e-4)
    lands = integrate.simpson(density * stats.norm.sf(0.5, x, 0.7), x=x)
    assert result.prob_replication == pytest.approx(lands, abs=1e-6)
    assert result.log10_p is None


def test_pooled_t_on_many_df_is_the_inverse_variance_mean():
    # Weights 1 and 1/4 give (10 + 15 / 4) / 1.25 = 11, with a variance of 1 / 1.25.
    for df in (None, 1e9):
        result = posterior(mean=[10, 15], se=[1, 2], df=df)
        assert result.belief.interval(0.9) == pytest.approx(stats.norm.interval(0.9, 11, 0.8**0.5))
        expected = stats.norm.logcdf(0, 11, 0.8**0.5) / math.log(10)
        assert result.log10_prob_beyond_null == pytest.approx(expected)
        assert result.p_heterogeneity == pytest.approx(stats.chi2.sf(1 + 4, 1))


def test_pooling_counts_adds_them_and_tests_their_agreement():
    pooled = posterior([20, 30], [60, 39], lower=0.45)
    assert pooled.idealistic == pytest.approx(stats.beta.sf(0.45, 51, 50))
    test = stats.chi2_contingency([[20, 40], [30, 9]], correction=False)
    assert pooled.p_heterogeneity == pytest.approx(test.pvalue)


@given(percents)
def test_a_grid_includes_both_its_limits(ends):
    theta, (lower, upper) = np.arange(101) / 100, ends
    weights = stats.binom.pmf(3, 9, theta) / stats.binom.pmf(3, 9, theta).sum()
    result = posterior(3, 9, lower=lower / 100, upper=upper / 100, grid=101, n_rep=100)
    assert result.idealistic == pytest.approx(weights[lower : upper + 1].sum())
    lands = stats.binom.cdf(upper, 100, theta) - stats.binom.cdf(lower - 1, 100, theta)
    assert result.prob_replication == pytest.approx(lands @ weights, abs=1e-12)


@pytest.mark.parametrize(
    ("options", "null"),
    [
        ({"k": 5, "n": 9}, 0.5),
        ({"k": 5, "n": 9, "lower": 0.3, "upper": 1}, 0.3),
        ({"mean": 5, "se": 1, "upper": 2}, 2),
        ({"mean": 5, "se": 1, "lower": 1, "upper": 2}, 0),
    ],
)
def test_the_null_is_the_only_limit_or_else_the_usual_one(options, null):
    assert posterior(**options).null == null


def test_realism():
    assert realistic_bounds(0.8, 0.5) == (0.4, 0.8)
    assert ir_index(0.8, 0.2) == 0.25
    assert ir_index(0, 0.2) is None
    with pytest.raises(InputError, match="reproducibility is 90"):
        realistic_bounds(0.8, 90)


def test_heterogeneity_allows_for_rough_standard_errors():
    # Each mean is 3 SEs from the pooled one, and t = 3 on 4 df has a one-sided P of 0.01997.
    q = 2 * stats.norm.isf(0.019971) ** 2
    result = posterior(mean=[-3, 3], se=[1, 1], df=4)
    assert result.p_heterogeneity == pytest.approx(stats.chi2.sf(q, 1), rel=1e-3)


@pytest.mark.parametrize("mean", [-1.959964, 1.959964])
def test_the_far_side_of_the_null_is_opposite_the_estimate(mean):
    result = posterior(mean=mean, se=1)
    assert [10**result.log10_prob_beyond_null, 10**result.log10_p] == pytest.approx([0.025] * 2)


@pytest.mark.parametrize(("k", "n"), [(999, 175_450), (174_451, 175_450), (999, 10**9)])
def test_an_interval_holds_where_scipys_beta_quantile_fails(k, n):
    # The posterior's mass above x is the chance of at most k successes in n + 1 trials.
    result = posterior(k, n)
    lower, upper = result.credible_lower, result.credible_upper
    if k > n / 2:
        k, lower, upper = n - k, 1 - upper, 1 - lower
    for end, mass in ((lower, 0.975), (upper, 0.025)):
        x = mpmath.mpf(end)
        terms = (mpmath.binomial(n + 1, j) * x**j * (1 - x) ** (n + 1 - j) for j in range(k + 1))
        assert float(mpmath.fsum(terms)) == pytest.approx(mass, rel=1e-5)
