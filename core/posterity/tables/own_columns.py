"""A result's rows, with the user's own columns beside them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.errors import InputError
from posterity.numerics.numerals import (
    MISSING_NUMBERS,
    bytes_at,
    is_number,
    matches,
    respell,
    without,
)
from posterity.tables.cells import Cells
from posterity.tables.subsets import INPUT_ROW, Picked
from posterity.tables.table import Table
from posterity.threads import in_parallel

_LABELS = ("id", "chromosome", "position", "effect_allele", "other_allele")
_FIRST_LOOK = 200  # cells, in which a column of words nearly always shows one
_MOST_BYTES_KEPT = 2**29  # between the two passes. More are read again
# What a float would change: a code with a leading 0, a long id, or a P-value such as 7e-641.
_NOT_FOR_A_FLOAT = r"^[-+]?(0[0-9]|[0-9]{16,}$)|[eE][-+]?([3-9][0-9]{2}|[0-9]{4,})$"


class Rows(Protocol):
    """A table that gives its rows a slice at a time, as Arrow's do."""

    @property
    def column_names(self) -> list[str]: ...

    def __len__(self) -> int: ...

    def slice(self, offset: int, length: int, /) -> pa.Table: ...

    def select(self, columns: list[str], /) -> "Rows": ...


@dataclass(frozen=True)
class _Batch:
    cells: Cells
    floats: dict[str, pa.Array]

    @property
    def n_bytes(self) -> int:
        return sum(part.nbytes for part in (self.cells.values, *self.floats.values()))


def side_by_side(table: Rows, own: Table) -> Iterator[tuple[pa.Table, dict[str, pa.Array]]]:
    """Yield batches of a result's rows, with the columns of the file that they follow.

    A column of text comes as numbers if all of it is, and not at all if it only repeats ours.
    """
    if INPUT_ROW in table.column_names:
        own = Picked(own, table.select([INPUT_ROW]).slice(0, len(table))[INPUT_ROW].to_numpy() - 1)
    twins = {column: column.casefold() or "id" for column in own.columns}
    repeated = {c for c in twins if twins[c] in _LABELS and twins[c] in table.column_names}
    numeric = set(own.columns)

    def convert(cells: Cells) -> _Batch:
        floats = {column: _as_floats(cells, column) for column in numeric}
        return _Batch(cells, {column: it for column, it in floats.items() if it is not None})

    kept, n_bytes = [], 0
    labels = table.select(list({twins[column] for column in repeated}))
    for ours, batch in _pairs(labels, in_parallel(convert, own.batches()), own.name):
        numeric, text = numeric & batch.floats.keys(), batch.cells.text
        repeated = {c for c in repeated if text(c).equals(ours[twins[c]].cast(pa.string()))}
        kept.append(batch)
        if (n_bytes := n_bytes + batch.n_bytes) > _MOST_BYTES_KEPT:
            kept.clear()
    shown = [column for column in own.columns if column not in repeated]
    for ours, batch in _pairs(table, kept or in_parallel(convert, own.batches()), own.name):
        cells = batch.cells.values
        yield ours, {c: batch.floats[c] if c in numeric else cells[c] for c in shown}


def _pairs(table: Rows, batches: Iterable[_Batch], name: str) -> Iterator[tuple[pa.Table, _Batch]]:
    start = 0
    for batch in batches:
        ours, start = table.slice(start, batch.cells.n_rows), start + batch.cells.n_rows
        if start > len(table):
            break
        yield ours, batch
    if start != len(table):
        raise InputError(f"{name} no longer has the rows that the result was computed from.")


def _as_floats(cells: Cells, column: str) -> pa.Array | None:
    """Return a column of text as numbers, unless that would lose something."""
    if not cells.is_text(column):
        return None
    texts = cells.values[column].cast(pa.string())
    first = without(texts[:_FIRST_LOOK], MISSING_NUMBERS)
    if pc.any(pc.and_not(matches(first, "^[A-Za-z]"), is_number(first))).as_py():
        return None
    try:
        numbers = cells.numbers(column)
    except InputError:
        return None
    # The pattern is slow, and few cells need it.
    one, two, three = (bytes_at(texts, place) for place in range(3))
    is_signed = (one == ord("-")) | (one == ord("+"))
    lead, after = np.where(is_signed, two, one), np.where(is_signed, three, two)
    is_padded = (lead == ord("0")) & (after != ord("."))
    is_extreme = (np.abs(numbers) < 1e-290) | (np.abs(numbers) > 1e14)
    doubtful = respell(texts.take(np.flatnonzero(is_padded | is_extreme)), cells.decimal_mark)
    if pc.any(matches(doubtful, _NOT_FOR_A_FLOAT)).as_py():
        return None
    return pa.array(numbers, from_pandas=True)
