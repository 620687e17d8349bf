"""Reading lengths of follow-up, from numbers or from the days between dates."""

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.cohorts.cohort import Cohort
from posterity.cohorts.columns import Column
from posterity.errors import InputError
from posterity.methods.doublethink.prepare import missing_codes
from posterity.methods.doublethink.prepare.encoding import as_days
from posterity.methods.doublethink.prepare.roles import Roles

_DIGITS = 12  # to which two times must agree to be tied, as 0.1 + 0.2 and 0.3 are
_LONGEST_LIFE = 125 * 365  # days
# The least, the least median and the greatest. As ages in days, half would be over 90 years.
_DATES_AS_NUMBERS = {
    "a spreadsheet's numbers for days": (20_000, 32_874, 55_000),
    "dates such as 20240201": (19e6, 19e6, 21e6),
}
CALENDAR_YEARS = (1900, 2100)


def read_times(cohort: Cohort, roles: Roles, time: str) -> tuple[Floats, bool]:
    """Return the entries and exits, and whether they are known to be in days."""
    entry = roles.entry
    columns = [_read(cohort, name) for name in (time, entry) if name]
    kinds = [column.values.dtype.kind for column in columns]  # M is dates, m durations, O text
    if "M" in kinds and (entry is None or not set(kinds) <= {"M", "O"}):
        raise InputError(
            f"{columns[kinds.index('M')].name!r} holds dates, so time and entry must both: the "
            "day that each row's follow-up ended, and the day that it began.",
            field="entry",
        )
    if entry and "M" in kinds:
        times = _between_dates(cohort, roles, time, entry)
    else:
        exits = read_spans(cohort, roles, columns[0], "time")
        entries = read_spans(cohort, roles, columns[1], "entry") if entry else -np.inf
        times = np.array(np.broadcast_arrays(entries, exits))
        if time not in roles.measured:
            _refuse_dates_as_numbers(time, exits[~np.isnan(exits)], has_entry=bool(entry))
    scale = np.nanmax(times[1], initial=1e-100)
    times = times.round(_DIGITS - int(np.log10(scale)))
    if (is_reversed := times[1] < times[0].clip(0)).any():
        fault = f"is before that row's {entry}. Both must be on one clock, such as age"
        raise cohort.complaint(time, int(is_reversed.argmax()), fault)
    return times, kinds[0] == "m" or "M" in kinds


def read_spans(cohort: Cohort, roles: Roles, column: Column, option: str) -> Floats:
    """Return a column as lengths of time, or refuse it."""
    name, kind = column.name, column.values.dtype.kind
    if kind == "m" and cohort.types.get(name) != "date":
        column = as_days(column)
    elif kind not in "iuf":
        column = cohort.column(name, "number")  # which names the first cell that is none
    if column.values.dtype.kind not in "iuf":
        raise InputError(f"{name!r} must hold lengths of time, as numbers.", field=option)
    spans = np.asarray(column.values, float)
    if (spans < 0).any():
        fault = "is a negative time. If it means missing, name it in the option missing"
        raise cohort.complaint(name, int((spans < 0).argmax()), fault)
    known = spans[spans >= 0]
    codes = missing_codes.find_codes(known) if len(known) and name not in roles.measured else None
    if codes and codes.are_evident:
        raise InputError(missing_codes.refusal({name: codes}), field="missing")
    return spans


def _read(cohort: Cohort, name: str) -> Column:
    return cohort.dates(name) if cohort.types.get(name) == "date" else cohort.column(name)


def _between_dates(cohort: Cohort, roles: Roles, time: str, entry: str) -> Floats:
    """Return entries and exits in the days since each row began, or since its person did."""
    ends, starts = (np.asarray(as_days(cohort.dates(name)).values) for name in (time, entry))
    if (is_endless := ends - starts > _LONGEST_LIFE).any():
        fault = f"is more than a lifetime after that row's {entry}. Give the day it was last seen"
        raise cohort.complaint(time, int(is_endless.argmax()), fault)
    origins = starts
    if roles.cluster:
        people = cohort.people.ids if cohort.headers.id else cohort.column(roles.cluster).values
        rows = pd.DataFrame({"person": pd.factorize(people)[0], "start": starts, "end": ends})
        periods = rows[rows["person"] >= 0].sort_values(["start", "end"]).groupby("person")
        before = periods["end"].shift().reindex(rows.index).to_numpy()
        # A period may begin on the day that the last one ended, or on the next.
        goes_on = (starts >= before) & (starts <= before + 1)
        if 2 * goes_on.sum() > np.count_nonzero(starts - before < np.inf):  # as no hospital's do
            firsts = periods["start"].transform("min").reindex(rows.index).fillna(rows["start"])
            origins, starts = np.asarray(firsts), np.where(goes_on, before, starts)
    entries = np.where(starts == origins, -np.inf, starts - origins)
    return np.array([entries, np.where(np.isnan(starts), 0 * ends, ends - origins)])


def _refuse_dates_as_numbers(name: str, exits: Floats, *, has_entry: bool) -> None:
    """Refuse times that would make the calendar the clock unnoticed."""
    if not len(exits):
        return
    low, middle, high = np.quantile(exits, [0, 0.5, 1])
    for spelling, (least, least_median, greatest) in _DATES_AS_NUMBERS.items():
        if least <= low and least_median <= middle and high <= greatest:
            raise InputError(
                f"{name!r} seems to hold {spelling}. Save the time and the entry as dates, such as "
                "2024-02-01. If they are lengths of time, name it in the option measured.",
                field="time",
            )
    if not has_entry and CALENDAR_YEARS[0] <= low and high <= CALENDAR_YEARS[1]:
        raise InputError(
            f"{name!r} seems to hold calendar years. Give the year that follow-up began as the "
            "entry. If they are lengths of time, name it in the option measured.",
            field="entry",
        )
