import csv
import math
import zipfile
from decimal import Decimal
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from posterity.errors import InputError
from posterity.scans import read_p_values
from posterity.tables import Source, open_table
from posterity.tables.writing import write_table

LOG10_P = [math.log10(7.01647) - 641, math.log10(0.03), None]
RESULT = pa.table({"id": ["=1+1", "rs2", "rs3"], "log10_p": LOG10_P, "q": [0.0, 0.045, None]})
LOGARITHMS = {"p": "log10_p"}
OWN = "ID;P;beta;code;note\n=1+1;7,01647e-641;-0,5;007;@x\nrs2;0,03;1,25;008;\nrs3;NA;NA;009;+-?\n"


@pytest.mark.parametrize("with_own", [False, True])
@pytest.mark.parametrize("file_format", ["csv", "tsv", "parquet", "xlsx"])
def test_a_p_value_below_any_float_survives_the_round_trip(
    tmp_path, table_of, file_format, with_own
):
    path = tmp_path / "out"
    write_table(
        RESULT, path, file_format, own=table_of(OWN) if with_own else None, logarithms=LOGARITHMS
    )
    for role in ("p", "log10_p"):
        again = read_p_values(open_table(Source.at(path)), chosen={role: role})
        np.testing.assert_allclose(again.log_p / math.log(10), np.array(LOG10_P, float), rtol=1e-9)


def test_the_users_columns_follow_ours_as_numbers_unless_a_float_would_change_them(
    tmp_path, table_of
):
    write_table(RESULT, tmp_path / "out", "parquet", own=table_of(OWN), logarithms=LOGARITHMS)
    written = pq.read_table(tmp_path / "out").to_pydict()
    assert list(written) == ["id", "log10_p", "q", "P", "beta", "code", "note"]
    assert written["beta"] == [-0.5, 1.25, None]
    assert written["code"] == ["007", "008", "009"]


def test_parquet_has_only_the_encodings_that_every_reader_knows(tmp_path):
    table = RESULT.append_column("position", pa.array([248_956_422, None, 10_583]))
    write_table(table, tmp_path / "out", "parquet")
    columns = pq.read_metadata(tmp_path / "out").row_group(0).to_dict()["columns"]
    assert {name for column in columns for name in column["encodings"]} == {"PLAIN", "RLE"}


def test_text_is_never_a_formula_in_csv(tmp_path, table_of):
    table = RESULT.append_column("=members", pa.array([["@a", "b"], [], None]))
    write_table(table, tmp_path / "out", "csv", own=table_of(OWN))
    first, _, last = csv.DictReader((tmp_path / "out").read_text().splitlines())
    assert (first["id"], first["'=members"], first["note"]) == ("'=1+1", "'@a; b", "'@x")
    assert (first["beta"], last["note"]) == ("-0.5", "+-?")


def test_text_is_never_a_formula_in_a_workbook(tmp_path):
    write_table(RESULT, tmp_path / "out.xlsx", "xlsx", logarithms=LOGARITHMS)
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_table_with_no_rows_keeps_its_header(tmp_path):
    write_table(RESULT.slice(0, 0), tmp_path / "out", "csv", logarithms=LOGARITHMS)
    assert (tmp_path / "out").read_text() == '"id","p","log10_p","q"\n'


def test_a_table_too_long_for_excel_is_refused(tmp_path):
    with pytest.raises(InputError, match="Excel holds 1,048,575 rows"):
        write_table(pa.table({"x": np.zeros(2**20)}), tmp_path / "out", "xlsx")


def test_a_lone_equals_sign_is_no_formula(tmp_path):
    write_table(pa.table({"relation": ["=", "<", "=A1"]}), tmp_path / "out", "csv")
    assert (tmp_path / "out").read_text().split() == ['"relation"', '"="', '"<"', '"\'=A1"']


def test_a_workbook_holds_numbers_where_a_number_can_and_text_where_it_cannot(tmp_path):
    table = pa.table({"log10_p": [-640.0, -2.0], "q": [0.0, 0.25], "log10_q": [-639.0, -0.60206]})
    logarithms = {"p": "log10_p", "q": "log10_q"}
    write_table(table, tmp_path / "out.xlsx", "xlsx", logarithms=logarithms)
    _, tiny, usual = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert [Decimal(cell).adjusted() for cell in tiny[::2]] == [-640, -639]
    assert usual[::2] == (0.01, 0.25)
    write_table(table, tmp_path / "out", "csv", logarithms=logarithms)
    rows = csv.DictReader((tmp_path / "out").read_text().splitlines())
    assert [Decimal(row["q"]) for row in rows] == [Decimal("1e-639"), Decimal("0.25")]


