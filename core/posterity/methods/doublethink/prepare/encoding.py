"""One column of a table as a number or as indicators, or the reason that it can be neither."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterity.arrays import Bools, Floats
from posterity.cohorts.columns import Choices, Column
from posterity.errors import InputError
from posterity.methods.doublethink.prepare.holders import Holders
from posterity.methods.doublethink.prepare.missing_codes import Codes, find_codes
from posterity.notation import count_of, some_of

MOST_MISSING = 0.9
MOST_LEVELS = 50
DATES, FREE_TEXT, TOO_RARE = "dates or times", "free text", "too rare"
RARE_FLAG = "rare flag"

_CHOICES = "several answers"
_LARGEST = 1e60
_SAMPLED = 200  # values, whose median is the one that nearly all rows have, if any is
ROW_NAMES = re.compile(r"|Unnamed: 0(\.\d+)*")  # as R writes them, and as pandas then reads them


@dataclass(frozen=True, kw_only=True)
class Encoded:
    """What became of a column: one number, some indicators, or nothing."""

    action: str
    reason: str = ""
    """Why it was dropped, in words that quote none of its values."""
    detail: str = ""
    is_id: bool = False
    n_pooled: int = 0
    """The rows whose level is too rare for an indicator."""
    names: tuple[str, ...] = ()
    number: Floats | None = None
    indicators: tuple[Bools, ...] = ()
    codes: Codes | None = None
    """The number's values that look like codes for missing."""

    @property
    def exclusive_parts(self) -> list["Encoded"]:
        """Itself, or each of its indicators alone if a row may have several."""
        if self.action != _CHOICES:
            return [self]
        pairs = zip(self.names, self.indicators, strict=True)
        return [replace(self, names=(name,), indicators=(flag,)) for name, flag in pairs]


def encode(
    column: Column, holders: Holders, *, all_levels: bool, is_forced: bool = False
) -> Encoded:
    """Encode a column. A forced one is kept however much of it is missing."""
    name, values = column.name, column.values
    n_missing = int(np.count_nonzero(column.is_missing))
    if ROW_NAMES.fullmatch(name):
        encoded = dropped("row names")
    elif values.dtype.kind in "mM":
        encoded = dropped(DATES)
    elif n_missing == len(values) or (n_missing > MOST_MISSING * len(values) and not is_forced):
        encoded = dropped_for_gaps(column)
    elif isinstance(column, Choices):
        encoded = _encode_choices(column, holders)
    elif isinstance(values, pd.Categorical):
        encoded = _encode_factor(column, values, holders, all_levels)
    else:
        encoded = _encode_numbers(column, values, holders)
        if encoded.number is not None and not is_forced and _varies_in_a_few(column, holders):
            encoded = dropped(TOO_RARE, "a number that differs in fewer than five people")
    return encoded


def dropped(reason: str, detail: str | None = None, *, is_id: bool = False) -> Encoded:
    return Encoded(action="dropped", reason=reason, detail=detail or reason, is_id=is_id)


def dropped_for_gaps(column: Column) -> Encoded:
    return dropped("too many gaps", f"{column.share_missing:.1%} missing")


def as_days(dates: Column) -> Column:
    """Return dates or times as a measurement."""
    seconds = np.asarray(dates.values).astype(f"{dates.values.dtype.kind}8[s]").astype(float)
    return Column(dates.name, np.where(dates.is_missing, np.nan, seconds / 86_400))


def refuse_extreme_scale(name: str, values: Floats) -> None:
    """Refuse numbers whose sums of squares would overflow or vanish."""
    if not 1 / _LARGEST < (largest := max(values.max(), -values.min())) < _LARGEST:
        raise InputError(
            f"The values of {name!r} reach a size of {largest:g}, which must be between "
            f"{1 / _LARGEST:g} and {_LARGEST:g}. Rescale the column, or name a code for missing "
            "in the option missing."
        )


def _encode_numbers(column: Column, values: NDArray[Any], holders: Holders) -> Encoded:
    name, n_missing = column.name, np.count_nonzero(column.is_missing)
    is_one = values == 1
    n_ones = np.count_nonzero(is_one)
    n_zeros = np.count_nonzero(values == 0)
    if n_ones and n_zeros and n_ones + n_zeros + n_missing == len(values):
        if not holders.merits_indicator(is_one, column.is_missing):
            rows = count_of(int(min(n_ones, n_zeros)), "row")
            return dropped(TOO_RARE, f"a flag whose rarer value is in {rows}")
        return Encoded(action="flag", names=(name,), indicators=(is_one,))

    known = values[~np.isnan(values)] if n_missing else values
    if known.min() == known.max():
        return dropped("constant")
    values, known = values.astype(float, copy=False), known.astype(float, copy=False)
    refuse_extreme_scale(name, known)
    encoded = Encoded(action="number", names=(name,), number=values, codes=find_codes(known))
    if not n_missing:
        return encoded
    return replace(encoded, number=np.where(np.isnan(values), known.mean(), values))


def _varies_in_a_few(column: Column, holders: Holders) -> bool:
    """Return whether a number is one value but for a few, whose outcome its effect would show."""
    values, is_known = np.asarray(column.values), ~column.is_missing
    known = values if is_known.all() else values[is_known]
    usual = np.quantile(known[:: len(known) // _SAMPLED + 1], 0.5, method="lower")
    differs = is_known & (values != usual)
    return bool(2 * np.count_nonzero(differs) < len(known)) and not holders.are_enough(differs)


def _encode_choices(column: Choices, holders: Holders) -> Encoded:
    flags = column.flags()
    kept = [code for code in flags if holders.merits_indicator(flags[code], column.is_missing)]
    rare = [code for code in flags if code not in kept]
    detail = f"too rare for an indicator: {some_of(rare)}" if rare else ""
    if not kept:
        return dropped(TOO_RARE, detail)
    return Encoded(
        action=_CHOICES,
        detail=detail,
        names=tuple(f"{column.name}:{code}" for code in kept),
        indicators=tuple(flags[code] for code in kept),
    )


def _encode_factor(
    column: Column, factor: pd.Categorical, holders: Holders, all_levels: bool
) -> Encoded:
    if (n_levels := len(factor.categories)) <= MOST_LEVELS:  # comparing bytes beats tallying them
        counts = np.array([np.count_nonzero(factor.codes == code) for code in range(n_levels)])
    else:
        counts = np.bincount(factor.codes + np.intp(1), minlength=n_levels + 1)[1:]
    present = np.flatnonzero(counts).tolist()
    if len(present) == 1:
        return dropped("constant")
    if len(present) == counts.sum():
        return dropped("an id or free text", "a different text in each row", is_id=True)
    if len(present) > MOST_LEVELS:
        return dropped(FREE_TEXT, f"free text, with {len(present):,} different values")

    notes = []
    flags = {code: factor.codes == code for code in present}
    kept = [code for code in present if holders.merits_indicator(flags[code], column.is_missing)]
    if rare := [str(factor.categories[code]) for code in present if code not in kept]:
        notes.append(f"too rare for an indicator: {', '.join(rare)}")
    n_pooled = int(counts.sum() - counts[kept].sum())
    if len(present) == 2 and not all_levels:
        notes.append(f"compared with {factor.categories[present[0]]}")
        kept = kept[1:]
    if not kept:
        return dropped(TOO_RARE, f"too rare for an indicator: {', '.join(rare)}")
    return Encoded(
        action="factor",
        detail="; ".join(notes),
        n_pooled=n_pooled,
        names=tuple(f"{column.name}:{factor.categories[code]}" for code in kept),
        indicators=tuple(flags[code] for code in kept),
    )
