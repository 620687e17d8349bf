"""The audit log."""

from flask import Blueprint, render_template

from posterity.errors import InputError
from posterity_service.context import caller
from posterity_service.operations.requests import checked
from posterity_service.operations.studies import audit
from posterity_service.operations.studies.audit import AuditFilter
from posterity_service.pages.addresses import query_for
from posterity_service.pages.forms.fields import complaints

pages = Blueprint("audit", __name__)


@pages.get("/audit")
def log() -> str:
    query, found, error = query_for(AuditFilter), None, None
    try:
        found = audit.list_events(caller(), checked(AuditFilter, **query))
    except InputError as refusal:
        error = refusal
    return render_template(
        "audit.html",
        found=found,
        query=query,
        actions=audit.actions(caller()),
        errors=complaints(error),
    )
