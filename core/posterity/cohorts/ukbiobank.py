"""UK Biobank's names for columns, and the numbers and dates that it writes for no answer."""

import re
from collections.abc import Sequence
from math import nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterity.notation import count_of
from posterity.tables.dates import Days

_SPELLINGS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"x?(\d+)-(\d+)\.(\d+)",  # 21001-0.0
        r"(?:f\.|x)(\d+)\.(\d+)\.(\d+)",  # f.21001.0.0, and what R makes of the one above
        r"(?:[ns]_|.+_f)(\d+)_(\d+)_(\d+)",  # Stata's n_21001_0_0, ukbtools' bmi_f21001_0_0
        r"(?:participant\.)?p(\d+)_i(\d+)(?:_a(\d+))?",  # p21001_i0
    )
)
_WHOLE_FIELD = re.compile(r"(?:f\.|(?:participant\.)?p)?(\d+)(?:_a\d+)?", re.IGNORECASE)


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


class Measure(NamedTuple):
    """One of UK Biobank's columns: a field at one visit, and its place among that visit's."""

    field: int
    instance: int
    place: int

    @classmethod
    def named(cls, name: str) -> "Measure | None":
        """Return what a name stands for, in any of the spellings that exports use."""
        for spelling in _SPELLINGS:
            if match := spelling.fullmatch(name):
                return cls(*map(int, match.groups("0")))
        return None


def later_instances(columns: Sequence[str]) -> dict[str, str]:
    """Return the columns from after a field's first visit, each with a column of the first."""
    measures = {column: measure for column in columns if (measure := Measure.named(column))}
    firsts: dict[int, str] = {}
    for column in sorted(measures, key=measures.__getitem__):
        firsts.setdefault(measures[column].field, column)
    return {
        column: firsts[measure.field]
        for column, measure in measures.items()
        if measure.instance > measures[firsts[measure.field]].instance
    }


def keys_of_column(column: str) -> list[Measure | int]:
    """Return what else a column can be asked for by: its measure, and its field."""
    if measure := Measure.named(column):
        return [measure, measure.field]
    return [int(match[1])] if (match := _WHOLE_FIELD.fullmatch(column)) else []


def key_of_name(name: str) -> Measure | int | None:
    """Return the measure or the whole field that a typed name asks for."""
    field = _WHOLE_FIELD.fullmatch(name)
    return Measure.named(name) or (int(field[1]) if field and "_" not in name else None)


def decoded(name: str, values: NDArray[Any]) -> tuple[NDArray[Any], list[str]]:
    """Return a field's column with each code as what it means, and a note on each code."""
    notes = []
    for code, meant in _codes_in(name, values).items():
        is_code = values == code
        values = np.where(is_code, float(meant), values)
        fate = "missing" if np.isnan(meant) else f"{meant:g}"
        notes.append(f"UK Biobank's {code} as {fate} in {count_of(int(is_code.sum()), 'row')}")
    return values, notes


def _codes_in(name: str, values: NDArray[Any]) -> dict[int, float]:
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


def without_coded_dates(days: Days) -> Days:
    """Return dates with NaT for those that are codes for no date."""
    return np.where(np.isin(days, _NO_DATES), np.datetime64("NaT", "D"), days)