def test_a_cell_too_long_for_excel_is_refused_and_not_cut(tmp_path):
    with pytest.raises(InputError, match=r"32,767 characters .* row 2 of 'note'"):
        write_table(pa.table({"note": ["", "x" * 32_768]}), tmp_path / "out.xlsx", "xlsx")


def test_a_sheet_may_be_larger_than_a_plain_zip_allows(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    write_table(pa.table({"x": range(100)}), tmp_path / "out.xlsx", "xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A101"].value == 99


def test_a_workbook_keeps_awkward_text_and_every_sort_of_cell(tmp_path):
    texts = [" a & <b> ", "line\nbreak\r\x01", "_x0041_", "β😀", None]
    columns = {
        "a&b": texts,
        "x": [1.5e-300, math.inf, None, -2, 0],
        "is": [True, False, None] + [True] * 2,
    }
    wide = {f"c{n}": [n] * 5 for n in range(800)}
    write_table(pa.table(columns | wide), tmp_path / "out.xlsx", "xlsx")

    header, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.values
    assert header == (*columns, *wide)
    assert [row[1:3] for row in rows[:3]] == [(1.5e-300, True), ("#NUM!", False), (None, None)]
    assert rows[-1][3:] == tuple(range(800))
    unescaped = pd.read_excel(tmp_path / "out.xlsx", engine="calamine", keep_default_na=False)
    assert [text or None for text in unescaped["a&b"]] == texts


@pytest.mark.parametrize("bytes_kept", [0, 2**29])
@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx"])
def test_a_last_row_settles_what_its_column_is(
    tmp_path, table_of, monkeypatch, file_format, bytes_kept
):
    monkeypatch.setattr("posterity.tables.formats.text._BLOCK_LENGTH", 200)
    monkeypatch.setattr("posterity.tables.own_columns._MOST_BYTES_KEPT", bytes_kept)
    codes, ids = [*["1.10"] * 199, "V58"], [f"rs{row}" for row in range(200)]
    own = pd.DataFrame({"ID": [*ids[:-1], "other"], "code": codes, "x": np.arange(200) / 8})
    is_wanted = np.arange(200) % 2 == 1

    path, table = tmp_path / f"out.{file_format}", table_of(own.to_csv(index=False))
    write_table(pa.table({"id": ids}), path, file_format, own=table, only=is_wanted)

    excel = partial(pd.read_excel, engine="openpyxl")
    read = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": excel}[file_format]
    assert read(path).to_dict("list") == own.assign(id=ids)[is_wanted].to_dict("list")


def test_the_number_beside_a_logarithm_has_six_digits_at_any_size(tmp_path):
    logs = np.random.default_rng(0).uniform(-40, 12, 2000)
    write_table(pa.table({"log10_p": logs}), tmp_path / "out", "csv", logarithms=LOGARITHMS)
    rows = csv.DictReader((tmp_path / "out").read_text().splitlines())
    assert [Decimal(row["p"]) for row in rows] == [Decimal(f"{10**log:.5e}") for log in logs]


def test_a_workbook_keeps_every_digit_of_a_long_id(tmp_path):
    write_table(pa.table({"sample": [2**62 + 1, None, 7]}), tmp_path / "out.xlsx", "xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]
    assert [cell.value for cell in cells] == ["sample", "4611686018427387905", None, 7]


def test_a_control_character_does_not_make_an_escape_of_the_text_before_it(tmp_path):
    write_table(pa.table({"note": ["_x0041\x01"]}), tmp_path / "out.xlsx", "xlsx")
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value
    assert openpyxl.utils.escape.unescape(written) == "_x0041\x01"


def test_a_column_of_bytes_is_refused_by_name(tmp_path):
    pq.write_table(pa.table({"digest": [b"\xff"] * 3}), tmp_path / "own")
    with pytest.raises(InputError, match="'digest' holds bytes"):
        write_table(RESULT, tmp_path / "out", "csv", own=open_table(Source.at(tmp_path / "own")))
