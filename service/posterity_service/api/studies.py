"""Routes for studies."""

from flask import Response

from posterity_client.records import Page, Study
from posterity_service.api.routing import IdPath, answer, guarded_routes
from posterity_service.context import caller
from posterity_service.operations.studies import studies
from posterity_service.operations.studies.studies import NewStudy, StudyChange, StudyFilter

api = guarded_routes("studies")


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
