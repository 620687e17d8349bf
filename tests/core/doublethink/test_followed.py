"""Cox's model, matched sets and rates against R. followed_recipe.py wrote the expected values."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from posterity.methods.doublethink import doublethink
from posterity.methods.doublethink.model.estimates import estimate
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.preparation import parse_call, prepare
from tests.core.doublethink.followed import CASES, COLUMNS

IN_R = json.loads(Path(__file__).with_name("followed.json").read_text())
TIMED = [name for name, (_, options) in CASES.items() if "time" in options]


def pips_from_r(name):
    table, options = CASES[name]
    n = table["y"].sum() if "time" in options else len(table)
    if "set" in table:
        by_set = table.groupby("set")["y"]
        n = np.minimum(by_set.sum(), by_set.size() - by_set.sum()).sum()
    log_likelihoods, xi = np.array(IN_R[name]["log_likelihoods"]), 1 / (n + 1)
    holds = np.arange(len(log_likelihoods))[:, None] >> np.arange(len(COLUMNS)) & 1
    weights = softmax(holds.sum(axis=1) * np.log(0.1 * np.sqrt(xi)) + (1 - xi) * log_likelihoods)
    return (weights @ holds)[: len(COLUMNS) - len(options.get("force", []))]


def fitted(name, clusters=None):
    table, options = CASES[name]
    design = prepare(*parse_call(Options, table, {"outcome": "y", **options})).design
    columns = table[["a", "flag", *options.get("force", [])]].to_numpy(float).T
    found = estimate(design, np.arange(len(table)), columns, clusters)
    return found.coefficients[:2], np.sqrt(found.covariance.diagonal()[:2])


@pytest.mark.parametrize("name", CASES)
def test_enumeration_agrees_with_r(name):
    table, options = CASES[name]
    result = doublethink(table, "y", recipe="paper", **options)
    np.testing.assert_allclose(result.variables["pip"], pips_from_r(name), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", ["all", "pairs", "several cases", "rates"])
def test_the_sampler_agrees_within_its_error(name):
    table, options = CASES[name]
    found = doublethink(table, "y", recipe="paper", method="mcmc", large_odds=False, **options)
    misses = np.abs(found.variables["pip"] - pips_from_r(name))
    assert found.converged
    assert (misses <= 4 * found.variables["pip_se"]).all()


@pytest.mark.parametrize("name", CASES)
def test_estimates_agree_with_r(name):
    coefficients, errors = fitted(name)
    np.testing.assert_allclose(coefficients, IN_R[name]["coefficients"], rtol=1e-5)
    if name != "rates":  # whose errors are a sandwich's
        np.testing.assert_allclose(errors, IN_R[name]["errors"], rtol=1e-4)
