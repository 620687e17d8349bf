"""Columns by the names that users know them by."""

from collections import defaultdict
from collections.abc import Sequence

from posterity.cohorts.ukbiobank import key_of_name, keys_of_column
from posterity.errors import InputError, suggest
from posterity.options import rejoined

DIAGNOSIS = "diagnosis:"
"""Begins the name of a code's flag."""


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
