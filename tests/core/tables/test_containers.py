"""Workbooks, Parquet, archives, and several files as one table."""

import gzip
import io
import struct
import zipfile
from dataclasses import replace
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from posterity.errors import InputError
from posterity.scans import read_p_values
from posterity.tables import Source, open_table
from posterity.tables.formats.archives import pack

ROWS = [["My scan"], [], ["id", "p"], [7, 0.012], ["rs2", "1e-400"], ["rs3", "0,5"], ["rs4", 1]]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def archive(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def bgzip_block(text):
    """A gzip member whose extra field BC gives its length less one (SAM specification, 4.1)."""
    body = gzip.compress(text)[10:]
    header = struct.pack("<4BI2BH2sHH", 31, 139, 8, 4, 0, 0, 255, 6, b"BC", 2, len(body) + 17)
    return header + body


def test_a_workbook_gives_its_only_filled_sheet(table_of):
    tests = read_p_values(table_of(workbook(scan=ROWS)))
    assert list(tests.ids) == ["7", "rs2", "rs3", "rs4"]
    np.testing.assert_allclose(tests.log_p / np.log(10), [np.log10(0.012), -400, np.log10(0.5), 0])
    assert tests.cells.place(0) == "line 4 of scan.csv"


def test_one_of_several_sheets_must_be_named(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook(notes=[["a", "b"], [1, 2]], scan=ROWS))
    source = Source.at(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match=r"sheets 'notes', 'scan'. Name one with the option sheet"):
        open_table(source)
    assert open_table(replace(source, sheet="SCAN")).columns == ("id", "p")
    with pytest.raises(InputError, match=r"no sheet 'scans'. Did you mean 'scan'"):
        open_table(replace(source, sheet="scans"))


def test_a_small_workbook_with_one_far_cell_is_refused_before_it_is_laid_out(table_of):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "p", 0.5
    book.save(file := io.BytesIO())
    with pytest.raises(InputError, match="larger than the limit for a workbook"):
        table_of(file.getvalue())


def test_an_archive_is_one_table_whatever_the_order_of_each_files_columns(table_of):
    table = table_of(
        archive(
            **{
                "README.txt": "About these files",
                "chr1.tsv": "id\tp\nrs1\t0.1\n",
                "chr2.tsv.gz": gzip.compress(b"p\tid\n0.2\trs2\n0.3\trs3\n"),
                "chr3.tsv": "id\tp\n",
                "__MACOSX/._chr1.tsv": b"\0\1",
            }
        )
    )
    tests = read_p_values(table)
    assert list(tests.ids) == ["rs1", "rs2", "rs3"]
    assert [tests.cells.place(row) for row in (0, 2)] == [
        "line 2 of chr1.tsv",
        "line 3 of chr2.tsv.gz",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (archive(a="id,p\nx,0.1\n", b="id,pval\ny,0.1\n"), "b and a cannot be one table"),
        (archive(a="id,p\nx,0.1\n", b="id,p\ny,7\n"), "line 2 of b holds '7'"),
        (archive(inner=archive(a="p\n0.1\n")), "an archive inside an archive"),
        (archive(README="Nothing"), "holds no table"),
        (archive(a="p\n0.1\n")[:-30], "cut short or damaged"),
        (workbook(), "is empty"),
    ],
)
def test_a_bad_container_is_refused(table_of, content, message):
    with pytest.raises(InputError, match=message):
        read_p_values(table_of(content))


def test_packing_the_same_files_gives_the_same_bytes(tmp_path):
    files = [tmp_path / "chr1", tmp_path / "chr2"]
    for file in files:
        file.write_text("p\n0.5\n")
    pack(files, tmp_path / "first.zip")
    files[0].touch()
    pack(files, tmp_path / "second.zip")
    assert (tmp_path / "first.zip").read_bytes() == (tmp_path / "second.zip").read_bytes()
    with pytest.raises(InputError, match="given twice"):
        pack([files[0], files[0]], tmp_path / "third.zip")


@pytest.mark.parametrize("wrap", [bytes, lambda packed: archive(chr1=packed)])
def test_a_bgzip_file_that_stops_between_blocks_is_refused(table_of, wrap):
    first_block = bgzip_block(b"id,p\na,0.1\n")
    whole = first_block + bgzip_block(b"b,0.2\n") + bgzip_block(b"")
    assert table_of(wrap(whole)).read().n_rows == 2
    with pytest.raises(InputError, match="cut short"):
        table_of(wrap(first_block)).read()


def test_a_formula_that_was_never_calculated_is_not_zero_or_missing(table_of):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["p", 0.5, "=1/4"])
        sheet.write_column(0, 1, ["known", 0.5])
        sheet.write_formula(2, 1, "=1/4", None, 0.25)
    for content in (file.getvalue(), workbook(scan=[["p"], [0.5], ["=1/4"]])):
        with pytest.raises(InputError, match=r"line 3 .* 'a formula not yet calculated'"):
            read_p_values(table_of(content))
    assert table_of(file.getvalue()).read().numbers("known").tolist() == [0.5, 0.25]


def test_a_workbooks_long_id_has_no_decimals(table_of):
    table = table_of(workbook(scan=[["id", "p"], [1234567890123450, 0.5]]))
    assert list(read_p_values(table).ids) == ["1234567890123450"]


@pytest.mark.parametrize(
    ("column", "log10_p"),
    [
        (pa.array([0, 0.5], pa.float32()), -149 * np.log10(2)),
        (pa.array([Decimal(0), Decimal("0.5")], pa.decimal128(7, 6)), -6),
        (pa.array([b"1e-400", b"0.5"]), -400),
    ],
)
def test_a_parquet_type_does_not_make_a_tiny_p_another(column, log10_p, table_of):
    pq.write_table(pa.table({"p": column}), file := io.BytesIO())
    assert read_p_values(table_of(file.getvalue())).log_p[0] / np.log(10) == pytest.approx(log10_p)


def test_an_index_that_pandas_only_describes_is_a_column(table_of):
    frame = pd.DataFrame({"p": [0.1, 0.2, 0.3]}, pd.RangeIndex(1000, 1030, 10, name="id"))
    table = table_of(frame.to_parquet())
    assert list(read_p_values(table).ids) == ["1000", "1010", "1020"]
    for cells in (table.read(["id"]), *table.batches(["id"])):
        assert cells.numbers("id").tolist() == [1000, 1010, 1020]
