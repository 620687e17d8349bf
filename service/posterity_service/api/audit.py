"""The audit log."""

from flask import Response

from posterity_client.records import AuditEvent, Page
from posterity_service.api.routing import answer, guarded_routes
from posterity_service.context import caller
from posterity_service.operations.studies import audit
from posterity_service.operations.studies.audit import AuditFilter

api = guarded_routes("audit")


@api.get("/audit", responses={200: Page[AuditEvent]})
def list_audit_events(query: AuditFilter) -> Response:
    """List what you did and what was done in your studies, newest first. Administrators see all."""
    return answer(audit.list_events(caller(), query))
