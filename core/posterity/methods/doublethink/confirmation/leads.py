"""The columns, and groups of columns, whose odds earn them a confirmation test."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from pydantic import BaseModel

from posterity.arrays import Bools
from posterity.methods.doublethink.kernels.records import unpadded
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.posterior.odds import Enumerated, Odds, Posterior
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group

_MOST_REFITTED = 8


class Lead(BaseModel):
    """Columns of which at least one is likely to have an effect."""

    columns: list[str]
    origin: str
    model: list[int]
    """The weightiest model that holds any of their variables."""


def is_above(odds: Odds, tau: float) -> Bools:
    """Mark the odds above tau. Those too large to count are, if the chains left them so seldom."""
    is_bounded_above = (odds.log_odds_bound > 0) & (odds.pip >= tau / (1 + tau))
    return (odds.log_odds > math.log(tau)) | is_bounded_above


def members_of(columns: Iterable[str], info: DesignInfo) -> list[int]:
    return [variable for column in columns for variable in info.variables_of[column]]


def find_leads(
    fitter: Fitter, posterior: Posterior, info: DesignInfo, groups: Sequence[Group], tau: float
) -> list[Lead]:
    """Return the smallest sets of whole columns with odds above tau, one for each effect."""
    origins: dict[tuple[str, ...], str] = {(column,): "variable" for column in info.variables_of}
    for group in groups:
        values = (member for member in group.members if info.shapes[member] != Shape.GAP)
        columns = tuple(sorted({info.columns[member] for member in values}))
        if len(columns) > 1:
            origins.setdefault(columns, group.origin)
        elif columns and group.origin in ("factor", "number"):
            origins[columns] = group.origin
    sets = list(origins)
    odds = posterior.odds([members_of(columns, info) for columns in sets])
    pips = dict(zip(sets, odds.pip.tolist(), strict=True))
    likely = [columns for columns, above in zip(sets, is_above(odds, tau), strict=True) if above]

    leads: list[Lead] = []
    claimed: set[int] = set()
    for columns in sorted(likely, key=lambda columns: (len(columns), -pips[columns])):
        if any(set(lead.columns) <= set(columns) for lead in leads):
            continue
        needed = sorted(columns, key=lambda column: -pips[column,])
        needed = _fewest(needed, posterior, info, tau)
        members = members_of(needed, info)
        model = _best_model(fitter, posterior, members)
        # Groups that overlap are one lead if they owe their odds to the same variable.
        if not claimed >= set(model) & set(members):
            leads.append(Lead(columns=needed, origin=origins[columns], model=model))
            claimed.update(members)
    return leads


def _fewest(columns: list[str], posterior: Posterior, info: DesignInfo, tau: float) -> list[str]:
    """Return as many of the first columns as it takes for odds above tau."""
    if len(columns) <= 2:
        return columns
    firsts = [members_of(columns[:count], info) for count in range(1, len(columns) + 1)]
    return columns[: int(is_above(posterior.odds(firsts), tau).argmax()) + 1]


def _best_model(fitter: Fitter, posterior: Posterior, members: Sequence[int]) -> list[int]:
    """Return the weightiest of the stored models that hold any of these variables."""
    if isinstance(posterior, Enumerated):
        numbers = np.flatnonzero(
            np.arange(len(posterior.log_weights)) & sum(1 << m for m in members)
        )
        best = int(numbers[posterior.log_weights[numbers].argmax()])
        return [variable for variable in range(best.bit_length()) if best >> variable & 1]
    rows = np.flatnonzero(np.isin(posterior.models, members).any(axis=1))
    most_visited = posterior.models[rows[np.argsort(-posterior.visits[rows])[:_MOST_REFITTED]]]
    fits = [fitter.fit(unpadded(model)) for model in most_visited]
    return [int(variable) for variable in max(fits, key=lambda fit: fit.log_weight).model]
