"""The numbers and dates that UK Biobank writes in place of an answer."""

import re
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterity.cohorts.directory import Measure
from posterity.tables.dates import Days

_FAILED = (-99999, -999999)  # far from any measurement, even a signed one
_OF_ANY_FIELD = {
    # Do not know, prefer not to answer, and not applicable.
    **dict.fromkeys((-1, -3, -121, -818, -313, *_FAILED), nan),
    **dict.fromkeys((-10, -1001), 0.5),  # less than one
}
_OF_SOME_FIELDS: dict[tuple[int, ...], dict[int, float]] = {
    (845, 22501): {-2: nan},  # never went to school
    (864,): {-2: 0},  # days walked: unable to walk
    (2139, 2744): {-2: nan},  # never had sex; only had twins
    (2754, 2764, 3872): {-4: nan},  # do not remember
    (2804, 3546): {-11: nan},  # age at stopping: still taking it
    (3710,): {-6: nan},  # irregular cycle
    (22644, 22645, 22654, 22655): {-1: 31},  # days: more than a month
}
# The online questionnaires have no visits. A shorter name, such as p1, could be anyone's.
_WITHOUT_VISIT = re.compile(r"(?:participant\.)?p(\d{5,6})(?:_a\d+)?")
# Unknown, before birth, or in the future (coding 819). Its other two dates mean infancy.
_NO_DATES = np.array(["1900-01-01", "1901-01-01", "1909-09-09", "2037-07-07"], "datetime64[D]")


def codes_in(name: str, values: NDArray[Any]) -> dict[int, float]:
    """Return the codes in a field's column, each with its value."""
    if values.dtype.kind not in "if":
        return {}
    if measure := Measure.named(name):
        field = measure.field
    elif match := _WITHOUT_VISIT.fullmatch(name):
        field = int(match[1])
    else:
        return {}
    own = next((codes for fields, codes in _OF_SOME_FIELDS.items() if field in fields), {})
    known = _OF_ANY_FIELD | own
    negative = np.unique(values[values < 0])[::-1]
    if not np.isin(negative, list(known)).all():  # a signed measurement, or a coding not known here
        negative = negative[np.isin(negative, _FAILED)]
    return {int(code): known[int(code)] for code in negative}


def without_stand_ins(days: Days) -> Days:
    """Return dates with NaT for those that stand in for none."""
    return np.where(np.isin(days, _NO_DATES), np.datetime64("NaT", "D"), days)
