"""Testing sets of variables that are named after a run, from its stored models."""

from collections.abc import Iterable

import pandas as pd
from pydantic import TypeAdapter

from posterity.methods.doublethink.posterior.odds import Posterior
from posterity.methods.doublethink.prepare.design_info import Group, find_members
from posterity.methods.doublethink.report import evidence
from posterity.methods.doublethink.thresholds import Scale
from posterity.options import Names

_NAMES = TypeAdapter(Names)


def find_groups(variables: pd.DataFrame, named: Iterable[Iterable[str] | str]) -> list[Group]:
    """Return the groups that some lists of names mean, among a result's variables."""
    spellings = variables["variable"].tolist(), variables["column"].tolist()
    return [
        Group(name=",".join(names), origin="user", members=find_members(names, *spellings))
        for names in map(_NAMES.validate_python, named)
    ]


def weigh_groups(
    posterior: Posterior,
    scale: Scale,
    variables: pd.DataFrame,
    named: Iterable[Iterable[str] | str],
    *,
    converged: bool,
) -> pd.DataFrame:
    """Return a table like a result's `groups`, for other sets."""
    table = evidence.groups_table(posterior, scale, variables, find_groups(variables, named))
    return evidence.with_caution(table, converged=converged)
