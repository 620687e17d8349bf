"""Reading how long each row was followed, and which stratum or matched set it is in."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.cohorts.cohort import Cohort
from posterity.errors import InputError
from posterity.methods.doublethink.prepare.roles import Roles
from posterity.methods.doublethink.prepare.times import read_spans, read_times
from posterity.notation import count_of


@dataclass(frozen=True, kw_only=True)
class FollowUp:
    """As in `Design`, each is empty if the outcome has none."""

    offsets: Floats = field(default_factory=lambda: np.empty(0))
    strata: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    times: Floats = field(default_factory=lambda: np.empty((2, 0)))
    is_in_days: bool = False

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
            is_in_days=self.is_in_days,
        )


def read_follow_up(cohort: Cohort, roles: Roles, is_case: Bools) -> tuple[FollowUp, Bools]:
    """Leave out the rows that can say nothing. Return the rest's follow-up, and which they are."""
    n_rows, faults = len(is_case), dict[str, Bools]()
    offsets, times, is_in_days = np.empty(0), np.empty((2, 0)), False
    if roles.time:
        times, is_in_days = read_times(cohort, roles, roles.time)
        faults[f"no {roles.time}"] = _unknown_end(roles.time, times[1], is_case, "time")
        faults[f"no {roles.entry}"] = np.isnan(times[0])
        faults["no time at risk"] = times[1] == times[0]
    if roles.exposure:
        spans = read_spans(cohort, roles, roles.exposure, "exposure")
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
        reason = "alone in its stratum" if roles.time else "its set lacks a case or a control"
        cohort.leave_out(is_out[is_kept], reason)
        is_kept &= ~is_out
    whole = FollowUp(offsets=offsets, strata=strata, times=times, is_in_days=is_in_days)
    return whole.only(is_kept), is_kept


def _unknown_end(name: str, ends: Floats, is_case: Bools, option: str) -> Bools:
    """Mark the rows with no time, or refuse a time that is given for one outcome alone."""
    is_missing = np.isnan(ends)
    for side, having in ((~is_case, "no event"), (is_case, "the event")):
        if 2 * (n_missing := int((is_missing & side).sum())) > side.sum():
            raise InputError(
                f"{name!r} is empty in {count_of(n_missing, 'row')} with {having}. There it must "
                "say when follow-up ended, or most such rows would be left out.",
                field=option,
            )
    return is_missing


def _in_uninformative_strata(strata: Ints, is_case: Bools, is_kept: Bools, roles: Roles) -> Bools:
    """Mark the rows of strata that can make no comparison, or refuse if no case has one."""
    sizes, n_cases = np.bincount(strata, is_kept), np.bincount(strata, is_kept & is_case)
    compares = (n_cases > 0) & (sizes > (1 if roles.time else n_cases))
    if not compares.any():
        raise InputError(
            f"No value of {' and '.join(map(repr, roles.strata))} has both a case and a row to "
            "compare it with. It must name the stratum or matched set that rows share.",
            field="strata",
        )
    # Follow-up with no event still counts as person-time.
    return np.asarray((sizes == 1 if roles.time else ~compares)[strata])
