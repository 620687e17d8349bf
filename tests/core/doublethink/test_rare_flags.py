"""Flags that at most 0.2% of people hold, which are screened and not held as columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

from posterity import InputError, calibrate, doublethink

N, N_CODES = 12_000, 1500
QUICK = {"large_odds": False, "target_se": 0.05}


@pytest.fixture(scope="module")
def cohort():
    """Twenty people hold X, and all but one of them its twin. Four hold FEW, and all die."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(N), "age": rng.normal(size=N)})
    risk = special.expit(-3.5 + 0.5 * table["age"] + 5 * (table["id"] < 20))
    table["y"] = np.where(table["id"].between(100, 103), 1, rng.binomial(1, risk))
    holders = {f"C{code}": rng.choice(N, 12, replace=False) for code in range(N_CODES)}
    holders |= {"X": np.arange(20), "TWIN": np.arange(1, 20), "FEW": np.tile(range(100, 104), 5)}
    records = pd.Series(holders).explode().astype(int).rename_axis("code").reset_index(name="id")
    return table, records


@pytest.fixture(scope="module")
def found(cohort):
    return doublethink(cohort[0], "y", diagnoses=cohort[1], **QUICK)


def test_a_rare_code_is_discovered_with_its_twin(found):
    claims = [set(columns) for columns in found.discoveries["columns"]]
    assert sorted(claims, key=len) == [{"age"}, {"diagnosis:X", "diagnosis:TWIN"}]
    assert found.screening.n_rare_flags == N_CODES + 2
    assert found.screening.n_admitted < 100
    assert found.effects.query("column == 'diagnosis:X' and level == 'yes'")["total"].item() == 20


def test_a_code_of_four_people_is_named_only_to_those_who_may_see_the_data(found):
    shared = found.variables, found.groups, found.changes, found.effects, found.flow
    assert not any("FEW" in table.to_csv() for table in shared)
    assert "FEW" in found.preparation["detail"].iloc[-1]
    assert found.changed("dropped") == "1 diagnosis code (too rare)"


def test_a_column_of_the_table_is_the_same_as_a_code(cohort):
    table, records = cohort[0], cohort[1].query("code == 'X'")
    as_code = doublethink(table, "y", diagnoses=records)
    as_column = doublethink(table.assign(X=1 * (table["id"] < 20)), "y", id="id")
    assert as_column.variables["variable"].iloc[-1] == "X"
    assert np.array_equal(as_column.variables["log10_odds"], as_code.variables["log10_odds"])


def test_the_exact_method_admits_only_the_best(cohort):
    result = doublethink(cohort[0], "y", diagnoses=cohort[1], method="exact")
    assert (result.diagnostics, result.screening.n_admitted) == (None, 4)
    assert result.test_groups("X,TWIN")["pip"].item() > 0.99


def test_the_papers_recipe_keeps_its_floor(cohort):
    result = doublethink(cohort[0], "y", diagnoses=cohort[1], recipe="paper")
    assert (result.variables["variable"].tolist(), result.screening) == (["age"], None)


def test_rare_codes_alone_can_be_tested(cohort):
    records = cohort[1].query("code != 'TWIN'")
    result = doublethink(cohort[0], "y", diagnoses=records, force=["age"], **QUICK)
    assert result.discoveries["discovery"].tolist() == ["diagnosis:X"]


def test_a_rare_diseases_own_code_is_refused(cohort):
    table = cohort[0].assign(y=1 * (cohort[0]["id"] < 20))
    with pytest.raises(InputError, match=r"'diagnosis:X' \(AUC 1.000\)"):
        doublethink(table, "y", diagnoses=cohort[1])


def test_other_holders_are_another_table(cohort):
    table, records = cohort
    short = {"method": "mcmc", "max_draws": 256, "large_odds": False}
    first = doublethink(table, "y", diagnoses=records, **short)
    with pytest.raises(InputError, match="another table"):
        doublethink(table, "y", diagnoses=records[1:], extend=first, **short)


def test_calibrate_plants_a_rare_code(cohort):
    result = calibrate(cohort[0], "y", diagnoses=cohort[1], effect={"C7": 8}, repeats=4)
    assert result.variables.query("effect != 0")["variable"].tolist() == ["diagnosis:C7"]
    assert (result.rate("power").estimate, result.rate("fwer").estimate) == (1, 0)


@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("Yes", "No"), ("y", "n")])
def test_a_rare_flag_may_be_in_words(cohort, yes, no):
    table = cohort[0].assign(X=np.where(cohort[0]["id"] < 20, yes, no))
    result = doublethink(table, "y", id="id")
    assert set(result.discoveries["discovery"]) == {"age", "X"}
    assert result.effects.query("column == 'X' and level == 'yes'")["total"].item() == 20


@pytest.mark.parametrize(("n_people", "is_tested"), [(1, False), (4, False), (5, True)])
def test_a_flag_coded_1_and_2_does_not_show_the_outcome_of_a_few(n_people, is_tested):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["age", "y"])
    result = doublethink(table.assign(X=1 + (table.index < n_people)), "y")
    assert ("X" in set(result.variables["variable"])) == is_tested
