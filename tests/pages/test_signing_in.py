"""Signing in by password, over plain HTTP."""

import re

import pytest

from posterity_service.operations.accounts import accounts
from posterity_service.operations.accounts.requests import NewAccount

PASSWORD = "seven quiet geese"
PROXY = "10.0.0.1"


class Visitor:
    """A browser without JavaScript."""

    def __init__(self, app, address="192.0.2.1", **headers):
        self.http = app.test_client()
        self.http.environ_base |= {"REMOTE_ADDR": address, **headers}

    def post(self, path, **form):
        token = re.search(r'"csrf_token" value="([^"]+)"', self.http.get("/sign-in").text)[1]
        return self.http.post(path, data={"csrf_token": token, **form})

    def sign_in(self, password=PASSWORD, name="ada"):
        return self.post("/sign-in", name=name, password=password)

    def is_signed_in(self):
        return self.http.get("/api/v1/me").status_code == 200


@pytest.fixture
def ada(app, database, settings):
    new = NewAccount(name="ada", is_admin=True)
    link = accounts.invite(accounts.Admin(database, settings), new, "http://localhost").link
    ada = Visitor(app)
    assert "differ" in ada.post("/welcome", link=link, password=PASSWORD, again="no").text
    ada.post("/welcome", link=link, password=PASSWORD, again=PASSWORD)
    assert ada.is_signed_in()
    return ada


def test_a_copy_of_the_cookie_is_worthless_after_signing_out(app, ada):
    name, thief = app.config["SESSION_COOKIE_NAME"], Visitor(app)
    thief.http.set_cookie(name, ada.http.get_cookie(name).value)
    assert thief.is_signed_in()

    ada.post("/sign-out")

    assert not thief.is_signed_in()


def test_a_change_of_password_keeps_only_this_browser_signed_in(app, ada):
    other, new = Visitor(app), "a longer one than before"
    other.sign_in()
    assert other.is_signed_in()

    ada.post("/account/password", current=PASSWORD, password=new, again=new)

    assert (ada.is_signed_in(), other.is_signed_in()) == (True, False)


def test_a_guesser_must_wait_whatever_they_claim_and_the_owner_need_not(app, ada):
    ada.post("/sign-out")
    for host in range(5):
        guesser = Visitor(app, HTTP_X_FORWARDED_FOR=f"198.51.100.{host}")
        assert "do not match" in guesser.sign_in("wrong").text

    refused = Visitor(app).sign_in()
    behind_the_proxy = Visitor(app, PROXY, HTTP_X_FORWARDED_FOR="198.51.100.9, 192.0.2.1").sign_in()

    assert (refused.status_code, behind_the_proxy.status_code) == (429, 429)
    assert 0 < int(refused.headers["Retry-After"]) <= 60
    assert Visitor(app, PROXY, HTTP_X_FORWARDED_FOR="192.0.2.2").sign_in().status_code == 302
    assert ada.sign_in().status_code == 302  # from the guesser's very address


def test_behind_a_proxy_a_link_has_the_public_address_and_is_not_cached(app, ada):
    ada.http.environ_base |= {
        "REMOTE_ADDR": PROXY,
        "HTTP_X_FORWARDED_PROTO": "https",
        "HTTP_X_FORWARDED_HOST": "stats.example.org",
        "HTTP_REFERER": "https://stats.example.org/people",
    }

    page = ada.post("/people", name="grace")

    assert "<pre>https://stats.example.org/welcome#" in page.text
    assert page.headers["Cache-Control"] == "no-store"
    assert all("Secure" in cookie for cookie in ada.sign_in().headers.getlist("Set-Cookie"))
