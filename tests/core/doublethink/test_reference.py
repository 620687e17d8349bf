"""Whole analyses against values that were computed independently."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from posterity import InputError
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.priors import ModelPrior
from tests.core.doublethink.cases import (
    REFERENCE,
    as_published,
    reference_options,
    reference_table,
    small_cohort,
)


@pytest.mark.parametrize("name", REFERENCE)
def test_enumeration_gives_the_reference(name, request):
    result = as_published(reference_table(name, request), "y", **reference_options(name))

    variables = pd.DataFrame(REFERENCE[name]["variables"], dtype=float).T
    groups = pd.DataFrame(REFERENCE[name]["groups"])
    asked = result.groups.query("origin == 'user'")
    assert (result.n, result.diagnostics, result.converged) == (REFERENCE[name]["n"], None, True)
    assert result.variables["variable"].tolist() == variables.index.tolist()
    for column in ("pip", "log10_odds", "log10_p_adjusted"):
        assert_allclose(result.variables[column], variables[column], rtol=0, atol=1e-5)
        assert_allclose(asked[column], groups[column].astype(float), rtol=0, atol=1e-5)
    for column in ("effect", "effect_sd"):
        assert_allclose(result.variables[column], variables[column], rtol=1e-4)


def test_the_papers_thresholds():
    scale = Thresholds(ModelPrior(mu=0.0053), n=201_917, n_variables=1912)
    pips = np.array([0.499, 0.408, 0.799, 0.890])
    assert_allclose(-scale.log10_p(np.log(pips / (1 - pips))), [2.23, 2.05, 2.89, 3.22], atol=0.01)
    assert np.log10(scale.familywise_error_rate(10)) == pytest.approx(-3.3, abs=0.05)


def test_any_threshold_gives_the_papers_other_two():
    scale = Thresholds(ModelPrior(mu=0.0053), n=201_917, n_variables=1912)
    assert Options(outcome="y", fdr=0.091).tau_for(scale) == pytest.approx(10, abs=0.02)
    # The paper's pairs of probability and adjusted P, which it rounds to two decimals.
    for pip, minus_log10_p in [(0.499, 2.23), (0.408, 2.05), (0.799, 2.89), (0.890, 3.22)]:
        tau = Options(outcome="y", fwer=10**-minus_log10_p).tau_for(scale)
        assert tau / (1 + tau) == pytest.approx(max(pip, 0.5), abs=0.005)


@pytest.mark.parametrize("given", ["fdr", "fwer"])
def test_a_result_states_all_three_thresholds(given):
    by_tau = as_published(small_cohort(), "y", tau=3)
    other = as_published(small_cohort(), "y", **{given: getattr(by_tau, given)})
    assert (other.tau, other.fdr, other.fwer) == pytest.approx((3, 0.25, by_tau.fwer))
    assert other.headline == by_tau.headline


@pytest.mark.parametrize(
    ("options", "message"),
    [({"tau": 5, "fdr": 0.1}, "only one of tau and fdr"), ({"fwer": 0.05}, "at most 0.02")],
)
def test_thresholds_that_cannot_hold_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        as_published(small_cohort(), "y", **options)


def test_an_unadjusted_p_value_allows_for_the_size_of_its_group_alone():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(99, 5)), columns=[*"abcdy"])
    table["y"] += 0.5 * table["a"]
    (group,) = as_published(table, "y", mu=0.2).test_groups("a,b,c").to_dict("records")
    deviance = 2 * np.log(10 ** group["log10_odds"] / (3 * 0.2 * np.sqrt(1 / 100)))
    assert 10 ** group["log10_p_unadjusted"] == pytest.approx(stats.chi2.sf(deviance, 1))
