"""One column of a cohort, with what the user said about it applied."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from posterity.arrays import Bools, Floats, Ints
from posterity.cohorts.lists import ColumnType
from posterity.cohorts.ukbiobank import codes_in
from posterity.errors import InputError
from posterity.notation import count_of
from posterity.tables import Cells

Values: TypeAlias = "NDArray[Any] | pd.Categorical[Any]"
"""Numbers, truth values or times in an array, and anything else as a factor."""

_PROBED = 100
_FEWEST_MEASURED, _MOST_WORDS_FOR_MISSING = 20, 4
_NEGATIVE = re.compile(r"-\d+(\.0*)?$")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What the user said about a column."""

    type: ColumnType | None = None
    missing_codes: tuple[str, ...] = ()
    negative_missing: bool = False


@dataclass(frozen=True)
class Column:
    """A column's values, in the rows that are used."""

    name: str
    values: Values
    notes: tuple[str, ...] = ()

    @cached_property
    def is_missing(self) -> Bools:
        if self.values.dtype.kind in "biu":
            return np.zeros(len(self.values), bool)
        return np.asarray(pd.isna(self.values))


def read_column(cells: Cells, reading: Reading, rows: Ints | None) -> Column:
    """Return the only column of some cells, in these rows or all. Others may hold anything."""
    (name,) = cells.values.column_names
    cells, n_coded = without_codes(only_rows(cells, rows), name, reading.missing_codes)
    notes = [f"a code for missing in {count_of(n_coded, 'row')}"] if n_coded else []
    values = _typed(cells, name, reading.type)
    if isinstance(values, pd.Categorical):
        if negative := [
            level for level in values.categories.tolist() if _NEGATIVE.match(str(level))
        ]:
            if reading.negative_missing:
                values = values.set_categories(values.categories.drop(negative))
            fate = "taken as missing" if reading.negative_missing else "kept"
            notes.append(f"negative levels {fate}: {', '.join(map(str, negative[:5]))}")
    elif values.dtype.kind == "f" and (is_infinite := np.isinf(values)).any():
        raise cells.complaint(name, int(is_infinite.argmax()), "is not a finite number")
    else:
        for code, meant in codes_in(name, values).items():
            is_code = values == code
            values = np.where(is_code, float(meant), values)
            fate = "missing" if np.isnan(meant) else f"{meant:g}"
            notes.append(f"UK Biobank's {code} as {fate} in {count_of(int(is_code.sum()), 'row')}")
    return Column(name, values if rows is None else values[rows], tuple(notes))


def only_rows(cells: Cells, rows: Ints | None) -> Cells:
    """Return a single column with all other rows missing, so that each row keeps its place."""
    if rows is None:
        return cells
    is_other = np.ones(cells.n_rows, bool)
    is_other[rows] = False
    return _blanked(cells, cells.values.column_names[0], is_other)


def without_codes(cells: Cells, name: str, codes: tuple[str, ...]) -> tuple[Cells, int]:
    """Return a column with its codes for missing made missing, and how many there were."""
    if not codes:
        return cells, 0
    typed = Cells("", pa.table({name: codes}), None, ".").numbers_if_any(name)
    is_code = np.isin(cells.numbers_if_any(name), typed)
    if np.isnan(typed).any():
        words = pa.array([code.lower() for code in codes])
        is_code |= pc.is_in(pc.utf8_lower(cells.text(name)), words).to_numpy()
    return _blanked(cells, name, is_code), int(is_code.sum())


def _blanked(cells: Cells, name: str, rows: Bools) -> Cells:
    return replace(cells, values=pa.table({name: pc.if_else(rows, None, cells.values[name])}))


def _typed(cells: Cells, name: str, declared: ColumnType | None) -> Values:
    stored = cells.values[name]
    if declared == "date":  # which is not a variable, so only its gaps matter
        return np.where(cells.text(name).is_null(), np.timedelta64("NaT", "D"), np.timedelta64(0))
    if pa.types.is_boolean(stored.type):
        return np.asarray((stored.cast(pa.int8()) if stored.null_count else stored).to_numpy())
    if declared == "factor":
        return _as_factor(cells, name)
    if pa.types.is_integer(stored.type) or pa.types.is_floating(stored.type):
        return np.asarray(stored.to_numpy())
    if declared == "number":
        return cells.numbers(name)
    if pa.types.is_dictionary(stored.type) and cells.is_text(name):  # a factor, by its writer
        factor = stored.combine_chunks()
        codes = factor.indices.fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, factor.dictionary.to_pandas(), validate=False)
    if stored.type == pa.string() and (small := _as_small_numbers(stored)) is not None:
        return small
    column = cells.frame()[name]
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_localize(None)
    if column.dtype.kind in "fmM":
        return column.to_numpy()
    factor = pd.Categorical(column)
    if len(factor.categories) > _FEWEST_MEASURED:
        _refuse_words_among_numbers(cells, name, factor)
    return factor


def _refuse_words_among_numbers(cells: Cells, name: str, factor: "pd.Categorical[Any]") -> None:
    """Refuse a measurement that a word such as `unknown` would turn into a factor or free text."""
    levels = pa.table({name: factor.categories.astype("str")})
    is_word = np.isnan(replace(cells, values=levels, lines=None).numbers_if_any(name))
    if 0 < is_word.sum() <= _MOST_WORDS_FOR_MISSING and (~is_word).sum() >= _FEWEST_MEASURED:
        row = int(np.isin(factor.codes, np.flatnonzero(is_word)).argmax())
        advice = "Name such words in the option missing, or the column in the option factor"
        raise cells.complaint(name, row, f"is not a number as its other values are. {advice}")


def _as_small_numbers(texts: pa.ChunkedArray) -> NDArray[np.int8] | None:
    """Read a complete column of flags or codes, as most are, without the work of respelling it."""
    try:
        texts[:_PROBED].cast(pa.int8())  # a cast that fails is slow, and does not stop early
        return np.asarray(texts.cast(pa.int8()).to_numpy())
    except pa.ArrowInvalid:
        return None


def _as_factor(cells: Cells, name: str) -> "pd.Categorical[Any]":
    numbers = cells.numbers_if_any(name)
    if (~np.isnan(numbers)).sum() == pc.count(cells.numerals(name)).as_py():
        return _numbered_levels(numbers)
    try:
        return pd.Categorical(cells.frame()[name])
    except InputError:  # it looks like a measurement with a slip, but is declared not to be one
        return pd.Categorical(cells.text(name).to_pandas())


def _numbered_levels(numbers: Floats) -> "pd.Categorical[str]":
    codes, levels = pd.factorize(numbers, sort=True)
    return pd.Categorical.from_codes(
        codes, pd.Index([repr(x).removesuffix(".0") for x in levels.tolist()])
    )
