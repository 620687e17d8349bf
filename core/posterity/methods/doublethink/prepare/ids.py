"""Columns that name the rows, or the people and places that rows belong to.

An id is no measurement, but it often follows the order of recruitment, and so the outcome.
"""

import math
import re
from enum import Enum, auto

import numpy as np
import pandas as pd

from posterity.arrays import Floats, Ints
from posterity.cohorts.columns import Column
from posterity.errors import InputError
from posterity.methods.doublethink.prepare.clusters import design_effect
from posterity.methods.doublethink.prepare.encoding import MOST_LEVELS, ROW_NAMES
from posterity.methods.doublethink.prepare.outcome import Outcome

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UNITS = (
    "patient|pat|pt|subject|subj|usubj|person|participant|respondent|individual|indiv|study|"
    "sample|record|row|case|family|fam|household|hh|cluster|site|hospital|centre|center"
)
_NUMBER = "no|nr|nbr|num|number|code|key"
_SURELY = re.compile(
    rf"(.* )?([efipsu]?id|[gu]uid|mrn|seqn|identifier)|id .*|(.* )?({_UNITS}) ?(id|{_NUMBER})"
)
_PERHAPS = re.compile(rf"{_UNITS}|index|no|nr|number|obs")
_IF_UNIQUE = re.compile(rf".*id|id.*|.*({_NUMBER})")
_FEWEST_UNIQUE = 30
_LONG_NUMBER = 1e5
_LEAST_EVENNESS = 5.0  # standard deviations
_PROBED = 64


class Likeness(Enum):
    """How like an id a column is."""

    UNIQUE = auto()
    REPEATED = auto()
    UNNAMED = auto()
    """Its numbers are those of an id, but its name is not."""
    GROUPING = auto()
    """Rows with the same number have like outcomes, and those with the next number do not."""


def words_of(name: str) -> str:
    """Return a column's name as words, whether it was `follow_up` or `FollowUp`."""
    return " ".join(_WORDS.findall(name)).lower()


def likeness_to_an_id(column: Column, outcome: Outcome) -> Likeness | None:
    """Return how a column is like an id, if it is."""
    values = column.values
    if values.dtype.kind in "bmM" or ROW_NAMES.fullmatch(column.name):
        return None
    words = words_of(column.name)
    is_sure, is_possible = _SURELY.fullmatch(words), _PERHAPS.fullmatch(words)
    if isinstance(values, pd.Categorical):
        if not (is_sure or is_possible):
            return None
        known = values.codes[~column.is_missing]
    else:
        if values.itemsize == 1 and not (is_sure or is_possible) and values.max() <= MOST_LEVELS:
            return None
        if any(np.any(some % 1 > 0) for some in (values[:_PROBED], values)):
            return None
        known = values[~column.is_missing]
    distinct, counts = np.unique(known, return_counts=True)
    if len(distinct) <= 2:
        return None
    is_unique, are_many = len(distinct) == len(known), len(distinct) > MOST_LEVELS
    if is_sure or (is_possible and (is_unique or are_many)):
        return Likeness.UNIQUE if is_unique else Likeness.REPEATED
    if is_unique and len(known) >= _FEWEST_UNIQUE and _IF_UNIQUE.fullmatch(words):
        return Likeness.UNIQUE
    if are_many and _are_handed_out(known.astype(float), counts):
        return Likeness.UNNAMED
    if are_many and not isinstance(values, pd.Categorical):
        codes = distinct.searchsorted(known)
        if design_effect(codes, outcome.ranks[~column.is_missing]) > 1:
            return Likeness.GROUPING
    return None


def refusal(name: str, likeness: Likeness, n_values: int) -> InputError:
    """Return the question to ask of a column that may be an id."""
    if likeness is Likeness.UNNAMED:
        return InputError(
            f"The numbers in {name!r} look handed out, as an id's are, and an id is never "
            "tested. If it names the rows, exclude it. If it names people or places with several "
            "rows, give it as the cluster. If it is a measurement, name it in the option measured.",
            field="measured",
        )
    if likeness is Likeness.GROUPING:
        return InputError(
            f"Rows with the same {name!r} have like outcomes, and those with the next number do "
            "not, so its numbers seem to be labels. If it names people or places, give it as the "
            "cluster. Otherwise exclude it, or name it in the option measured.",
            field="cluster",
        )
    as_levels = "To test or force it as categories, name it in the option factor. "
    return InputError(
        f"{name!r} looks like an id, and its {n_values:,} values repeat, so the rows may not be "
        "independent. If it names people or places with several rows, give it as the cluster. "
        f"{as_levels if n_values <= MOST_LEVELS else ''}Otherwise exclude it, or name it in the "
        "option measured.",
        field="cluster",
    )


def _are_handed_out(values: Floats, counts: Ints) -> bool:
    """Return whether whole numbers coincide too seldom, only rise, or are long and all as long."""
    pairs = len(values) * (len(values) - 1) / 2
    by_chance = pairs / (np.ptp(values) + 1)
    shortfall = by_chance - counts @ (counts - 1) / 2
    if shortfall > _LEAST_EVENNESS * math.sqrt(by_chance) or (np.diff(values) > 0).all():
        return True
    is_as_long = (
        values.min() >= _LONG_NUMBER
        and len({len(f"{x:.0f}") for x in (values.min(), values.max())}) == 1
    )
    return bool(is_as_long and counts.max() == 1)
