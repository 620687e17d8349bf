"""Answers that are computed while the caller waits, and not stored."""

from typing import Any, Literal, TypeAlias

from posterity.kind import ShortKind
from posterity.priors import Prior, build_prior
from posterity.result import Result
from posterity_service.operations.kinds import kind_named
from posterity_service.operations.lab import Caller
from posterity_service.operations.priors.choosing import choose_prior
from posterity_service.operations.requests import PriorChoice, Request

InstantKind: TypeAlias = Literal["intervals", "posterior", "threshold"]
"""The kinds that, given no file, take no longer than a request may."""


class WithPrior(Request):
    prior: PriorChoice | None = None


class Calculation(WithPrior):
    kind: InstantKind
    parameters: dict[str, Any]


def calculate(caller: Caller, request: Calculation) -> Result:
    """Return what a run with these inputs would."""
    kind = kind_named(request.kind)
    assert isinstance(kind, ShortKind)
    job = kind.job(request.parameters, files={}, prior=prior_meant(caller, request))
    kind.check(job)
    return kind.compute(job)


def prior_meant(caller: Caller, request: WithPrior) -> Prior | None:
    """Return the prior that a request spells out or names."""
    if request.prior is None:
        return None
    with caller.database.reading() as session:
        return build_prior(choose_prior(session, caller.access, request.prior).content or {})
