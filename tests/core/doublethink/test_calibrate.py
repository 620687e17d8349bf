"""Error rates and power, against what theory gives for simple tables."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.calibration import REAL, independent, with_a_blend, with_proxies
from posterity import InputError, stages
from posterity.kinds.calibrate import KIND
from posterity.methods.doublethink.calibration import calibrate
from posterity.methods.doublethink.calibration.rates import Rate
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.model.regression import make_response
from posterity.stages import run_here
from posterity.tables import Source
from tests.core.doublethink.cases import small_cohort
from tests.core.doublethink.test_kind import assert_identical

N = 2000
CRITICAL_Z = np.sqrt(2 * np.log(10 / (0.1 * np.sqrt(1 / (N + 1)))))  # for odds of 10 at mu = 0.1


def one_variable(family):
    x, y = independent(N, 2)
    outcomes = {"gaussian": 3 * y, "binomial": y > 0.5, "poisson": np.round(np.abs(2 * y))}
    return pd.DataFrame({"x": 10 * x, "y": outcomes[family]})


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_power_is_that_of_a_z_test(family):
    result = calibrate(one_variable(family), "y", family=family, real=["x"], z=4.5, repeats=200)
    power = result.rate("power")
    assert power.lower < stats.norm.cdf(4.5 - CRITICAL_Z) < power.upper
    assert power.estimate <= result.variables["alone"][0] < power.estimate + 0.05


def test_an_effect_is_in_the_columns_own_units():
    standard_error = 3 / (10 * np.sqrt(N))
    by_size, by_z = (
        calibrate(one_variable("gaussian"), "y", repeats=20, **options)
        for options in ({"effect": {"x": -4 * standard_error}}, {"real": ["x"], "z": -4})
    )
    pd.testing.assert_frame_equal(by_size.variables, by_z.variables)


def test_with_no_effects_the_real_rate_is_near_the_stated_one():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 7)), columns=[*"abcdefy"])
    result = calibrate(table, "y", fwer=0.02, repeats=1000, recipe="paper")
    rate = result.rate("fwer")
    assert rate.lower < 0.02 < 2 * rate.upper
    assert result.verdict == "holds"
    assert result.rate("fdr") == rate
    assert "with no effects" in result.headline


@pytest.mark.parametrize(
    ("table", "real"),
    [(with_proxies(), REAL), (with_a_blend(), ["a", "b"])],
    ids=["proxy", "blend"],
)
def test_the_list_holds_its_rate_where_single_variables_do_not(table, real):
    result = calibrate(table, "y", real=real, z=6, fwer=0.02, repeats=250, recipe="paper")
    assert result.rate("fwer").lower < 0.02
    assert result.rate("fwer").upper < 0.1 < result.rate("fwer", "variables").lower
    assert result.rate("power").lower > 0.5  # a blend needs only one of its parts beside it
    assert "Report each discovery with its stand-ins" in result.warnings[-1]


def overdispersed(rng):
    return {"y": rng.negative_binomial(1, 1 / 6, 600)}, {"family": "poisson"}


def skewed(rng):
    return {"y": rng.lognormal(sigma=1.5, size=600), "a": np.arange(600) < 5}, {}


def unequal(rng):
    is_rare = np.arange(600) < 60
    return {"y": rng.normal(size=600) * (1 + 3 * is_rare), "a": is_rare}, {}


def clustered(rng):
    ward, (level, size) = np.arange(600) // 20, rng.normal(size=(2, 30))
    y = level[ward] + rng.normal(size=600)
    return {"y": y, "a": size[ward], "ward": ward}, {"cluster": "ward"}


@pytest.mark.parametrize("outcome", [overdispersed, skewed, unequal, clustered])
def test_the_real_outcomes_noise_breaks_the_rate_of_variables_but_not_of_discoveries(outcome):
    rng = np.random.default_rng(0)
    columns, options = outcome(rng)
    table = pd.DataFrame(rng.normal(size=(600, 2)), columns=[*"ab"]).assign(**columns)
    result = calibrate(table, "y", recipe="paper", fdr=0.3, repeats=300, **options)
    assert result.rate("fwer", "variables").lower > 2 * result.stated_fwer
    assert result.rate("fwer").lower <= result.stated_fwer


def test_simulated_counts_vary_as_the_real_ones_do():
    rng, poisson = np.random.default_rng(0), FAMILIES["poisson"]
    counts, means = rng.negative_binomial(1, 1 / 6, 50_000), np.full(50_000, 5.0)
    real = make_response(poisson.code, counts.astype(float))
    noise = rng.permutation(poisson.noise(real, counts - means, rng))
    drawn, _ = poisson.draw(real, np.log(means), noise, rng)
    assert (drawn.mean(), drawn.var()) == pytest.approx((5, 30), rel=0.05)


def test_ten_rows_hold_the_rate_of_discoveries_but_not_of_variables():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 5)), columns=[*"abcde"])
    rates = calibrate(table.assign(y=table.index % 2), "y", fwer=0.02, repeats=300).rates
    assert rates.query("measure == 'fwer'")["verdict"].tolist() == ["holds", "exceeded"]


def test_a_wide_table_is_sampled_and_pauses_change_nothing(tmp_path, monkeypatch):
    with_proxies(300, 12).to_csv(tmp_path / "wide.csv", index=False)
    options = {"outcome": "y", "real": "real_0.6", "z": 12, "effect": ["other_1=1"], "repeats": 14}
    job = KIND.job(options, files={"data": Source.at(tmp_path / "wide.csv")})
    result = run_here(KIND.stages(job), threads=2)
    monkeypatch.setattr(stages._LocalWatcher, "wants_checkpoint", lambda watcher: True)
    assert_identical(run_here(KIND.stages(job), threads=1), result)
    expected = {"method": "mcmc", "power": 1, "verdict": "too few repeats"}
    assert expected.items() <= result.summary.items()
    assert result.tables["rates"].query("measure == 'fwer'")["stated"].iloc[-1] == 0.02
    assert "14 outcomes" in KIND.method(job.parameters, result.summary).text


@pytest.mark.parametrize("hits", [0, 3, 50])
def test_intervals_are_clopper_and_pearsons(hits):
    expected = stats.binomtest(hits, 50).proportion_ci()
    assert Rate.of((np.arange(50) < hits) * 1.0) == pytest.approx((hits / 50, *expected))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"real": ["wieght"]}, "Did you mean 'weight'"),
        ({"real": ["smoking"]}, "Name one, as in 'smoking:current'"),
        ({"real": ["sex"], "effect": {"sex:M": 1}}, "is given an effect twice"),
        ({"effect": ["weight=large"]}, "effect.weight: Input should be a valid number"),
    ],
)
def test_a_bad_effect_is_named(options, message):
    with pytest.raises(InputError, match=message):
        calibrate(small_cohort(), "y", **options)


def test_a_bad_effect_is_refused_before_any_long_work(tmp_path):
    small_cohort().to_csv(tmp_path / "people.csv", index=False)
    files = {"data": Source.at(tmp_path / "people.csv")}
    with pytest.raises(InputError, match="Did you mean 'weight'"):
        KIND.stages(KIND.job({"outcome": "y", "real": "wieght"}, files=files)).start()
