"""Routes for who a study is shared with, and who owns it."""

from flask import Response
from pydantic import Field

from posterity_client.records import Page, Share, Study
from posterity_service.api.routing import IdPath, answer, guarded_routes
from posterity_service.context import caller
from posterity_service.operations.requests import Line
from posterity_service.operations.studies import sharing
from posterity_service.operations.studies.sharing import Grant, Handover

api = guarded_routes("sharing")


class SharePath(IdPath):
    who: Line = Field(description="A user's name, or `@lab` for everyone.")


@api.get("/studies/<id>/shares", responses={200: Page[Share]})
def list_shares(path: IdPath) -> Response:
    """List who a study of yours is shared with."""
    return answer(sharing.list_shares(caller(), path.id))


@api.put("/studies/<id>/shares/<who>", responses={200: Page[Share]})
def share_study(path: SharePath, body: Grant) -> Response:
    """Share a study of yours, or change a share, and get all of its shares."""
    return answer(sharing.share(caller(), path.id, path.who, body))


@api.delete("/studies/<id>/shares/<who>", responses={200: Page[Share]})
def unshare_study(path: SharePath) -> Response:
    """Withdraw a share, and get those that remain."""
    return answer(sharing.unshare(caller(), path.id, path.who))


@api.post("/studies/<id>/handover", responses={200: Study})
def hand_over_study(path: IdPath, body: Handover) -> Response:
    """Give a study to someone else. Its name gains `(from YOU)`, and you stay on as an editor."""
    return answer(sharing.hand_over(caller(), path.id, body))
