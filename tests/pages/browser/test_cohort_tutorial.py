"""The cohort tutorial's steps in a browser end with the table that it shows, and its figure."""

import io

import docx
import openpyxl
from playwright.sync_api import expect

from tests.manual.following import ROOT, examples, first_missing
from tests.pages.browsing import (
    answer,
    audit,
    choose,
    download,
    fill,
    follow,
    press,
    run_id,
    upload,
)


def test_the_cohort_tutorial_ends_with_the_journals_table(page, client, tmp_path, monkeypatch):
    blocks = [block.content for block in examples(ROOT / "docs/tutorials/cohort.md")]
    monkeypatch.chdir(tmp_path)
    exec(blocks[0], {})
    follow(page, "New analysis")
    fill(page, study="mortality")
    upload(page, (tmp_path / "cohort.csv").read_text(), "cohort.csv")
    choose(page, "doublethink")
    fill(page, outcome="died", time="days_followed", force="age,sex")
    fill(page, reference="smoking=never", per="pressure=10")
    press(page, "Check the columns")
    expect(page.get_by_role("button", name="Run the analysis")).to_be_visible()
    press(page, "Run the analysis")

    assert answer(page).endswith("pressure, smoking, bmi or waist.")
    heading, rows = next(block for block in blocks if "hazard ratio" in block).split("\n", 1)
    effects = page.locator("table").nth(1).inner_text()
    assert not first_missing(heading, effects.lower().replace(" ci)", " CI)"))
    assert not first_missing(rows, effects)
    figure = page.get_by_role("img", name="effects")
    expect(figure).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_text("R-hat", exact=True)).to_be_hidden()
    audit(page)
    page.get_by_text("Diagnostics and the prior").click()
    expect(page.get_by_text("R-hat", exact=True)).to_be_visible()

    run = run_id(page)
    word = docx.Document(io.BytesIO(download(page, "Download for Word")))
    excel = openpyxl.load_workbook(client.save_manuscript(run, tmp_path / "paper.xlsx"))
    in_word = [tuple(cell.text for cell in row.cells) for row in word.tables[0].rows]
    for table in (in_word, excel["Table 1"].values):
        current = next(row for row in table if row[0] == "current")
        assert current[1] == "183 / 808"
        assert current[4] in rows
