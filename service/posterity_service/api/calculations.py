"""The route behind the calculator."""

from flask import Response, request
from pydantic import BaseModel

from posterity_client.records import Preview
from posterity_service.api.routing import answer, guarded_routes
from posterity_service.context import caller
from posterity_service.operations import describe
from posterity_service.operations.requests import checked
from posterity_service.operations.runs.calculating import Calculation, InstantKind, calculate

api = guarded_routes("calculations")


class CalculationPath(BaseModel):
    name: InstantKind


@api.get("/calculations/<name>", responses={200: Preview})
def calculate_now(path: CalculationPath) -> Response:
    """Compute an answer without storing it. The query holds the kind's options, and `prior`."""
    options = request.args.to_dict()
    prior = options.pop("prior", None)
    asked = checked(Calculation, kind=path.name, parameters=options, prior=prior)
    return answer(describe.unstored(calculate(caller(), asked)))
