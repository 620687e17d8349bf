"""A long table of diagnoses becomes flags."""

import datetime

import numpy as np
import pandas as pd
import pytest

from posterity import InputError
from posterity.tables.formats import text
from tests.core.doublethink.cases import as_published, small_cohort

DEADLINE = "2015-06-20"


@pytest.fixture
def people():
    return small_cohort(300)[["weight", "y"]].assign(eid=np.arange(300) + 1000)


@pytest.fixture
def records():
    rng = np.random.default_rng(2)
    return pd.DataFrame(
        {
            "eid": rng.integers(1000, 1300, 500),
            "code": rng.choice(["I10", "E11.9", "E11.2"], 500),
            "date": pd.Timestamp(DEADLINE) + pd.to_timedelta(rng.integers(-20, 20, 500) * 500, "D"),
        }
    ).query("date < '2024'")


def pivoted(people, records):
    flags = pd.crosstab(records["eid"], records["code"]).gt(0).add_prefix("diagnosis:")
    return people.join(flags.reindex(people["eid"], fill_value=False), on="eid")


def assert_flags_are(result, people, records):
    expected = as_published(pivoted(people, records), "y")
    pd.testing.assert_frame_equal(result.variables, expected.variables)


def test_each_record_is_used_or_counted(people, records):
    strays = pd.DataFrame({"eid": [1, 1000, 1000], "code": ["I10", None, "I10"], "date": pd.NaT})
    given = pd.concat([records, strays])
    result = as_published(people, "y", diagnoses=given, before=datetime.date(2015, 6, 20))

    early = records[records["date"] < DEADLINE]
    assert (records["date"] == DEADLINE).any()
    assert_flags_are(result, people, early)
    assert result.preparation["detail"].iloc[-1] == (
        f"{len(early)} used; {len(records) - len(early)} not before {DEADLINE}; "
        "1 whose id is not in the table; 1 with no code; 1 with no date"
    )
    assert "Passed over 1 diagnosis with no date." in result.warnings


def test_each_person_may_have_a_date_of_their_own(people, records):
    starts = pd.Series(pd.date_range("2000-01-01", periods=300, freq="20D")).mask(people.index == 4)
    outcomes = people[["eid", "y"]].assign(start=starts.dt.strftime("%d/%m/%Y"))[::-1]
    result = as_published(
        people.drop(columns="y"), "y", outcomes=outcomes, diagnoses=records, before="start"
    )
    early = records[records["date"] < starts[records["eid"] - 1000].to_numpy()]
    assert_flags_are(result, people.drop(index=4), early)
    assert result.excluded_rows["reason"].tolist() == ["no date in start"]


def test_codes_are_shortened_and_named_like_columns(people, records):
    options = {"diagnoses": records[["eid", "code"]], "code_length": 3}
    result = as_published(people, "y", exclude=["I10"], group=[["E11", "weight"]], **options)
    assert_flags_are(result, people, records.query("code != 'I10'").assign(code="E11"))
    assert ["weight", "diagnosis:E11"] in result.groups["members"].tolist()


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y 10:30", "%d%b%Y", "%Y%m%d", "%B %d, %Y"],
)
def test_dates_in_any_spelling_and_any_batch(people, records, tmp_path, monkeypatch, spelling):
    # The dates that show which part is the day come last.
    ordered = records.sort_values("date", key=lambda dates: dates.dt.day)
    ordered.to_csv(tmp_path / "hes.csv", index=False, date_format=spelling)
    monkeypatch.setattr(text, "_BLOCK_LENGTH", 2000)
    result = as_published(people, "y", diagnoses=tmp_path / "hes.csv", before="20 June 2015")
    assert_flags_are(result, people, records[records["date"] < DEADLINE])


def test_a_date_with_two_readings_is_refused_until_it_is_settled(people, records):
    records["date"] = np.where(records["eid"] % 2, "01/02/2024", "02/01/2024")
    with pytest.raises(InputError, match=r"row 1 of diagnoses .* month first\. Give date_order"):
        as_published(people, "y", diagnoses=records, before="2024-01-15")
    for order, early in (("day-first", "02/01/2024"), ("month-first", "01/02/2024")):
        result = as_published(people, "y", diagnoses=records, before="2024-01-15", date_order=order)
        assert_flags_are(result, people, records[records["date"] == early])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {}, "Which diagnoses in diagnoses count"),
        ({}, {"before": "01/02/2024"}, "could be day first or month first"),
        ({}, {"before": "2024"}, "neither a date, such as 2020-03-01, nor one column"),
        ({"date": "soon"}, {"before": DEADLINE}, "'soon', which is not a date"),
        ({"eid": 1}, {"before": DEADLINE}, "No id in diagnoses"),
        ({}, {"diagnosis_column": {"icd": "code"}}, "'icd' is not a role"),
        ({}, {"before": DEADLINE, "diagnosis_column": {"date": ""}}, "no column of dates"),
    ],
)
def test_bad_diagnoses_are_named(people, records, change, options, message):
    with pytest.raises(InputError, match=message):
        as_published(people, "y", diagnoses=records.assign(**change), **options)


def test_uk_biobanks_stand_ins_for_a_date_are_no_date(people, records):
    dates = pd.to_datetime(["1900-01-01", "1909-09-09", "1902-02-02"])  # the last: at birth
    special = pd.DataFrame({"eid": [1000, 1001, 1002], "code": "I10", "date": dates})
    early = records[(records["date"] < DEADLINE) & (records["eid"] > 1002)]
    result = as_published(people, "y", diagnoses=pd.concat([early, special]), before=DEADLINE)
    assert_flags_are(result, people, pd.concat([early, special[2:]]))
    assert "Passed over 2 diagnoses with no date." in result.warnings


def test_a_stand_in_is_nobodys_deadline(people, records):
    starts = ["2037-07-07", "1900-01-01", *[DEADLINE] * 298]
    result = as_published(people.assign(start=starts), "y", diagnoses=records, before="start")
    assert result.excluded_rows["reason"].tolist() == ["no date in start"] * 2
