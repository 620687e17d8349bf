"""The account of what preparation did to each column, so that nothing changes in silence."""

from collections import Counter
from collections.abc import Iterator, Sequence

from posterity.cohorts.cohort import Cohort
from posterity.cohorts.columns import Column
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.design_builder import Built
from posterity.methods.doublethink.prepare.design_info import Change, Step
from posterity.methods.doublethink.prepare.encoding import RARE_FLAG, TOO_RARE, Encoded
from posterity.methods.doublethink.prepare.outcome import Outcome
from posterity.methods.doublethink.prepare.recipes import Term
from posterity.methods.doublethink.prepare.roles import Roles
from posterity.notation import count_of, some_of


class Account:
    """Keeps the steps, which may quote the data, and the changes, which anyone may see."""

    def __init__(self, cohort: Cohort, roles: Roles, outcome: Outcome, *, is_robust: bool) -> None:
        self._cohort, self._roles, self._is_robust = cohort, roles, is_robust
        self.by_column = {step.column: step for step in _of_others(cohort, roles, outcome)}
        self._changes = [
            Change(name, "dropped", "a later visit" if name in roles.repeats else step.detail)
            for name, step in self.by_column.items()
            if step.action == "dropped"
        ]
        self._gaps: dict[str, int] = {}
        self._on_rare_codes: list[str] = []

    @property
    def steps(self) -> list[Step]:
        """What was done with each column, in the table's order, and then with the diagnoses."""
        cohort = self._cohort
        steps = [self.by_column[name] for name in cohort.columns if name in self.by_column]
        if diagnoses := cohort.headers.diagnoses:
            tally = "; ".join(f"{n:,} {fate}" for fate, n in cohort.diagnoses.tally.items() if n)
            detail = "; ".join([tally, *self._on_rare_codes])
            steps.append(Step(column=diagnoses.table.name, action="diagnoses", detail=detail))
        return steps

    @property
    def changes(self) -> list[Change]:
        """What was dropped, filled or recoded. A diagnosis is not named, as few may hold it."""
        codes = self._cohort.diagnoses.rows
        of_codes = Counter(change.reason for change in self._changes if change.column in codes)
        return [
            *(change for change in self._changes if change.column not in codes),
            *(Change(count_of(n, "diagnosis code"), "dropped", why) for why, n in of_codes.items()),
        ]

    def record(self, column: Column, encoded: Encoded, terms: Sequence[Term]) -> None:
        """Note what the recipe made of a column."""
        name, changes = column.name, self._changes
        modelled = [term for term in terms if term.is_modelled]
        is_forced = name in self._roles.forced
        step = self.by_column[name] = Step(
            column=name,
            action="forced" if is_forced else encoded.action,
            n_variables=0 if is_forced else len(modelled),
            detail="; ".join(filter(None, (*column.notes, encoded.detail))),
        )
        if encoded.action == RARE_FLAG:
            return
        if not encoded.names:
            changes.append(Change(name or "the unnamed column", "dropped", encoded.reason))
            return
        if column.is_recoded:
            changes.append(Change(name, "recoded", "codes for missing"))
        if encoded.n_pooled:
            changes.append(Change(name, "recoded", "rare levels pooled", encoded.n_pooled))
        if any(term.is_optional and term.shape == Shape.LEVEL for term in modelled):
            changes.append(Change(name, "recoded", "as categories too"))
        if n_missing := int(column.is_missing.sum()):
            self._gaps[name] = n_missing
            if not self._is_robust:
                how = "with the mean" if encoded.number is not None else 'with "no"'
                self._record_filling(step, how, how)

    def record_rare_codes(self, n_screened: int, too_rare: Sequence[str]) -> None:
        """Note the rare diagnoses, which may be too many for a step each."""
        self._changes += [Change(name, "dropped", TOO_RARE) for name in too_rare]
        if n_screened:
            self._on_rare_codes.append(f"{count_of(n_screened, 'rare code')} screened")
        if too_rare:
            self._on_rare_codes.append(f"too rare: {some_of(too_rare)}")

    def record_design(self, built: Built, owners: Sequence[str]) -> None:
        """Note what only the whole design settles: the variables that are left, and the filling."""
        steps = [self.by_column[name] for name in owners]
        counts = Counter(one.owner for one in built.variables)
        for owner, step in enumerate(steps):
            step.n_variables = counts[owner]
        for owner, filling in built.fillings.items() if self._is_robust else ():
            if owners[owner] not in self._gaps:  # it is only adjusted for
                continue
            if predictors := [owners[other] for other in filling.predictors]:
                reason, detail = "from other columns", f"from {some_of(predictors)}"
            else:
                why = "say where it is missing" if filling.is_structural else "do not predict it"
                reason, detail = "with the mean", f"with the mean: other columns {why}"
            self._record_filling(steps[owner], reason, detail)
        for one in built.implied:
            step = steps[one.owner]
            if one.is_fixed and not one.term.is_optional:
                by = "strata and the other" if self._roles.strata else "other"
                step.note(f"implied by the {by} fixed columns: {one.term.name}")
            elif step.action not in ("forced", "dropped") and not step.n_variables:
                step.action, step.detail = "dropped", "the same throughout each stratum"
                self._changes.append(Change(step.column, "dropped", step.detail))

    def _record_filling(self, step: Step, reason: str, detail: str) -> None:
        n_missing = self._gaps[step.column]
        self._changes.append(Change(step.column, "filled", reason, n_missing))
        step.note(f"missing in {count_of(n_missing, 'row')}, filled {detail}")


def _of_others(cohort: Cohort, roles: Roles, outcome: Outcome) -> Iterator[Step]:
    """Yield a step for each column that is no candidate. A later one overrules an earlier."""
    unused = {name: f"a later visit than {first}" for name, first in roles.repeats.items()}
    unused |= dict.fromkeys(cohort.headers.from_outcomes, "in the table of outcomes")
    for name, detail in unused.items():
        if name not in roles.forced:
            yield Step(column=name, action="dropped", detail=detail)
    for name in (*cohort.excluded, *roles.excluded):
        if name not in roles.forced:
            yield Step(column=name, action="excluded")
    if cohort.deadline_column:
        yield Step(column=cohort.deadline_column, action="before")
    if roles.cluster and roles.cluster not in roles.forced:
        yield Step(column=roles.cluster, action="cluster")
    for name, option in roles.of_follow_up.items():
        if name not in roles.forced:
            yield Step(column=name, action=option)
    if cohort.headers.id is not None:
        yield Step(column=cohort.headers.id, action="id")
    yield Step(column=outcome.name, action="outcome", detail=outcome.describe())
