"""Cox's model, matched sets and rates against R. followed_recipe.py wrote the expected values."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from posterity.methods.doublethink import doublethink
from posterity.methods.doublethink.model.estimates import estimate
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.preparation import parse_call, prepare
from posterity.methods.doublethink.report import proportional_hazards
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
    return estimate(design, np.arange(len(table)), columns, clusters).only(np.arange(2))


@pytest.mark.parametrize("name", CASES)
def test_enumeration_agrees_with_r(name):
    table, options = CASES[name]
    result = doublethink(table, "y", recipe="paper", **options)
    np.testing.assert_allclose(result.variables["pip"], pips_from_r(name), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_the_sampler_agrees_within_its_error(name):
    table, options = CASES[name]
    sampler = {"method": "mcmc", "large_odds": False, "target_se": 0.02, "max_draws": 1024}
    found = doublethink(table, "y", recipe="paper", **sampler, **options)
    misses = np.abs(found.variables["pip"] - pips_from_r(name))
    assert found.converged
    assert (misses <= 4 * found.variables["pip_se"]).all()


@pytest.mark.parametrize("name", CASES)
def test_estimates_agree_with_r(name):
    found, expected = fitted(name), np.array(IN_R[name]["errors"])
    np.testing.assert_allclose(found.coefficients, IN_R[name]["coefficients"], rtol=1e-5)
    errors = found.widening * np.sqrt(found.covariance.diagonal())
    is_models = np.isinf(found.df)  # or else a sandwich's
    np.testing.assert_allclose(errors[is_models], expected[is_models], rtol=1e-4)
    assert is_models.any() == (name != "rates")


@pytest.mark.parametrize("name", TIMED)
def test_errors_by_cluster_agree_with_r(name):
    found = fitted(name, np.arange(1, len(CASES[name][0]) + 1) // 3)
    errors = np.sqrt(found.covariance.diagonal())
    np.testing.assert_allclose(errors, IN_R[name]["cluster_errors"], rtol=1e-4)


@pytest.mark.parametrize("name", TIMED)
def test_the_check_of_proportional_hazards_agrees_with_r(name):
    table, options = CASES[name]
    keywords = {"outcome": "y", "recipe": "paper", **options}
    prepared = prepare(*parse_call(Options, table, keywords))
    model = [prepared.info.variables.index(column) for column in ("a", "flag")]
    found = proportional_hazards.check(prepared, {"a": model, "flag": model})
    np.testing.assert_allclose(found["chi_square"], IN_R[name]["proportional_hazards"], atol=1e-4)


def test_an_effect_that_fades_is_said_to():
    rng, n = np.random.default_rng(0), 1500
    table = pd.DataFrame({"surgery": rng.integers(2, size=n), "steady": rng.normal(size=n)})
    borne = rng.exponential(size=n) / np.exp(0.5 * table["steady"])
    early = 1 + 3 * table["surgery"]  # the hazard ratio until time 0.2, after which it is 1
    end = np.where(borne < 0.2 * early, borne / early, borne - 0.2 * (early - 1))
    result = doublethink(table.assign(end=end, y=1), "y", time="end")
    verdicts = result.proportional_hazards.set_index("column")["verdict"].to_dict()
    assert verdicts == {"surgery": "weakens with time", "steady": "no clear change"}
    assert "not proportional for surgery" in result.warnings[0]


@pytest.mark.parametrize(
    ("name", "options", "known_risks"),
    [
        ("flchain", {"outcome": "death", "time": "futime"}, {"age", "sex"}),
        ("rotterdam", {"outcome": "death", "time": "dtime", "exclude": "rtime,recur"}, {"nodes"}),
        ("pbc", {"outcome": "status", "time": "time", "case": 2}, {"bili", "age"}),
    ],
)
def test_real_cohorts_run_as_they_are(name, options, known_risks, public_data):
    table = pd.read_csv(public_data / "survival" / f"{name}.csv.gz")
    result = doublethink(table, **options, target_se=0.02, large_odds=False)
    found = set(result.discoveries["columns"].explode())
    assert known_risks <= found
    assert set(result.effects["column"]) == set(result.proportional_hazards["column"])
    assert found.isdisjoint({"sample.yr", "chapter", "pid", "trt"})
    assert ("trt" in result.variables["column"].tolist()) == (name == "pbc")


def test_chains_converge_where_a_number_and_its_curves_compete_with_another(public_data):
    table = pd.read_csv(public_data / "survival" / "flchain.csv.gz")
    result = doublethink(table, "death", time="futime", seed=2, large_odds=False)
    pips = result.variables.set_index("variable")["pip"]
    assert pips[["kappa", "kappa:curve", "kappa:curve2", "flc.grp"]].between(0.4, 0.6).all()
    assert result.converged
    assert result.diagnostics.n_draws < 8000
