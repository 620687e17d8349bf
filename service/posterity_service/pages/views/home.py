"""The first page."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from posterity_client.examples import EXAMPLES
from posterity_service.context import caller
from posterity_service.operations.runs import examples, runs
from posterity_service.operations.runs.runs import RunFilter

_LATEST = 8

pages = Blueprint("home", __name__)


@pages.get("/")
def overview() -> str:
    latest = runs.list_runs(caller(), RunFilter(limit=_LATEST))
    return render_template("home.html", latest=latest.items, examples=EXAMPLES)


@pages.post("/examples")
def run_examples() -> ResponseReturnValue:
    examples.run_examples(caller())
    return redirect(url_for(".overview"))
