"""Routes for studies, who they are shared with, and the audit log of what was done in them."""

from flask import Response
from pydantic import Field

from posterity_client.records import AuditEvent, Page, Share, Study
from posterity_service.api.routing import IdPath, answer, guarded_routes
from posterity_service.context import caller
from posterity_service.operations.requests import Line
from posterity_service.operations.studies import audit, sharing, studies
from posterity_service.operations.studies.audit import AuditFilter
from posterity_service.operations.studies.sharing import Grant, Handover
from posterity_service.operations.studies.studies import NewStudy, StudyChange, StudyFilter

api = guarded_routes("studies")
sharing_api = guarded_routes("sharing")
audit_api = guarded_routes("audit")


@api.post("/studies", responses={201: Study})
def create_study(body: NewStudy) -> Response:
    """Create a study."""
    return answer(studies.create_study(caller(), body), 201)


@api.get("/studies", responses={200: Page[Study]})
def list_studies(query: StudyFilter) -> Response:
    """List your studies and those shared with you, newest first."""
    return answer(studies.list_studies(caller(), query))


@api.get("/studies/<id>", responses={200: Study})
def get_study(path: IdPath) -> Response:
    """Get a study."""
    return answer(studies.get_study(caller(), path.id))


@api.patch("/studies/<id>", responses={200: Study})
def update_study(path: IdPath, body: StudyChange) -> Response:
    """Change a study's description, tags or name, archive it, or bring it back."""
    return answer(studies.update_study(caller(), path.id, body))


class SharePath(IdPath):
    who: Line = Field(description="A user's name, or `@lab` for everyone.")


@sharing_api.get("/studies/<id>/shares", responses={200: Page[Share]})
def list_shares(path: IdPath) -> Response:
    """List who a study of yours is shared with."""
    return answer(sharing.list_shares(caller(), path.id))


@sharing_api.put("/studies/<id>/shares/<who>", responses={200: Page[Share]})
def share_study(path: SharePath, body: Grant) -> Response:
    """Share a study of yours, or change a share, and get all of its shares."""
    return answer(sharing.share(caller(), path.id, path.who, body))


@sharing_api.delete("/studies/<id>/shares/<who>", responses={200: Page[Share]})
def unshare_study(path: SharePath) -> Response:
    """Withdraw a share, and get those that remain."""
    return answer(sharing.unshare(caller(), path.id, path.who))


@sharing_api.post("/studies/<id>/handover", responses={200: Study})
def hand_over_study(path: IdPath, body: Handover) -> Response:
    """Give a study to someone else. Its name gains `(from YOU)`, and you stay on as an editor."""
    return answer(sharing.hand_over(caller(), path.id, body))


@audit_api.get("/audit", responses={200: Page[AuditEvent]})
def list_audit_events(query: AuditFilter) -> Response:
    """List what you did and what was done in your studies, newest first. Administrators see all."""
    return answer(audit.list_events(caller(), query))
