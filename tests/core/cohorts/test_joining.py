"""Several files as one cohort."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from posterity import InputError
from posterity.cohorts import spool
from posterity.kinds.doublethink import KIND
from posterity.stages import run_here
from posterity.tables import Source
from posterity.tables.formats import text
from posterity.tables.formats.delimited import TextTable
from tests.core.doublethink.cases import REFERENCE, as_published, small_cohort


@pytest.fixture
def whole():
    return small_cohort(300).assign(eid=np.arange(300) + 99_900)


def assert_same_evidence(result, expected):
    pd.testing.assert_frame_equal(result.variables, expected.variables)


@pytest.mark.parametrize(
    ("name", "outcomes"), [("amd", "outcomes.csv"), ("amd_binary", "binary_outcomes.csv")]
)
def test_the_authors_example_from_its_own_files(public_data, name, outcomes):
    names = {"data": "features.csv", "outcomes": outcomes, "types": "columns.csv"}
    names |= {slot: f"{slot}.csv" for slot in ("exclude_rows", "exclude_columns")}
    files = {
        slot: Source.at(public_data / "doublethink-amd" / name) for slot, name in names.items()
    }
    job = KIND.job(
        {"outcome": "pheno", "recipe": "paper", **REFERENCE[name]["settings"]}, files=files
    )
    result = run_here(KIND.stages(job))

    expected = pd.DataFrame(REFERENCE[name]["variables"], dtype=float).T
    variables = result.tables["variables"].set_index("variable")
    assert variables.index.tolist() == expected.index.tolist()
    assert_allclose(variables[expected.columns], expected, rtol=1e-4, atol=1e-5)
    assert result.summary["n"] == 145
    assert set(result.tables["excluded_rows"]["id"]) == {"261342", "492602", "6859"}


def test_a_join_accounts_for_every_row_of_both_tables(whole):
    features = whole.drop(columns="y").drop(index=0).astype({"eid": float})
    features.loc[5, "eid"] = np.nan
    outcomes = whole[["eid", "y"]].drop(index=1).assign(y=whole["y"].mask(whole.index == 2), died=1)
    result = as_published(
        features, "y", outcomes=outcomes.sample(frac=1, random_state=0), exclude_rows=[99_903, 7]
    )

    assert_same_evidence(result, as_published(whole.drop(index=[0, 1, 2, 3, 5]), "y"))
    assert sorted(result.excluded_rows[["reason", "id"]].fillna("").to_numpy().tolist()) == [
        ["listed in exclude_rows", "99903"],
        ["no id", ""],
        ["no outcome", "99902"],
        ["not in outcomes", "99901"],
        ["not in the table", "99900"],
        ["not in the table", "99905"],
    ]
    assert "The table lacks 1 id of those in exclude_rows." in result.warnings
    assert result.preparation.set_index("column")["action"]["died"] == "dropped"


@pytest.mark.parametrize(
    "spell",
    [
        "{}.0".format,
        "{:09d}".format,
        '"{:,}"'.format,
        " {} ".format,
        "{:.5e}".format,
        lambda number: "1e+05" if number == 100_000 else str(number),
    ],
)
def test_ids_match_however_they_are_spelled(whole, tmp_path, spell):
    lines = [f"{spell(eid)},{y}" for eid, y in whole[["eid", "y"]].to_numpy().tolist()]
    (tmp_path / "y.csv").write_text("\n".join(["f.eid,y", *lines[::-1]]))
    result = as_published(whole.drop(columns="y"), "y", outcomes=tmp_path / "y.csv")
    assert_same_evidence(result, as_published(whole, "y"))


def test_ids_too_long_for_a_double_stay_apart(whole):
    whole["eid"] = [10**18 + row for row in range(300)]
    outcomes = whole[["eid", "y"]].assign(eid=[f"{eid}.0" for eid in whole["eid"]])[::-1]
    result = as_published(whole.drop(columns="y").set_index("eid"), "y", outcomes=outcomes)
    assert_same_evidence(result, as_published(whole, "y"))


def test_a_covariate_may_come_with_the_outcomes(whole):
    features, outcomes = whole.drop(columns=["y", "sex"]), whole[["eid", "y", "sex"]][::-1]
    result = as_published(features, "y", outcomes=outcomes, force=["sex"])
    assert_same_evidence(result, as_published(whole, "y", force=["sex"]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(eid=t["eid"] // 2), "row 2 of outcomes .* is also the id on row 1"),
        (lambda t: t.assign(eid=t["eid"] + 1000), "No id in outcomes is in the table"),
        (lambda t: t.rename(columns={"eid": "person"}), "outcomes has no column 'eid'"),
        (lambda t: t.assign(y=np.arange(300) / 2)[::-1], "row 299 of outcomes .* not a count"),
    ],
)
def test_a_join_that_cannot_be_trusted_is_refused(whole, change, message):
    with pytest.raises(InputError, match=message):
        as_published(whole, "y", family="poisson", outcomes=change(whole[["eid", "y"]]))


def test_a_wide_text_file_is_parsed_once(whole, tmp_path, monkeypatch):
    whole.to_csv(tmp_path / "cohort.csv", index=False)
    monkeypatch.setattr(text, "_BLOCK_LENGTH", 5000)
    for name, value in {"CELLS_AT_ONCE": 600, "COLUMNS_PER_SHEAF": 3}.items():
        monkeypatch.setattr(spool, f"_{name}", value)
    monkeypatch.setattr(spool, "_MOST_BYTES_IN_MEMORY", 100)
    passes, read_rows = [], TextTable._rows
    monkeypatch.setattr(TextTable, "_rows", lambda *given: passes.append(1) or read_rows(*given))
    assert_same_evidence(as_published(tmp_path / "cohort.csv", "y"), as_published(whole, "y"))
    assert passes == [1]


def test_a_person_with_two_rows_is_refused_without_a_join_too(whole):
    with pytest.raises(InputError, match="id is a repeat in 2 rows"):
        as_published(pd.concat([whole, whole[:2]]), "y", id="eid")
