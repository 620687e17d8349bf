"""From a user's table to a design matrix, with an account of every column and row."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import ValidationError

from posterity import progress
from posterity.cohorts.cohort import Cohort, Headers
from posterity.cohorts.columns import Column
from posterity.cohorts.directory import Directory
from posterity.cohorts.files import Files, split_keywords
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.prepare import leakage, missing_codes
from posterity.methods.doublethink.prepare.design_builder import DesignBuilder
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group, Step, find_members
from posterity.methods.doublethink.prepare.encoding import MOST_MISSING, Encoded, encode
from posterity.methods.doublethink.prepare.options import ModelOptions
from posterity.methods.doublethink.prepare.outcome import read_outcome
from posterity.methods.doublethink.prepare.roles import assign_roles
from posterity.notation import count_of
from posterity.options import rejoined

_O = TypeVar("_O", bound=ModelOptions)

MOST_VARIABLES = 10_000
MOST_FIXED = 500


def parse_call(model: type[_O], table: object, keywords: Mapping[str, Any]) -> tuple[Files, _O]:
    """Return the files and the options of a call to the library."""
    files, options = split_keywords(table, keywords)
    try:
        return files, model.model_validate(options)
    except ValidationError as error:
        raise InputError.from_validation(error) from None


def prepare(files: Files, options: ModelOptions) -> tuple[Design, DesignInfo]:
    """Apply the paper's recipe to a cohort."""
    preparer = Preparer(files, options)
    for _, read in preparer.columns_to_add():
        preparer.add(read())
        progress.stop_if_asked()
    preparer.refuse_leaks()
    if preparer.evident_codes:
        raise InputError(missing_codes.refusal(preparer.evident_codes), field="missing")
    return preparer.finish()


def prepare_if_small(files: Files, options: ModelOptions) -> tuple[Design, DesignInfo] | None:
    """Refuse what the headers show to be wrong, and prepare a cohort that someone can wait for."""
    headers = Headers.of(files, options, options.outcome, options.id)
    if headers.is_small:
        return prepare(files, options)
    if not headers.diagnoses:  # whose codes the options may name, and no header shows
        assign_roles(headers, Directory(headers.columns, headers.main.name), options)
    return None


