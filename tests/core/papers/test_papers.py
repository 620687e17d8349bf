"""Every published number, against values computed independently, and the manual's page."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from posterity.errors import InputError
from posterity.papers import as_markdown
from tests.support.kinds import computed, submitted

CASES = json.loads(Path(__file__).with_name("published.json").read_text())["cases"]
*WITHOUT_DATA, JAGER_LEEK = CASES
MANUAL = (Path(__file__).parents[3] / "docs" / "papers.md").read_text("utf-8")


@pytest.fixture(scope="module")
def result():
    return computed("papers")


@pytest.fixture(scope="module")
def rows(result):
    return {
        f"{name.split('_')[0]}/{row.id}": row
        for name, table in result.tables.items()
        for row in table.itertuples()
    }


@pytest.mark.parametrize("case", WITHOUT_DATA, ids=lambda case: case["id"])
def test_a_published_number(case, rows):
    name, which = case["id"], slice(None)
    if isinstance(case["computed"], dict):
        fit = 0 if "first-fit" in name else 1
        ours = {key: rows[f"aleadeum2013/derived-{key}"].values[fit] for key in case["computed"]}
        assert ours == pytest.approx(case["computed"], rel=1e-7, abs=0)
        return
    if name.endswith(("-lower", "-upper")):
        name, which = name[:-6], slice(0, 1) if name.endswith("-lower") else slice(1, 2)
    row = rows[name]
    assert row.values[which] == pytest.approx(np.ravel(case["computed"]), rel=1e-6, abs=0)
    assert [*map(float, row.printed.split())][which] == np.ravel(case["printed"]).tolist()
    assert row.agrees == case["reproduces"]
    assert row.agrees or isinstance(row.note, str)


def test_the_manual_shows_what_the_code_gives(result):
    for name, table in result.tables.items():
        assert name == "jagerleek2014" or as_markdown(name, table) in MANUAL


def test_without_the_journals_their_row_says_so(result, rows):
    assert "needs the paper's data" in rows[JAGER_LEEK["id"]].note
    assert result.summary["n_need_data"] == 1
    assert result.summary["n_differ"] == sum(case["reproduces"] is False for case in CASES)


def test_jager_and_leek(public_data):
    files = {"data": public_data / "pvalues" / "jager_leek_journals_pVals.csv.gz"}
    table = computed("papers", paper="jagerleek2014", files=files).tables["jagerleek2014"]
    stopped, converged, default = np.concatenate(table["values"])
    # An unconverged algorithm shows its inner optimizer, so R's is matched only this closely.
    assert stopped == pytest.approx(JAGER_LEEK["computed"], abs=0.002)
    assert converged == pytest.approx(0.131272, abs=0.001)
    # The default's likelihood is so flat that its fourth decimal depends on the processor.
    before, _, after = as_markdown("jagerleek2014", table).partition(f"{default:.4f}")
    shown = re.search(rf"{re.escape(before)}([.\d]+){re.escape(after)}", MANUAL)
    assert float(shown[1]) == pytest.approx(default, abs=3e-4)


def test_the_blogs_fit_is_said_not_to_be_reproduced(result, public_data):
    assert [warning[:22] for warning in result.warnings] == [
        "The tabulated-prior co",
        "Alea Deum's fit is not",
    ]
    files = {"data": public_data / "pvalues" / "jager_leek_journals_pVals.csv.gz"}
    table = computed("papers", paper="aleadeum2013", files=files).tables["aleadeum2013_fit"]
    assert not table["agrees"].any()
    # The independent maximizations of tests/core/swfdr/reference.json.
    plain = np.concatenate(table["values"][::2].tolist())
    assert plain == pytest.approx([1.190695, 1.517511, 0.925727, 1.692818], abs=1e-4)
    assert as_markdown("aleadeum2013_fit", table) in MANUAL


def test_other_data_are_refused(tmp_path):
    (tmp_path / "mine.csv").write_text("pvalue,pvalueTruncated\n0.01,0\n")
    with pytest.raises(InputError, match="For another literature, run swfdr"):
        submitted("papers", files={"data": tmp_path / "mine.csv"})
