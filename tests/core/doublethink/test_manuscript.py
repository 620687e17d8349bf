"""The files for Word and Excel, read back by other libraries than wrote them."""

import zipfile

import numpy as np
import openpyxl
import pytest
import statsmodels.formula.api as smf
from lxml import etree

from posterity import InputError, doublethink, save_manuscript
from tests.core.doublethink.test_effects import smokers

HOSTILE = "{=1+1}"
WORD = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}


@pytest.fixture(scope="module")
def table():
    table = smokers().assign(id=range(6000), flag=1)
    table.loc[:9, "y"], table.loc[10:29, "age"] = np.nan, np.nan
    return table.replace({"sex": {"male": HOSTILE, "female": "bell\a"}})


@pytest.fixture(scope="module")
def result(table):
    return doublethink(table, "y", force=["sex"], reference={"smoking": "never"})


@pytest.fixture(scope="module")
def current(table):
    """The first cells of the current smokers' line."""
    fit = smf.logit("y ~ C(smoking, Treatment('never'))", table).fit(disp=0)
    ratio, low, high = np.exp([fit.params.iloc[1], *fit.conf_int().iloc[1]])
    outcomes = table["y"][table["smoking"] == "current"].dropna()
    counts = f"{outcomes.sum():.0f} / {len(outcomes):,}"
    return ["current", counts, f"{ratio:.2f} ({low:.2f} to {high:.2f})"]


@pytest.mark.filterwarnings("ignore:Glyph 7 ")
def test_word_gets_the_tables_the_figure_and_the_methods(result, current, tmp_path):
    with zipfile.ZipFile(save_manuscript(result, tmp_path / "paper.DOCX")) as packed:
        body = etree.fromstring(packed.read("word/document.xml"))
        assert any(name.endswith(".png") for name in packed.namelist())
    rows = [
        ["".join(cell.itertext()) for cell in row.findall("w:tc", WORD)]
        for row in body.iterfind(".//w:tr", WORD)
    ]
    assert rows[0][1:4] == [
        "Cases / total",
        "Crude odds ratio (95% CI)",
        "Adjusted odds ratio (95% CI)",
    ]
    assert current in [row[:3] for row in rows]
    flow = [["In the files", "6,000"], ["Left out: no outcome", "10"], ["Analysed", "5,990"]]
    flow += [["In the files", "6"], ["Dropped: an id", "1"], ["Dropped: constant", "1"]]
    assert [row for row in rows if row in flow] == flow
    assert ["age", "20 (0.3%)", "with the mean"] in rows
    text = "".join(body.itertext())
    assert "after leaving out 10 rows: no outcome (10)" in text
    assert "unless a reference was chosen (never for smoking)" in text


def test_excel_gets_the_same_as_text_and_the_numbers_behind_it(result, current, tmp_path):
    book = openpyxl.load_workbook(save_manuscript(result, tmp_path / "paper.xlsx"))
    assert current in [list(row[:3]) for row in book["Table 1"].values]
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if cell.value == HOSTILE} == {"s"}
    headings, *rows = book["Numbers"].values
    estimates = [row[headings.index("estimate")] for row in rows]
    assert estimates == pytest.approx(result.effects["estimate"].tolist())


def test_another_format_is_refused(result, tmp_path):
    with pytest.raises(InputError, match=r"must end in \.docx or \.xlsx"):
        save_manuscript(result, tmp_path / "paper.pdf")


def test_a_result_prints_its_answer_and_then_its_effects(result, current):
    lines = [" ".join(line.split()) for line in repr(result).splitlines()]
    assert lines[0] == result.headline
    assert lines[2] == "discovery probability posterior odds adjusted P"
    assert any(line.startswith("smoking current") and current[2] in line for line in lines)
