"""Columns by the names that users know them by, UK Biobank's fields among them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from posterity.errors import InputError, suggest

DIAGNOSIS = "diagnosis:"
"""Begins the name of a code's flag."""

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


def rejoined(parts: Sequence[str], known: Iterable[str]) -> list[str]:
    """Return a list that was cut at its commas, with known names such as `weight, kg` whole."""

    def loosely(pieces: Sequence[str]) -> tuple[str, ...]:
        return tuple(piece.strip().casefold() for piece in pieces)

    wholes = {loosely(name.split(",")): name for name in known if "," in name}
    lengths = sorted(set(map(len, wholes)), reverse=True)
    names, start = [], 0
    while start < len(parts):
        runs = (loosely(parts[start : start + length]) for length in lengths)
        run = next((run for run in runs if run in wholes), None)
        names.append(wholes[run] if run else parts[start])
        start += len(run) if run else 1
    return names


class Directory:
    """Looks up columns by name in any letter case, by field, or by diagnosis code."""

    def __init__(self, columns: Sequence[str], owner: str) -> None:
        self._names, self._owner = columns, owner
        self._columns: dict[object, list[str]] = defaultdict(list)
        for column in dict.fromkeys(columns):
            keys: list[object] = [("exactly", column), ("loosely", column.casefold())]
            if measure := Measure.named(column):
                keys += [measure, measure.field]
            elif match := _WHOLE_FIELD.fullmatch(column):
                keys.append(int(match[1]))
            for key in keys:
                self._columns[key].append(column)

    def find(self, names: Sequence[str], field: str) -> list[str]:
        """Return the columns that an option's names mean, or refuse a name that means none."""
        names = rejoined(names, self._names)
        for name in names:
            if not self[name]:
                message = f"{self._owner} has no column {name!r}. {suggest(name, self._names)}"
                raise InputError(message, field=field)
        return list(dict.fromkeys(column for name in names for column in self[name]))

    def __getitem__(self, name: str) -> list[str]:
        """Return the columns that a name means: all of a field's, or none if it is unknown."""
        field = _WHOLE_FIELD.fullmatch(name)
        keys = (
            ("exactly", name),
            ("loosely", " ".join(name.casefold().split())),
            Measure.named(name),
            int(field[1]) if field and "_" not in name else None,
            ("exactly", DIAGNOSIS + name),
            ("loosely", DIAGNOSIS + name.casefold()),
        )
        return next((self._columns[key] for key in keys if key in self._columns), [])
