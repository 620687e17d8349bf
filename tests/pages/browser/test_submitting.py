"""The form for a new analysis, in Chromium."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from posterity.kinds import get_kind, kind_names
from posterity_cli.launch.server import sign_in_link
from tests.pages.browsing import (
    PHONE,
    answer,
    audit,
    choose,
    column,
    download,
    field,
    fill,
    follow,
    paste,
    press,
    run_id,
    sign_in,
    upload,
)
from tests.pages.inputs import COHORT, INPUTS


def analyse(page, kind):
    """Go from an empty form, or from the run that a kind builds on, to its answer."""
    inputs = INPUTS[kind]
    if inputs.builds_on:
        analyse(page, inputs.builds_on)
        follow(page, get_kind(kind).question)
    elif get_kind(kind).is_offered:
        page.goto("/new")
        choose(page, kind)
    else:
        page.goto("/new")
        expect(page.get_by_text(get_kind(kind).question)).to_have_count(0)
        page.goto(f"/new?kind={kind}")
    if inputs.table:
        upload(page, inputs.table)
    fill(page, **inputs.fields, **({"prior-text": inputs.prior} if inputs.prior else {}))
    if field(page, "go").inner_text() != "Run the analysis":
        press(page, field(page, "go").inner_text())
    press(page, "Run the analysis")
    return answer(page)


@pytest.mark.parametrize("kind", kind_names())
def test_each_kind_goes_from_input_to_download(page, client, kind):
    assert kind in INPUTS, f"tests/pages/inputs.py has nothing to enter for {kind}"

    assert INPUTS[kind].says in analyse(page, kind)

    sizes = client.run(run_id(page)).table_sizes
    first = next(shown.table for shown in get_kind(kind).listings if sizes.get(shown.table))
    assert len(pd.read_csv(io.BytesIO(download(page, "CSV")))) == sizes[first]
    if page.locator("figure").count():
        assert b"<svg" in download(page, "SVG")
    audit(page)

    page.set_viewport_size(PHONE)
    scales = "all => all.map(it => it.getBoundingClientRect().width / it.naturalWidth)"
    assert all(scale > 0.8 for scale in page.locator("figure img").evaluate_all(scales))
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_new_user_turns_pasted_cells_into_a_figure(new_page, server):
    page = new_page()
    page.goto(sign_in_link(server.settings, server.url))
    assert page.url == f"{server.url}/"

    follow(page, "Analyse a table")
    paste(page, "Gene\tP value\r\nBRCA1\t0,001\r\nTP53\t0,04\r\nAPOE\t7e-641\r\nFTO\t0,5\r\n")
    expect(field(page, "column.p").locator("option:checked")).to_have_text("P value (found)")
    page.get_by_text("Which of many tests are discoveries").click()
    press(page, "Run the analysis")

    assert "among 4 tests" in answer(page)
    assert set(column(page, "P")) == {"0.0010", "0.040", "7.0 × 10⁻⁶⁴¹", "0.50"}
    assert download(page, "PNG").startswith(b"\x89PNG")
    assert download(page, "PDF").startswith(b"%PDF")


def test_an_empty_server_offers_the_examples(page):
    audit(page)
    press(page, "Run the examples")

    expect(page.locator("#latest .state", has_text="Succeeded")).to_have_count(3)
    expect(page.get_by_text("among 10,000 tests")).to_be_visible()


def test_a_bad_file_is_explained_and_loses_nothing(page):
    page.goto("/new")
    choose(page, "fdr")
    fill(page, name="screen", fdr_level="0.1")
    upload(page, "id,p,exact\na,0.01,0.02\nb,1.7,0.3\n", "screen.csv")
    press(page, "Run the analysis")

    expect(page.get_by_role("alert")).to_contain_text(re.compile("line 3.*1.7|1.7.*line 3", re.I))
    expect(field(page, "fdr_level")).to_have_value("0.1")
    expect(field(page, "name")).to_have_value("screen")
    audit(page)

    fill(page, **{"column.p": "exact"})
    fill(page, fdr_level="2")
    press(page, "Run the analysis")
    expect(field(page, "fdr_level-error")).to_contain_text("less than 1")

    fill(page, fdr_level="0.1")
    press(page, "Run the analysis")
    answer(page)
    assert column(page, "P") == ["0.020", "0.30"]


def test_an_export_of_abstracts_is_not_taken_for_a_broken_table(page):
    page.goto("/new")
    upload(page, "TY  - JOUR\nAU  - A, B\nAB  - One, two, three (P = 0.01).\nER  - \n" * 3, "a.ris")

    expect(field(page, "step-data")).to_contain_text("an export of abstracts, as RIS")


def test_a_slow_click_straight_after_typing_still_runs(page, client):
    page.goto("/new?kind=posterior&k=5")
    field(page, "n").fill("20")
    field(page, "go").click(delay=700)
    page.wait_for_url("**/runs/*")

    answer(page)
    assert client.run(run_id(page)).parameters["n"] == [20]


def test_dropped_files_become_one_table(page):
    page.goto("/new?kind=fdr")
    files = page.evaluate_handle(
        """() => {
            const dropped = new DataTransfer();
            dropped.items.add(new File(["id,p\\na,0.1\\n"], "chr1.csv"));
            dropped.items.add(new File(["id,p\\nb,0.2\\n"], "chr2.csv"));
            return dropped;
        }"""
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": files})
    press(page, "Run the analysis")

    assert "among 2 tests" in answer(page)


def test_more_than_a_thousand_files_can_be_dropped(page):
    parts = {f"{n}.csv": f"id,p\nrs{n},0.5\n".encode() for n in range(1100)}
    page.goto("/new")
    field(page, "upload.data").set_input_files(
        [{"name": name, "mimeType": "text/csv", "buffer": text} for name, text in parts.items()]
    )
    expect(page.locator("#step-data")).to_contain_text("0.csv and 1099 more.zip")


def test_doublethink_shows_its_check_first(page):
    page.goto("/new?kind=doublethink")
    upload(page, COHORT)
    fill(page, outcome="response")
    press(page, "Check the columns")

    expect(field(page, "step-check")).to_contain_text(re.compile("second|minute"))
    expect(field(page, "step-check").get_by_role("cell", name="salt").first).to_be_visible()
    audit(page)
    fill(page, exclude="salt")
    expect(field(page, "go")).to_have_text("Check the columns")


def test_the_forms_work_without_javascript(new_page, token):
    page = sign_in(new_page(java_script_enabled=False), token)
    page.goto("/new")
    field(page, "paste.data").fill("id\tp\na\t0.01\nb\t0.5\n")
    page.get_by_text("Which of many tests are discoveries").click()
    press(page, "Continue")
    expect(field(page, "fdr_level")).to_be_visible()
    press(page, "Run the analysis")
    assert "among 2 tests" in answer(page)

    page.goto("/calculator/threshold")
    field(page, "prior_probability").fill("0.5")
    press(page, "Calculate")
    assert "prior_probability=0.5" in page.url
    press(page, "Save as an analysis")
    assert "94%" in answer(page)  # 0.8 / (0.8 + 0.05)


def test_a_misjudged_table_is_put_right_in_the_form(page):
    page.goto("/new?kind=fdr")
    upload(page, "id;note,p\na;x,0.01\nb;y,0.5\n")
    fill(page, separator="comma", header_row="1")
    expect(page.get_by_role("columnheader", name="id;note")).to_be_visible()
    expect(field(page, "column.p").locator("option:checked")).to_have_text("p (found)")
    press(page, "Run the analysis")

    assert "1 discovery among 2 tests" in answer(page)
    assert list(pd.read_csv(io.BytesIO(download(page, "CSV")))["id;note"]) == ["a;x", "b;y"]
