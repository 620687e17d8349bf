"""Noticing that a yes-or-no outcome comes from people who were followed for unequal times.

Whatever goes with a short follow-up, such as a drug of recent years, then seems to protect.
"""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from posterity.arrays import Bools, Floats
from posterity.cohorts.cohort import Cohort
from posterity.errors import InputError
from posterity.methods.doublethink.model.families import Binomial
from posterity.methods.doublethink.prepare.encoding import as_days
from posterity.methods.doublethink.prepare.ids import words_of
from posterity.methods.doublethink.prepare.options import ModelOptions
from posterity.methods.doublethink.prepare.outcome import Outcome
from posterity.methods.doublethink.prepare.roles import Roles
from posterity.methods.doublethink.prepare.times import CALENDAR_YEARS
from posterity.notation import format_percent

_UNIT = "(time|days?|weeks?|months?|mos|years?|yrs?|duration|length)"
_FOLLOWED = "(follow ?up|followed|f ?u|fup|surv(ival)?|os|pfs|dfs|rfs|efs|obs(erved)?|censor(ing)?)"
_SURELY = re.compile(
    rf"(.* )?({_FOLLOWED} ?{_UNIT}|{_UNIT} ?(of |in )?{_FOLLOWED}|person ?{_UNIT}|pyrs?|pyears|tte|"
    rf"{_UNIT} ?(at risk|to ?(event|death|censor(ing)?|last .*)))( .*)?|"
    # Beside any other word, as in followup_bmi, it names the visit of a measurement.
    rf"(total )?(follow ?up|fup)( (in )?({_UNIT}|[dmy]|period|total))?"
)
_PERHAPS = re.compile(
    rf"t|[a-z]?time|{_UNIT}( ?(in )?{_UNIT}| alive| to .*| ?(dth|death))?|{_FOLLOWED}|"
    r"(event|death|exit|stop) ?time|t ?(stop|death|event)|py|lenfol|permth .*"
)
_END = re.compile(r"(.* )?(censor.*|exit|end|last (contact|seen|follow.*|fu|visit|known.*))( .*)?")
_START = re.compile(r"(.* )?(entry|start|baseline|enrol.*|recruit.*|index|randomi.*)( .*)?")
_JOINED = r"entry|entered|enrol\w*|recruit\w*|randomi\w*|inclu\w*"
_SEEN = rf"{_JOINED}|start|baseline|index|assess\w*|visit|sample|exam\w*|diagnos\w*|surgery"
_WHEN = "(date|dte?|year|yr|month|week|day|time|calendar|study|first|attending|cent(re|er)|of|at)"
_ENTRY = re.compile(rf"({_WHEN} ?)*({_JOINED})( ?{_WHEN})*")
# Where the values are dates or years, a vaguer name will do. That of a birth matches neither.
_ENTRY_IF_DATED = re.compile(rf"({_WHEN} ?)*(({_SEEN})( ?{_WHEN})*)?")
_MOST_RISK_IF_LATE = 0.6  # of that in the earliest fifth
_MOST_EVENTS = 0.9
_MOST_CUT_SHORT = 0.1
_LEAST_Z, _LEAST_Z_OF_ENTRY = 3.0, 4.0
_MOST_NAMED = 3


def ask_about_follow_up(
    cohort: Cohort, options: ModelOptions, roles: Roles, outcome: Outcome
) -> list[str]:
    """Refuse a yes-or-no run on unequal follow-up, or under the paper's recipe warn of it."""
    if options.family or not isinstance(outcome.family, Binomial):
        return []
    problem = cohort, roles, outcome.values == 1
    fault = _by_its_length(*problem) or _by_the_entry(*problem)
    if fault and options.is_robust:
        raise InputError(f"{fault} To run as yes or no, give the family binomial.", field="time")
    return [fault] if fault else []


