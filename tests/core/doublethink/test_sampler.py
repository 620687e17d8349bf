"""The sampler against enumeration."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats
from scipy import signal, special, stats

from posterity.methods.doublethink.analysis import plan_analysis
from posterity.methods.doublethink.kernels.records import NOTHING
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import budget, sampling
from posterity.methods.doublethink.posterior.convergence import split_r_hat_and_ess
from posterity.methods.doublethink.posterior.odds import Sampled
from posterity.stages import Computation, Fork, run_here
from tests.core.doublethink.cases import (
    REFERENCE,
    as_published,
    reference_options,
    reference_table,
    small_cohort,
)

pytestmark = pytest.mark.usefixtures("short_runs")


class Misled(Computation):
    """An analysis whose surrogate has the wrong correlations, and whose tuning makes it worse."""

    def merge(self, kept, states):
        outcome = super().merge(kept, states)
        if not isinstance(outcome, Fork):
            return outcome
        keep = dict(outcome.keep)
        for name, values in keep.items():
            if name == "surrogate_squares":
                keep[name] = 1.2 * values
            if name.endswith("_corrections"):
                keep[name] = values + np.resize([2.5, -2.5, 1.0], len(values))
        return replace(outcome, keep=keep)


def assert_agrees_with_reference(result, name):
    expected = [*REFERENCE[name]["variables"].values(), *REFERENCE[name]["groups"]]
    exact = pd.DataFrame(expected)
    found = pd.concat(
        [result.variables, result.groups.query("origin == 'user'")], ignore_index=True
    )
    assert result.converged
    # Five, since an error is estimated from only 16 chains, and some 200 are put to the test.
    assert ((found["pip"] - exact["pip"]).abs() <= 5 * found["pip_se"] + 1e-9).all()
    large = exact["log10_odds"] > 2
    assert np.allclose(found["log10_odds"][large], exact["log10_odds"][large], rtol=0, atol=0.15)

    bound = found["log10_odds_bound"].dropna()
    assert (found["log10_odds"].isna() == found["log10_odds_bound"].notna()).all()
    assert (np.sign(bound) * (exact["log10_odds"][bound.index] - bound) > 0).all()
    likely = (found["pip"] > 0.5) & found["effect"].notna()
    assert ((found["effect"] - exact["effect"]).abs() < 0.1 * exact["effect_sd"])[likely].all()
    assert np.allclose(found["effect_sd"][likely], exact["effect_sd"][likely], rtol=0.1)


@pytest.mark.parametrize("name", REFERENCE)
def test_the_sampler_agrees_with_enumeration(name, request):
    table = reference_table(name, request)
    result = as_published(table, "y", method="mcmc", **reference_options(name))
    assert result.diagnostics.acceptance > 0.7
    assert_agrees_with_reference(result, name)


@pytest.mark.parametrize("name", REFERENCE)
def test_a_poor_surrogate_changes_only_the_speed(name, request):
    files = {"data": reference_table(name, request)}
    patient = {"method": "mcmc", "target_se": 0.01, "max_draws": 200_000}
    options = Options(outcome="y", **patient, **reference_options(name))
    result = run_here(Misled(**vars(plan_analysis(files, options))))
    assert result.diagnostics.acceptance < 0.7
    assert_agrees_with_reference(result, name)


def test_the_reported_errors_are_the_real_ones():
    table = small_cohort()
    exact = as_published(table, "y", method="exact").variables["pip"]
    options = {"method": "mcmc", "max_draws": 512, "large_odds": False}
    runs = [as_published(table, "y", seed=seed, **options) for seed in range(16)]
    errors = np.array([run.variables["pip"] - exact for run in runs])
    reported = np.array([run.variables["pip_se"] for run in runs])
    doubtful = exact.between(0.02, 0.98)
    assert doubtful.sum() >= 3
    ratio = np.sqrt((errors**2).mean(axis=0) / (reported**2).mean(axis=0))[doubtful]
    assert 0.7 < ratio.mean() < 1.3
    assert (np.abs(errors.mean(axis=0)) < reported.mean(axis=0)).all()  # 4 SE of a mean of 16


def test_a_strong_effect_with_close_proxies_does_not_spoil_the_surrogate():
    rng = np.random.default_rng(2)
    cause = rng.normal(size=800)
    table = pd.DataFrame({f"proxy{j}": cause + 0.05 * rng.normal(size=800) for j in range(4)})
    table["y"] = 3 * cause + rng.logistic(size=800) > 0
    exact, sampled = (as_published(table, "y", method=method) for method in ("exact", "mcmc"))
    assert sampled.diagnostics.acceptance > 0.9
    assert np.allclose(sampled.variables["pip"], exact.variables["pip"], atol=0.015)


def test_a_run_that_is_cut_short_says_so():
    result = as_published(small_cohort(), "y", method="mcmc", max_draws=256)
    assert (result.converged, result.diagnostics.n_draws) == (False, 256)
    assert result.headline.startswith("Not converged")
    assert "had not converged after 256 draws" in result.warnings[0]
    assert "below 400" in result.warnings[0]
    tables = [getattr(result, name) for name in ("variables", "groups", "discoveries", "members")]
    for table in [*tables, result.models, result.sizes, result.test_groups("weight,sex")]:
        assert set(table["caution"]) == {"not converged"}


def test_chains_that_cannot_converge_stop_by_themselves_and_say_why(monkeypatch):
    monkeypatch.setattr(budget, "_TYPICAL_DRAWS", 20)
    monkeypatch.setattr(sampling, "_FIRST_ROUND", (16, 16))
    monkeypatch.setattr(sampling, "_WARM_UP", (8, 8))
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(40, 300))).add_prefix("x")
    table["y"] = table["x0"] > rng.logistic(size=40)
    result = as_published(table, "y")
    assert not result.converged
    assert result.diagnostics.n_draws == 256
    assert "testing fewer columns" in " ".join(result.warnings)


@pytest.mark.parametrize("memory", [-0.5, 0, 0.9, 0.999])
def test_r_hat_and_the_effective_sample_size_are_those_of_arviz(memory):
    trace = signal.lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(16, 96)))
    for values in (trace, (trace > 1).astype(float), trace[:, :16]):
        expected = array_stats.rhat(values, method="split"), array_stats.ess(values, method="mean")
        assert split_r_hat_and_ess(values) == pytest.approx(tuple(map(float, expected)))


def test_the_best_models_and_the_sizes_are_those_of_enumeration():
    exact, sampled = (as_published(small_cohort(), "y", method=how) for how in ("exact", "mcmc"))
    weights = special.softmax(exact.posterior.log_weights)
    names = exact.variables["variable"]
    best = [name for j, name in enumerate(names) if weights.argmax() >> j & 1]
    sizes = np.bincount(np.bitwise_count(np.arange(len(weights))), weights)
    for result, tolerance in [(exact, 1e-8), (sampled, 0.015)]:
        assert result.models["members"][0] == best
        top = np.sort(weights)[::-1][:5]
        assert np.allclose(result.models["probability"][:5], top, atol=tolerance)
        assert np.allclose(result.sizes["probability"], sizes[result.sizes["size"]], atol=tolerance)
        assert result.variables["caution"].isna().all()

    assert exact.traces is None
    assert sampled.traces.groupby("chain").size().between(90, 250).tolist() == [True] * 16
    mean_size = exact.variables["pip"].sum()
    assert sampled.traces["size"].mean() == pytest.approx(mean_size, abs=0.1)
    assert np.allclose(sampled.chains["mean_size"], mean_size, atol=0.3)
    assert sampled.traces["log_weight"].max() == pytest.approx(exact.posterior.log_weights.max())


def test_counted_errors_and_bounds_worked_by_hand():
    # Variable 0 is in these shares of four chains' draws, and variable 1 is in none of 1,000.
    held = np.array([0.2, 0.3, 0.4, 0.7])
    shares = np.column_stack([held, 1 - held]).ravel()
    sampled = Sampled(
        models=np.tile([[0], [NOTHING]], (4, 1)).astype(np.int16),
        chains=np.repeat(np.arange(4), 2),
        visits=shares,
        shares=shares,
        effective_draws=1000,
    )
    odds = sampled.count([[0], [1]])
    assert (odds.pip[0], odds.pip_se[0]) == pytest.approx((0.4, stats.sem(held)))
    assert special.expit(odds.log_odds_bound[1]) == pytest.approx(3 / 1000, rel=0.01)  # rule of 3
    assert sampled.count([[], [1]]).pip.tolist() == [0, 0]  # as weighing large odds may ask
