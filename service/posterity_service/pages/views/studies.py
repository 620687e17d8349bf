"""The list of studies, and changes to one. A study's own page is the history of its runs."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from posterity.errors import InputError
from posterity_service.context import caller
from posterity_service.operations.requests import checked
from posterity_service.operations.studies import studies
from posterity_service.operations.studies.studies import NewStudy, StudyChange, StudyFilter
from posterity_service.pages.addresses import query_for
from posterity_service.pages.forms.fields import complaints

pages = Blueprint("studies", __name__, url_prefix="/studies")


@pages.route("", methods=["GET", "POST"])
def listing() -> ResponseReturnValue:
    error = None
    if request.method == "POST":
        name, description = request.form.get("name", ""), request.form.get("description", "")
        try:
            new = checked(NewStudy, name=name, description=description, tags=_tags())
            study = studies.create_study(caller(), new)
            return redirect(url_for("history.runs", study=study.address))
        except InputError as refusal:
            error = refusal
    query = query_for(StudyFilter)
    found = studies.list_studies(caller(), checked(StudyFilter, **query))
    return render_template(
        "studies/listing.html", found=found, query=query, errors=complaints(error)
    )


@pages.post("/<id:study_id>")
def change(study_id: int) -> ResponseReturnValue:
    study, tags = studies.get_study(caller(), study_id), _tags()
    wanted = checked(
        StudyChange,
        description=request.form.get("description"),
        add_tags=tags,
        remove_tags=[tag for tag in study.tags if tag not in tags],
    )
    studies.update_study(caller(), study_id, wanted)
    return redirect(url_for("history.runs", study=study.address))


def _tags() -> list[str]:
    return [tag.strip().lower() for tag in request.form.get("tags", "").split(",") if tag.strip()]