class Preparer:
    """Takes the columns one at a time, so that the whole table is never in memory."""

    def __init__(self, files: Files, options: ModelOptions) -> None:
        self.cohort = Cohort(Headers.of(files, options, options.outcome, options.id))
        self.roles = assign_roles(self.cohort.headers, self.cohort.directory, options)
        is_measured = self.cohort.outcome.name in self.roles.measured
        self.outcome = read_outcome(self.cohort, options, is_measured=is_measured)
        self.detector = leakage.LeakDetector(self.outcome)
        self.leaks: dict[str, str] = {}
        """The columns in use that give the outcome away, each with the measure that shows it."""
        self.evident_codes: dict[str, missing_codes.Codes] = {}
        self._possible_codes: dict[str, missing_codes.Codes] = {}
        self._options = options
        self._builder = DesignBuilder(self.outcome, intercept=options.intercept)
        self._variables: list[str] = []
        self._columns: list[str] = []
        self._warnings = self.cohort.warnings
        self._steps = {step.column: step for step in self._steps_without_reading()}

    @property
    def steps(self) -> list[Step]:
        """What was done with each column, in the table's order, and then with the diagnoses."""
        steps = [self._steps[name] for name in self.cohort.columns if name in self._steps]
        if diagnoses := self.cohort.headers.diagnoses:
            tally = "; ".join(
                f"{n:,} {fate}" for fate, n in self.cohort.diagnoses.tally.items() if n
            )
            steps.append(Step(column=diagnoses.table.name, action="diagnoses", detail=tally))
        return steps

    def columns_to_add(self) -> Iterator[tuple[str, Callable[[], Column]]]:
        """Yield the forced columns and then the candidates, each with a function that reads it."""
        forced = self.roles.forced
        rest = [name for name in self.cohort.columns if not (name in self._steps or name in forced)]
        return self.cohort.read([*forced, *rest])

    def add(self, column: Column) -> Encoded:
        """Put a column through the recipe, and return what became of it."""
        is_forced = column.name in self.roles.forced
        all_levels = not self._options.intercept if is_forced else self._options.all_levels
        encoded = encode(column, all_levels=all_levels, is_forced=is_forced)
        is_suspect = encoded.names and column.name not in self.roles.allowed
        if is_suspect and (evidence := self.detector.evidence_against(encoded)):
            self.leaks[column.name] = evidence
        if column.name in self.roles.measured:
            encoded = replace(encoded, codes=None)
        if codes := encoded.codes:
            (self.evident_codes if codes.are_evident else self._possible_codes)[column.name] = codes
        add = self._add_forced if is_forced else self._add_candidate
        self._steps[column.name] = add(column, encoded)
        return encoded

    def refuse_leaks(self) -> None:
        """Refuse the columns that give the outcome away, or in a small table warn of them."""
        if not self.leaks:
            return
        named = " and ".join(f"{name!r} ({evidence})" for name, evidence in self.leaks.items())
        gives = "gives" if len(self.leaks) == 1 else "each give"
        finding = f"{named} {gives} away the outcome {self.outcome.name!r}"
        if len(self.outcome.values) >= leakage.FEWEST_ROWS:
            advice = "That is nearly always a record of the outcome, and not a cause of it"
            raise InputError(f"{finding}. {advice}: exclude it, or else allow it.", field="exclude")
        self._warnings.append(f"{finding}. Exclude any column that only records the outcome.")

    def finish(self) -> tuple[Design, DesignInfo]:
        """Return the design and its account, or refuse one that cannot be analysed."""
        design, steps, outcome = self._builder.build(), self.steps, self.outcome
        _check_shape(design, self._variables, steps)
        if self._possible_codes:
            self._warnings.append(missing_codes.warning(self._possible_codes))
        return design, DesignInfo(
            outcome=outcome.name,
            family=outcome.family.name,
            case=outcome.case,
            n_cases=int(outcome.values.sum()) if outcome.family.has_cases else None,
            n_rows=design.n_rows,
            prior=self._options.prior_for(len(self._variables)),
            variables=self._variables,
            columns=self._columns,
            units=self._builder.units,
            groups=[*map(self._named_group, self._options.group), *_factor_groups(steps)],
            steps=steps,
            rows_left_out=self.cohort.people.left_out,
            warnings=self._warnings,
            labels=self.cohort.labels,
        )

    def _steps_without_reading(self) -> Iterator[Step]:
        """Yield a step for each column that is no candidate. A later one overrules an earlier."""
        cohort, headers, forced = self.cohort, self.cohort.headers, self.roles.forced
        for name, first in self.roles.repeats.items():
            yield Step(column=name, action="dropped", detail=f"a later visit than {first}")
        for name in headers.from_outcomes:
            yield Step(column=name, action="dropped", detail="in the table of outcomes")
        for name in (*cohort.excluded, *self.roles.excluded):
            if name not in forced:
                yield Step(column=name, action="excluded")
        if cohort.deadline_column:
            yield Step(column=cohort.deadline_column, action="before")
        if headers.id is not None:
            yield Step(column=headers.id, action="id")
        yield Step(column=self.outcome.name, action="outcome", detail=self.outcome.describe())

    def _add_forced(self, column: Column, encoded: Encoded) -> Step:
        name = column.name
        if not encoded.names:
            raise InputError(f"{name!r} cannot be forced: {encoded.detail}.", field="force")
        kept = self._builder.add_fixed(encoded)
        notes = [encoded.detail] if encoded.detail else []
        if implied := [part for part in encoded.names if part not in kept]:
            notes.append(f"implied by the other fixed columns: {', '.join(implied)}")
        if (missing := column.is_missing.mean()) > MOST_MISSING:
            self._warnings.append(
                f"The forced covariate {name!r} is {missing:.0%} missing, "
                "so the results are only partly adjusted for it."
            )
        return Step(column=name, action="forced", detail="; ".join(notes))

    def _add_candidate(self, column: Column, encoded: Encoded) -> Step:
        n_new = len(encoded.names)
        if len(self._variables) + n_new > MOST_VARIABLES:
            message = f"The table gives more than the limit of {MOST_VARIABLES:,} variables."
            raise InputError(f"{message} Exclude some columns.", field="exclude")
        self._builder.add_candidates(encoded)
        self._variables += encoded.names
        self._columns += [column.name] * n_new
        return Step(
            column=column.name, action=encoded.action, n_variables=n_new, detail=encoded.detail
        )

    def _named_group(self, names: Sequence[str]) -> Group:
        meant = []
        for name in rejoined(names, [*self._variables, *self._steps]):
            steps = [
                self._steps[column]
                for column in self.cohort.directory[name]
                if column in self._steps
            ]
            tested = [step.column for step in steps if step.n_variables]
            if steps and not tested:
                role = ": ".join(filter(None, (steps[0].action, steps[0].detail)))
                fault = f"cannot be in a group, since it is not tested ({role})"
                raise InputError(f"{steps[0].column!r} {fault}.", field="group")
            meant += tested or [name]
        members = find_members(meant, self._variables, self._columns)
        return Group(name=",".join(names), origin="user", members=members)


def _check_shape(design: Design, variables: list[str], steps: list[Step]) -> None:
    if not variables:
        dropped = [f"{step.column!r} ({step.detail})" for step in steps if step.action == "dropped"]
        reasons = f" Preparation dropped {', '.join(dropped[:10])}." if dropped else ""
        raise InputError(f"No column is left to test.{reasons}")
    name, count = Counter(variables).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two variables would both be called {name!r}. Rename one column.")
    if design.n_fixed > MOST_FIXED:
        message = f"The forced covariates make more than the limit of {MOST_FIXED} columns."
        raise InputError(message, field="force")
    if design.n_rows < design.n_fixed + 2:
        rows = count_of(design.n_rows, "row")
        raise InputError(f"With {rows} that have an outcome, no variable can be tested.")


def _factor_groups(steps: list[Step]) -> Iterator[Group]:
    first = 0
    for step in steps:
        if step.n_variables > 1:
            members = list(range(first, first + step.n_variables))
            yield Group(name=step.column, origin="factor", members=members)
        first += step.n_variables
