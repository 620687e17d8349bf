"""Any page of a sorted table, from one or two passes over it and without holding it."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Ints
from posterity.saved.ranking import first_in_order

OFFSET = "\0row"  # no column has this name

Scan: TypeAlias = Callable[[], Iterable[pa.Table]]
"""Starts a pass over the rows, in groups that hold the columns to sort by, and `OFFSET`."""

_SHALLOW = 1_000
_SAMPLE = 50_000
_NONE = np.empty(0, np.int64)


def window_in_order(
    scan: Scan, order: Sequence[str], *, start: int, stop: int, most_rows: int
) -> tuple[Ints, int]:
    """Return the offsets of the rows from `start` to `stop` once sorted, and how many there are."""
    if not order:
        return _window_as_stored(scan, start, stop)
    if stop <= _SHALLOW:
        return _window_near_top(scan, order, start, stop)
    return _deep_window(scan, order, start, stop, share=min(_SAMPLE / max(most_rows, 1), 1))


def _window_as_stored(scan: Scan, start: int, stop: int) -> tuple[Ints, int]:
    parts, count = [_NONE], 0
    for group in scan():
        parts.append(_offsets(group)[max(start - count, 0) : max(stop - count, 0)].copy())
        count += len(group)
    return np.concatenate(parts), count


def _window_near_top(scan: Scan, order: Sequence[str], start: int, stop: int) -> tuple[Ints, int]:
    best, count = None, 0
    for group in scan():
        count += len(group)
        if best is not None:
            if len(best) == stop:
                group = group.filter(_precedes(group, best.slice(stop - 1), order))
            group = pa.concat_tables([best, group])
        best = _first(group, order, stop)
    return _NONE if best is None else _offsets(best)[start:], count


def _deep_window(
    scan: Scan, order: Sequence[str], start: int, stop: int, *, share: float
) -> tuple[Ints, int]:
    # Floyd and Rivest's idea: two rows of a sorted sample bracket the window, so that a second
    # pass only counts the rows before the bracket, and keeps the few inside it.
    random, drawn, count = np.random.default_rng(0), [], 0
    for group in scan():
        drawn.append(group.filter(random.random(len(group)) < share))
        count += len(group)
    stop = min(stop, count)
    if start >= stop:
        return _NONE, count
    sample = pa.concat_tables(drawn)
    sample = _first(sample, order, len(sample))
    scale, margin = len(sample) / count, 2 * math.isqrt(len(sample)) + 1  # four SDs
    while True:
        low, high = int(start * scale) - margin, int(stop * scale) + margin
        inside, n_before = [], 0
        for group in scan():
            if high < len(sample):
                group = group.filter(_precedes(group, sample.slice(high, 1), order))
            if low > 0:
                is_before = _precedes(group, sample.slice(low, 1), order)
                n_before += pc.sum(is_before, min_count=0).as_py()
                group = group.filter(pc.invert(is_before))
            inside.append(group)
        bracket = pa.concat_tables(inside)
        if n_before <= start and stop <= n_before + len(bracket):
            return _offsets(_first(bracket, order, stop - n_before))[start - n_before :], count
        margin *= 4


def _precedes(group: pa.Table, pivot: pa.Table, order: Sequence[str]) -> pa.ChunkedArray:
    """Return which rows come before the pivot's one row, with nulls last and ties as stored."""
    before = pc.less(group[OFFSET], pivot[OFFSET][0])
    for key in reversed(order):
        values, value = group[key.removeprefix("-")], pivot[key.removeprefix("-")][0]
        if value.is_valid:
            ahead = (pc.greater if key.startswith("-") else pc.less)(values, value)
            before = pc.or_(ahead, pc.and_(pc.equal(values, value), before)).fill_null(False)
        else:
            before = pc.or_(values.is_valid(), before)
    return before


def _first(rows: pa.Table, order: Sequence[str], count: int) -> pa.Table:
    return rows.take(first_in_order(rows, order, count))


def _offsets(rows: pa.Table) -> Ints:
    return np.asarray(rows[OFFSET], dtype=np.int64)
