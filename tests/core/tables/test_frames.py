import numpy as np
import pandas as pd
import pytest

from posterity.cohorts.columns import Reading, read_column
from posterity.errors import InputError
from posterity.priors import EffectTable, OddsRatioTable
from posterity.tables import Source, read_prior


def column_of(table_of, cells):
    rows = "".join(f"{number}\t{cell}\n" for number, cell in enumerate(cells))
    return pd.Series(read_column(table_of("id\tx\n" + rows).read(["x"]), Reading(), None).values)


def test_numbers_may_be_missing_in_many_spellings(table_of):
    column = column_of(table_of, ["1.5", "", "NA", "-", ".", "12%"])
    np.testing.assert_array_equal(column, [1.5, np.nan, np.nan, np.nan, np.nan, 0.12])


def test_a_level_called_none_is_a_level(table_of):
    column = column_of(table_of, ["Some", "None", "NA"])
    assert list(column.cat.categories) == ["None", "Some"]
    assert list(column.isna()) == [False, False, True]


def test_words_differ_in_case_by_accident_and_genotypes_on_purpose(table_of):
    assert list(column_of(table_of, ["Yes", "yes", "Yes", "NO", "No", "No"])) == [
        *["Yes"] * 3,
        *["No"] * 3,
    ]
    assert list(column_of(table_of, ["AA", "Aa", "aa"])) == ["AA", "Aa", "aa"]


@pytest.mark.parametrize(
    "spelling", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%Y", "%B %d, %Y", "%F %T"]
)
def test_dates_are_known_in_any_spelling(table_of, spelling):
    days = pd.to_datetime(["2020-01-15", "2021-03-02"])
    column = column_of(table_of, [*days.strftime(spelling), ""])
    assert list(column[:2]) == list(days)
    assert column.isna()[2]


def test_a_slip_in_a_measurement_does_not_make_it_a_factor(table_of):
    with pytest.raises(InputError, match=r"'x' on line 32 of scan.csv holds 'about 40'"):
        column_of(table_of, [*range(30), "about 40"])


def test_a_factor_may_have_numbers_among_its_levels(table_of):
    assert list(column_of(table_of, ["0", "1", "2", "3+"]).cat.categories) == ["0", "1", "2", "3+"]


def prior_of(tmp_path, content):
    (tmp_path / "prior.csv").write_text(content)
    return read_prior(Source.at(tmp_path / "prior.csv"))


def test_a_prior_is_a_table_of_effects_or_of_odds_ratios(tmp_path):
    assert prior_of(tmp_path, "Effect;Weight\n0;9\n0,2;1\n") == EffectTable(
        effects=(0, 0.2), weights=(9, 1)
    )
    assert prior_of(tmp_path, "OR,weight,MAF\n1,9,0.3\n1.2,1,0.1\n") == OddsRatioTable(
        odds_ratios=(1, 1.2), weights=(9, 1), frequencies=(0.3, 0.1)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("effect,w\n0,1\n", "needs a column 'weight'"),
        ("effect,weight\n0,1\n1,-1\n", "line 3 of prior.csv holds '-1'"),
        ("effect,weight\n,1\n", "line 2 of prior.csv .* not an effect"),
        ("effect,weight\n0,0\n", "at least one weight"),
    ],
)
def test_a_bad_prior_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        prior_of(tmp_path, content)


def test_an_accent_makes_one_level_however_it_is_stored(table_of):
    column = column_of(table_of, ["Li\u00e8ge", "Lie\u0300ge", "Gent"])
    assert list(column.cat.categories) == ["Gent", "Li\u00e8ge"]
