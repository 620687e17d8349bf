"""What a user does in a browser, and what every page is held to."""

import io
from contextlib import contextmanager

import pandas as pd
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.processes import PATIENCE

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 740}
RULES_OF_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]


def guarded_rules(app, method):
    """Return the application's own routes that are neither the API's nor open to all."""
    probes, assets = ("/healthz", "/readyz", "/metrics"), ("/static/", "/bootstrap/")
    elsewhere = ("/api/", "/sign-in", "/welcome", *probes, *assets)
    rules = app.url_map.iter_rules()
    return [
        rule for rule in rules if method in rule.methods and not rule.rule.startswith(elsewhere)
    ]


def finished(client, kind, table=None, **options):
    data = [] if table is None else [pd.read_csv(io.StringIO(table))]
    run = client.submit(kind, *data, **{"study": "trial"} | options)
    run = client.wait(run.id, timeout=PATIENCE)
    assert run.state == "succeeded", run.error
    return run


def sign_in(page, token):
    page.goto("/")
    page.get_by_text("I have a token").click()
    page.get_by_label("Your token").fill(token)
    press(page, "Use the token")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()
    return page


def press(page, label):
    """Press a button that leads to another page."""
    with leaving_by(page.get_by_role("button", name=label, exact=True)) as button:
        button.click()


def follow(page, label, *, exact=False):
    with leaving_by(page.get_by_role("link", name=label, exact=exact).first) as link:
        link.click()


@contextmanager
def leaving_by(control):
    """Wait for the page that a control leads to, and take no other for it.

    The control's own page may be yet to come, as after a wait for a worker. And a form rewrites
    its address, which counts as a navigation but loads nothing.
    """
    control.wait_for()
    control.page.wait_for_load_state()
    settle(control.page)
    with control.page.expect_event("load"):
        yield control


def settle(page):
    """Leave the field that is being typed in, and wait until the form has caught up."""
    page.evaluate("document.activeElement.blur()")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def field(page, name):
    return page.locator(f'[id="{name}"]')


def fill(page, **fields):
    """Fill in fields by their ids, unfolding any that is folded away."""
    page.wait_for_load_state()
    for name, text in fields.items():
        it = field(page, name)
        if not it.is_visible():
            page.locator("details", has=it).locator("summary").first.click()
        is_menu = it.evaluate("it => it.tagName == 'SELECT'")
        it.select_option(text) if is_menu else it.fill(text)
    settle(page)


def choose(page, kind):
    page.wait_for_load_state()  # before which no script follows the form
    page.locator(f'[name="kind"][value="{kind}"]').check()
    settle(page)


def upload(page, text, name="table.csv", slot="data"):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": text.encode()}
    field(page, f"upload.{slot}").set_input_files(file)
    settle(page)


def paste(page, cells):
    """Paste with nothing focused, through the real clipboard."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("cells => navigator.clipboard.writeText(cells)", cells)
    page.keyboard.press("ControlOrMeta+v")
    settle(page)


def answer(page):
    """Wait for a run to end, and return the sentence that says what it found."""
    assert "/runs/" in page.url, page.locator("#step-check").inner_text()
    expect(page.locator("h1 + p .state")).to_be_visible()
    expect(page.locator("h1 + p .state")).to_have_text("Succeeded", timeout=1)
    expect(page.locator("[data-task]")).to_have_count(0)
    page.wait_for_load_state()
    for figure in page.locator("figure img").all():
        expect(figure).to_have_js_property("complete", True)
    return page.locator(".headline").inner_text()


def run_id(page):
    return int(page.url.partition("/runs/")[2])


def download(page, label):
    with page.expect_download() as saving:
        page.get_by_role("link", name=label, exact=True).first.click()
    return saving.value.path().read_bytes()


def column(page, heading):
    """Return the texts under a heading of the page's first table."""
    table = page.locator("table").first
    index = [text.strip() for text in table.locator("thead th").all_inner_texts()].index(heading)
    texts = table.locator(f"tbody tr > :nth-child({index + 1})").all_inner_texts()
    return [text.replace("\N{NO-BREAK SPACE}", " ") for text in texts]


def audit(page, rules=None):
    """Fail on what axe finds serious or critical, on inline script, or on a page too wide."""
    options = {"resultTypes": ["violations"]} | ({"runOnly": rules} if rules else {})
    violations = Axe().run(page, options=options).response["violations"]
    grave = [
        (violation["id"], node["html"], node["failureSummary"])
        for violation in violations
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"][:3]
    ]
    assert not grave, f"{page.url}: {grave}"
    assert page.locator("script:not([src])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url
