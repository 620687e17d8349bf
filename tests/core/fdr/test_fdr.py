"""The function, on the lists that users bring."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from posterity.errors import InputError
from posterity.methods.fdr import fdr

P_VALUE = st.floats(1e-300, 1) | st.sampled_from([0.05, 0.5, 1])
P_VALUES = st.lists(P_VALUE, min_size=1, max_size=200)


def scan(tests, real, shift=3.0, seed=3):
    """Return one-sided P-values, of which the first `real` come from a shifted statistic."""
    return stats.norm.sf(np.random.default_rng(seed).normal(shift * (np.arange(tests) < real)))


@given(P_VALUES)
def test_benjamini_hochberg_equals_scipys(p):
    expected = pytest.approx(stats.false_discovery_control(np.array(p, float)), rel=1e-11, abs=0)
    assert fdr(p, total_tests=len(p)).p_bh == expected


@given(P_VALUES, st.booleans(), st.sampled_from(["smoother", "bootstrap", "fixed"]))
def test_rates_rise_with_p_and_ties_are_equal(p, pfdr, method):
    p = np.sort(np.concatenate([p, scan(100, 20)]))
    result = fdr(p, pfdr=pfdr, pi0_method=method)
    for rate in (result.log10_q, result.lfdr):
        assert (np.diff(rate) >= 0).all()
        assert (np.diff(rate)[np.diff(p) == 0] == 0).all()
    assert 0 < result.pi0 <= 1
    assert result.log10_q[-1] <= np.log10(result.pi0) + 1e-15


def test_the_local_fdr_follows_p_below_1e_minus_8():
    # A tenth of the tests are real, with z from Normal(6, 2²). Quantiles stand in for a sample.
    null, real = (stats.norm.ppf(np.arange(0.5, count) / count) for count in (90_000, 10_000))
    z = np.concatenate([null, 6 + 2 * real])
    lfdr = fdr(log10_p=[*stats.norm.logsf(z) / np.log(10), -641]).lfdr
    truth = 1 / (1 + stats.norm.pdf(z, 6, 2) / (9 * stats.norm.pdf(z)))
    is_strong = (z > 5) & (z < 11)
    np.testing.assert_allclose(lfdr[:-1][is_strong], truth[is_strong], rtol=0.05)
    assert lfdr[-1] == 0


def test_estimates_match_the_truth_of_a_simulated_scan():
    p = scan(200_000, 40_000)
    result = fdr(p)
    at_alpha, power = result.at_threshold(0.01), stats.norm.sf(stats.norm.isf(0.01) - 3)
    assert result.pi0 == pytest.approx(0.8, abs=0.015)
    assert (np.flatnonzero(result.discoveries()) >= 40_000).mean() == pytest.approx(0.05, abs=0.004)
    assert power <= at_alpha.power < power + 0.1
    assert at_alpha.fdr == pytest.approx(0.008 / (0.008 + 0.2 * power), rel=0.03)
    true_lfdr = 1 / (1 + 0.25 * np.exp(3 * stats.norm.isf(p) - 4.5))
    assert np.abs(result.lfdr - true_lfdr).mean() < 0.02
    assert not result.warnings


def test_a_threshold_by_hand():
    p = np.concatenate([np.full(50, 0.001), (np.arange(150) + 0.5) / 150])
    at_alpha = fdr(p, pi0_method="fixed").at_threshold(0.02)
    assert at_alpha.n_significant == 53
    assert (at_alpha.fdr, at_alpha.power) == pytest.approx((3 / 53, 1))
    positive = fdr(p, pi0_method="fixed", pfdr=True).at_threshold(0.001)
    assert positive.fdr == pytest.approx(0.15 / 50 / (1 - 0.999**200))


def test_p_values_below_the_floats_keep_their_order():
    result = fdr(log10_p=[-350, -400, np.log10(0.5)])
    assert result.log10_q == pytest.approx(np.log10([1.5, 3, 0.5]) - [350, 400, 0])
    assert fdr(log10_p=[-350, -400, 0], pfdr=True).q == pytest.approx([0.5, 0.5, 1])


def test_a_q_value_on_the_level_is_a_discovery():
    result = fdr([0.01, 0.02, 0.03, 0.04, 0.05])
    assert result.q.tolist() == [0.05] * 5
    assert result.discoveries(0.05).all()


def test_a_p_value_on_a_grid_point_counts_as_above_it():
    assert fdr(np.repeat(np.arange(1, 21) / 20, 5)).histogram.tolist() == [0, *[5] * 18, 10]


def test_a_filtered_list_needs_its_total():
    everything = scan(5000, 200)
    hits = everything[everything < 0.01]
    with pytest.raises(InputError, match="looks filtered") as refusal:
        fdr(hits)
    assert refusal.value.field == "total_tests"
    result = fdr(hits, total_tests=5000)
    complete = stats.false_discovery_control(everything)[everything < 0.01]
    assert result.q[complete < 0.05] == pytest.approx(complete[complete < 0.05])
    assert (result.pi0, result.n_tests) == (1, 5000)
    assert np.isnan(result.lfdr).all()
    assert fdr(hits, total_tests=len(hits)).pi0 == 1


def two_sided_scan(rng, tests, share_real):
    z = rng.normal(3 * (rng.random(tests) < share_real))
    return z, 2 * stats.norm.sf(np.abs(z))


@pytest.mark.parametrize("seed", range(5))
def test_a_filtered_list_is_known_though_some_of_its_p_values_are_large(seed):
    rng = np.random.default_rng(seed)
    z, p = two_sided_scan(rng, 10_000, 0.1)
    large_effects = p[np.abs(z * rng.lognormal(-1, 0.7, len(z))) > 1]
    for kept in (p[p < 0.2], p[p < 0.5], large_effects, [*p[p < 1e-4], 0.14, 0.97]):
        with pytest.raises(InputError, match="looks filtered"):
            fdr(kept)


@pytest.mark.parametrize("tests", [20, 50, 300, 5000])
def test_a_whole_list_is_not_taken_for_a_filtered_one(tests):
    rng = np.random.default_rng(tests)
    for share_real in np.linspace(0, 0.6, 25):
        assert fdr(two_sided_scan(rng, tests, share_real)[1]).n_tests == tests


@pytest.mark.parametrize(
    ("p", "reason"),
    [
        ([0.001, 0.01, 0.02, 0.04], "an estimate needs 100 tests, and this list has 4"),
        (scan(23, 5), "this list has 23"),
        (np.linspace(0.001, 0.6, 500), "none of the 500 P-values is above 0.95"),
        ([*np.linspace(0.3, 0.6, 5000), 0.96], "the smoother estimate is not above 0"),
    ],
)
def test_pi0_falls_back_to_one_and_says_why(p, reason):
    result = fdr(p)
    assert result.pi0 == 1
    assert reason in result.warnings[0]
    assert "taken as complete" in result.warnings[0]


def test_a_spike_at_one_is_reported():
    result = fdr(np.concatenate([scan(3000, 900), np.ones(500)]))
    assert result.pi0 == 1
    assert "(500 exactly 1)" in result.warnings[0]


def test_coarse_p_values_are_reported():
    assert "coarse" in fdr(np.ceil(scan(5000, 500) * 99) / 100).warnings[0]


@pytest.mark.parametrize("p", [np.ones(200), np.repeat([0, 0.5, 1], [10, 180, 10])])
def test_degenerate_lists_have_finite_answers(p):
    result = fdr(p)
    assert np.isfinite([result.log10_q, result.lfdr]).all()


@pytest.mark.parametrize(
    ("p", "options", "message"),
    [
        ([], {}, "no P-values"),
        ([np.nan], {}, "no P-values"),
        ([0.1, 0.2], {"total_tests": 1}, "total_tests is 1, but 2 P-values are listed"),
        ([0.1], {"pi0_method": "smooth"}, "Did you mean 'smoother'"),
        ([0.1], {"pi0_lambda": 1}, "pi0_lambda lies between 0 and 1"),
    ],
)
def test_refusals(p, options, message):
    with pytest.raises(InputError, match=message):
        fdr(p, **options)


def test_p_values_that_differ_only_in_their_last_bits_are_ranked():
    log10_p = np.random.default_rng(1).permutation([*(-1 - np.arange(500) * 1e-15), 0, np.nan])
    ranking = fdr(log10_p=log10_p, total_tests=501).ranking
    assert list(ranking.places) == list(np.argsort(log10_p)[:-1])


@pytest.mark.parametrize("seed", range(10, 15))
def test_the_bootstrap_rule_weighs_binomial_variance_against_bias(seed):
    p, grid = np.random.default_rng(seed).beta(0.7, 1, 300), np.arange(1, 20) / 20
    shares = (p >= grid[:, None]).mean(axis=1)
    pi0 = shares / (1 - grid)
    errors = stats.binom.var(300, shares) / (300 * (1 - grid)) ** 2
    errors += (pi0 - np.quantile(pi0, 0.1)) ** 2
    assert fdr(p, pi0_method="bootstrap").pi0 == pytest.approx(pi0[errors.argmin()])


def test_a_list_that_is_done_in_many_spans_agrees_with_scipy(monkeypatch):
    p = np.random.default_rng(8).beta(0.6, 1, 1003)
    p[::50] = np.nan
    known, in_one_span = ~np.isnan(p), fdr(p)
    monkeypatch.setattr("posterity.numerics.blocks._IN_CACHE", 64)

    result = fdr(p)

    assert result.p_bh[known] == pytest.approx(stats.false_discovery_control(p[known]))
    assert np.isnan([result.q[~known], result.lfdr[~known]]).all()
    assert result.lfdr == pytest.approx(in_one_span.lfdr, rel=1e-12, nan_ok=True)
