"""The check before a run."""

import numpy as np
import pandas as pd
import pytest

from posterity.kinds.doublethink import KIND
from posterity.kinds.doublethink.reading import PREVIEW_LISTINGS, preview
from posterity.methods.doublethink.options import Options
from posterity.stages import run_here
from posterity.tables import Source
from tests.core.doublethink.cases import small_cohort

ROW = np.arange(1000)


def check(table, **options):
    return preview({"data": table}, Options(outcome="y", **options))


def concerns_in(result):
    table = result.tables["concerns"]
    return dict(zip(table["column"], table["concern"] + ": " + table["detail"], strict=True))


@pytest.mark.parametrize(
    ("cohort", "outcome", "leak", "how", "an_id"),
    [
        ("rhc", "dth30", "t3d30", "by its values", "ptid"),
        ("rhc", "death", "dthdte", "by where it is missing", "ptid"),
        ("nhefs", "death", "yrdth", "by where it is missing", "seqn"),
    ],
)
def test_the_real_cohorts_leaks_are_named(public_data, cohort, outcome, leak, how, an_id):
    files = {"data": Source.at(public_data / "cohorts" / f"{cohort}.csv.gz")}
    result = KIND.look_over(KIND.job({"outcome": outcome}, files=files))
    concerns = concerns_in(result)
    assert concerns[leak].startswith(f"gives away the outcome: {how}")
    assert concerns[an_id].startswith("id:")
    assert not concerns.keys() & {"age", "sex", "race", "income"}
    assert any(leak in warning for warning in result.warnings)


def test_a_clean_table_raises_no_concern():
    result = check(small_cohort(1000))
    assert result.headline.startswith("The run would test 11 variables in 1,000 rows, in about")
    assert result.tables["concerns"].empty
    assert result.summary["actions"] == {"number": 3, "factor": 2, "flag": 1, "outcome": 1}
    assert result.summary["cpu_seconds"] > 0 < result.summary["memory_gb"]
    for listing in PREVIEW_LISTINGS:
        assert set(listing.columns) - {"label"} <= set(result.tables[listing.table])


def test_everything_is_reported_and_nothing_refused():
    table = small_cohort(1000)
    is_case = table["y"] == 1
    table = table.assign(
        days=np.where(is_case, ROW % 30, 30),
        cause=pd.Series([f"cause {row % 70}" for row in ROW]).where(is_case),
        last_seen=pd.Timestamp("2020-01-01") + pd.to_timedelta(ROW % 99 + 99 * ~is_case, "D"),
        score=(ROW % 7 + 7 * is_case).where(ROW % 2 == 0),
        ventilated=is_case & (ROW % 3 == 0),
        pounds=(table["weight"] * 2.2046).round(),
        female=table["sex"] == "F",
        record=ROW * 3 + 17,
        cigarettes=np.where(ROW % 50, ROW % 40, -9),
        height=pd.Series(150 + ROW / 20, dtype=object).mask(ROW == 3, "tall"),
    )
    result = check(table)
    expected = {
        "height": "stops the run: Column 'height' on row 4 of the table holds 'tall'",
        "days": "gives away the outcome: by its values (AUC 1.000)",
        "cause": "gives away the outcome: by where it is missing (AUC 1.000); preparation drops it",
        "last_seen": "gives away the outcome: by its values, where it has them",
        "score": "gives away the outcome: by its values (AUC 1.000)",
        "ventilated": f"settles the outcome in some rows: of the {table['ventilated'].sum()} rows",
        "pounds": "duplicate: pounds and weight have r = 0.9999",
        "female": "duplicate: female and sex:M have r = -1.0000",
        "record": "id: an id, with a different value in each row",
        "cigarettes": "may have a code for missing: -9",
    }
    found = concerns_in(result)
    assert {name: text[: len(expected.get(name, ""))] for name, text in found.items()} == expected
    assert list(found) == list(expected)
    assert result.headline.startswith("The run would be refused. Column 'height'")


def test_rows_that_were_entered_twice():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 7)), columns=[*"abcdefy"])
    assert not check(table).warnings
    twice = check(pd.concat([table, table[:3]]))
    (warning,) = twice.warnings
    assert warning.startswith("In 3 rows every measurement is as in an earlier row, so")


def test_a_table_with_nothing_to_test_still_shows_why():
    result = check(small_cohort()[["y"]].assign(site="Oxford"))
    assert not result.summary["is_accepted"]
    assert result.tables["columns"]["detail"][1] == "constant"


def test_nhefs_converges_once_preparation_has_dropped_its_leaks(public_data):
    folder = public_data / "cohorts"
    files = {"data": folder / "nhefs.csv.gz", "labels": folder / "nhefs_codebook.csv"}
    options = {"outcome": "death", "missing": ["diabetes=2"], "large_odds": False}
    job = KIND.job(options, files={slot: Source.at(path) for slot, path in files.items()})
    result = run_here(KIND.stages(job))
    assert {"n": 1629, "n_cases": 318, "converged": True}.items() <= result.summary.items()
    assert (
        result.tables["preparation"]
        .set_index("column")["detail"]["diabetes"]
        .startswith("a code for missing in 791 rows")
    )
    age = result.tables["members"].set_index("label").loc["AGE IN 1971"]
    assert (age["role"], np.sign(age["effect"])) == ("found", 1)
