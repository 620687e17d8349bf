"""Noticing that a yes-or-no outcome comes from people who were followed for unequal times.

Whatever goes with a short follow-up, such as a drug of recent years, then seems to protect.
"""

import re
from collections.abc import Iterator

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
_MOST_EVENTS = 0.9
_MOST_CUT_SHORT = 0.1
_LEAST_Z = 3.0
_MOST_NAMED = 3


def ask_about_follow_up(
    cohort: Cohort, options: ModelOptions, roles: Roles, outcome: Outcome
) -> list[str]:
    """Refuse a yes-or-no run on unequal follow-up, or under the paper's recipe warn of it."""
    if options.family or not isinstance(outcome.family, Binomial):
        return []
    fault = _find(cohort, roles, outcome.values == 1)
    if fault and options.is_robust:
        raise InputError(f"{fault} To run as yes or no, give the family binomial.", field="time")
    return [fault] if fault else []


def _find(cohort: Cohort, roles: Roles, is_case: Bools) -> str | None:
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


def _spans(cohort: Cohort, roles: Roles) -> Iterator[tuple[str, Floats, bool]]:
    """Yield what may be follow-up: its columns, its lengths, and whether it surely is."""
    ends, starts = dict[str, Floats](), dict[str, Floats]()
    for name in cohort.headers.columns:
        words = words_of(name)
        patterns = [one for one in (_SURELY, _PERHAPS, _END, _START) if one.fullmatch(words)]
        if not patterns or name in (cohort.outcome.name, *roles.measured):
            continue
        try:
            column = cohort.column(name)
            is_date = column.values.dtype.kind == "M"
            days = np.asarray(as_days(cohort.dates(name)).values) if is_date else None
        except InputError:  # which is for preparation to report, if the column is used
            continue
        if days is not None:
            (starts if patterns == [_START] else ends)[name] = days
        elif column.values.dtype.kind in "iuf" and patterns[0] in (_SURELY, _PERHAPS):
            spans = np.asarray(column.values, float)
            distinct = np.unique(spans[spans >= 0])
            if len(distinct) > 2 and 2 * distinct[0] < distinct[-1]:  # as calendar years are not
                yield repr(name), spans, patterns[0] is _SURELY
    for start, first in starts.items():
        for end, last in ends.items():
            yield f"{start!r} to {end!r}", last - first, False


def _end_sooner(cases: Floats, others: Floats) -> bool:
    """Return whether the cases' values are lower beyond luck, by the rank-sum test."""
    ordered = np.sort(others)
    below = (ordered.searchsorted(cases) + ordered.searchsorted(cases, "right")).mean() / 2
    error = np.sqrt((1 / len(cases) + 1 / len(others)) / 12)
    return bool(0.5 - below / len(others) > _LEAST_Z * error)
