"""A run's page, and what can be done from it."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from posterity.errors import InputError
from posterity.kind import Kind
from posterity_client.records import Run
from posterity_service.api.errors import outage_behind
from posterity_service.context import caller
from posterity_service.operations.errors import ConflictError, UnavailableError
from posterity_service.operations.history import verifying
from posterity_service.operations.history.particulars import particulars
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.priors.stored import PriorName, save_learned_prior
from posterity_service.operations.requests import checked
from posterity_service.operations.results.overview import overview
from posterity_service.operations.runs import runs, submitting
from posterity_service.operations.runs.queue import list_queue
from posterity_service.operations.runs.requests import Submission
from posterity_service.operations.tasks.asking import PendingError
from posterity_service.pages.display.tables import Grid, facts_of
from posterity_service.pages.forms import choosing
from posterity_service.pages.forms.fields import as_typed, complaints, fields_of
from posterity_service.pages.views.run_tables import TableView
from posterity_store.storage import DamagedFileError

pages = Blueprint("runs", __name__, url_prefix="/runs/<id:run_id>")


@pages.get("")
def show(run_id: int, error: InputError | None = None) -> str:
    found = particulars(caller(), run_id)
    run, kind = found.run, kind_named(found.run.kind)
    return render_template(
        "runs/page.html",
        **vars(found),
        kind=kind,
        fields=fields_of(kind.parameters),
        settings=as_typed(run.parameters, kind.parameters),
        place=_place_in_queue(run),
        errors=complaints(error),
        **(_result(run, kind) if run.state == "succeeded" else {}),
    )


@pages.post("/cancel")
def cancel(run_id: int) -> ResponseReturnValue:
    with suppress(ConflictError):  # it ended while its page was open
        runs.cancel_run(caller(), run_id)
    return redirect(url_for(".show", run_id=run_id))


@pages.post("/verify")
def verify(run_id: int) -> ResponseReturnValue:
    verifying.verify(caller(), run_id)
    return redirect(url_for(".show", run_id=run_id, _anchor="verification"))


@pages.post("/verifications/<id:verification_id>/cancel")
def cancel_verification(run_id: int, verification_id: int) -> ResponseReturnValue:
    with suppress(ConflictError):  # it ended while its page was open
        verifying.cancel_verification(caller(), verification_id)
    return redirect(url_for(".show", run_id=run_id, _anchor="verification"))


@pages.post("/prior")
def save_prior(run_id: int) -> ResponseReturnValue:
    name, note = request.form.get("name", ""), request.form.get("note", "")
    try:
        saved = save_learned_prior(caller(), run_id, checked(PriorName, name=name, note=note))
    except InputError as error:
        if error.field == "study":  # then the page has no form to say it in
            raise
        return show(run_id, error)
    return redirect(url_for("priors.show", reference=saved.reference))


@pages.post("/groups")
def test_group(run_id: int) -> ResponseReturnValue:
    """Test the variables that were ticked, together, from the run's stored models."""
    run, members = runs.get_run(caller(), run_id), request.form.getlist("member")
    if not members:
        raise InputError("Tick at least one variable to test.")
    submission = Submission(
        kind="groups", study=run.study, parameters={"group": [members]}, earlier=[run_id]
    )
    return redirect(url_for(".show", run_id=submitting.submit(caller(), submission).id))


def _place_in_queue(run: Run) -> int | None:
    """Return how many runs will have a turn before one that waits."""
    items = [] if run.finished or run.workers else list_queue(caller()).items
    return next((item.ahead for item in items if item.run.id == run.id), None)


def _tables_and_figures(run: Run, kind: Kind[Any]) -> dict[str, Any]:
    """Return what is read from the result's files. Without them, the rest is still shown."""
    try:
        found = overview(caller(comes_back=True), run.id)
    except (DamagedFileError, UnavailableError) as trouble:
        return {"trouble": str(trouble)}
    except PendingError as pending:
        return {"task": pending.task}
    except Exception as error:  # on a full disk, this page is the way to erasing the result
        if not (outage := outage_behind(error)):
            raise
        return {"trouble": f"Its tables and figures cannot be shown. {outage[1]}"}
    tables = [
        (
            TableView(run=run, name=name, query={}, is_ranked=top.is_ranked),
            Grid.of(kind, name, top.rows.rows, hidden=kind.details_of(run.summary)),
        )
        for name, top in found.tables.items()
    ]
    return {"tables": tables, "figures": found.figures, "has_manuscript": found.has_manuscript}


def _result(run: Run, kind: Kind[Any]) -> dict[str, Any]:
    # The settings are listed further down, and would crowd out what was found.
    given = {**run.parameters, "prior": run.prior and run.prior.describe()}
    files = [dataset.name for dataset in run.files.values()]
    found = {name: it for name, it in run.summary.items() if it not in (given.get(name), *files)}
    others = choosing.all_kinds()
    details, facts = kind.details_of(run.summary), facts_of(kind, found)
    return {
        "details": details,
        "facts": {name: fact for name, fact in facts.items() if name not in details},
        "detailed_facts": [fact for name, fact in facts.items() if name in details],
        **_tables_and_figures(run, kind),
        "next_steps": [
            other for other in others if other.earlier and run.kind in other.earlier.kinds
        ],
    }
