"""What a user may say about columns: types, codes for missing, labels, exclusions and visits."""

import numpy as np
import pandas as pd
import pytest

from posterity import InputError
from tests.core.doublethink.cases import as_published, small_cohort

LEVELS = {"current": 10, "never": 2, "past": 3}


@pytest.fixture
def table():
    return small_cohort(300)


@pytest.fixture
def write(tmp_path):
    def write_file(text):
        (tmp_path / "list.csv").write_text(text, "utf-8")
        return tmp_path / "list.csv"

    return write_file


def evidence(result):
    return result.variables[["pip", "effect"]].to_numpy()


@pytest.mark.parametrize(
    "missing",
    [
        {"weight": [0, 999], "*": -9, "sex": "Unknown"},
        ["weight=0", "Weight=999.0", "weight=-9", "y=-9", "sex=unknown"],
    ],
)
def test_codes_for_missing_are_missing(table, tmp_path, missing):
    coded, blank = table.copy(), table.copy()
    for row, (column, code) in enumerate(
        [("weight", 0), ("weight", 999), ("weight", -9), ("y", -9), ("sex", "Unknown")]
    ):
        coded.loc[row, column] = code
        blank[column] = blank[column].mask(blank.index == row)
    coded.to_csv(tmp_path / "coded.csv")
    expected = evidence(as_published(blank, "y"))
    for given in (coded, coded.astype({"sex": "category"}), tmp_path / "coded.csv"):
        np.testing.assert_allclose(evidence(as_published(given, "y", missing=missing)), expected)


def test_a_word_among_numbers_may_be_a_code(table):
    table["weight"] = table["weight"].astype(object).mask(table.index == 7, "refused")
    with pytest.raises(InputError, match="row 8 of the table holds 'refused'"):
        as_published(table, "y")
    steps = as_published(table, "y", missing={"weight": "refused"}).preparation
    assert steps["detail"][0].startswith("a code for missing in 1 row; missing in 1 row, filled")


@pytest.mark.parametrize(
    "types",
    [
        '"weight","double"\n"smoking","factor"\n',
        "Our types;\n;\ncolumn;type\nSmoking;Categorical\n",
        "Path,FieldID,Field,ValueType\nLifestyle,smoking,Smoking status,Categorical single\n",
        ",0\nweight,float64\nsmoking,category\n",
        {"smoking": "factor"},
        pd.DataFrame({"name": ["smoking"], "type": ["factor"]}),
    ],
)
def test_numbers_may_be_declared_a_factor(table, write, types):
    coded = table.assign(smoking=table["smoking"].map(LEVELS))
    result = as_published(coded, "y", types=write(types) if isinstance(types, str) else types)
    assert result.variables["variable"][3:6].tolist() == ["smoking:2", "smoking:3", "smoking:10"]
    as_words = as_published(table, "y").variables["pip"][[4, 5, 3]]
    np.testing.assert_allclose(result.variables["pip"][3:6], as_words, rtol=1e-6)


def test_negative_levels_are_missing_on_request(table):
    table["smoking"] = table["smoking"].map(LEVELS).mask(table.index < 9, -3)
    kept = as_published(table, "y", factor=["smoking"])
    assert "smoking:-3" in kept.variables["variable"].tolist()
    dropped = as_published(table, "y", factor=["smoking"], negative_missing=True)
    assert dropped.preparation["detail"][3] == (
        'negative levels taken as missing: -3; missing in 9 rows, filled with "no"'
    )
    assert dropped.variables["variable"][2:4].tolist() == ["noise", "smoking:2"]


@pytest.mark.parametrize(
    "spelling", ["{}-{}.{}", "f.{}.{}.{}", "p{}_i{}_a{}", "n_{}_{}_{}", "X{}.{}.{}", "a_f{}_{}_{}"]
)
def test_only_a_fields_first_visit_is_tested(table, spelling):
    measures = [(21001, 2, 0), (21001, 1, 0), (22009, 0, 1), (22009, 0, 2)]
    later, first, *components = names = [spelling.format(*measure) for measure in measures]
    rng = np.random.default_rng(1)
    table = table[["y"]].assign(**{name: rng.normal(size=300) for name in names})

    def tested(**options):
        return as_published(table, "y", **options).variables["variable"].tolist()

    assert tested() == [first, *components]
    assert tested(all_instances=True) == names
    assert tested(exclude=[first]) == tested(exclude=["21001"]) == components
    assert tested(exclude=["22009-0.1"]) == [first, components[1]]
    steps = as_published(table, "y", force=["p21001"], labels={21001: "BMI"}).preparation[1:3]
    assert steps[["column", "action", "label"]].to_numpy().tolist() == [
        [later, "dropped", "BMI"],
        [first, "forced", "BMI"],
    ]


