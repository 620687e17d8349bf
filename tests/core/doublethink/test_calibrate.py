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
    assert result.variables["alone"][0] == power.estimate


def test_an_effect_is_in_the_columns_own_units():
    standard_error = 3 / (10 * np.sqrt(N))
    by_size, by_z = (
        calibrate(one_variable("gaussian"), "y", repeats=20, **options)
        for options in ({"effect": {"x": -4 * standard_error}}, {"real": ["x"], "z": -4})
    )
    pd.testing.assert_frame_equal(by_size.variables, by_z.variables)


def test_with_no_effects_the_stated_rate_is_the_real_one():
    result = calibrate(one_variable("gaussian"), "y", fwer=0.02, repeats=1000)
    rate = result.rate("fwer")
    assert 0 < rate.lower < 0.02 < rate.upper
    assert result.rate("fdr") == rate
    assert "with no effects" in result.headline


@pytest.mark.parametrize(
    ("table", "real"),
    [(with_proxies(), REAL), (with_a_blend(), ["a", "b"])],
    ids=["proxy", "blend"],
)
def test_the_list_holds_its_rate_where_single_variables_do_not(table, real):
    result = calibrate(table, "y", real=real, z=6, fwer=0.02, repeats=250)
    assert result.rate("fwer").estimate <= 0.02 < 0.1 < result.rate("fwer", "variables").lower
    assert result.rate("power").lower > 0.9
    assert "Report each discovery with its stand-ins" in result.warnings[-1]


def test_skewed_noise_on_a_rare_flag_breaks_the_rate_of_variables_but_not_of_discoveries():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"flag": np.arange(1000) < 3, "y": rng.lognormal(sigma=1.5, size=1000)})
    rates = calibrate(table, "y", fwer=0.02, repeats=1500).rates.query("measure == 'fwer'")
    assert rates[["list", "verdict"]].values.tolist() == [
        ["discoveries", "holds"],
        ["variables", "exceeded"],
    ]


def test_ten_rows_are_too_few_for_a_binary_outcome():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 5)), columns=[*"abcde"])
    result = calibrate(table.assign(y=table.index % 2), "y", fwer=0.02, repeats=300)
    assert result.verdict == "exceeded"
    assert "which exceeds the stated" in result.headline


def test_a_wide_table_is_sampled_and_pauses_change_nothing(tmp_path, monkeypatch):
    with_proxies(300, 12).to_csv(tmp_path / "wide.csv", index=False)
    options = {"outcome": "y", "real": "real_0.6", "z": 12, "effect": ["other_1=1"], "repeats": 14}
    job = KIND.job(options, files={"data": Source.at(tmp_path / "wide.csv")})
    result = run_here(KIND.stages(job), threads=2)
    monkeypatch.setattr(stages._LocalWatcher, "wants_checkpoint", lambda watcher: True)
    assert_identical(run_here(KIND.stages(job), threads=1), result)
    expected = {"method": "mcmc", "power": 1, "fwer": 0, "verdict": "too few repeats"}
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
