"""The strongest rows of a result's table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Ints

_OFFSET = "\0offset"  # no column has this name


def first_in_order(table: pa.Table, order: Sequence[str], count: int) -> Ints:
    """Return the offsets of the rows that come first when sorted, without sorting them all.

    `order` names the columns to sort by, with `-` before one that descends. Nulls come last, ties
    keep the table's order, and columns that the table lacks are passed over.
    """
    keys = [
        (column.removeprefix("-"), "descending" if column.startswith("-") else "ascending")
        for column in order
        if column.removeprefix("-") in table.column_names
    ]
    count = min(count, len(table))
    if not keys or not count:
        return np.arange(count)
    numbered = table.append_column(_OFFSET, pa.arange(0, len(table)))
    chosen = pc.select_k_unstable(numbered, count, [*keys, (_OFFSET, "ascending")])
    return np.asarray(chosen, dtype=np.int64)
