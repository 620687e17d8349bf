"""What has been done: runs, findings and the queue."""

from collections import defaultdict
from typing import get_args

from flask import Blueprint, render_template

from posterity.errors import InputError
from posterity.kinds import kind_names
from posterity.lab import State
from posterity_client.records import Finding, Page, Run, Study
from posterity_service.context import caller
from posterity_service.operations.history.search import FindingFilter, find
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.requests import checked
from posterity_service.operations.runs.queue import list_queue
from posterity_service.operations.runs.runs import RunFilter, list_runs
from posterity_service.operations.studies.datasets import DatasetFilter, list_datasets
from posterity_service.operations.studies.sharing import list_shares
from posterity_service.operations.studies.studies import StudyFilter, list_studies
from posterity_service.pages.addresses import query_for
from posterity_service.pages.display.tables import Grid
from posterity_service.pages.forms import choosing
from posterity_service.pages.forms.fields import complaints

_RUNS_ON_A_PAGE = 25

pages = Blueprint("history", __name__)


@pages.get("/runs")
def runs() -> str:
    """List the runs that the address picks. With a study picked, this is the study's page."""
    query, error = query_for(RunFilter), None
    try:
        found = list_runs(caller(), checked(RunFilter, **{"limit": _RUNS_ON_A_PAGE} | query))
    except InputError as refusal:
        found, error = Page[Run](items=[]), refusal
    study = _study_at(query["study"]) if "study" in query else None
    addresses = {it.address for it in (*choosing.all_studies(), study) if it}
    return render_template(
        "history/runs.html",
        found=found,
        query=query,
        errors=complaints(error),
        addresses=sorted(addresses, key=str.casefold),
        study=study,
        datasets=study and list_datasets(caller(), DatasetFilter(study=study.address)),
        shares=list_shares(caller(), study.id).items if study and study.role == "owner" else [],
        kinds=kind_names(),
        states=get_args(State),
    )


@pages.get("/findings")
def search() -> str:
    query = query_for(FindingFilter)
    found = find(caller(), checked(FindingFilter, **query)) if "name" in query else None
    alike: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for item in found.items if found else ():
        alike[item.kind, item.table].append(item)
    groups = []
    for (name, table), items in alike.items():
        kind = kind_named(name)
        groups.append((kind, items, Grid.of(kind, table, [item.evidence for item in items])))
    return render_template("history/search.html", found=found, query=query, groups=groups)


@pages.get("/queue")
def queue() -> str:
    return render_template("history/queue.html", queue=list_queue(caller()))


def _study_at(address: str) -> Study | None:
    try:
        return list_studies(caller(), checked(StudyFilter, name=address)).items[0]
    except InputError:  # the list of runs has met the same, and says so
        return None
