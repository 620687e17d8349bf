"""Routes for the kinds of analysis: what each takes, and the answers that need no run."""

from flask import Response, request
from pydantic import BaseModel

from posterity_client.records import KindInfo, Page, Preview
from posterity_service.api.routing import answer, guarded_routes
from posterity_service.context import caller
from posterity_service.operations import describe, kinds
from posterity_service.operations.requests import Line, checked
from posterity_service.operations.runs.calculating import Calculation, InstantKind, calculate

api = guarded_routes("kinds")
calculations_api = guarded_routes("calculations")


class KindPath(BaseModel):
    name: Line


@api.get("/kinds", responses={200: Page[KindInfo]})
def list_kinds() -> Response:
    """List the kinds of analysis."""
    return answer(kinds.list_kinds())


@api.get("/kinds/<name>", responses={200: KindInfo})
def get_kind(path: KindPath) -> Response:
    """Get a kind of analysis, with the schema of its parameters."""
    return answer(kinds.describe_kind(path.name))


class CalculationPath(BaseModel):
    name: InstantKind


@calculations_api.get("/calculations/<name>", responses={200: Preview})
def calculate_now(path: CalculationPath) -> Response:
    """Compute an answer without storing it. The query holds the kind's options, and `prior`."""
    options = request.args.to_dict()
    prior = options.pop("prior", None)
    asked = checked(Calculation, kind=path.name, parameters=options, prior=prior)
    return answer(describe.unstored(calculate(caller(), asked)))
