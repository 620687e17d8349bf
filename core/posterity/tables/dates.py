"""Dates as people and their spreadsheets write them."""

import re
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Days: TypeAlias = NDArray[np.datetime64]
DateOrder: TypeAlias = Literal["day-first", "month-first"]

AMBIGUOUS = "could be day first or month first. Give date_order, as day-first or month-first"

_PLAIN = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y")
_ORDERED: dict[DateOrder, tuple[str, ...]] = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
}
_LAST_TWO_DIGIT_YEAR = 2029  # as in Excel. The library takes 65 for 2065
_TIME_OF_DAY = r"[T ]\d{1,2}:\d{2}.*$"
_DATE_LIKE = re.compile(r"\d.*\d.*\d")


def readings_as_dates(texts: pd.Index) -> list[pd.DatetimeIndex]:
    """Return each different way to read all of these texts as days: two, for `01/02/2024`."""
    readings: list[pd.DatetimeIndex] = []
    if not any(map(_DATE_LIKE.search, texts[:1])):
        return readings
    for order in _ORDERED:
        # One text rules out most columns at little cost.
        if np.isnat(read_dates(texts[:1], order)).any():
            continue
        dates = pd.DatetimeIndex(read_dates(texts, order))
        if not dates.hasnans and not any(dates.equals(other) for other in readings):
            readings.append(dates)
    return readings


def read_dates(texts: pd.Index, order: DateOrder | None) -> Days:
    """Return each text's day, or NaT. With no order, only a text that has one reading has a day."""
    parts = texts.str.replace(_TIME_OF_DAY, "", regex=True)
    parts = parts.str.replace(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", regex=True)
    parts = parts.str.replace(r"[-/., ]+", " ", regex=True)
    days = np.full(len(parts), "NaT", "datetime64[D]")
    for spelling in (*_PLAIN, *(_ORDERED[order] if order else ())):
        if (is_unread := np.isnat(days)).any():
            days[is_unread] = _parse(parts[is_unread], spelling)
    if order is None and (is_unread := np.isnat(days)).any():
        one, other = (read_dates(texts[is_unread], each) for each in _ORDERED)
        agreed = np.where(one == other, one, np.datetime64("NaT", "D"))
        days[is_unread] = np.where(np.isnat(one), other, np.where(np.isnat(other), one, agreed))
    return days


def order_shown_by(texts: pd.Index) -> DateOrder | None:
    """Return the order in which more of these texts are days, as `13/02/2024` is only day first."""
    counts = {order: np.isnat(read_dates(texts, order)).sum() for order in _ORDERED}
    return None if len(set(counts.values())) == 1 else min(counts, key=lambda each: counts[each])


def _parse(parts: pd.Index, spelling: str) -> Days:
    dates = pd.to_datetime(parts, format=spelling, errors="coerce")
    if "%y" in spelling:
        dates = dates.where(dates.year <= _LAST_TWO_DIGIT_YEAR, dates - pd.DateOffset(years=100))
    return dates.to_numpy("datetime64[D]")
