"""One column of a cohort, with what the user said about it applied."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from posterity.arrays import Bools, Floats, Ints
from posterity.cohorts import ukbiobank
from posterity.cohorts.lists import ColumnType
from posterity.notation import count_of
from posterity.numerics.numerals import are_plain_numbers, is_number, matches
from posterity.tables import Cells
from posterity.tables.cells import AMBIGUOUS_NUMBER
from posterity.tables.dates import readings_as_dates

Values: TypeAlias = "NDArray[Any] | pd.Categorical[Any]"
"""Numbers, truth values or times in an array, and anything else as a factor."""

_PROBED = 100
_FEWEST_MEASURED, _MEASURED_SHARE, _MOST_WORDS_FOR_MISSING = 20, 0.9, 4
_NEGATIVE = re.compile(r"-\d+(\.0*)?$")
_LETTERED_GAP = r"^\.[a-zA-Z_]$"  # Stata's and SAS's kinds of missing
_SUM = r"\(?[\d.,]*\d%?\)?$"
_GENOTYPE = re.compile(r"[012]\|[012]|[ACGT]+\|[ACGT]+")
_DATE_NAME = re.compile(r"(?<![a-z])(?i:date|datum|dob|dt|fecha)(?![a-z])|[a-z]Date|(?i:birthdate)")
_SPAN_NAME = re.compile(r"(?i)days|since|until|between|(?<![a-z])(age|to)(?![a-z])")
_SERIAL_DAYS = (367, 73_050)  # 1901 to 2099
_SERIAL_ZERO = np.datetime64("1899-12-30")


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
    is_recoded: bool = False
    """Whether any code was taken as missing, or as another number."""

    @cached_property
    def is_missing(self) -> Bools:
        if self.values.dtype.kind in "biu":
            return np.zeros(len(self.values), bool)
        return np.asarray(pd.isna(self.values))

    @property
    def share_missing(self) -> float:
        return int(np.count_nonzero(self.is_missing)) / len(self.values)


@dataclass(frozen=True)
class Choices(Column):
    """Answers to "tick all that apply", such as `1|4|5`. Its values are the combinations."""

    def flags(self) -> dict[str, Bools]:
        """Return who chose each code."""
        assert isinstance(self.values, pd.Categorical)
        levels: dict[str, list[int]] = defaultdict(list)
        for level, answer in enumerate(self.values.categories):
            for code in answer.split("|"):
                levels[code].append(level)
        return {code: np.isin(self.values.codes, levels[code]) for code in sorted(levels)}


def read_column(cells: Cells, reading: Reading, rows: Ints | None) -> Column:
    """Return the only column of some cells, in these rows or all. Others may hold anything."""
    (name,) = cells.values.column_names
    cells, n_coded = without_codes(only_rows(cells, rows), name, reading.missing_codes)
    notes = [f"a code for missing in {count_of(n_coded, 'row')}"] if n_coded else []
    values, is_recoded = _typed(cells, name, reading.type), bool(n_coded)
    if reading.type is None and _are_serial_dates(name, values):
        values = _SERIAL_ZERO + np.asarray(values).astype("timedelta64[D]")
        notes.append("a spreadsheet's numbers for days")
    if isinstance(values, pd.Categorical):
        if negative := [
            level for level in values.categories.tolist() if _NEGATIVE.match(str(level))
        ]:
            if reading.negative_missing:
                values, is_recoded = values.set_categories(values.categories.drop(negative)), True
            fate = "taken as missing" if reading.negative_missing else "kept"
            notes.append(f"negative levels {fate}: {', '.join(map(str, negative[:5]))}")
    elif values.dtype.kind == "f" and (is_infinite := np.isinf(values)).any():
        raise cells.complaint(name, int(is_infinite.argmax()), "is not a finite number")
    else:
        values, on_codes = ukbiobank.decoded(name, values)
        notes += on_codes
        is_recoded |= bool(on_codes)
    made = Choices if reading.type is None and _are_choices(values) else Column
    return made(name, values if rows is None else values[rows], tuple(notes), is_recoded)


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
    if declared and cells.is_text(name):
        cells = _blanked(cells, name, matches(cells.text(name), _LETTERED_GAP).fill_null(False))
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
    values = _as_cells_show(cells, name)
    if not isinstance(values, pd.Categorical) or _are_choices(values):
        return values
    if (without_gaps := _without_lettered_gaps(cells, name, values)) is not None:
        return _typed(without_gaps, name, declared)
    if _are_accounts(values):
        advice = "If its brackets mean that it is negative, write a minus sign instead"
        raise cells.not_a_number(name, cells.numerals(name), advice)
    if _is_measurement(cells, name, values, _MOST_WORDS_FOR_MISSING):
        advice = "Name such words in the option missing, or the column in the option factor"
        raise cells.not_a_number(name, cells.numerals(name), advice)
    return values


def _without_lettered_gaps(cells: Cells, name: str, factor: "pd.Categorical[Any]") -> Cells | None:
    """Return a column with `.a` and `.b` made missing, if it has any."""
    is_gap = factor.categories.astype("str").str.match(_LETTERED_GAP)
    return _blanked(cells, name, np.append(is_gap, False)[factor.codes]) if is_gap.any() else None


def _are_choices(values: Values) -> bool:
    if not isinstance(values, pd.Categorical) or values.categories.dtype != "str":
        return False
    answers = values.categories
    several = answers[answers.str.contains("|", regex=False)]
    if several.empty or (len(several) == len(answers) and all(map(_GENOTYPE.fullmatch, several))):
        return False
    # Codes come again in other answers, as the parts of an id do not.
    codes = [code for answer in answers for code in answer.split("|")]
    return 2 * len(set(codes)) <= len(codes)


def _are_accounts(factor: "pd.Categorical[Any]") -> bool:
    """Return whether text is numbers of which some are in brackets, as (0.35) may mean -0.35."""
    texts = factor.categories.astype("str")
    return bool(0 < texts.str.startswith("(").sum() < len(texts) and texts.str.match(_SUM).all())


def _are_serial_dates(name: str, values: Values) -> bool:
    """Return whether a column that is called a date holds days as a spreadsheet counts them."""
    if values.dtype.kind not in "if" or not _DATE_NAME.search(name) or _SPAN_NAME.search(name):
        return False
    days = np.asarray(values)[~np.isnan(values)]
    return bool(days.size and _SERIAL_DAYS[0] <= days.min() and days.max() <= _SERIAL_DAYS[1])


def _as_cells_show(cells: Cells, name: str) -> Values:
    """Return numbers, times or a factor. 01/02/2024 is taken day first: it only marks a date."""
    stored = cells.values[name]
    if pa.types.is_decimal(stored.type):
        return cells.numbers(name)
    if not cells.is_text(name) or pa.types.is_dictionary(stored.type):
        column = stored.to_pandas(date_as_object=False)
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            column = column.dt.tz_localize(None)
        return np.asarray(column) if column.dtype.kind in "fmM" else pd.Categorical(column)
    if are_plain_numbers(numerals := cells.numerals(name)):
        return cells.parse(name, numerals)
    factor = pd.Categorical(cells.text(name).dictionary_encode().to_pandas())
    if readings := readings_as_dates(factor.categories):
        return np.asarray(readings[0].array.take(factor.codes, allow_fill=True))
    return _with_one_spelling_each(factor)


def _is_measurement(
    cells: Cells, name: str, factor: "pd.Categorical[Any]", most_words: int
) -> bool:
    """Return whether text is a measurement that a word such as `unknown` would make a factor.

    It is if many different numbers fill nearly all of it, or stand beside only a few different
    words, or if its only words are numbers such as 1,234, which could be read in two ways.
    """
    if not cells.is_text(name) or pa.types.is_dictionary(cells.values[name].type):
        return False
    levels = replace(cells, values=pa.table({name: factor.categories.astype("str")}), lines=None)
    n_words = np.isnan(levels.numbers_if_any(name)).sum()
    numerals = cells.numerals(name)
    words = numerals.filter(pc.invert(is_number(numerals)))
    n_filled = pc.count(numerals).as_py()
    is_nearly_all = n_filled - len(words) >= _MEASURED_SHARE * n_filled
    if levels.n_rows - n_words >= _FEWEST_MEASURED and (is_nearly_all or n_words <= most_words):
        return True
    return all(map(AMBIGUOUS_NUMBER.fullmatch, pc.unique(words).to_pylist()))


def _as_factor(cells: Cells, name: str) -> "pd.Categorical[Any]":
    numbers = cells.numbers_if_any(name)
    if (~np.isnan(numbers)).sum() == pc.count(cells.numerals(name)).as_py():
        return _numbered_levels(numbers)
    factor = pd.Categorical(_as_cells_show(cells, name))
    if _is_measurement(cells, name, factor, most_words=0):  # codes, then, in which case may matter
        return pd.Categorical(cells.text(name).to_pandas())
    return factor


def _as_small_numbers(texts: pa.ChunkedArray) -> NDArray[np.int8] | None:
    """Read a complete column of flags or codes, as most are, without the work of respelling it."""
    try:
        texts[:_PROBED].cast(pa.int8())  # a cast that fails is slow, and does not stop early
        return np.asarray(texts.cast(pa.int8()).to_numpy())
    except pa.ArrowInvalid:
        return None


def _numbered_levels(numbers: Floats) -> "pd.Categorical[str]":
    codes, levels = pd.factorize(numbers, sort=True)
    return pd.Categorical.from_codes(
        codes, pd.Index([repr(x).removesuffix(".0") for x in levels.tolist()])
    )


def _with_one_spelling_each(factor: "pd.Categorical[Any]") -> "pd.Categorical[str]":
    """Return a factor with sorted levels, and `yes`, `Yes` and `YES` as the commonest of them."""
    commonest: dict[str, str] = {}
    spelling: dict[str, str] = {}
    for level in (
        factor.value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    ):
        # In a short code, such as the genotypes AA, Aa and aa, case has a meaning.
        text = unicodedata.normalize("NFC", level)
        is_word = len(text) > 2 or text.casefold() == "no"
        is_word &= text in (text.lower(), text.upper(), text.title(), text.capitalize())
        spelling[level] = commonest.setdefault(text.casefold(), text) if is_word else text
    levels = pd.Index(sorted(set(spelling.values())))
    codes = np.append(levels.get_indexer(factor.categories.map(spelling)), -1)
    return pd.Categorical.from_codes(codes[factor.codes], levels)
