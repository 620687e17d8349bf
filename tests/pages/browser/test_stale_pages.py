"""Pages that were left open while something changed, in Chromium."""

import re
import uuid

import pytest
from playwright.sync_api import expect

from tests.pages.browsing import (
    PHONE,
    answer,
    audit,
    field,
    fill,
    finished,
    press,
    run_id,
    sign_in,
)
from tests.pages.inputs import SCAN
from tests.support.processes import PATIENCE, eventually


def held(page, address):
    """Hold up the next request to an address. Return a function that waits for it."""
    routes = []
    page.route(address, lambda route: route.continue_() if routes else routes.append(route))
    # Any call to the browser lets the route run.
    return lambda: eventually(lambda: page.context.cookies() and routes)[0]


def test_an_older_tab_changes_only_what_was_changed_in_it(page, client):
    client.create_study("trial", description="First", tags=["sleep", "old"])
    page.goto("/runs?study=trial")
    client.update_study("trial", description="A colleague's words", add_tags=["theirs"])
    fill(page, tags="sleep, mine")
    press(page, "Save")
    study = client.study("trial")
    assert (study.description, study.tags) == ("A colleague's words", ["mine", "sleep", "theirs"])

    client.update_study("trial", description="Their second thoughts", add_tags=["later"])
    fill(page, description="My words,\non two lines")
    press(page, "Save")
    expect(field(page, "description-error")).to_contain_text("“Their second thoughts”")
    expect(field(page, "description")).to_have_value("My words,\non two lines")
    assert client.study("trial").description == "Their second thoughts"
    audit(page)

    press(page, "Save")
    study = client.study("trial")
    assert (study.description.splitlines()[0], "later" in study.tags) == ("My words,", True)


def test_an_older_tab_gives_back_no_share_that_was_withdrawn(page, client, server):
    with server.client(server.new_token()) as colleague:
        name = colleague.me().name
    study = client.create_study("trial")
    client.share("trial", name, data=True)
    page.goto(f"/studies/{study.id}/sharing")
    client.unshare("trial", name)

    page.get_by_role("form", name=name).get_by_role("combobox").select_option("Edit")
    press(page, "Change")

    expect(page.get_by_role("alert")).to_contain_text("this was removed")
    assert client.shares("trial") == []


def test_an_ended_sign_in_is_said_in_sight_and_loses_nothing(new_page, token, client, faults):
    page = sign_in(new_page(viewport=PHONE), token)
    page.goto("/new?kind=posterior&k=5")
    studies = page.context.new_page()
    studies.goto("/studies")
    page.context.clear_cookies()

    fill(page, n="20")
    expect(page.get_by_role("alert")).to_contain_text("no longer signed in")
    expect(page.get_by_role("alert")).to_be_in_viewport(ratio=1)
    fill(studies, name="pilot")
    studies.get_by_role("button", name="Create the study").click()
    expect(studies.get_by_role("alert")).to_contain_text("no longer signed in")

    sign_in(page.context.new_page(), token)
    press(studies, "Create the study")
    field(page, "go").click()
    page.wait_for_url("**/runs/*")

    assert client.run(run_id(page)).parameters["n"] == [20]
    assert client.study("pilot").role == "owner"
    assert "400" in faults.pop()  # the form's first try, under its old sign-in


def test_the_first_page_keeps_typed_text_when_a_run_ends(page, client, tmp_path):
    client.submit("tally", study="trial", gate=str(gate := tmp_path / "gate"))
    page.goto("/")
    page.get_by_role("searchbox").fill("rs12")
    gate.touch()

    expect(page.locator("#latest .state")).to_have_text("Succeeded")
    expect(page.get_by_role("searchbox")).to_have_value("rs12")
    expect(page.get_by_role("searchbox")).to_be_focused()


@pytest.mark.parametrize(
    ("role", "label", "slow_address", "heading"),
    [("link", "Studies", "**/studies", "Studies"), ("button", "Sign out", "**/sign-in", "Sign in")],
)
def test_a_run_that_ends_undoes_no_click(
    page, client, tmp_path, role, label, slow_address, heading
):
    run = client.submit("tally", study="trial", gate=str(gate := tmp_path / "gate"))
    page.clock.set_fixed_time(0)  # so that the server is never too slow to be waited for
    page.goto("/")
    poll = held(page, page.url)()
    clicked = held(page, slow_address)
    page.get_by_role(role, name=label, exact=True).click(no_wait_after=True)
    request = clicked()
    gate.touch()
    client.wait(run.id, timeout=PATIENCE)
    with page.expect_request_finished():
        poll.continue_()

    request.continue_()

    expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def test_the_calculator_saves_what_it_shows(page, client, faults):
    def saved():
        page.get_by_role("button", name="Save as an analysis").click()
        page.wait_for_url("**/runs/*")
        return client.run(run_id(page))

    page.goto("/calculator")
    redrawing = held(page, "**/calculator/*")
    field(page, "p").fill("0.04")
    page.get_by_role("button", name="Save as an analysis").click()
    redrawing().continue_()
    page.wait_for_url("**/runs/*")
    assert client.run(run_id(page)).parameters["p"] == "0.04"

    page.goto("/calculator")
    page.route("**/calculator/*", lambda route: route.abort(), times=1)
    fill(page, n="77")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    assert "ERR_FAILED" in faults.pop()
    assert saved().parameters["n"] == 77

    prior = client.add_prior(uuid.uuid4().hex, "normal:0,0.04")
    page.goto(f"/calculator/intervals?p=0.003&n=120&prior={prior.name}")
    shown = page.locator(".headline").inner_text()
    client.add_prior(prior.name, "normal:0,0.0001")
    assert (saved().prior_name, answer(page)) == (prior.reference, shown)


def test_a_printed_result_is_not_given_the_examples_size(page):
    page.goto("/calculator")
    fill(page, p="0.01")
    expect(field(page, "n")).to_have_value("120")
    fill(page, p="t(28) = 2.2")
    expect(field(page, "n")).to_be_empty()

    fill(page, n="30")
    fill(page, p="t(28) = 2.3")
    expect(field(page, "n")).to_have_value("30")


def test_a_rerun_names_colleagues_analyses_and_asks_again_if_there_are_more(page, client, server):
    prior = client.add_prior(uuid.uuid4().hex, "normal:0,0.01").name
    finished(client, "intervals", p="0.01", n=50, prior=prior, name="mine")
    with server.client(server.new_token()) as colleague:
        client.share("trial", name := colleague.me().name, role="editor")
        study = f"{client.me().name}/trial"
        finished(colleague, "intervals", SCAN, prior=prior, name="theirs", study=study)
    client.add_prior(prior, "normal:0,0.04")
    page.goto(f"/priors/{prior}")
    expect(page.locator("main")).not_to_contain_text("of yours")

    press(page, "Rerun under this version")
    expect(page.get_by_role("listitem").last).to_have_text(f"theirs, in trial, by {name}")
    expect(page.locator("main")).to_contain_text("Colleagues ran 1 of them")
    client.rerun(client.runs(name="mine")[0].id)
    press(page, "Rerun 2 analyses")
    expect(page.get_by_role("status")).to_contain_text("nothing was done")
    press(page, "Rerun 1 analysis")

    assert re.search("/runs[?]prior=", page.url)
    assert [run.version for run in client.runs(name="theirs")] == [2, 1]