def _by_its_length(cohort: Cohort, roles: Roles, is_case: Bools) -> str | None:
    """Return what to say of a column that shows it. Excluding that column does not mend it."""
    found = []
    for names, spans, is_sure in _spans(cohort, roles):
        cases, others = (spans[side & (spans >= 0)] for side in (is_case, ~is_case))
        if not len(cases) or 2 * len(others) < np.count_nonzero(~is_case):
            continue
        is_unequal = np.mean(others < np.quantile(cases, _MOST_EVENTS)) > _MOST_CUT_SHORT
        if is_unequal and (is_sure or _end_sooner(cases, others)):
            found.append(names)
    if not found:
        return None
    return (
        f"By {' and by '.join(found[:_MOST_NAMED])}, many rows with no event were followed for "
        "less time than it took the others to have theirs. Taken as yes or no, whatever goes with "
        "a short follow-up would seem to protect. For Cox's model, give the follow-up as the time, "
        "or its two dates as the entry and the time."
    )


def _by_the_entry(cohort: Cohort, roles: Roles, is_case: Bools) -> str | None:
    """Return the same of a day of entry. If follow-up ends on one day, the late have had less."""
    for name, values, is_date, patterns in _named_like(cohort, roles, (_ENTRY, _ENTRY_IF_DATED)):
        known = values[~np.isnan(values)]
        if 2 * len(known) < len(values):
            continue
        is_year = CALENDAR_YEARS[0] <= known.min() and known.max() <= CALENDAR_YEARS[1]
        if not (is_date or is_year or (_ENTRY in patterns and len(np.unique(known)) > 2)):
            continue
        early, *lates = np.quantile(known, [0.2, 0.8, 0.95])
        first = is_case[values <= early]
        for last in (is_case[values >= late] for late in lates):
            error = is_case.std() * np.sqrt(1 / len(first) + 1 / len(last))
            before, after = float(first.mean()), float(last.mean())
            if after >= min(_MOST_RISK_IF_LATE * before, before - _LEAST_Z_OF_ENTRY * error):
                continue
            return (
                f"By {name!r}, {format_percent(before)} of the earliest to enter had the event, "
                f"and {format_percent(after)} of the latest, as if they had been followed for less "
                "time. Taken as yes or no, whatever goes with a late entry would seem to protect. "
                "For Cox's model, add each row's length of follow-up, and give it as the time."
            )
    return None


def _named_like(
    cohort: Cohort, roles: Roles, patterns: Sequence[re.Pattern[str]]
) -> Iterator[tuple[str, Floats, bool, list[re.Pattern[str]]]]:
    """Yield the numbers or dates whose names match: name, values, if dates, and the patterns."""
    for name in cohort.headers.columns:
        words = words_of(name)
        matched = [one for one in patterns if words and one.fullmatch(words)]
        if not matched or name in (cohort.outcome.name, *roles.measured):
            continue
        try:
            column = cohort.column(name)
            if is_date := column.values.dtype.kind == "M" or cohort.types.get(name) == "date":
                column = as_days(cohort.dates(name))
        except InputError:  # which is for preparation to report, if the column is used
            continue
        if column.values.dtype.kind in "iuf":
            yield name, np.asarray(column.values, float), is_date, matched


def _spans(cohort: Cohort, roles: Roles) -> Iterator[tuple[str, Floats, bool]]:
    """Yield what may be follow-up: its columns, its lengths, and whether it surely is."""
    ends, starts = dict[str, Floats](), dict[str, Floats]()
    named = _named_like(cohort, roles, (_SURELY, _PERHAPS, _END, _START))
    for name, values, is_date, patterns in named:
        if is_date:
            (starts if patterns == [_START] else ends)[name] = values
        elif patterns[0] in (_SURELY, _PERHAPS):
            distinct = np.unique(values[values >= 0])
            if len(distinct) > 2 and 2 * distinct[0] < distinct[-1]:  # as calendar years are not
                yield repr(name), values, patterns[0] is _SURELY
    for start, first in starts.items():
        for end, last in ends.items():
            yield f"{start!r} to {end!r}", last - first, False


def _end_sooner(cases: Floats, others: Floats) -> bool:
    """Return whether the cases' values are lower beyond luck, by the rank-sum test."""
    ordered = np.sort(others)
    below = (ordered.searchsorted(cases) + ordered.searchsorted(cases, "right")).mean() / 2
    error = np.sqrt((1 / len(cases) + 1 / len(others)) / 12)
    return bool(0.5 - below / len(others) > _LEAST_Z * error)
