"""A table gives the same values however it was saved."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from posterity.cohorts.columns import Reading, read_column
from posterity.errors import InputError
from posterity.scans import read_p_values
from posterity.tables.formats import text

CLEAN = "id,p,n\ncafé,0.012,1200\nrs2,3.5e-8,25000\nrs3,NA,300\nrs4,1,80\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FRAME = pd.read_csv(io.StringIO(CLEAN))

SAVED_FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "one space": CLEAN.replace(",", " "),
    "aligned": " " + CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": SEMICOLONS,
    "points for thousands": SEMICOLONS.replace("1200", "1.200").replace("25000", "25.000"),
    "commas for thousands": CLEAN.replace("1200", '"1,200"').replace("25000", '"25,000"'),
    "spaces for thousands": CLEAN.replace("25000", "25\u202f000"),
    "typographic minus": CLEAN.replace("e-8", "E−08"),
    "capitals": CLEAN.replace("id,p,n", "ID,P-Value,N"),
    "no last line break": CLEAN.rstrip(),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bgzip": gzip.compress(CLEAN[:20].encode()) + gzip.compress(CLEAN[20:].encode()),
    "blank rows": "\n" + CLEAN.replace("\nrs3", "\n\n  \n,,\nrs3") + ",,\n\n",
    "title": "Results of the scan\n\n" + CLEAN,
    "padded title": "Results of the scan,,\n,,\n" + CLEAN,
    "title as wide as the table": "Scan, second wave, final\n" + CLEAN,
    "comments": "##MASKS=<a,b,c>\n" + CLEAN,
    "excel's separator line": "sep=;\n" + SEMICOLONS,
    "units": CLEAN.replace("n\n", "n\n,-,(people)\n", 1),
    "separators at the ends": CLEAN.replace("\n", ",\n"),
    "separators at the rows' ends": CLEAN.replace("\n", ",\n").replace("n,\n", "n\n", 1),
    "write.csv": CLEAN.replace("id,", '"",'),
    "write.table": CLEAN.replace("id,", "").replace(",", " "),
    "spreadsheet error": CLEAN.replace("NA", "#DIV/0!"),
    "parquet": FRAME.to_parquet(),
    "parquet with row names": FRAME.set_index("id").rename_axis(None).to_parquet(),
}


@pytest.mark.parametrize("content", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_a_saved_form_gives_the_clean_values(table_of, content):
    table = table_of(content)
    tests = read_p_values(table, also=[table.find("n")])
    assert list(tests.ids) == ["café", "rs2", "rs3", "rs4"]
    np.testing.assert_allclose(np.exp(tests.log_p), [0.012, 3.5e-8, np.nan, 1], rtol=1e-14)
    assert list(tests.cells.numbers(table.find("n"))) == [1200, 25000, 300, 80]


@pytest.mark.parametrize(
    "content",
    [
        "p\n0.05\n0.125\n1\n",
        "p\n0,05\n0,125\n1\n",
        "P value\n0.05\n0.125\n1\n",
        "My scan\n\np\n0.05\n0.125\n1\n",
        "0.05\n0.125\n1\n",
        "0,05\n0,125\n1\n",
    ],
)
def test_a_single_column_needs_no_header_and_may_have_decimal_commas(table_of, content):
    np.testing.assert_allclose(np.exp(read_p_values(table_of(content)).log_p), [0.05, 0.125, 1])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(
        st.tuples(st.from_regex(r'g[a-z,;"| \n]{0,6}x', fullmatch=True), st.floats(1e-300, 1)),
        min_size=2,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_the_csv_module_writes_is_read_back(table_of, rows, separator, quoting):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting).writerows([("id", "p"), *rows])
    tests = read_p_values(table_of(file.getvalue()))
    assert list(tests.ids) == [name for name, _ in rows]
    np.testing.assert_allclose(tests.log_p, np.log([p for _, p in rows]))


def test_a_row_is_blank_only_if_all_its_cells_are(table_of):
    table = table_of("id,p,note\na,0.5,x\n,,\n,,y\nb,0.1,z\n")
    assert list(table.read(["p"]).lines) == [2, 4, 5]


def test_rows_and_line_numbers_carry_across_blocks(table_of, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_LENGTH", 50)
    rows = [f'"gene\n{i}",0.5\n' + "\n" * (i == 10) for i in range(40)]
    table = table_of("id,p\n" + "".join(rows))
    assert list(read_p_values(table).ids) == [f"gene\n{i}" for i in range(40)]
    assert table.read(["p"]).place(39) == "line 42 of scan.csv"


def test_every_choice_of_columns_has_the_same_rows(table_of):
    table = table_of("a,b\n1,\n,\n,2\n3,4\n")
    np.testing.assert_array_equal(table.read(["a"]).numbers("a"), [1, np.nan, 3])
    np.testing.assert_array_equal(table.read(["b"]).numbers("b"), [np.nan, 2, 4])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "scan.csv is empty"),
        ("\n \n", "scan.csv is empty"),
        ("id,p\n", "has a header but no rows"),
        (CLEAN[:-6], r"Line 5 of scan.csv has 1 cell, but .* 3 columns. The file may be cut short"),
        ("id,p,n\nrs1,0.5", r"Line 2 of scan.csv has 2 cells, but the table has 3 columns"),
        (CLEAN.replace("rs3", "rs3,x"), "Line 4 of scan.csv has 4 cells.*needs quotes"),
        (CLEAN.replace(",300", ',"300'), "A quote opens on line 4 of scan.csv"),
        (CLEAN + "Total,,26580\n", "Line 6 of scan.csv looks like a row of totals"),
        (gzip.compress(CLEAN.encode())[:-12], "scan.csv is cut short"),
        (b"\x1f\x8b" + bytes(range(60)), "scan.csv is damaged"),
        (FRAME.to_parquet()[:-20], "Parquet file that is cut short"),
        (b"PK\x03\x04" + bytes(range(60)), "zip archive that is cut short"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(60)), "is not a table that Posterity reads"),
        ("id,p,p\na,0.1,0.2\n", r"'p \(column 2\)' and 'p \(column 3\)'"),
        ("id,p,pvalue\na,0.1,0.2\n", "has columns 'p' and 'pvalue': name the one to use"),
        ("id,padj\na,0.1\n", "no column of P-values.*its columns are 'id', 'padj'"),
        ("id,p\na,NA\n", "holds no P-values"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause_and_the_place(table_of, content, message):
    with pytest.raises(InputError, match=message):
        read_p_values(table_of(content))


def test_a_number_that_could_be_read_two_ways_is_refused(table_of):
    cells = table_of("id;n\na;1,234\nb;56\n").read(["n"])
    for read in (lambda: cells.numbers("n"), lambda: read_column(cells, Reading(), None)):
        with pytest.raises(InputError, match=r"line 2 of scan.csv holds '1,234'.*or thousands"):
            read()


def test_an_endless_line_is_refused(table_of):
    with pytest.raises(InputError, match="line longer than the limit"):
        table_of(gzip.compress(b"p" * 20_000_000, compresslevel=1))


def test_an_archive_that_unpacks_past_the_limit_is_refused(table_of, monkeypatch):
    monkeypatch.setattr(text, "MOST_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="holds more than the limit"):
        table_of(gzip.compress(b"p\n" + b"0.5\n" * 2**19, compresslevel=1)).read()


def test_a_column_is_found_in_any_case_and_a_slip_gets_a_suggestion(table_of):
    table = table_of("Age,weight\n1,2\n")
    assert table.find("AGE") == "Age"
    with pytest.raises(InputError, match=r"no column 'wieght'. Did you mean 'weight'"):
        table.find("wieght")


@pytest.mark.parametrize(
    "codes",
    [
        ["I10", "E11", "NA"],
        ["I10", "E11", "250", "J45"],
        ["I10", "E11", "J45", "K21", "250", "401"],
    ],
)
def test_a_first_row_of_words_is_not_taken_for_the_header(table_of, codes):
    table = table_of("sex,code\n" + "".join(f"female,{code}\n" for code in codes))
    assert list(table.columns) == ["sex", "code"]
    assert table.read().n_rows == len(codes)
