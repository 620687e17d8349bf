"""Stata's, SPSS's, SAS's and R's own formats, .xls, GWAS-VCF, and packings other than gzip."""

import bz2
import gzip
import lzma
import random
import struct
import tracemalloc
from contextlib import suppress
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

from posterity.cohorts.columns import Reading, read_column
from posterity.cohorts.spool import by_columns
from posterity.errors import InputError
from posterity.methods.doublethink import doublethink
from posterity.scans import read_p_values
from posterity.tables import Source, open_table
from posterity.tables.formats import r_frames, statistical, text

PACKINGS = {
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
LABELS = {"smoker": {1: "never", 2: "past", 3: "current"}, "weight": {999: "Refused"}}
SEEN = [date(2020, 1, 31), *(date(2020, 2, day) for day in range(1, 6))]


def columns_of(source):
    table = by_columns(open_table(source))
    return {name: read_column(table.read([name]), Reading(), None).values for name in table.columns}


@pytest.fixture
def saved(tmp_path, samples):
    """The same cohort, as each program would keep it."""
    frame = pd.DataFrame({"seen": SEEN, "smoker": [1, 2, 3, 1, 9, 2]})
    frame["weight"] = [70.5, 999, 81, 64, -5, 90]
    gaps = {"smoker": [9], "weight": [{"lo": -9, "hi": -1}]}
    for name, packed in (("sav", False), ("zsav", True)):
        options = {"variable_value_labels": LABELS, "missing_ranges": gaps, "compress": packed}
        pyreadstat.write_sav(frame, tmp_path / name, **options)
    lettered = frame.astype({"smoker": object, "weight": object}).replace({9: "a", -5: "b"})
    labels = LABELS | {"smoker": LABELS["smoker"] | {"a": "skipped"}}
    gaps = {"smoker": ["a"], "weight": ["b"]}
    pyreadstat.write_dta(
        lettered, tmp_path / "dta", variable_value_labels=labels, missing_user_values=gaps
    )
    pyreadstat.write_xport(frame.replace({9: np.nan, -5: np.nan, 999: np.nan}), tmp_path / "xpt")
    (tmp_path / "dta.gz").write_bytes(gzip.compress((tmp_path / "dta").read_bytes()))
    (tmp_path / "rds").write_bytes((samples / "cohort.rds").read_bytes())
    return tmp_path


@pytest.mark.parametrize("name", ["sav", "zsav", "dta", "dta.gz", "rds", "xpt"])
def test_labels_make_factors_and_codes_for_missing_make_gaps(saved, name):
    columns = columns_of(Source.at(saved / name))
    np.testing.assert_array_equal(columns["weight"], [70.5, np.nan, 81, 64, np.nan, 90])
    assert list(pd.DatetimeIndex(columns["seen"]).date) == SEEN
    assert list(pd.isna(columns["smoker"])) == [False] * 4 + [True, False]
    if name != "xpt":  # SAS keeps its labels in another file
        assert list(columns["smoker"].dropna()) == ["never", "past", "current", "never", "past"]
        assert columns["smoker"].categories[0] == "never"


def test_labels_reach_doublethink_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(statistical, "_BYTES_PER_BATCH", 10_000)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"smoker": rng.integers(1, 4, 300), "weight": rng.normal(75, 9, 300)})
    frame["y"] = 2 * (frame["smoker"] == 3) + rng.normal(size=300)
    frame.loc[:9, "weight"] = 999
    pyreadstat.write_sav(frame, tmp_path / "cohort", variable_value_labels=LABELS)
    frame["smoker"] = pd.Categorical.from_codes(frame["smoker"] - 1, LABELS["smoker"].values())
    found, expected = (
        doublethink(table, outcome="y").variables
        for table in (tmp_path / "cohort", frame.replace({"weight": {999: np.nan}}))
    )
    pd.testing.assert_frame_equal(found, expected)


def test_a_scale_with_labels_at_its_ends_stays_a_number(tmp_path):
    labels = {"health": {1: "poor", 5: "excellent"}}
    frame = pd.DataFrame({"health": [1, 2, 3, 4, 5]})
    pyreadstat.write_sav(frame, tmp_path / "sav", variable_value_labels=labels)
    assert list(columns_of(Source.at(tmp_path / "sav"))["health"]) == [1, 2, 3, 4, 5]


def test_rs_own_types_are_kept_and_its_lists_passed_over(samples):
    columns = columns_of(Source.at(samples / "cohort.rds"))
    assert (list(columns["id"]), columns["note"][0]) == ([1, 2, 3, 4, 5, 6], "café")
    assert list(columns["site"].codes) == [0, 1, -1, 0, 1, 1]
    np.testing.assert_array_equal(columns["ill"], [1, 0, np.nan, 1, 1, 0])
    assert "visits" not in columns


def test_a_matrix_of_coefficients_is_a_table_of_tests(samples):
    workspace = Source.at(samples / "both.RData")
    with pytest.raises(
        InputError, match=r"'cohort', 'coefficients'. Name one with the option sheet"
    ):
        open_table(workspace)
    for source in (
        Source.at(samples / "coefficients.rds"),
        replace(workspace, sheet="coefficients"),
    ):
        tests = read_p_values(open_table(source))
        assert (tests.ids[1], tests.df[0]) == ("wt", 29)  # 32 cars, less three coefficients
        assert tests.effect[1] == pytest.approx(-5.047982)


