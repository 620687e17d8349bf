"""The contributor's worked example: one file reaches every way into Posterity."""

import math
import runpy
import shlex
import sys

import lxml.html
import pytest
from click.testing import CliRunner

import posterity.kinds
from posterity_cli.main import main
from posterity_store.accounts.users import ensure_user, issue_token
from tests.manual.following import ROOT, examples, first_missing

SOURCE, COMMAND, OUTPUT = (it.content for it in examples(ROOT / "docs/contributing.md")[-3:])
QUESTION = "Do several independent tests together show an effect?"
HELP = "The P-values of independent tests, as in 0.08,0.11."
# The product of two uniform numbers is below x with probability x (1 − ln x).
POOLED = 0.08 * 0.11 * (1 - math.log(0.08 * 0.11))


@pytest.fixture(autouse=True)
def _saved_among_the_kinds(tmp_path, monkeypatch):
    (tmp_path / "combine.py").write_text(SOURCE)
    monkeypatch.setattr(posterity.kinds, "__path__", [*posterity.kinds.__path__, str(tmp_path)])
    yield
    sys.modules.pop("posterity.kinds.combine", None)


@pytest.fixture
def stack():
    return "embedded"


@pytest.fixture
def token(bench):
    with bench.caller.database.writing() as session:
        return issue_token(session, ensure_user(session, "ada"))


@pytest.fixture
def web(bench):
    return bench.app().test_client()


def submitted(web, page, **typed):
    """Send a page's form with what it holds, as a browser would."""
    form = lxml.html.fromstring(page.text).xpath("//main//form")[0]
    return web.post(form.action or page.request.path, data=dict(form.form_values()) | typed)


def test_it_is_a_command():
    _, *arguments = shlex.split(COMMAND)
    assert first_missing(OUTPUT, CliRunner().invoke(main, arguments).stdout) is None
    assert f"{POOLED:.3f}" in OUTPUT

    refused = CliRunner().invoke(main, ["run", "combine", "--p-values", "0.08,11"])
    assert refused.exit_code == 2
    assert "less than or equal to 1" in refused.stderr


def test_it_is_in_the_api(web, token, bench):
    schemas = web.get("/api/v1/openapi.json").json["components"]["schemas"]
    assert schemas["combine.Parameters"]["properties"]["p_values"]["description"] == HELP

    headers = {"Authorization": f"Bearer {token}"}
    asked = {"kind": "combine", "study": "s", "parameters": {"p_values": [0.08, 0.11]}}
    run = web.post("/api/v1/runs", json=asked, headers=headers).json
    bench.work()
    run = web.get(f"/api/v1/runs/{run['id']}", headers=headers).json
    assert run["summary"]["p"] == pytest.approx(POOLED)


def test_it_is_in_the_form(web, token, bench):
    submitted(web, web.get("/sign-in"), token=token)
    assert QUESTION in web.get("/new").text
    form = web.get("/new?kind=combine")
    assert HELP in form.text

    accepted = submitted(web, form, p_values="0.08, 0.11", action="run")
    bench.work()
    assert OUTPUT.strip() in web.get(accepted.location).text


def test_it_is_in_the_reference():
    pages = runpy.run_path(ROOT / "docs/reference/generate.py")["PAGES"]
    reference = "\n".join(pages["reference/kinds.md"]())
    section = reference.partition("## combine\n")[2].partition("\n## ")[0]
    assert QUESTION in section
    assert f"| `--p-values` `A,B` | {HELP} |" in section
