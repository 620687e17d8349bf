"""Reading the outcome, and choosing its family."""

import re
import shlex
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.cohorts.cohort import NO_OUTCOME, Cohort
from posterity.errors import InputError, suggest
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.families import FAMILIES, Family, default_family, family_of
from posterity.methods.doublethink.model.regression import departures, make_response
from posterity.methods.doublethink.prepare.encoding import refuse_extreme_scale
from posterity.methods.doublethink.prepare.follow_up import read_follow_up
from posterity.methods.doublethink.prepare.missing_codes import find_codes
from posterity.methods.doublethink.prepare.options import ModelOptions
from posterity.methods.doublethink.prepare.roles import Roles
from posterity.notation import count_of

# Pairs in which the case is not last in the alphabet, and words that name one side by themselves.
_CASES = {"case", "cases", "affected", "dead", "died", "death", "deceased", "event", "present"}
_CASES |= {"yes", "y", "true", "t", "positive", "pos", "+", "disease", "diseased", "malignant"}
_CONTROLS = {"control", "controls", "ctrl", "unaffected", "alive", "survived", "healthy", "absent"}
_CONTROLS |= {"no", "n", "false", "negative", "neg", "-", "none", "normal", "benign", "censored"}
_CONTROLS |= {"survivor", "survivors", "living", "free", "never"}
_NEGATED = re.compile(r"(?:no|not|non|never|without)[-_ ]+(.+)|non(..+)")
_NO_EVENT = re.compile(r"cens|cnsr|alive|living|survived|free", re.IGNORECASE)
_MOST_LEVELS, _MOST_EMPTY = 50, 0.1
_OUTLYING, _FEWEST_FOR_AN_OUTLIER = 0.5, 100
_MOST_CODED_VALUES = 6  # two answers, and codes such as 7, 8 and 9 for why there is none


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The outcome in the rows that have one."""

    name: str
    response: Design
    case: str | None = None
    control: str | None = None
    is_in_days: bool = False
    """Whether its times are known to be."""

    @property
    def family(self) -> Family:
        return family_of(self.response)

    @property
    def values(self) -> Floats:
        return self.response.outcome[: self.response.n_rows]

    @property
    def is_followed(self) -> bool:
        return bool(self.response.times.size or self.response.offsets.size)

    @cached_property
    def departures(self) -> Floats:
        return departures(self.response)

    @cached_property
    def n_of_each(self) -> int:
        return n_of_each(self.family, self.values)

    @cached_property
    def ranks(self) -> Floats:
        return np.asarray(pd.Series(self.departures).rank(), np.float64)

    def cautions(self) -> list[str]:
        """Say so if one row holds so much of the outcome's variation that it may hide effects."""
        if self.family.has_cases or len(self.values) < _FEWEST_FOR_AN_OUTLIER:
            return []
        squares = (self.departures - self.departures.mean()) ** 2
        if (share := squares.max() / squares.sum()) < _OUTLYING:
            return []
        return [
            f"One row holds {share:.0%} of the variation in {self.name!r}, which hides weaker "
            "effects. Check that it is no slip. The outcome's logarithm may serve better."
        ]

    def describe(self) -> str:
        if self.case is not None:
            n_cases, is_followed = int(self.values.sum()), self.is_followed
            cases = f"{n_cases:,} {'events' if is_followed else 'cases'} ({self.case})"
            others = f"{len(self.values) - n_cases:,} {'censored' if is_followed else 'controls'}"
            spelled = f" ({self.control})" if self.control else ""
            return f"{self.family.name}: {cases} and {others}{spelled}"
        return (
            f"{self.family.name}: mean {self.values.mean():.4g}, SD {self.values.std(ddof=1):.4g}"
        )


def n_of_each(family: Family, values: Floats) -> int:
    """Return the events, the rows of the rarer outcome, or with no cases half of the rows."""
    if family.has_times:
        return int(values.sum())
    n_cases = int(values.sum()) if family.has_cases else len(values) // 2
    return min(n_cases, len(values) - n_cases)


def read_outcome(cohort: Cohort, options: ModelOptions, roles: Roles) -> Outcome:
    """Return the outcome with its follow-up, or refuse one that no family fits."""
    outcome = _read_values(cohort, options, roles)
    if not roles.of_follow_up:
        return outcome
    if outcome.case is not None and roles.is_followed:
        _refuse_gaps_for_no_event(cohort, outcome)
    response, is_in_days = read_follow_up(cohort, roles, outcome.response)
    return replace(outcome, response=response, is_in_days=is_in_days)


