"""Columns by the names that users know them by."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from posterity.cohorts.ukbiobank import key_of_name, keys_of_column
from posterity.errors import InputError, suggest

DIAGNOSIS = "diagnosis:"
"""Begins the name of a code's flag."""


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
            for key in [
                ("exactly", column),
                ("loosely", column.casefold()),
                *keys_of_column(column),
            ]:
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
        keys = (
            ("exactly", name),
            ("loosely", " ".join(name.casefold().split())),
            key_of_name(name),
            ("exactly", DIAGNOSIS + name),
            ("loosely", DIAGNOSIS + name.casefold()),
        )
        return next((self._columns[key] for key in keys if key in self._columns), [])
