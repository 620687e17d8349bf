"""The first rows of a table in some order, and any page of one that is read in groups."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Ints

OFFSET = "\0row"  # no column has this name


_NONE = np.empty(0, np.int64)
_RANK = "\0rank"


def first_in_order(table: pa.Table, order: Sequence[str], count: int) -> Ints:
    """Return the offsets of the rows that come first when sorted.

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
    if count > len(table) / 20:  # a heap this large is slower than sorting everything
        return np.asarray(pc.sort_indices(table, keys)[:count], dtype=np.int64)
    numbered = table.append_column(_RANK, pa.arange(0, len(table)))
    chosen = pc.select_k_unstable(numbered, count, [*keys, (_RANK, "ascending")])
    return np.asarray(chosen, dtype=np.int64)


def window_in_order(
    groups: Iterable[pa.Table], order: Sequence[str], *, start: int, stop: int
) -> tuple[Ints, int]:
    """Return the offsets of the rows from `start` to `stop` once sorted, and how many there are.

    Each group holds the columns to sort by, and `OFFSET`. Sorting keeps up to twice `stop` rows.
    """
    if not order:
        return _window_as_stored(groups, start, stop)
    kept, count = list[pa.Table](), 0
    column, last = order[0].removeprefix("-"), pa.NA
    may_precede = pc.greater_equal if order[0].startswith("-") else pc.less_equal
    for group in groups:
        count += len(group)
        # Once the window is full, one comparison rules out nearly every row.
        kept.append(group.filter(may_precede(group[column], last)) if last.is_valid else group)
        if sum(map(len, kept)) > 2 * stop > 0:
            kept = [_first(kept, order, stop)]
            last = kept[0][column][-1]
    return _offsets(_first(kept, order, stop))[start:] if start < count else _NONE, count


def _window_as_stored(groups: Iterable[pa.Table], start: int, stop: int) -> tuple[Ints, int]:
    parts, count = [_NONE], 0
    for group in groups:
        parts.append(_offsets(group)[max(start - count, 0) : max(stop - count, 0)].copy())
        count += len(group)
    return np.concatenate(parts), count


def _first(groups: Sequence[pa.Table], order: Sequence[str], count: int) -> pa.Table:
    rows = pa.concat_tables(groups)
    return rows.take(first_in_order(rows, order, count))


def _offsets(rows: pa.Table) -> Ints:
    return np.asarray(rows[OFFSET], dtype=np.int64)
