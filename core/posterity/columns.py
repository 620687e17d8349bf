"""What a result's columns and summary values are, as their kind declares them.

The terminal, the pages, the conditions on rows and the exports all go by these declarations.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from types import MappingProxyType
from typing import TypeAlias

from posterity.notation import format_log10, format_to_decimals, format_value

_LEAST_CHANCE_ERROR = 1e-4  # a tenth of the last digit that a chance is shown to


@dataclass(frozen=True)
class Column:
    """A value of no particular sort. A kind may declare one by its label alone, or not at all."""

    label: str = ""
    """A reader's words for it, if its name does not read well."""

    def format(self, number: float) -> str:
        return format_value(number)


@dataclass(frozen=True)
class Log10(Column):
    """The logarithm of a number that may be beyond a float. A reader sees the number itself."""

    _: KW_ONLY
    bound: str | None = None
    """The column that says, where this one is empty, what it lies further from 0 than."""

    def format(self, number: float) -> str:
        return format_log10(number)


class Chance(Column):
    """A chance that is inferred, and so is 0 or 1 only because a float or a sample ran out."""

    def format(self, number: float) -> str:
        return "<0.001" if number == 0 else ">0.999" if number == 1 else format_value(number)


class NeverZero(Column):
    """A probability that is 0 only because a float ran out, but can be 1 exactly."""

    def format(self, number: float) -> str:
        return format_value(number) if number else "<0.001"


class ChanceError(Column):
    """The Monte Carlo error of a chance."""

    def format(self, number: float) -> str:
        is_unseen = 0 < number < _LEAST_CHANCE_ERROR
        return f"<{_LEAST_CHANCE_ERROR}" if is_unseen else format_value(number)


@dataclass(frozen=True)
class LowerEnd(Column):
    """The lower end of an interval, and the name of its other end."""

    _: KW_ONLY
    upper: str


@dataclass(frozen=True)
class WithInterval(Column):
    """An estimate and its 95% interval as text, and the column that says what it measures."""

    _: KW_ONLY
    measure: str


class Caution(Column):
    """Words that must be read with a row's numbers."""


Columns: TypeAlias = Mapping[str, Column | str]
UNDECLARED: Columns = MappingProxyType({})


def column_of(columns: Columns, name: str) -> Column:
    column = columns.get(name, "")
    return Column(column) if isinstance(column, str) else column


def plain_name(columns: Columns, name: str) -> str:
    """Return the name of what a column measures. The manual promises x for a `log10_x`."""
    return name.replace("log10_", "") if isinstance(columns.get(name), Log10) else name


def label_of(columns: Columns, name: str) -> str:
    """Return what a reader sees above a column or beside a value."""
    return column_of(columns, name).label or plain_name(columns, name).replace("_", " ")


def heading_of(columns: Columns, name: str, rows: Sequence[Mapping[str, object]]) -> str:
    """Return a column's label, with what these rows say that it measures."""
    column, label = columns.get(name), label_of(columns, name)
    if isinstance(column, WithInterval) and rows and (measure := rows[0].get(column.measure)):
        return f"{label} {measure} (95% CI)"
    return label


def labelled(columns: Columns, names: Iterable[str], typed: str) -> list[str]:
    """Return what the columns measure whose label, or name, is this in any letter case."""
    found = (
        plain_name(columns, name)
        for name in names
        if is_label(typed, label_of(columns, name)) or is_label(typed, plain_name(columns, name))
    )
    return list(dict.fromkeys(found))


def is_label(typed: str, label: str) -> bool:
    """Return whether a reader who types a text means a label."""
    own, theirs = (text.casefold().replace("–", "-").replace("_", " ") for text in (typed, label))
    return own.split() == theirs.split()


def logarithms_in(columns: Columns) -> dict[str, str]:
    """Return the columns that are logarithms, under the names of what they measure."""
    return {plain_name(columns, name): name for name in columns if isinstance(columns[name], Log10)}


def filled_in(rows: Sequence[Mapping[str, object]]) -> list[str]:
    """Return the columns that hold something in at least one of these rows."""
    names = dict.fromkeys(name for row in rows for name in row)
    return [name for name in names if any(row.get(name) is not None for row in rows)]


def format_cell(columns: Columns, name: str, value: object) -> str:
    """Return one of a result's values as a reader sees it."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return column_of(columns, name).format(value)
    return format_value(value)


def format_row(columns: Columns, row: Mapping[str, object]) -> dict[str, str]:
    """Return a row's or a summary's values, with the digits that its intervals call for.

    If three digits would blur an interval's ends, they and the numbers between them get enough to
    show its width to two.
    """
    texts = {name: format_cell(columns, name, value) for name, value in row.items()}
    numbers = {
        name: value
        for name, value in row.items()
        if isinstance(value, float) and not isinstance(columns.get(name), Log10)
    }
    for name, lower in numbers.items():
        end = columns.get(name)
        width = numbers.get(end.upper, lower) - lower if isinstance(end, LowerEnd) else 0
        if 0 < width < abs(lower) / 10:
            decimals = max(1 - math.floor(math.log10(width)), 0)
            inside = (key for key, value in numbers.items() if 0 <= value - lower <= width)
            texts |= {key: format_to_decimals(numbers[key], decimals) for key in inside}
    return texts
