"""A dataset's page, and its erasure."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from posterity_service.context import caller
from posterity_service.operations.requests import checked
from posterity_service.operations.studies import datasets, erasing
from posterity_service.operations.studies.erasing import Extent
from posterity_service.pages.addresses import query_for

pages = Blueprint("datasets", __name__, url_prefix="/datasets")


@pages.get("/<id:dataset_id>")
def page(dataset_id: int) -> ResponseReturnValue:
    return render_template(
        "datasets/page.html",
        dataset=datasets.get_dataset(caller(), dataset_id),
        versions=datasets.versions(caller(), dataset_id),
        may_erase=erasing.may_erase(caller(), dataset_id),
    )


@pages.route("/<id:dataset_id>/erase", methods=["GET", "POST"])
def erase(dataset_id: int) -> ResponseReturnValue:
    """The address holds the extent, so that what is confirmed is what was shown."""
    extent, error = checked(Extent, **query_for(Extent)), None
    plan = erasing.plan(caller(), dataset_id, extent)
    dataset = datasets.get_dataset(caller(), dataset_id)
    if request.method == "POST":
        if request.form.get("name", "").split() == dataset.name.split():
            done = erasing.erase(caller(), dataset_id, extent)
            pending = None if done.is_complete else "yes"
            return redirect(url_for(".page", dataset_id=dataset_id, pending=pending))
        error = f"That is not its name, so nothing was erased. Type {dataset.name}."
    shown = render_template(
        "datasets/erase.html", dataset=dataset, plan=plan, extent=extent, error=error
    )
    return shown, 422 if error else 200
