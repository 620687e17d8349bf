"""Odds that are too large or too small to count, against enumeration."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from posterity.methods.doublethink.posterior import large_odds
from posterity.methods.doublethink.posterior import marginal_likelihood as totals
from tests.core.doublethink.cases import as_published, odds_by_set, small_cohort, strong_effects

pytestmark = pytest.mark.usefixtures("short_runs")

SAMPLED = {"method": "mcmc", "target_se": 0.01}


def errors_of_large_odds(table, **options):
    """Return the exact log10 odds above 2, with the sampler's errors and those that it reports."""
    exact = as_published(table, "y", method="exact", **options)
    found = odds_by_set(as_published(table, "y", **SAMPLED, **options))
    expected = exact.test_groups(*found.index)["log10_odds"].to_numpy()
    errors = found.assign(exact=expected, error=found["log10_odds"] - expected)
    return errors[expected > 2]


@pytest.mark.parametrize("family", ["binomial", "poisson", "gaussian"])
def test_odds_from_a_hundred_to_past_a_googol(family):
    odds = errors_of_large_odds(strong_effects(family), family=family)
    assert odds["exact"].min() < 8
    assert odds["exact"].max() > 100
    assert (odds["error"].abs() < 0.15).all()
    assert (odds["error"].abs() < 5 * odds["log10_odds_se"] + 0.01).all()


@pytest.mark.parametrize(
    ("setting", "value"),
    [("_LEAST_KNOWN", 2.0), ("_HOPELESS_SPREAD", -1.0)],
    ids=["pinning", "without the surrogate"],
)
def test_the_ways_out_give_the_same_odds(setting, value, monkeypatch):
    monkeypatch.setattr(totals, setting, value)
    monkeypatch.setattr(totals, "_LENGTH", 64)
    odds = errors_of_large_odds(small_cohort(1500))
    assert len(odds) >= 3
    assert (odds["error"].abs() < 0.15).all()


def test_a_wide_table_whose_posterior_is_spread_thin():
    """Orthogonal columns make a model's weight a sum over its variables, but for one integral."""
    n, v, mu = 1000, 110, 0.3
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(np.column_stack([np.ones(n), rng.normal(size=(n, v + 1))]))[0][:, 1:]
    z = np.concatenate([[27.0], np.linspace(2.8, 3.4, 12), rng.normal(size=v - 13)])
    table = pd.DataFrame(basis[:, :v]).add_prefix("x").assign(y=basis @ [*z, np.sqrt(n - v)])
    found = as_published(table, "y", mu=mu, target_se=0.02).variables

    # RSS^-a is proportional to the integral of t^(a-1) exp(-t RSS), within which models factorize.
    a, t = n * n / (n + 1) / 2, np.linspace(0.05, 1.5, 4000)[:, None]
    log_odds_at_t = np.log(mu / np.sqrt(n + 1)) + t * z**2
    whole = (a - 1) * np.log(t) - t * (z @ z + n - v)
    whole += np.logaddexp(0, log_odds_at_t).sum(axis=1, keepdims=True)
    sides = [special.logsumexp(whole + special.log_expit(s * log_odds_at_t), 0) for s in (1, -1)]
    expected = (sides[0] - sides[1]) / np.log(10)
    assert expected[0] > 100
    assert found["log10_odds"][0] == pytest.approx(expected[0], abs=0.15)
    assert np.allclose(found["pip"], special.expit(sides[0] - sides[1]), atol=0.06)


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
def test_the_only_variable(family):
    odds = errors_of_large_odds(strong_effects(family)[["a", "y"]])
    assert odds["error"].abs().tolist() == pytest.approx([0], abs=0.01)


def test_bounds_hold_and_read_as_bounds():
    table = strong_effects("gaussian")
    exact = as_published(table, "y", mu=1e-4).variables.set_index("variable")
    result = as_published(table, "y", mu=1e-4, large_odds=False, **SAMPLED)
    b, noise = (result.variables.set_index("variable").loc[name] for name in ("b", "noise"))
    assert np.isnan([b["log10_odds"], b["log10_p_adjusted"], noise["log10_odds"]]).all()
    assert 2 < b["log10_odds_bound"] < exact["log10_odds"]["b"]
    assert exact["log10_odds"]["noise"] < noise["log10_odds_bound"] < -2
    assert (b["odds"][0], b["p_adjusted"][0], noise["odds"][0]) == (">", "<", "<")
    assert ["b"] in result.discoveries["members"].tolist()
    assert exact["p_adjusted"]["noise"] == "not significant"


def test_odds_that_contradict_the_chains_mean_that_they_have_not_converged(monkeypatch):
    merge = large_odds.merge

    def merge_with_a_mode_that_the_chains_missed(posterior, states):
        odds = merge(posterior, states)
        return odds._replace(log_odds=np.zeros_like(odds.log_odds))

    monkeypatch.setattr(large_odds, "merge", merge_with_a_mode_that_the_chains_missed)
    result = as_published(strong_effects("gaussian"), "y", **SAMPLED)
    assert not result.converged
    assert "misjudged the models without " in result.warnings[0]
