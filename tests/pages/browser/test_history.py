"""The pages that span runs say what is so, in Chromium."""

import io
import uuid

import pandas as pd
from playwright.sync_api import expect

from tests.pages.browsing import (
    answer,
    audit,
    column,
    download,
    fill,
    finished,
    follow,
    leaving_by,
    press,
)
from tests.support.bench import csv


def contrast(n_found, sign=1):
    rows = range(150)
    z = [sign * 6 + row / 100 if row < n_found else (row % 9 + 1) / 10 for row in rows]
    names = {"gene_id": [f"ENSG{row}" for row in rows], "symbol": [f"SYM{row}" for row in rows]}
    return csv(**names, beta=z, se=[1] * 150)


def search(page, text):
    page.goto("/runs")
    with leaving_by(page.get_by_role("search", name="Findings").get_by_role("searchbox")) as box:
        box.fill(text)
        box.press("Enter")


def test_ticked_runs_become_a_table_that_is_filtered_drawn_and_downloaded(page, client):
    for name, table in {"early": contrast(3), "late": contrast(5, -1)}.items():
        finished(client, "fdr", table, name=name)

    page.goto("/runs?study=trial")
    for box in page.get_by_role("checkbox", name="Compare run").all():
        box.check()
    press(page, "Make one table")
    press(page, "Run the analysis")

    assert "5 names are found in at least 1 of 2 runs, and 3 in all; 3 go up" in answer(page)
    assert column(page, "Directions") == ["+-"] * 3 + [".-"] * 2
    assert column(page, "Effect early")[0] == "6.02"
    assert b"SYM4" in download(page, "SVG")
    page.goto(f"{page.url}/tables/across?where=Found≥2")
    assert list(pd.read_csv(io.BytesIO(download(page, "CSV"))).alias) == ["SYM2", "SYM1", "SYM0"]
    audit(page)


def test_filters_take_the_labels_on_screen_and_say_that_days_are_in_utc(page, client):
    few, many = (finished(client, "fdr", contrast(n), name=f"{n} found") for n in (3, 9))
    page.goto("/runs")

    fill(page, where="Discoveries > 5", since=f"{few.created_at:%Y-%m-%d}")
    expect(page.get_by_label("From (UTC)")).to_be_visible()
    press(page, "Filter")

    expect(page.locator(".entries .name")).to_have_text(["9 found"])
    page.goto(f"/runs/{many.id}/tables/tests?where=BH-adjusted P < 1 × 10⁻⁵")
    assert len(column(page, "Alias")) == 9


def test_find_goes_by_symbols_and_tells_of_erased_data_and_lost_files(page, client, server):
    erased, lost = (finished(client, "fdr", contrast(n), name=f"{n} found") for n in (3, 4))
    client.erase(erased.files["data"].id)
    page.goto(f"/compare?run={erased.id}&run={lost.id}")
    expect(page.get_by_text("was erased on")).to_have_count(1)
    page.goto(f"/side-by-side?runs={erased.id}&runs={lost.id}")
    expect(page.get_by_text("was erased on")).to_have_count(1)
    (file,) = (
        file
        for file in server.settings.home.rglob("tests.parquet")
        if file.read_bytes()
        == page.request.get(f"/api/v1/runs/{lost.id}/tables/tests/parquet").body()
    )
    file.unlink()

    search(page, "sym144")

    assert column(page, "Alias") == ["SYM144"]
    expect(page.get_by_role("rowheader")).to_contain_text("data erased")
    expect(page.get_by_text(f"damaged: {lost.id}.")).to_be_visible()


def test_side_by_side_has_the_second_runs_own_discovery_and_the_sizes(page, client):
    table = csv(id=[f"rs{row}" for row in range(30)], z=[9] * 20 + [3.5] + [0.1] * 9)
    runs = [
        finished(client, "intervals", table, prior=prior, n=n)
        for prior, n in (("normal:0,0.001", 400), ("flat", 900))
    ]

    page.goto(f"/side-by-side?runs={runs[0].id}&runs={runs[1].id}")

    sizes = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="Sample size"))
    expect(sizes.get_by_role("cell")).to_have_text(["400", "900"])
    expect(page.get_by_role("link", name="rs20", exact=True)).to_be_visible()


def test_a_built_in_prior_has_a_page_whose_record_counts_each_cohort(page, client):
    original = csv(id=[uuid.uuid4().hex], z=[6], n=[100_000])
    forecast = finished(client, "intervals", original, prior="builtin:giant-bmi")
    for z in (5.5, -9):  # as forecast, and a reversal that no interval would hold
        finished(client, "score", original.replace(",6,", f",{z},"), earlier=[forecast.id])

    page.goto(f"/runs/{forecast.id}")
    follow(page, "builtin:giant-bmi")

    record = page.get_by_role("group", name="Track record")
    expect(record.get_by_role("cell")).to_contain_text(["2", "95%", "50%"])
    audit(page)
