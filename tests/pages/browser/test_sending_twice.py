"""A second click, a reload and Back, in Chromium."""

import re
import uuid

import httpx
from playwright.sync_api import expect

from tests.pages.browsing import (
    audit,
    field,
    fill,
    finished,
    follow,
    press,
    run_id,
    settle,
    sign_in,
)
from tests.pages.inputs import COHORT
from tests.support.processes import PATIENCE

PASSWORD, NEXT_PASSWORD = "seven quiet geese", "eight louder ducks"


def press_twice(page, label):
    """The first click's request is served, but the second cuts it off before its answer arrives."""

    def after_its_twin(route):
        sent = route.request
        if sent.method == "POST" and sent.is_navigation_request():
            cookie = "; ".join(f"{it['name']}={it['value']}" for it in page.context.cookies())
            headers = {"Content-Type": sent.headers["content-type"], "Cookie": cookie}
            with httpx.Client(trust_env=False, timeout=PATIENCE, headers=headers) as first:
                twins.append(first.post(sent.url, content=sent.post_data_buffer))
        route.continue_()

    twins = []
    page.route("**/*", after_its_twin)
    press(page, label)
    page.unroute("**/*")
    assert [twin.is_error for twin in twins] == [False]


def test_a_second_click_stores_one_run_which_is_named_after_its_inputs(page, client):
    page.goto("/calculator/intervals?p=0.003&n=120&prior=normal:0,0.02")
    press_twice(page, "Save as an analysis")
    page.goto("/calculator/intervals?p=0.04&n=55&prior=flat")
    page.get_by_role("button", name="Save as an analysis").dblclick(delay=20)
    expect(page).to_have_url(re.compile("/runs/"))
    page.wait_for_load_state()
    cohort = finished(client, "doublethink", COHORT, outcome="response")
    page.goto(f"/runs/{cohort.id}/tables/variables")
    for name in ("dose", "salt"):
        page.get_by_role("checkbox", name=name, exact=True).check()
    press_twice(page, "Test as a group")

    assert [run.name for run in client.runs() if run.id != cohort.id] == [
        f"groups: group = dose + salt, from run {cohort.id}",
        "intervals: p = 0.04, n = 55, under flat",
        "intervals: p = 0.003, n = 120, under normal:0,0.02",
    ]
    page.goto("/runs?search=n = 55")
    expect(page.locator(".entries .name")).to_have_text(["intervals: p = 0.04, n = 55, under flat"])


def test_a_second_click_or_a_reload_spoils_no_link_password_or_token(server, new_page):
    name, admin, newcomer = uuid.uuid4().hex, sign_in(new_page(), server.token), new_page()
    admin.goto("/people")
    fill(admin, name=name)
    press_twice(admin, "Make their link")
    first = field(admin, "new-link").inner_text()
    admin.goto("/people")
    follow(admin, name)
    press(admin, "Make a new link")
    link = field(admin, "new-link").inner_text()
    admin.reload()
    assert field(admin, "new-link").inner_text() == link != first

    newcomer.goto(link, wait_until="commit")
    expect(newcomer.get_by_text(f"You will sign in as {name}.")).to_be_visible()
    fill(newcomer, password=PASSWORD, again=PASSWORD)
    press_twice(newcomer, "Save and sign in")
    newcomer.goto("/account")
    fill(newcomer, current=PASSWORD, password=NEXT_PASSWORD, again=NEXT_PASSWORD)
    press_twice(newcomer, "Change the password")
    expect(newcomer.get_by_role("status")).to_contain_text("Your password is changed")
    fill(newcomer, label="cluster")
    press_twice(newcomer, "Make a token")
    with server.client(field(newcomer, "new-token").inner_text()) as script:
        assert [token.label for token in script.tokens()] == ["cluster"]


def test_back_and_run_after_a_cancel_is_a_new_run(page, client, tmp_path):
    page.goto(f"/new?kind=tally&gate={tmp_path / 'never'}")
    press(page, "Run the analysis")
    client.cancel(cancelled := run_id(page))

    page.go_back()
    settle(page)
    press(page, "Run the analysis")

    assert client.cancel(run_id(page)).id > cancelled


def test_a_reset_is_confirmed_and_a_dead_link_is_called_dead(server, new_page):
    name, admin = uuid.uuid4().hex, sign_in(new_page(), server.token)
    with server.client() as owner, server.client(server.new_token()) as member:
        invited = owner.invite(name).account
        for is_disabled in (True, False):
            owner.update_account(name, is_disabled=is_disabled)
        admin.goto(f"/people/{invited.id}")
        expect(admin.locator("main")).to_contain_text("Their link stopped working")
        expect(admin.locator("main")).not_to_contain_text("good until")

        admin.goto(f"/people/{member.me().id}")
        press(admin, "Reset the password")
        audit(admin)
        assert member.me().state == "active"
        press(admin, "Reset it")
        assert "/welcome#" in field(admin, "new-link").inner_text()
