"""Who gets a page, and what a browser is told to allow. Plain HTTP, with no browser."""

import re
import stat
import time

import httpx
import pytest

from posterity_service import links
from tests.pages.browsing import guarded_rules
from tests.support.processes import PATIENCE


@pytest.fixture
def visitor(server):
    with httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as it:
        yield it


def csrf(visitor):
    return re.search(r'"csrf_token" value="([^"]+)"', visitor.get("/sign-in").text)[1]


def sign_in(visitor, token, **query):
    form = {"token": token, "csrf_token": csrf(visitor)}
    return visitor.post("/sign-in", data=form, params=query)


@pytest.fixture
def member(visitor, token):
    sign_in(visitor, token)
    return visitor


def page_routes(app, method):
    for rule in guarded_rules(app, method):
        yield re.sub("<.*?>", "1", re.sub(r"<any\((\w+).*?>", r"\1", rule.rule))


def test_every_page_sends_a_stranger_to_sign_in(app, visitor):
    for method in ("GET", "POST"):
        answers = [visitor.request(method, path) for path in page_routes(app, method)]
        assert {answer.headers["Location"].partition("?")[0] for answer in answers} == {"/sign-in"}


def test_every_form_needs_its_csrf_token(app, member):
    assert {member.post(path).status_code for path in page_routes(app, "POST")} == {400}


def test_a_session_reads_the_api_but_cannot_write_to_it(member):
    assert member.get("/api/v1/runs").json()["items"] == []
    assert member.post("/api/v1/studies", json={"name": "s"}).status_code == 401
    assert member.get("/api/v1/runs", headers={"Authorization": "Bearer no"}).status_code == 401

    member.post("/sign-out", data={"csrf_token": csrf(member)})
    assert member.get("/api/v1/runs").status_code == 401


def test_a_session_does_not_hold_its_token(visitor, token):
    cookie = sign_in(visitor, token).headers["Set-Cookie"]

    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
    assert token not in cookie


def test_a_colleagues_run_is_not_found(server, member):
    with server.client(server.new_token()) as colleague:
        run = colleague.submit("echo", study="private")

    for path in (f"/runs/{run.id}", f"/runs/{run.id}/tables/genes", f"/new?like={run.id}"):
        answer = member.get(path)
        assert (answer.status_code, "private" in answer.text) == (404, False)


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [
        ("/runs?kind=fdr", "/runs?kind=fdr"),
        *((other, "/") for other in ("//a.test", "/\\a.test", "/\t/a.test", "https://a.test")),
    ],
)
def test_signing_in_leads_only_to_our_own_pages(visitor, token, wanted, reached):
    assert sign_in(visitor, token, next=wanted).headers["Location"] == reached


def test_a_wrong_token_or_link_signs_nobody_in(visitor):
    assert "not valid" in sign_in(visitor, "pst_wrong").text
    assert "no longer works" in visitor.get(links.link_for(1, "another key")).text
    assert visitor.get("/").status_code == 302


def test_a_link_expires_and_its_key_is_private(tmp_path, monkeypatch):
    key, now = links.secret_key(tmp_path), time.time()
    code = links.link_for(7, key).removeprefix(links.LINK_PATH)

    assert links.token_behind(code, links.secret_key(tmp_path)) == 7
    monkeypatch.setattr(time, "time", lambda: now + 31 * 60)
    assert links.token_behind(code, key) is None
    assert stat.S_IMODE((tmp_path / "secret.key").stat().st_mode) == 0o600


@pytest.mark.parametrize("path", ["/sign-in", "/api/v1/openapi.json"])
def test_only_our_own_names_are_answered(app, path):
    def status(host):
        return app.test_client().get(path, headers={"Host": host}).status_code

    ours = ("localhost:8000", "127.0.0.1", "[::1]:8000", "stats.example.org", "OTHER.test:443")
    assert {status(host) for host in ours} == {200}
    assert {status(host) for host in ("a.test", "localhost.a.test", "127.0.0.1.a.test")} == {400}


def test_the_policy_allows_no_inline_script(member):
    policy = member.get("/").headers["Content-Security-Policy"]

    assert "default-src 'self';" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy


def test_an_upload_over_the_limit_is_refused_beside_its_field(server, member):
    too_much = b"p\n" + b"0.5\n" * (server.settings.max_upload_bytes // 4)
    form = {"csrf_token": csrf(member), "study": "s"}

    answer = member.post("/new", data=form, files={"upload.data": ("big.csv", too_much)})

    assert re.search(r'id="data-error">big.csv is over the limit', answer.text)
    assert member.get("/api/v1/datasets").json()["items"] == []


def test_a_form_that_is_sent_twice_makes_one_run(member):
    form = {"kind": "echo", "study": "s", "action": "run", "key": "k", "csrf_token": csrf(member)}

    first, second = (member.post("/new", data=form).headers["Location"] for _ in range(2))

    assert first == second


def test_a_link_to_a_form_stores_nothing(member):
    assert member.get("/new", params={"paste.data": "p\n0.5\n"}).status_code == 200
    assert member.get("/api/v1/datasets").json()["items"] == []


def test_a_browser_keeps_a_pages_assets_but_not_the_page_or_a_miss(visitor):
    page = visitor.get("/sign-in")
    addresses = re.findall(r'(?:href|src)="([^"]+\.(?:css|js|svg))"', page.text)
    assert len(addresses) >= 5
    for address in addresses:
        assert re.search("/static/[0-9a-f]{12}/", address)
        assert "immutable" in visitor.get(address).headers["Cache-Control"]
    for answer in (page, visitor.get(f"{addresses[0]}.gone")):
        assert "max-age" not in answer.headers["Cache-Control"]
