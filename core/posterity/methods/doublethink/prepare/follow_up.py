"""Reading how long each row was followed, and which stratum or matched set it is in."""

from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.cohorts.cohort import Cohort
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import time_at_risk
from posterity.methods.doublethink.model.regression import make_response
from posterity.methods.doublethink.model.strata import count_strata
from posterity.methods.doublethink.prepare.design_info import StudyDesign
from posterity.methods.doublethink.prepare.holders import FEWEST_HOLDERS
from posterity.methods.doublethink.prepare.roles import Roles
from posterity.methods.doublethink.prepare.times import read_spans, read_times
from posterity.notation import count_of


def read_follow_up(cohort: Cohort, roles: Roles, bare: Design) -> tuple[Design, bool]:
    """Return a response with its follow-up, and whether that is in days.

    The rows that can say nothing are left out.
    """
    values = bare.outcome[: bare.n_rows]
    is_case = values > 0
    n_rows, faults = len(is_case), dict[str, Bools]()
    offsets, times, is_in_days = np.empty(0), np.empty((2, 0)), False
    if roles.time:
        times, is_in_days = read_times(cohort, roles, roles.time)
        faults[f"no {roles.time}"] = _unknown_end(roles.time, times[1], is_case, "time")
        faults[f"no {roles.entry}"] = np.isnan(times[0])
        faults["no time at risk"] = times[1] == times[0]
    if roles.exposure:
        spans = read_spans(cohort, roles, cohort.column(roles.exposure), "exposure")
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
    if not is_case[is_kept].any():
        message = f"No row with an event in {cohort.outcome.name!r} has any time at risk."
        raise InputError(message, field="outcome")
    parts = values, offsets, strata, times
    kept: list[Any] = [one[..., is_kept] if one.size else one for one in parts]
    return make_response(bare.family, *kept), is_in_days


def study_design(response: Design, roles: Roles, *, is_in_days: bool) -> StudyDesign:
    """Return what a result says of how the rows were followed or matched."""
    spans, are_periods = time_at_risk(response), roles.entry and roles.cluster
    return StudyDesign(
        time=roles.time,
        entry=roles.entry,
        exposure=roles.exposure,
        strata=", ".join(roles.strata) or None,
        n_strata=count_strata(response) if roles.strata else None,
        person_time=spans.sum() if roles.is_followed else None,
        median_follow_up=_round_median(spans) if roles.time and not are_periods else None,
        time_unit="days" if is_in_days else None,
    )


def _round_median(spans: Floats) -> float | None:
    """Return the median to two digits, since the exact one is some person's own time."""
    return float(f"{np.median(spans):.2g}") if len(spans) >= 2 * FEWEST_HOLDERS else None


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