def test_labels_reach_the_variables(table, write):
    labels = write('Variable name,Description\nsex,"Sex, at birth"\nweight,Weight\nage,Age\n')
    variables = as_published(table, "y", labels=labels).variables.set_index("variable")
    assert variables["label"].dropna().to_dict() == {
        "weight": "Weight",
        "sex:M": "Sex, at birth: M",
    }


@pytest.mark.parametrize(
    "listed",
    [
        "waist size\nnoise\n",
        "waist size,noise",
        "column\nWaist size\n\nnoise\ny\n",
        '"","x"\n"1","waist size"\n"2","noise"\n',
    ],
)
def test_a_list_of_columns_to_exclude(table, write, listed):
    table = table.rename(columns={"waist": "waist size"})
    result = as_published(table, "y", exclude_columns=write(listed))
    assert result.preparation.query("action == 'excluded'")["column"].tolist() == [
        "waist size",
        "noise",
    ]
    assert not result.warnings


@pytest.mark.parametrize(
    "listed",
    ["3\n5\n", "eid\n3\n5", "Withdrawn,\nwhy,EID\nleft,3\ndied,5\n", "#FID IID\n1 3\n1 5\n"],
)
def test_a_list_of_ids_to_exclude(table, write, listed):
    result = as_published(table.assign(eid=table.index), "y", exclude_rows=write(listed))
    assert result.excluded_rows["id"].tolist() == ["3", "5"]
    assert result.warnings == ("Left out 2 rows: listed in list.csv.",)


def test_a_slip_in_a_list_is_named(table, write):
    slipped = as_published(table, "y", exclude_columns=["noise", "wiast"])
    assert slipped.warnings == ("The table lacks 1 column of those in exclude_columns: wiast.",)
    with pytest.raises(InputError, match=r"line 2 of list\.csv holds 'factr', which is not a type"):
        as_published(table, "y", types=write("weight,double\nsex,factr\n"))
    with pytest.raises(InputError, match="labels names none of the columns"):
        as_published(table, "y", labels={"age": "Age"})
    with pytest.raises(InputError, match=r"'sex' on row 1 .* is not a number"):
        as_published(table, "y", types={"sex": "integer"})


@pytest.mark.parametrize(
    ("name", "written", "meant"),
    [
        ("1160-0.0", [-1, -3, 7], [np.nan, np.nan, 7]),  # coding 100291
        ("f.1289.0.0", [-1, -3, -10], [np.nan, np.nan, 0.5]),  # 100373
        ("845-0.0", [-1, -3, -2], [np.nan] * 3),  # 100306
        ("p864_i0", [-1, -3, -2], [np.nan, np.nan, 0]),  # 100307
        ("22644-0.0", [-1, 7, 7], [31, 7, 7]),  # 487
        ("p20410", [-121, -818, 7], [np.nan, np.nan, 7]),  # 513
        ("25756-2.0", [-999999, -1, -2], [np.nan, -1, -2]),  # 1317, and signed
        ("5084-0.0", [-1, -3, -2], [-1, -3, -2]),
        ("p1", [-1, -3, 7], [-1, -3, 7]),
    ],
)
def test_uk_biobanks_codes_are_not_measurements(table, name, written, meant):
    rest = np.random.default_rng(0).integers(5, 10, 297)
    field = as_published(table.assign(**{name: np.r_[written, rest]}), "y")
    plain = as_published(table.assign(x=np.r_[meant, rest]), "y")
    np.testing.assert_allclose(evidence(field), evidence(plain))
    assert field.preparation["detail"].str.contains("UK Biobank").any() == (written != meant)


def test_numbers_in_brackets_are_asked_about_and_not_dropped_as_text(table):
    sums = np.random.default_rng(0).normal(size=len(table))
    table["balance"] = [f"({-one:.2f})" if one < 0 else f"{one:.2f}" for one in sums]
    with pytest.raises(InputError, match=r"'\(0.13\)'.*write a minus sign"):
        as_published(table, "y")
