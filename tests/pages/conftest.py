import re
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from posterity_service.app import create_app
from tests.support.processes import PATIENCE

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture
def stack():
    return "embedded"


@pytest.fixture
def app(database, settings):
    """The application in this process, for its map of routes and for other names than ours."""
    changes = {"hosts": "Stats.example.org, other.test", "trusted_proxies": "10.0.0.1"}
    return create_app(settings.model_copy(update=changes))


@pytest.fixture(scope="session")
def browser(missing):
    # The same engine, without the windows that take most of the time.
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    chromium = chromium or missing("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def faults():
    """What a console showed as an error, and any request to another address. It must end empty."""
    seen = []
    yield seen
    assert seen == []


@pytest.fixture
def new_page(browser, server, faults):
    """Opens a watched page in a browser that nobody has signed in to."""

    def watch_console(message):
        if message.type == "error":
            faults.append(f"{message.text} at {message.location['url']}")

    def watch_request(request):
        if not request.url.startswith((f"{server.url}/", "data:")):
            faults.append(f"a request to {request.url}")

    with ExitStack() as opened:

        def open_page(**options):
            context = opened.enter_context(browser.new_context(base_url=server.url, **options))
            context.set_default_timeout(1000 * PATIENCE)
            context.on("console", watch_console)
            context.on("request", watch_request)
            context.on("weberror", lambda error: faults.append(error.error.message))
            return context.new_page()

        yield open_page


@pytest.fixture
def page(new_page, token):
    """A page of the same new user as `client`."""
    page = new_page()
    # Past the form, which would cost every test a page more.
    csrf = re.search(r'"csrf_token" value="([^"]+)"', page.request.get("/sign-in").text())[1]
    page.request.post("/sign-in", form={"token": token, "csrf_token": csrf}, max_redirects=0)
    page.goto("/")
    return page
