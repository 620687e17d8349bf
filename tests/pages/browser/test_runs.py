"""A run's page, its tables and the history, in Chromium."""

import io
import re
import zipfile

import pandas as pd
from playwright.sync_api import expect

from tests.pages.browsing import (
    answer,
    audit,
    column,
    download,
    field,
    fill,
    finished,
    follow,
    press,
    run_id,
)
from tests.pages.inputs import COHORT, SCAN


def test_a_failed_run_says_why(page, client):
    page.goto(f"/runs/{client.submit('tally', study='trial', trouble='bad input').id}")

    expect(page.get_by_text("which is no number")).to_be_visible()
    expect(page.get_by_role("link", name="Change and rerun")).to_be_visible()


def test_a_run_shows_its_progress_and_can_be_cancelled(page, client):
    run = client.submit("tally", study="trial", units=1, steps=2000, pause=0.02)
    page.goto("/queue")
    expect(page.get_by_role("link", name="tally")).to_be_visible()
    audit(page)

    follow(page, "tally")
    expect(field(page, "progress")).to_contain_text(re.compile(r"Adding\s*\d+%, about .* left"))
    audit(page)
    press(page, "Cancel the run")

    expect(page.get_by_role("heading", name="This run was cancelled")).to_be_visible()
    assert client.run(run.id).state == "cancelled"
    follow(page, "Change and rerun")
    expect(field(page, "steps")).to_have_value("2000")


def test_a_table_sorts_filters_and_pages_by_its_address(page, client):
    scan = pd.read_csv(io.StringIO(SCAN))
    page.goto(f"/runs/{finished(client, 'fdr', SCAN).id}")
    follow(page, "page through all 300 rows")
    follow(page, "Next")
    assert column(page, "ID") == list(scan.sort_values("p")["id"][50:100])

    follow(page, re.compile("^P$"))
    page.get_by_label("Search the names").fill("RS1")
    page.get_by_label("Value").fill("0.01")
    press(page, "Filter")

    wanted = scan[scan["id"].str.contains("rs1") & (scan["p"] <= 0.01)]
    assert column(page, "ID") == list(wanted.sort_values("p", ascending=False)["id"])
    twin = page.request.get(page.get_by_role("link", name="JSON").get_attribute("href"))
    assert twin.json()["total"] == len(wanted)
    saved = pd.read_csv(io.BytesIO(download(page, "CSV")))
    assert saved[["id", "z"]].values.tolist() == wanted[["id", "z"]].values.tolist()

    page.get_by_label("Value").fill("small")
    press(page, "Filter")
    expect(page.get_by_role("alert")).to_contain_text("'small' is not a number")


def test_variables_ticked_on_different_pages_are_tested_as_a_group(page, client):
    page.goto(f"/runs/{finished(client, 'doublethink', COHORT, outcome='response').id}")
    page.get_by_role("checkbox", name="dose", exact=True).check()
    assert "× 10" in column(page, "Posterior odds")[0]
    page.goto(f"{page.url}/tables/variables?search=salt")
    page.get_by_role("checkbox", name="salt", exact=True).check()
    page.get_by_label("Search the names").clear()
    page.get_by_label("Column to filter by").select_option(label="Posterior odds")
    page.get_by_label("Comparison").select_option(">")
    page.get_by_label("Value").fill("1000")
    press(page, "Filter")
    assert column(page, "Variable") == ["dose"]
    press(page, "Test as a group")

    answer(page)
    assert client.run(run_id(page)).parameters["group"] == [["dose", "salt"]]


def test_a_result_is_verified_and_then_tried_under_other_priors(page, client):
    run = finished(client, "intervals", "id,p,n\nnaps,0.05,100\n", prior="normal:0,0.01")
    page.goto(f"/runs/{run.id}")
    press(page, "Verify")
    expect(field(page, "verification")).to_contain_text("it was identical")
    with zipfile.ZipFile(io.BytesIO(download(page, "Download the results"))) as results:
        assert not any(name.startswith("inputs/data") for name in results.namelist())

    follow(page, "Try other priors")
    page.get_by_role("checkbox", name="Flat").check()
    fill(page, priors="normal:0,wide")
    press(page, "Run the analysis")
    expect(field(page, "priors-error")).to_contain_text("variance")
    audit(page)
    fill(page, priors="")
    press(page, "Run the analysis")

    # z = 1.96 is shrunk to 0.98 with variance 1.5, or else left as it is with variance 2.
    # A replication needs z = 1.96 too.
    ours, flat = (page.locator(".interleaved tr").nth(row) for row in (0, 1))
    expect(ours).to_contain_text(re.compile(r"normal:0,0\.01.*0\.212", re.S))
    expect(flat).to_contain_text(re.compile(r"flat.*\s0\.5\s", re.S))


def test_the_history_is_searched_by_its_address(page, client):
    finished(client, "fdr", SCAN, name="first screen")
    finished(client, "threshold", alpha=0.05, power=0.8, prior_probability=0.1, study="other")
    names = page.locator(".entries .name")

    page.goto("/runs")
    page.get_by_label("Search names and answers").fill("SCREEN")
    press(page, "Filter")
    expect(names).to_have_text(["first screen"])
    assert "search=SCREEN" in page.url
    page.goto("/runs?where=power>0.5")
    expect(names).to_have_text([re.compile("^threshold: alpha = 0.05")])

    page.goto("/runs?study=other")
    fill(page, tags="Sleep, pilot")
    press(page, "Save")
    page.goto("/studies?tag=sleep")
    expect(names).to_have_text(["other"])

    page.get_by_label("Find a SNP").fill("RS299")
    page.keyboard.press("Enter")
    expect(page.get_by_role("row", name="first screen")).to_contain_text("rs299")
