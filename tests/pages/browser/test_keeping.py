"""What was typed outlasts an error, another file and another question, in Chromium."""

import uuid

from playwright.sync_api import expect

from tests.pages.browsing import (
    answer,
    choose,
    column,
    field,
    fill,
    finished,
    follow,
    paste,
    press,
    run_id,
    settle,
    upload,
)
from tests.pages.inputs import SCAN


def test_a_corrected_file_keeps_its_columns_and_another_question_its_settings(page, client):
    page.goto("/new?kind=fdr")
    upload(page, "id,P,P_rep\na,1e-9,0.6\nb,1e-8,1.7\n")
    fill(page, fdr_level="0.1", **{"column.p": "P_rep"})
    upload(page, "id,P\na,1e-9\nb,1e-8\n")
    expect(field(page, "column.p")).to_have_value("P_rep")
    upload(page, "PK\x03\x04 and no archive")
    upload(page, "id,P,P_rep\na,1e-9,0.6\nb,1e-8,0.7\n")
    for kind in ("threshold", "doublethink", "fdr"):
        choose(page, kind)
    expect(field(page, "fdr_level")).to_have_value("0.1")
    press(page, "Run the analysis")

    answer(page)
    assert column(page, "P") == ["0.60", "0.70"]
    assert client.run(run_id(page)).parameters["fdr_level"] == 0.1
    assert [(file.name, file.version) for file in client.datasets()] == [("table.csv", 1)]


def test_a_file_that_the_server_could_not_take_is_not_passed_over(page, client, faults):
    page.goto("/new?kind=fdr")
    upload(page, "id,p\na,0.1\n")
    busy = f'<body data-visitor="{client.me().name}"><main><p class="lead">Too many uploads.'
    page.route("**/new", lambda route: route.fulfill(status=503, body=busy), times=1)
    upload(page, "id,p\na,0.2\n")
    expect(page.get_by_role("alert")).to_contain_text("Too many uploads")
    assert "503" in faults.pop()
    page.get_by_role("button", name="Run the analysis").click()
    page.wait_for_url("**/runs/*")

    answer(page)
    assert column(page, "P") == ["0.20"]


def test_a_setting_that_is_not_shown_is_not_used(page, client):
    page.goto("/new?kind=intervals&prior=flat&priors=normal:0,0.01&each=file&sheet=2")
    choose(page, "posterior")
    fill(page, k="50", n="99")
    press(page, "Run the analysis")

    assert [run.name for run in client.runs()] == ["posterior: k = 50, n = 99"]


def test_pasted_cells_stay_in_their_box_to_be_corrected(page, client):
    page.goto("/new?kind=fdr")
    paste(page, "id\tp\na\t0.01\nb\t1.7\n")
    press(page, "Run the analysis")
    expect(page.get_by_role("alert")).to_contain_text("1.7")
    expect(field(page, "paste.data")).to_be_visible()
    expect(field(page, "paste.data")).to_have_value("id\tp\na\t0.01\nb\t1.7\n")

    fill(page, **{"paste.data": "id\tp\na\t0.01\nb\t0.7\n"})
    press(page, "Run the analysis")

    answer(page)
    assert column(page, "P") == ["0.010", "0.70"]
    assert len(client.datasets()) == 1


def test_a_mistyped_filter_keeps_the_others_and_the_sort(page, client):
    run = finished(client, "fdr", SCAN)
    page.goto(f"/runs/{run.id}/tables/tests?sort=-q&search=rs1&where=q<=0.5")
    before = column(page, "P")

    page.get_by_label("Value").fill("o.o5")
    press(page, "Filter")

    expect(page.get_by_role("alert")).to_contain_text("o.o5")
    expect(page.get_by_label("Value")).to_have_value("o.o5")
    expect(page.get_by_role("link", name="Remove the filter q<=0.5")).to_be_visible()
    assert column(page, "P") == before


def test_of_a_priors_file_and_its_pasted_cells_the_later_is_saved(page, client):
    names = [uuid.uuid4().hex for _ in range(2)]
    file, cells = "effect,weight\n0,1\n0.5,1\n", "effect\tweight\n0\t9\n0.2\t1\n"
    page.goto("/priors/new?source=table")
    upload(page, file, slot="prior")
    expect(field(page, "drawing")).to_contain_text("From table.csv")
    fill(page, name=names[0], **{"paste.prior": cells})
    press(page, "Save the prior")

    page.goto("/priors/new?source=table")
    fill(page, name=names[1], **{"paste.prior": cells})
    upload(page, file, slot="prior")
    expect(field(page, "paste.prior")).to_be_empty()
    press(page, "Save the prior")

    assert [client.prior(name).prior.weights for name in names] == [(9, 1), (1, 1)]


def test_a_prior_keeps_its_name_and_note_and_goes_into_an_analysis(page):
    name = f"/lead/../{uuid.uuid4().hex}"
    page.goto("/priors/new")
    fill(page, name=name, note="From the pilot")
    follow(page, "normal:0,0.04")
    press(page, "Save the prior")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    expect(page.get_by_text("From the pilot")).to_be_visible()
    json = page.get_by_role("link", name="JSON").first.get_attribute("href")
    assert page.request.get(json).json()["name"] == name

    follow(page, "new analysis", exact=True)
    choose(page, "intervals")
    expect(field(page, "prior")).to_have_value(name)


def test_a_study_that_cannot_be_created_says_why(page, server):
    with server.client(server.new_token()) as colleague:
        theirs = f"{colleague.me().name}/pilot"
    page.goto("/studies")
    for name, reason in ((theirs, "owner/name"), ("x" * 250, "at most 200")):
        fill(page, name=name, description="Kept")
        press(page, "Create the study")
        settle(page)
        expect(field(page, "name-error")).to_contain_text(reason)
        expect(field(page, "description")).to_have_value("Kept")