def _read_values(cohort: Cohort, options: ModelOptions, roles: Roles) -> Outcome:
    name, column = cohort.outcome.name, pd.Series(cohort.outcome.values)
    is_numeric = pd.api.types.is_any_real_numeric_dtype(column)
    codes, distinct = pd.factorize(column if is_numeric else _as_words(column), sort=True)
    levels, is_followed = [_spell(level) for level in distinct[:_MOST_LEVELS]], roles.is_followed
    is_all_events = is_followed and len(levels) == 1 and (options.case or _is_yes(levels[0]))
    if len(distinct) < 2 and not is_all_events:
        holds = f"only one value, {levels[0]}" if len(distinct) else "no values"
        raise _refusal(f"The outcome {name!r} has {holds}, so there is nothing to explain.")

    asked = options.family_for_follow_up()
    family = FAMILIES[asked] if asked else default_family(len(distinct))
    listed = ", ".join(levels[:5]) + (", …" if len(distinct) > 5 else "")
    has_values = f"The outcome {name!r} has {len(distinct):,} values ({listed})"
    are_events = is_followed and (family.has_cases or options.case or not is_numeric)
    if are_events and len(distinct) > _MOST_LEVELS:
        raise _refusal(f"{has_values}. With a time, it must say whether each row had the event.")
    if are_events and options.case is None and len(distinct) > 2:
        raise InputError(f"{has_values}. {_how_to_name_the_case(levels)}", field="case")
    if len(distinct) > 2 and not are_events and (family.has_cases or not is_numeric):
        advice = f"A {default_family(2).name} outcome needs two" + (
            "" if is_numeric else ", and others need numbers"
        )
        raise _refusal(f"{has_values}. {advice}. Name any code for missing in the option missing.")
    if len(distinct) > 2 and not are_events and name not in roles.measured:
        _refuse_codes(column.to_numpy(float), has_values, has_family=asked is not None)

    if family.has_cases or are_events or (is_followed and len(distinct) == 2):
        if is_followed and options.case is None and _NO_EVENT.search(name) and len(levels) > 1:
            message = f"By its name, {name!r} may mark those with no event. Give the case: which"
            raise InputError(f"{message} of {' and '.join(levels)} is the event?", field="case")
        cases = _which_are_cases(levels, options.case, may_be_several=is_followed)
        return Outcome(
            name=name,
            response=make_response(family.code, np.isin(codes, cases).astype(float)),
            case=" or ".join(levels[at] for at in cases),
            control=", ".join(level for at, level in enumerate(levels) if at not in cases),
        )
    if options.case is not None:
        message = f"Only a {default_family(2).name} outcome has cases; this one is {family.name}."
        raise InputError(message, field="case")
    if column.dtype.kind not in "biuf":
        raise cohort.complaint(name, 0, f"is not a number, as a {family.name} outcome must be")
    values = column.to_numpy(float)
    refuse_extreme_scale(name, values)
    if (faults := family.is_impossible(values)).any():
        raise cohort.complaint(name, int(faults.argmax()), f"is not {family.value}")
    return Outcome(name=name, response=make_response(family.code, values))


def _how_to_name_the_case(levels: list[str]) -> str:
    """No code is assumed: 1 is death in one study, and in another a transplant."""
    *_, other, likeliest = sorted(levels, key=lambda level: _leaning(level.casefold()))
    return (
        f"Which is the event? If it is {likeliest}, give the case as in --case "
        f'{shlex.quote(likeliest)}, or in Python case="{likeliest}". The others are then censored. '
        f"To count two, give --case {shlex.quote(f'{other},{likeliest}')}."
    )


def _refuse_gaps_for_no_event(cohort: Cohort, outcome: Outcome) -> None:
    """Refuse an outcome that is empty for the living, as a cause of death is."""
    n_empty = sum(row.reason == NO_OUTCOME for row in cohort.people.left_out)
    if n_empty > max(float(np.sum(outcome.values == 0)), _MOST_EMPTY * len(outcome.values)):
        raise _refusal(
            f"The outcome {outcome.name!r} is empty in {count_of(n_empty, 'row')}, which is more "
            "than are censored. If empty means no event, give those rows a value such as 0. "
            "Otherwise take them out of the table."
        )


def _refuse_codes(values: Floats, has_values: str, *, has_family: bool) -> None:
    """Refuse an outcome with evident codes for missing or, if no family is given, possible ones."""
    codes = find_codes(values)
    suspect = "one" if _may_be_coded(np.unique(values)) else codes and " or ".join(codes.values)
    are_evident = codes is not None and codes.are_evident
    if are_evident or (suspect and not has_family):
        otherwise = "name the column in the option measured" if are_evident else "give the family"
        advice = f"If {suspect} means missing, name it in the option missing. Otherwise {otherwise}"
        raise _refusal(f"{has_values}. {advice}.")


def _may_be_coded(distinct: Floats) -> bool:
    """Return whether sorted values are three, or a few whole numbers with a gap: 0, 1, 8 and 9."""
    are_few_and_whole = len(distinct) <= _MOST_CODED_VALUES and not (distinct % 1).any()
    return len(distinct) == 3 or bool(are_few_and_whole and np.ptp(np.diff(distinct)))


def _as_words(column: "pd.Series[str]") -> "pd.Series[str]":
    """Return a column as text, in which `Y` and `y` are both spelled as the first of them."""
    words = column.astype("str")
    return words.groupby(words.str.casefold()).transform("first")


def _spell(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _which_are_cases(levels: list[str], wanted: str | None, *, may_be_several: bool) -> list[int]:
    folded = [level.casefold() for level in levels]
    if wanted is None:
        return [0 if _leaning(folded[0]) > _leaning(folded[-1]) else len(levels) - 1]
    is_list = may_be_several and wanted.casefold() not in folded
    each = [part.strip() for part in wanted.split(",")] if is_list else [wanted]
    for one in each:
        if one.casefold() not in folded:
            raise InputError(f"The outcome is never {one!r}. {suggest(one, levels)}", field="case")
    return sorted({folded.index(one.casefold()) for one in each})


def _is_yes(level: str) -> bool:
    return level == "1" or _leaning(level.casefold()) > 0


def _leaning(level: str) -> int:
    """Return 1 for a case's name, -1 for a control's such as `no cancer`, and otherwise 0."""
    if negated := _NEGATED.fullmatch(level):
        return -(_leaning(negated[1] or negated[2]) or 1)
    last_word = re.split(r"(?<=\w)[-_ ]+(?=\w)", level)[-1]
    return (last_word in _CASES) - (last_word in _CONTROLS)


def _refusal(message: str) -> InputError:
    return InputError(message, field="outcome")
