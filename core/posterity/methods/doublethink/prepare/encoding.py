"""The paper's recipe for turning one column of a table into columns of the design matrix."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterity.arrays import Bools, Floats
from posterity.cohorts.columns import Column
from posterity.cohorts.people import ID_NAME
from posterity.errors import InputError
from posterity.methods.doublethink.prepare.missing_codes import Codes, find_codes
from posterity.notation import count_of

MOST_MISSING = 0.15
MOST_LEVELS = 50
RAREST = 0.002
AN_ID = "an id"

_LARGEST = 1e60
_ROW_NAMES = ("", "Unnamed: 0")  # as R writes them, and as pandas then reads them


@dataclass(frozen=True, kw_only=True)
class Encoded:
    """What became of a column: one number, some indicators, or nothing."""

    action: str
    detail: str = ""
    names: tuple[str, ...] = ()
    number: Floats | None = None
    indicators: tuple[Bools, ...] = ()
    codes: Codes | None = None
    """The number's values that look like codes for missing."""


def encode(column: Column, *, all_levels: bool, is_forced: bool = False) -> Encoded:
    """Apply the recipe. A forced column is kept however much of it is missing."""
    name, values = column.name, column.values
    n_missing = int(np.count_nonzero(column.is_missing))
    if name in _ROW_NAMES:
        encoded = _dropped("row names")
    elif values.dtype.kind in "mM":
        encoded = _dropped("dates or times")
    elif n_missing == len(values) or (n_missing > MOST_MISSING * len(values) and not is_forced):
        encoded = _dropped(f"{n_missing / len(values):.1%} missing")
    elif isinstance(values, pd.Categorical):
        encoded = _encode_factor(name, values, n_missing, all_levels)
    else:
        encoded = _encode_numbers(name, values, n_missing)
    return replace(encoded, detail="; ".join(filter(None, (*column.notes, encoded.detail))))


def refuse_extreme_scale(name: str, values: Floats) -> None:
    """Refuse numbers whose sums of squares would overflow or vanish."""
    if not 1 / _LARGEST < (largest := max(values.max(), -values.min())) < _LARGEST:
        raise InputError(
            f"The values of {name!r} reach a size of {largest:g}, which must be between "
            f"{1 / _LARGEST:g} and {_LARGEST:g}. Rescale the column, or name a code for missing "
            "in the option missing."
        )


def is_an_id(values: NDArray[Any]) -> bool:
    """Return whether numbers are whole, and each is different."""
    return not (values % 1).any() and pd.Index(values).is_unique


def _encode_numbers(name: str, values: NDArray[Any], n_missing: int) -> Encoded:
    is_one = values == 1
    n_ones = np.count_nonzero(is_one)
    n_zeros = np.count_nonzero(values == 0)
    if n_ones and n_zeros and n_ones + n_zeros + n_missing == len(values):
        if min(n_ones, n_zeros) <= RAREST * len(values):
            return _dropped(f"a flag whose rarer value is in {_rows(min(n_ones, n_zeros))}")
        detail = f"missing in {_rows(n_missing)}, taken as 0" if n_missing else ""
        return Encoded(action="flag", detail=detail, names=(name,), indicators=(is_one,))

    known = values[~np.isnan(values)] if n_missing else values
    if known.min() == known.max():
        return _dropped("constant")
    if ID_NAME.fullmatch(name) and is_an_id(known):
        return _dropped(f"{AN_ID}, by its name and a different whole number in each row")
    values, known = values.astype(float, copy=False), known.astype(float, copy=False)
    refuse_extreme_scale(name, known)
    encoded = Encoded(action="number", names=(name,), number=values, codes=find_codes(known))
    if not n_missing:
        return encoded
    detail = f"missing in {_rows(n_missing)}, given the mean, {known.mean():.4g}"
    return replace(encoded, detail=detail, number=np.where(np.isnan(values), known.mean(), values))


def _encode_factor(name: str, factor: pd.Categorical, n_missing: int, all_levels: bool) -> Encoded:
    if (n_levels := len(factor.categories)) <= MOST_LEVELS:  # comparing bytes beats tallying them
        counts = np.array([np.count_nonzero(factor.codes == code) for code in range(n_levels)])
    else:
        counts = np.bincount(factor.codes + np.intp(1), minlength=n_levels + 1)[1:]
    present = np.flatnonzero(counts).tolist()
    if len(present) == 1:
        return _dropped("constant")
    if len(present) == len(factor) - n_missing:
        return _dropped(f"{AN_ID} or free text, with a different value in each row")
    if len(present) > MOST_LEVELS:
        return _dropped(f"free text, with {len(present):,} different values")

    notes = [f"missing in {_rows(n_missing)}, which get no indicator"] if n_missing else []
    kept = [code for code in present if counts[code] > RAREST * len(factor)]
    if rare := [str(factor.categories[code]) for code in present if code not in kept]:
        notes.append(f"too rare for an indicator: {', '.join(rare)}")
    if len(present) == 2 and not all_levels:
        notes.append(f"compared with {factor.categories[present[0]]}")
        kept = kept[1:]
    if not kept:
        return _dropped(f"too rare for an indicator: {', '.join(rare)}")
    return Encoded(
        action="factor",
        detail="; ".join(notes),
        names=tuple(f"{name}:{factor.categories[code]}" for code in kept),
        indicators=tuple(factor.codes == code for code in kept),
    )


def _dropped(reason: str) -> Encoded:
    return Encoded(action="dropped", detail=reason)


def _rows(count: int | np.intp) -> str:
    return count_of(int(count), "row")