def test_code_from_r_is_not_a_table(samples):
    with pytest.raises(InputError, match="holds no data frame"):
        open_table(Source.at(samples / "call.rds"))


def test_an_old_workbook_gives_its_values_in_their_places(samples):
    table = open_table(Source.at(samples / "scan.xls"))
    assert table.read().values.to_pylist() == [
        {"id": "7", "p": "0.012", "seen": "2020-01-31", "ok": "True"},
        {"id": "rs2", "p": "1e-400", "seen": "", "ok": ""},
    ]
    assert (table.find("3"), table.read().place(0)) == ("p", "line 3 of scan.xls")


@pytest.mark.parametrize("name", ["endless.rds", "one_sheet_last_cell.xls"])
def test_a_small_file_that_would_fill_the_memory_is_refused_first(samples, name):
    open_table(Source.at(samples / "cohort.rds"))  # so that imports are not counted
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="larger than the limit"):
            open_table(Source.at(samples / name))
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


def test_what_a_file_would_unpack_to_is_counted_first(saved, monkeypatch):
    monkeypatch.setattr(r_frames, "MOST_WORKBOOK_BYTES", 100)
    monkeypatch.setattr(statistical, "MOST_UNPACKED_BYTES", 100)
    for name in ("rds", "dta.gz", "zsav"):
        with pytest.raises(InputError, match="than the limit"):
            open_table(Source.at(saved / name)).read()


def test_statas_count_of_rows_and_its_shared_texts_are_held_to_the_limits(
    saved, table_of, monkeypatch
):
    content = (saved / "dta").read_bytes()
    with pytest.raises(InputError, match="limit of 100,000,000 rows"):
        table_of(content.replace(b"<N>\6\0\0\0", b"<N>" + struct.pack("<I", 2 * 10**8)))
    pd.DataFrame({"note": ["x" * 5000] * 300}).to_stata(
        saved / "long", version=118, write_index=False
    )
    assert open_table(Source.at(saved / "long")).read().n_rows == 300
    monkeypatch.setattr(statistical, "MOST_UNPACKED_BYTES", 10**6)
    with pytest.raises(InputError, match="more than the limit"):
        open_table(Source.at(saved / "long")).read()


@pytest.mark.parametrize("name", ["sav", "dta", "xpt", "rds", "xls"])
def test_a_damaged_file_is_read_or_refused(saved, samples, table_of, name):
    content = (samples / "scan.xls" if name == "xls" else saved / name).read_bytes()
    content, chance = gzip.decompress(content) if name == "rds" else content, random.Random(1)
    with pytest.raises(InputError):
        table_of(content[: len(content) // 3]).read()
    for _ in range(60 if name in ("rds", "xls") else 1):  # the others each start a process
        at = chance.randrange(len(content))
        with suppress(InputError):
            cells = table_of(content[:at] + chance.randbytes(2) + content[at + 2 :]).read()
            assert cells.n_rows > 0


def test_a_file_that_crashes_readstat_is_only_refused(saved, table_of):
    content = (saved / "sav").read_bytes()
    at = content.index(b"SMOKER")
    with pytest.raises(InputError, match="cannot be read as a file from SPSS"):
        table_of(content[:at] + bytes(8) + content[at + 8 :]).read()


@pytest.mark.parametrize("pack", PACKINGS.values(), ids=PACKINGS)
def test_a_packed_file_is_read_whole_or_refused(table_of, monkeypatch, pack):
    packed = pack(b"id,p\na,0.1\n") + pack(b"b,0.2\n")
    assert list(read_p_values(table_of(packed)).ids) == ["a", "b"]
    with pytest.raises(InputError, match="cut short"):
        table_of(packed[:-5]).read()
    with pytest.raises(InputError, match=r"damaged|cut short"):
        table_of(packed[:10] + b"\xff" * 60).read()
    monkeypatch.setattr(text, "MOST_UNPACKED_BYTES", 2**16)
    with pytest.raises(InputError, match="holds more than the limit"):
        table_of(pack(b"p\n" + b"0.5\n" * 2**15)).read()


def test_a_gwas_vcf_may_have_several_studies_and_rows_with_other_fields(tmp_path):
    lines = ["#CHROM POS ID REF ALT QUAL FILTER INFO FORMAT one two"]
    lines += ["1 5 a G A . PASS . ES:SE:LP 0.1:0.1:0.5 -0.2:0.1:1.342"]
    lines += ["1 6 b G A . PASS . LP:ES:SE 2:0.1:0.1 3:0.33", "1 7 c G A . PASS . ES:SE:LP . ."]
    (tmp_path / "vcf").write_text("##fileformat=VCFv4.2\n" + "\n".join(lines).replace(" ", "\t"))
    with pytest.raises(InputError, match="studies 'one', 'two'"):
        open_table(source := Source.at(tmp_path / "vcf"))
    tests = read_p_values(open_table(replace(source, sheet="two")))
    np.testing.assert_allclose(tests.log_p / np.log(10), [-1.342, -3, np.nan])
    np.testing.assert_allclose(
        [tests.effect, tests.se], [[-0.2, 0.33, np.nan], [0.1, np.nan, np.nan]]
    )
