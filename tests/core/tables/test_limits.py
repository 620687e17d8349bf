"""Small files that are huge once unpacked. benchmarks/limits.py tries the real limits."""

import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from posterity.errors import InputError
from posterity.progress import Stopped, Watcher, watched_by
from posterity.tables import limits
from posterity.tables.formats import parquet, text, workbooks
from tests.core.tables.test_containers import archive

PART = b"id,p\n" + b"rs1,0.5\n" * 400


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(PART + b"\n" * 700),
        gzip.compress(PART.replace(b"\n", b"\r") * 3),
        archive(a=gzip.compress(PART), b=gzip.compress(PART), c=gzip.compress(PART)),
    ],
    ids=["blank lines", "old line ends", "gzips in a zip"],
)
@pytest.mark.parametrize(
    ("limit", "most", "message"),
    [("MOST_ROWS", 1000, "limit of 1,000 rows"), ("MOST_UNPACKED_BYTES", 3500, "is unpacked")],
)
def test_a_long_text_is_measured_whole_before_more_is_read(
    table_of, monkeypatch, content, limit, most, message
):
    monkeypatch.setattr(limits, "_TRUSTED_LINES", 100)
    monkeypatch.setattr(limits, limit, most)
    with pytest.raises(InputError, match=message):
        next(table_of(content).batches())


def test_the_limit_on_a_line_is_exact(table_of, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_LENGTH", 50)
    monkeypatch.setattr(text, "MOST_LINE_LENGTH", 50)
    assert table_of(PART + b"x" * 46 + b",0.5\n").read().n_rows == 401
    with pytest.raises(InputError, match="line longer"):
        table_of(PART + b"x" * 47 + b",0.5\n").read()


@pytest.mark.parametrize(
    "packing", [{}, {"use_dictionary": False, "column_encoding": {"id": "DELTA_BYTE_ARRAY"}}]
)
def test_parquet_counts_every_copy_of_a_text(table_of, monkeypatch, packing):
    pq.write_table(pa.table({"id": ["x" * 1000] * 500}), file := io.BytesIO(), **packing)
    monkeypatch.setattr(parquet, "MOST_UNPACKED_BYTES", 500_000)
    assert table_of(file.getvalue()).read().n_rows == 500
    monkeypatch.setattr(parquet, "MOST_UNPACKED_BYTES", 499_999)
    with pytest.raises(InputError, match="is unpacked"):
        table_of(file.getvalue()).read()


def test_a_workbook_counts_every_copy_of_a_text(table_of, monkeypatch):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        book.add_worksheet().write_column(0, 0, ["id", *["x" * 1000] * 500])
    monkeypatch.setattr(workbooks, "MOST_WORKBOOK_BYTES", 400_000)
    with pytest.raises(InputError, match="limit for a workbook"):
        table_of(file.getvalue())


def test_a_read_can_be_stopped(table_of):
    class Impatient(Watcher):
        def hear(self, done, activity):
            raise Stopped

    table = table_of(PART)
    with watched_by(Impatient()), pytest.raises(Stopped):
        table.read()
    assert table.read().n_rows == 400


def test_parquet_lays_out_no_copies_of_a_long_text_to_measure_them(table_of):
    ids = pa.DictionaryArray.from_arrays([0] + [1] * 29_999, ["short", "x" * 2**20])  # 30 GB
    pq.write_table(pa.table({"id": ids}), file := io.BytesIO(), store_schema=False)
    with pytest.raises(InputError, match="is unpacked"):
        table_of(file.getvalue()).read()
