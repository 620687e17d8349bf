import math

import mpmath
import numpy as np
import pyarrow as pa
import pytest

from posterity.errors import InputError
from posterity.numerics.log_p import parse_log_p
from posterity.numerics.numerals import MISSING_NUMBERS, without
from posterity.scans import read_p_values
from posterity.tables import Source, open_table

TINY = ["7.01647e-641", "1E-400", "1.8E-3796", "4.9e-324", "0." + "0" * 400 + "25", "120e-330"]


@pytest.mark.parametrize("typed", [*TINY, "0.03", ".5", "1"])
def test_a_p_value_of_any_smallness_keeps_its_logarithm(table_of, typed):
    expected = pytest.approx(float(mpmath.log(mpmath.mpf(typed))), rel=1e-14)
    assert parse_log_p(typed) == expected
    assert read_p_values(table_of(f"id,p\na,{typed}\n")).log_p[0] == expected


@pytest.mark.parametrize("typed", ["1.2", "-0.1", "-1e-400", "0", "nan", "inf", "small", ""])
def test_what_is_not_a_p_value_is_refused(typed):
    with pytest.raises(InputError, match="P-value"):
        parse_log_p(typed)


@pytest.mark.parametrize("cell", ["7.3", "-0.2", "-1e-400", "inf"])
def test_a_p_value_out_of_range_is_refused_with_its_line(table_of, cell):
    with pytest.raises(InputError, match=rf"'P' on line 5 of scan.csv holds '{cell}'.*\[0, 1\]"):
        read_p_values(table_of(f"A title\nid,P\na,0.1\n\nb,{cell}\n"))


def test_zeros_and_bounds_are_kept_at_their_largest_value(table_of):
    tests = read_p_values(table_of("id,p\na,0.3\nb,<2e-16\nc,0.000\nd,0\ne,< .001\n"))
    np.testing.assert_allclose(np.exp(tests.log_p), [0.3, 2e-16, 5e-4, 2.2250738585e-308, 1e-3])
    assert list(tests.is_bound) == [False, True, True, True, True]
    assert "4 P-values" in tests.warnings[0]
    assert "line 3 of scan.csv" in tests.warnings[0]


@pytest.mark.parametrize("cells", [("0.13", "7.3"), ("-0.13", "-7.3")])
def test_logarithms_are_read_with_or_without_their_minus(table_of, cells):
    tests = read_p_values(table_of("ID LOG10P\na {}\nb {}\n".format(*cells)))
    np.testing.assert_allclose(tests.log_p / math.log(10), [-0.13, -7.3])


def test_logarithms_of_both_signs_are_refused(table_of):
    with pytest.raises(InputError, match=r"line 4 .* the other sign"):
        read_p_values(table_of("id,log10_p\na,-1\nb,-2\nc,3\n"))


def test_covariates_and_missing_values_stay_in_place_with_their_reason(table_of):
    tests = read_p_values(table_of("SNP TEST P\nrs1 ADD 0.7\nrs1 AGE 0.001\nrs2 ADD NA\n"))
    np.testing.assert_allclose(np.exp(tests.log_p), [0.7, np.nan, np.nan])
    assert "covariate" in tests.left_out[1]
    assert tests.left_out[2] == "no P-value"


def test_a_row_without_a_name_goes_by_its_number(table_of):
    assert list(read_p_values(table_of("id,p\n007,0.1\n,0.2\n")).ids) == ["007", "2"]


@pytest.mark.parametrize(
    ("file", "column", "used"),
    [
        ("bolt_lmm.stats.gz", "P_BOLT_LMM", 5475),
        ("deseq2_results.write_csv.csv.gz", "pvalue", 2830),
        ("edger_qlf.write_csv2.csv", "PValue", 2437),
        ("limma_toptable.write_table.tsv.gz", "P.Value", 2437),
        ("metal_stderr.tbl", "P-value", 2495),
        ("plink19_covar_ci.assoc.logistic", "P", 600),
        ("plink2_log10.glm.linear", "LOG10_P", 600),
        ("saige_v1.txt", "p.value", 32),
    ],
)
def test_other_programs_files_give_their_raw_p_values(public_data, file, column, used):
    tests = read_p_values(open_table(Source.at(public_data / "formats" / file)))
    assert tests.columns[tests.roles.evidence[0]] == column
    assert np.isfinite(tests.log_p).sum() == used


def test_missing_cells_are_found_in_a_long_column_as_in_a_short_one():
    cells = [*sorted(MISSING_NUMBERS), None, "0.5", "1.", "DNA", "é", "1e-5"] * 300
    column = pa.chunked_array([pa.array(cells).slice(3), [""] * 5000])
    expected = [None if cell in MISSING_NUMBERS else cell for cell in column.to_pylist()]
    assert without(column, MISSING_NUMBERS).to_pylist() == expected
