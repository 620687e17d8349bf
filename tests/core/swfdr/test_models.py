"""The two models on literatures whose truth is known."""

from dataclasses import replace

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats

from benchmarks.swfdr_recovery import literature
from posterity.errors import InputError
from posterity.methods.swfdr import (
    NormalLiterature,
    Reports,
    TooFewReportsError,
    swfdr,
    swfdr_normal,
)
from posterity.methods.swfdr.beta_uniform import log_likelihood
from posterity.methods.swfdr.resampling import percentile_interval


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5])
def test_the_rate_is_recovered_despite_rounding(rate):
    reports = literature(np.random.default_rng(1), rate, 150_000, a=0.25, b=50)
    assert swfdr(reports, level=None).swfdr == pytest.approx(rate, abs=0.02)
    assert swfdr(reports, likelihood="published", level=None).swfdr < rate - 0.03


def test_the_interval_covers_the_rate():
    random, covered = np.random.default_rng(2), 0
    for rate in np.linspace(0.05, 0.5, 30):
        lower, upper = swfdr(literature(random, rate, 2000), resamples=100).interval
        covered += lower <= rate <= upper
        assert upper - lower < 0.4
    assert covered >= 26  # fewer has a chance of 2% at a coverage of 95%


def test_repeating_a_papers_reports_does_not_narrow_the_interval():
    once = literature(np.random.default_rng(3), 0.3, 500)
    repeated = once.take(np.tile(np.arange(len(once)), 9))
    interval = swfdr(repeated, resamples=100).interval
    assert interval == pytest.approx(swfdr(once, resamples=100).interval, abs=0.005)
    as_independent = swfdr(replace(repeated, papers=None)).interval
    assert np.ptp(as_independent) < np.ptp(interval) / 1.5
    assert swfdr(repeated, resamples=100, seed=1).interval != interval


def test_a_few_papers_are_not_resampled():
    reports = literature(np.random.default_rng(4), 0.3, 200)
    fit = swfdr(replace(reports, papers=reports.papers % 3))
    assert (fit.n_papers, fit.interval_method) == (3, "profile likelihood")


@pytest.mark.parametrize(
    ("rate", "a", "b"), [(0, 0.15, 1), (0.2, 0.25, 120), (0.6, 0.5, 400), (1, 0.5, 5)]
)
def test_no_other_search_finds_a_better_fit(rate, a, b):
    reports = literature(np.random.default_rng(5), rate, 60, a, b)
    found = optimize.differential_evolution(
        lambda x: -log_likelihood(reports, pi0=x[0], a=x[1], b=np.exp(x[2])),
        [(0, 1), (0.001, 1), (0, np.log(500))],
        maxiter=15,
        popsize=8,
        rng=0,
    )
    assert swfdr(reports, level=None).log_likelihood >= -found.fun - 1e-6


@pytest.mark.parametrize(("a", "b"), [(0.001, 1), (0.15, 10), (1, 500)])
def test_the_likelihood_of_a_bound_reaches_below_the_floats(a, b):
    def share_below(p):
        return 0.2 * p / 0.05 + 0.8 * mpmath.betainc(a, b, 0, p) / mpmath.betainc(a, b, 0, 0.05)

    for power in (-2, -400):
        expected = mpmath.log(share_below(mpmath.mpf(10) ** power) / share_below(0.045))
        bound = Reports.of(log10_p=[power], censored=[True])
        assert log_likelihood(bound, pi0=0.2, a=a, b=b) == pytest.approx(float(expected), abs=1e-10)


def test_which_numbers_count_as_rounded():
    reports = Reports.of([0.01, 0.03, 0.07, 0.011, 1e-12, 0])
    assert (reports.decimals == 2).tolist() == [True, True, True, False, False, False]
    assert (reports.relation[-1], np.exp(reports.log_p[-1])) == (-1, pytest.approx(0.005))


def test_the_normal_model_recovers_a_simulated_literature():
    random = np.random.default_rng(6)
    effects = random.normal(1.5, 1.2, 400_000)
    p = stats.norm.sf(random.normal(effects))
    fit = swfdr_normal(p, level=None)
    assert (fit.literature.mu, fit.literature.tau) == pytest.approx((1.5, 1.2), abs=0.04)
    significant = effects[p < 0.05]
    assert fit.swfdr == pytest.approx(np.mean(significant < stats.norm.isf(0.05)), abs=0.015)
    assert fit.literature.rate_wrong_sign == pytest.approx(np.mean(significant < 0), abs=0.001)

    p, effects = p[:8000], effects[:8000]
    is_hacked = (p > 0.05) & (random.random(len(p)) < 0.5)
    hacked = swfdr_normal(np.where(is_hacked, 0.04, p), resamples=100)
    truly = np.mean((is_hacked | (effects < 1.645))[is_hacked | (p < 0.05)])
    assert hacked.worst_case_interval[0] < truly < hacked.worst_case_interval[1]
    assert hacked.interval_method == "reports resampled"


def test_one_printed_decimal_stands_for_a_wider_range():
    p = stats.norm.sf(np.random.default_rng(7).normal(1, 1.5, 200_000))
    is_coarse = p > 0.25
    reports = Reports.of(np.where(is_coarse, p.round(1), p))
    fit = swfdr_normal(replace(reports, decimals=np.where(is_coarse, 1, 9)), level=None)
    assert (fit.literature.mu, fit.literature.sigma) == pytest.approx((1, 1.5), abs=0.04)


def test_effects_that_do_not_vary():
    assert NormalLiterature(mu=1, sigma=1).rate_underpowered == 1
    assert NormalLiterature(mu=2, sigma=1).rate_underpowered == 0


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        (Reports.of([]), "Found 0 usable reports below 0.045, and a fit needs at least 50"),
        (Reports.of([0.001] * 99, censored=[True] * 99), "0 exact or rounded values"),
        (Reports.of([0.01, 0.02] * 50), "2 distinct values"),
    ],
)
def test_too_little_to_fit(reports, message):
    with pytest.raises(TooFewReportsError, match=message):
        swfdr(reports)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Reports.of([0.1, 1.2]), "P-value 2 is outside"),
        (lambda: Reports.of([0], censored=[1]), "No P-value is below 0"),
        (lambda: Reports.of([0.1], papers=["a", "b"]), "papers needs one entry"),
        (lambda: swfdr([0.01], likelihood="em"), "likelihood must be"),
        (lambda: swfdr([0.01], level=95), "level must be"),
        (lambda: swfdr_normal([0.2], window=(0.01, 1)), "The window needs"),
        (lambda: NormalLiterature(mu=1, sigma=0.9), "sigma is at least 1"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_percentile_interval_leaves_half_the_risk_on_each_side():
    assert percentile_interval(np.arange(1.0, 1000), 0.95) == pytest.approx((25, 975))


def test_the_histogram_expects_nulls_to_be_uniform_up_to_alpha():
    reports = literature(np.random.default_rng(1), 0.3, 2000)
    fit = swfdr(reports, level=None)
    real = stats.beta.cdf(0.045, fit.a, fit.b) / stats.beta.cdf(0.05, fit.a, fit.b)
    share = 0.9 * fit.swfdr / (0.9 * fit.swfdr + (1 - fit.swfdr) * real)
    assert share > 0.1
    assert fit.histogram(reports)["expected_null"].sum() == pytest.approx(share * fit.n_used)
