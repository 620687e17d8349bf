"""Reading how long each row was followed, and which stratum or matched set it is in."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.cohorts.cohort import Cohort
from posterity.errors import InputError
from posterity.methods.doublethink.prepare.encoding import as_days
from posterity.methods.doublethink.prepare.roles import Roles
from posterity.notation import count_of

_DIGITS = 12  # to which two times must agree to be tied, as 0.1 + 0.2 and 0.3 are


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """As in `Design`, each is empty if the outcome has none."""

    offsets: Floats = field(default_factory=lambda: np.empty(0))
    strata: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    times: Floats = field(default_factory=lambda: np.empty((2, 0)))
    is_between_dates: bool = False

    @property
    def durations(self) -> Floats:
        """Each row's time at risk."""
        if len(self.offsets):
            return np.exp(self.offsets)
        return np.asarray(self.times[1] - self.times[0].clip(0))

    def only(self, rows: Bools) -> Self:
        return type(self)(
            offsets=self.offsets[rows] if len(self.offsets) else self.offsets,
            strata=self.strata[rows] if len(self.strata) else self.strata,
            times=self.times[:, rows] if self.times.size else self.times,
            is_between_dates=self.is_between_dates,
        )


def read_follow_up(cohort: Cohort, roles: Roles, is_case: Bools) -> tuple[FollowUp, Bools]:
    """Leave out the rows that can say nothing. Return the rest's follow-up, and which they are."""
    n_rows, faults = len(is_case), dict[str, Bools]()
    offsets, times, is_between_dates = np.empty(0), np.empty((2, 0)), False
    if roles.time:
        times, is_between_dates = _read_times(cohort, roles.time, roles.entry)
        faults[f"no {roles.time}"] = _unknown_end(roles.time, times[1], is_case, "time")
        faults[f"no {roles.entry}"] = np.isnan(times[0])
        faults["no time at risk"] = times[1] == times[0]
    if roles.exposure:
        spans = _read_spans(cohort, roles.exposure, "exposure")
        faults[f"no {roles.exposure}"] = _unknown_end(roles.exposure, spans, is_case, "exposure")
        faults["no time at risk"] = spans == 0
        offsets = np.log(np.where(spans > 0, spans, 1.0))
    strata = np.zeros(n_rows if roles.time or roles.strata else 0, np.int64)
    for name in roles.strata:
        codes, levels = pd.factorize(cohort.column(name).values, sort=True)
        faults[f"no {name}"] = codes < 0
        strata = np.unique(strata * (len(levels) + 1) + codes + 1, return_inverse=True)[1]

    is_kept = np.ones(n_rows, bool)
    for reason, is_out in faults.items():
        cohort.leave_out(is_out[is_kept], reason)
        is_kept &= ~is_out
    if roles.strata:
        is_out = _in_uninformative_strata(strata, is_case, is_kept, roles)
        if not roles.time:
            cohort.leave_out(is_out[is_kept], "its set lacks a case or a control")
            is_kept &= ~is_out
    whole = FollowUp(offsets=offsets, strata=strata, times=times, is_between_dates=is_between_dates)
    return whole.only(is_kept), is_kept


def _read_times(cohort: Cohort, time: str, entry: str | None) -> tuple[Floats, bool]:
    """Return the entries and exits, and whether they are the days between two dates."""
    named = [name for name in (time, entry) if name]
    dated = [name for name in named if cohort.column(name).values.dtype.kind == "M"]
    if dated and (entry is None or dated != named):
        raise InputError(
            f"{dated[0]!r} holds dates, so time and entry must both: the day that each row's "
            "follow-up ended, and the day that it began.",
            field="entry",
        )
    entries = np.full(len(cohort.outcome.values), -np.inf)
    if dated:
        exits, starts = (np.asarray(as_days(cohort.dates(name)).values) for name in named)
        entries[np.isnan(starts)] = np.nan
        exits = np.where(np.isnan(starts), exits - exits, exits - starts)
    else:
        exits = _read_spans(cohort, time, "time")
        entries = _read_spans(cohort, entry, "entry") if entry else entries
    times = np.array([entries, exits])
    scale = np.nanmax(exits, initial=1e-100)
    times = times.round(_DIGITS - int(np.log10(scale)))
    if (is_reversed := times[1] < times[0].clip(0)).any():
        fault = f"is before that row's {entry}. Both must be on one clock, such as age"
        raise cohort.complaint(time, int(is_reversed.argmax()), fault)
    return times, bool(dated)


def _read_spans(cohort: Cohort, name: str, option: str) -> Floats:
    column = cohort.column(name, "number")
    if column.values.dtype.kind == "m":
        column = as_days(column)
    if column.values.dtype.kind not in "iuf":
        raise InputError(f"{name!r} must hold lengths of time, as numbers.", field=option)
    spans = np.asarray(column.values, float)
    if (spans < 0).any():
        fault = "is a negative time. If it means missing, name it in the option missing"
        raise cohort.complaint(name, int((spans < 0).argmax()), fault)
    return spans


def _unknown_end(name: str, ends: Floats, is_case: Bools, option: str) -> Bools:
    """Mark the rows with no time, or refuse a time that is given for the events alone."""
    is_missing = np.isnan(ends)
    if 2 * (n_missing := int((is_missing & ~is_case).sum())) > (~is_case).sum():
        raise InputError(
            f"{name!r} is empty in {count_of(n_missing, 'row')} with no event. There it must say "
            "when follow-up ended, or only those with the event would be compared.",
            field=option,
        )
    return is_missing


def _in_uninformative_strata(strata: Ints, is_case: Bools, is_kept: Bools, roles: Roles) -> Bools:
    """Mark the rows of strata that compare no case with anyone, or refuse if all are so."""
    sizes, n_cases = np.bincount(strata, is_kept), np.bincount(strata, is_kept & is_case)
    compares = (n_cases > 0) & (sizes > (1 if roles.time else n_cases))
    if not compares.any():
        raise InputError(
            f"No value of {' and '.join(map(repr, roles.strata))} has both a case and a row to "
            "compare it with. It must name the stratum or matched set that rows share.",
            field="strata",
        )
    return np.asarray(~compares[strata])
