"""Columns that other programs spell in their own ways."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from posterity import InputError
from posterity.cohorts.columns import Choices, Reading, read_column
from posterity.methods.doublethink import doublethink
from posterity.tables import Source, open_table
from posterity.tables.dates import read_dates
from posterity.tables.table import FrameTable

SAMPLES = Path(__file__).parents[1] / "tables" / "samples"


def column_of(name, cells, **reading):
    return read_column(FrameTable(pd.DataFrame({name: cells})).read(), Reading(**reading), None)


def test_statas_lettered_codes_are_missing():
    path = SAMPLES / "stata_dot_a.csv"
    found, expected = (
        doublethink(table, outcome="y").variables
        for table in (path, pd.read_csv(path, na_values=[".a", ".b"]))
    )
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize("declared", [None, "number", "factor"])
def test_a_lettered_code_is_missing_whatever_the_type(declared):
    column = column_of("x", ["1", ".a", "2", ".Z"], type=declared)
    assert list(column.is_missing) == [False, True, False, True]


def test_several_answers_in_a_cell_give_a_flag_for_each_code():
    path = SAMPLES / "ukb_multichoice.csv"
    column = read_column(open_table(Source.at(path)).read(["p6148_i0"]), Reading(), None)
    expected = pd.read_csv(path)["p6148_i0"].str.get_dummies("|").astype(bool)
    assert isinstance(column, Choices)
    pd.testing.assert_frame_equal(pd.DataFrame(column.flags()), expected)


def test_the_one_answer_that_matters_is_the_discovery():
    result = doublethink(SAMPLES / "ukb_multichoice.csv", outcome="y")
    assert result.discoveries["discovery"].tolist() == ["p6148_i0"]
    assert result.discoveries["members"][0][0] == "p6148_i0:2"


def test_one_answer_among_several_can_give_the_outcome_away():
    table = pd.read_csv(SAMPLES / "ukb_multichoice.csv")
    table["y"] = table["p6148_i0"].str.contains("4")
    with pytest.raises(InputError, match=r"'p6148_i0' .* gives away"):
        doublethink(table, outcome="y")


@pytest.mark.parametrize("cells", [["0|0", "0|1", "1|0", "1|1"], ["a|1", "b|2", "c|3", "d|4"]])
def test_genotypes_and_ids_are_not_several_answers(cells):
    assert not isinstance(column_of("x", cells), Choices)


@pytest.mark.parametrize("name", ["visit_date", "DOB", "admitDate"])
def test_a_spreadsheets_numbers_for_days_are_dates(name):
    values = column_of(name, ["43861", "NA", "25569.5"]).values
    assert list(np.datetime_as_string(values, "D")) == ["2020-01-31", "NaT", "1970-01-01"]
    assert column_of(name, ["43861"], type="number").values[0] == 43861


@pytest.mark.parametrize("name", ["income", "days_since_index_date", "candidate_votes"])
def test_other_numbers_of_that_size_are_measurements(name):
    assert column_of(name, ["43861", "25569"]).values[0] == 43861


def test_a_year_of_two_digits_is_read_as_excel_reads_it_on_any_day():
    days = read_dates(pd.Index(["31/12/29", "01/01/30", "15/06/65"]), "day-first")
    assert list(map(str, days)) == ["2029-12-31", "1930-01-01", "1965-06-15"]
