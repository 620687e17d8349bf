"""Where a dropped file goes, and which of its parts are run, in Chromium."""

import io

import pytest
import xlsxwriter
from playwright.sync_api import expect

from posterity_client.connection import NotFoundError
from tests.pages.browsing import (
    answer,
    audit,
    column,
    field,
    fill,
    follow,
    leaving_by,
    press,
    run_id,
    settle,
    upload,
)
from tests.support.processes import PATIENCE

TISSUES = "id,tissue,p\na,liver,0.01\nb,liver,0.5\na,lung,0.2\n"


def drop(page, files):
    chosen = [{"name": name, "mimeType": "text/plain", "buffer": it} for name, it in files.items()]
    field(page, "upload.data").set_input_files(chosen)
    settle(page)


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()


def n_rows_by_name(client):
    runs = [client.wait(run.id, timeout=PATIENCE) for run in client.runs()]
    return {run.name: run.table_sizes["tests"] for run in runs}


def test_a_file_goes_to_the_study_that_it_is_run_in(page, client, server):
    with server.client(server.new_token()) as older, server.client(server.new_token()) as meant:
        for study, colleague in (("older", older), ("meant", meant)):
            client.create_study(study)
            client.share(study, colleague.me().name, data=True)
        page.goto("/new?kind=fdr&study=older")
        upload(page, TISSUES)
        fill(page, fdr_level="2")
        press(page, "Run the analysis")  # and is refused
        assert older.datasets() == []

        fill(page, study="meant", fdr_level="0.1")
        expect(field(page, "audience")).to_contain_text(f"{meant.me().name} (files too)")
        press(page, "Run the analysis")

        file = client.run(run_id(page)).files["data"]
        assert (file.study, meant.first_rows(file.id).columns) == ("meant", ["id", "tissue", "p"])
        with pytest.raises(NotFoundError):
            older.dataset(file.id)
    assert sorted(study.name for study in client.studies()) == ["meant", "older"]


def test_a_sheet_is_picked_from_a_menu_or_each_is_run(page, client):
    book = workbook(Found=[["id", "p"], ["a", 0.01]], Again=[["id", "p"], ["a", 0.3], ["b", 0.4]])
    page.goto("/new?kind=fdr&name=scan")
    drop(page, {"both.xlsx": book})
    audit(page)
    page.get_by_label("Which sheet").select_option("Again")
    settle(page)
    expect(page.get_by_label("Which sheet").locator("option")).to_have_count(3)
    press(page, "Run the analysis")
    answer(page)
    assert column(page, "P") == ["0.30", "0.40"]

    page.go_back()
    fill(page, each="sheet")
    press(page, "Run the analysis")

    assert n_rows_by_name(client) == {"scan": 2, "scan: Found": 1, "scan: Again": 2}


def test_a_run_is_made_for_each_file_or_each_value_of_a_column(page, client):
    page.goto("/new?kind=fdr&name=files")
    drop(page, {"one.csv": b"id,p\na,0.1\n", "two.csv": b"gene,pval,n\na,0.2,5\nb,0.3,5\n"})
    fill(page, each="file")
    expect(field(page, "each-help")).to_contain_text("one.csv")
    press(page, "Run the analysis")

    page.goto("/new?kind=fdr&name=tissues")
    upload(page, TISSUES)
    fill(page, each="tissue")
    press(page, "Run the analysis")
    expect(page.locator(".headline")).to_have_count(2)

    expected = {"files: one.csv": 1, "files: two.csv": 2, "tissues: liver": 2, "tissues: lung": 1}
    assert n_rows_by_name(client) == expected
    assert len(client.datasets()) == 2


def test_pubmeds_xml_is_no_table_and_can_be_erased_without_a_run(page, client):
    article = "<PubmedArticle>\n<AbstractText>P = 0.01</AbstractText>\n</PubmedArticle>\n"
    page.goto("/new")
    upload(
        page, f'<?xml version="1.0" ?>\n<PubmedArticleSet>\n{article}</PubmedArticleSet>', "a.xml"
    )

    expect(field(page, "step-data")).to_contain_text("an export of abstracts, as PubMed XML")
    expect(page.get_by_role("table")).to_have_count(0)

    for label in ("Your account", "a.xml", "Erase…"):
        follow(page, label)
    fill(page, name="a.xml")
    with leaving_by(field(page, "name")) as name:
        name.press("Enter")
    assert client.usage().used_bytes == 0
