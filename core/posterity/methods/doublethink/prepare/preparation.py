"""From a user's table to a design matrix."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from pydantic import ValidationError

from posterity import progress
from posterity.cohorts.cohort import Cohort, Headers
from posterity.cohorts.columns import Column
from posterity.cohorts.directory import Directory
from posterity.cohorts.files import Files, split_keywords
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import degrees_of_freedom, observations_in
from posterity.methods.doublethink.model.families import Binomial
from posterity.methods.doublethink.model.strata import count_strata
from posterity.methods.doublethink.model.terms import Shape, Terms, modelled
from posterity.methods.doublethink.prepare import ids, leakage, missing_codes
from posterity.methods.doublethink.prepare.account import Account
from posterity.methods.doublethink.prepare.candidates import Candidates
from posterity.methods.doublethink.prepare.clusters import Clustering
from posterity.methods.doublethink.prepare.codings import Coding
from posterity.methods.doublethink.prepare.design_builder import DesignBuilder
from posterity.methods.doublethink.prepare.design_info import (
    DesignInfo,
    Group,
    Step,
    StudyDesign,
    find_members,
)
from posterity.methods.doublethink.prepare.encoding import (
    DATES,
    FREE_TEXT,
    MOST_LEVELS,
    RARE_FLAG,
    TOO_RARE,
    Encoded,
    as_days,
    dropped,
    dropped_for_gaps,
    encode,
)
from posterity.methods.doublethink.prepare.holders import Holders
from posterity.methods.doublethink.prepare.options import ModelOptions
from posterity.methods.doublethink.prepare.outcome import read_outcome
from posterity.methods.doublethink.prepare.pair_names import whole_names
from posterity.methods.doublethink.prepare.rare_flags import RareFlagList
from posterity.methods.doublethink.prepare.recipes import (
    MOST_MISSING_IN_PAPER,
    Term,
    only_to_adjust_for,
    terms_of,
)
from posterity.methods.doublethink.prepare.roles import assign_roles
from posterity.methods.doublethink.prepare.unequal_follow_up import find_unequal_follow_up

_O = TypeVar("_O", bound=ModelOptions)

MOST_VARIABLES = 10_000
MOST_FIXED = 500
_MOST_TERMS = 15_000  # tested or not, as the products of every two are held in memory


def parse_call(model: type[_O], table: object, keywords: Mapping[str, Any]) -> tuple[Files, _O]:
    """Return the files and the options of a call to the library."""
    files, options = split_keywords(table, keywords)
    try:
        return files, model.model_validate(options)
    except ValidationError as error:
        raise InputError.from_validation(error) from None


@dataclass(frozen=True)
class Prepared:
    """A table that is ready for analysis."""

    whole: Design
    terms: Terms
    info: DesignInfo
    holders: Holders
    candidates: Candidates

    @property
    def design(self) -> Design:
        """The fixed columns and the variables."""
        return modelled(self.whole, self.terms.n_modelled)


def prepare(files: Files, options: ModelOptions) -> Prepared:
    """Apply a recipe to a cohort."""
    preparer = Preparer(files, options)
    for _, read in preparer.columns_to_add():
        preparer.add(read())
        progress.stop_if_asked()
    preparer.refuse_leaks()
    if preparer.evident_codes:
        raise InputError(missing_codes.refusal(preparer.evident_codes), field="missing")
    return preparer.finish()


def prepare_if_small(files: Files, options: ModelOptions) -> Prepared | None:
    """Refuse what the headers show to be wrong, and prepare a cohort that someone can wait for."""
    headers = _headers(files, options)
    if headers.is_small:
        return prepare(files, options)
    if not headers.diagnoses:  # whose codes the options may name, and no header shows
        assign_roles(headers, Directory(headers.columns, headers.main.name), options)
    return None


def _headers(files: Files, options: ModelOptions) -> Headers:
    follow_up = [name for name in (options.time, options.entry, options.exposure) if name]
    return Headers.of(files, options, options.outcome, options.id, follow_up)


class Preparer:
    """Takes the columns one at a time, so that the whole table is never in memory."""

    def __init__(self, files: Files, options: ModelOptions) -> None:
        self.cohort = Cohort(_headers(files, options))
        self.roles = assign_roles(self.cohort.headers, self.cohort.directory, options)
        self.outcome = read_outcome(self.cohort, options, self.roles)
        self.detector = leakage.LeakDetector(self.outcome)
        self.leaks: dict[str, str] = {}
        """The columns in use that give the outcome away, each with the measure that shows it."""
        self.evident_codes: dict[str, missing_codes.Codes] = {}
        self._possible_codes: dict[str, missing_codes.Codes] = {}
        self._codings: dict[str, Coding] = {}
        self._options = options
        self._builder = DesignBuilder(self.outcome, intercept=options.intercept)
        self.warnings = [*self.cohort.warnings, *self._on_follow_up()]
        self.account = Account(self.cohort, self.roles, self.outcome, is_robust=options.is_robust)
        self._clustering = Clustering(self.cohort, self.outcome, self.roles.cluster)
        self._holders = self._clustering.holders
        n_rows, self._n_cases = len(self.outcome.values), np.count_nonzero(self.outcome.values == 1)
        self._rare = RareFlagList(self._holders, n_rows, is_robust=options.is_robust)

    @property
    def are_leaks_refused(self) -> bool:
        return leakage.is_beyond_chance(self.outcome, is_robust=self._options.is_robust)

    def columns_to_add(self) -> Iterator[tuple[str, Callable[[], Column]]]:
        """Yield the forced columns and then the candidates, each with a function that reads it."""
        forced, settled = self.roles.forced, self.account.by_column
        rest = [name for name in self.cohort.columns if not (name in settled or name in forced)]
        rest = self._rare.take_codes(self.cohort, rest)
        self.account.record_rare_codes(len(self._rare.rows), self._rare.too_rare)
        for name in self._rare.rows:
            self._look_for_a_rare_leak(name)
        return self.cohort.read([*forced, *rest])

    def add(self, column: Column) -> Encoded:
        """Put a column through the recipe, and return what became of it."""
        name, is_forced = column.name, column.name in self.roles.forced
        encoded = self._encode(column, is_forced=is_forced)
        if name in self.roles.measured:
            encoded = replace(encoded, codes=None)
        is_robust = self._options.is_robust
        terms = self._terms(column, encoded)
        is_too_gappy = not is_robust and column.share_missing > MOST_MISSING_IN_PAPER
        if terms and is_too_gappy and not is_forced:
            encoded, terms = dropped_for_gaps(column), self._to_adjust_for(column, terms)
        elif encoded.reason == DATES and not is_forced:
            days = as_days(column)
            as_number = encode(days, self._holders, all_levels=False)
            terms = self._to_adjust_for(days, self._terms(days, as_number))
        elif encoded.reason == FREE_TEXT:
            self._clustering.consider(column)
        elif encoded.reason == TOO_RARE and not is_forced and self._rare.take(column):
            encoded = Encoded(action=RARE_FLAG, detail="screened")
            self._look_for_a_rare_leak(name)
        if is_forced and not encoded.names:
            raise InputError(f"{name!r} cannot be forced: {encoded.detail}.", field="force")
        if terms:
            self._builder.add(name, terms, column.is_missing, is_fixed=is_forced)
        if self._builder.n_required > MOST_VARIABLES + MOST_FIXED:
            raise _too_many_variables()
        self.account.record(column, encoded, terms)
        if encoded.names:
            self._codings[name] = Coding.of(column, encoded)
            self._look_for_faults(column, encoded)
        return encoded

    def refuse_leaks(self) -> None:
        """Refuse the columns that give the outcome away, or in a small table warn of them."""
        if not self.leaks:
            return
        named = " and ".join(f"{name!r} ({evidence})" for name, evidence in self.leaks.items())
        gives = "gives" if len(self.leaks) == 1 else "each give"
        finding = f"{named} {gives} away the outcome {self.outcome.name!r}"
        if self.are_leaks_refused:
            advice = "That is nearly always a record of the outcome, and not a cause of it"
            raise InputError(f"{finding}. {advice}: exclude it, or else allow it.", field="exclude")
        self.warnings.append(f"{finding}. Exclude any column that only records the outcome.")

    def finish(self) -> Prepared:
        """Return the design and all that is known of it, or refuse one that cannot be analysed."""
        builder, outcome, clustering = self._builder, self.outcome, self._clustering
        if self._rare.rows and not builder.n_variables:
            self._add_the_commonest_flag()
        self._make_room()
        self.warnings += clustering.settle(builder.copied_rows)
        built = builder.build(clusters := clustering.codes)
        self.account.record_design(built, builder.owners)
        variables = built.variables
        names, steps = [one.term.name for one in variables], self.account.steps
        _check_shape(built.whole, names, steps)
        self.warnings += outcome.cautions()
        if self._possible_codes:
            self.warnings.append(missing_codes.warning(self._possible_codes))
        rare_flags, has_pairs = self._rare.rows, self._options.interactions
        candidates = Candidates.of(built, rare_flags, builder.outcome_unit, has_pairs=has_pairs)
        prior = self._options.prior_for(len(variables))
        info = DesignInfo(
            outcome=outcome.name,
            family=outcome.family.name,
            case=outcome.case if self._holders.are_enough(outcome.values == 1) else None,
            n_cases=int(outcome.values.sum()) if outcome.case or self.roles.exposure else None,
            n_rows=len(outcome.values),
            n_for_prior=outcome.family.n_for_prior(built.whole),
            design=self._study_design(),
            recipe=self._options.recipe,
            cluster=clustering.name,
            n_clusters=None if clusters is None else clusters.max() + 1,
            prior=prior,
            screened=self._options.screened(prior, candidates.n_pairs, candidates.n_flags),
            variables=names,
            columns=[builder.owners[one.owner] for one in variables],
            shapes=[one.term.shape for one in variables],
            units=[one.unit for one in variables],
            owners=builder.owners,
            term_names=[one.term.name for one in built.placed],
            codings=self._codings,
            outcome_unit=builder.outcome_unit,
            forced=self.roles.forced,
            allowed=self.roles.allowed,
            groups=[],
            steps=steps,
            changes=self.account.changes,
            rows_left_out=self.cohort.people.left_out,
            warnings=self.warnings,
            labels=self.cohort.labels,
        )
        named = [self._named_group(names, info, candidates) for names in self._options.group]
        info.groups = [*named, *_column_groups(info)]
        return Prepared(built.whole, built.terms, info, self._holders, candidates)

    def _on_follow_up(self) -> list[str]:
        """Ask before a yes-or-no run on unequal follow-up, or under the paper's recipe say so."""
        if self._options.family or not isinstance(self.outcome.family, Binomial):
            return []
        fault = find_unequal_follow_up(self.cohort, self.roles, self.outcome.values == 1)
        if fault and self._options.is_robust:
            raise InputError(
                f"{fault} To run as yes or no, give the family binomial.", field="time"
            )
        return [fault] if fault else []

    def _study_design(self) -> StudyDesign:
        roles, follow_up = self.roles, self.outcome.follow_up
        return StudyDesign(
            time=roles.time,
            entry=roles.entry,
            exposure=roles.exposure,
            strata=", ".join(roles.strata) or None,
            n_strata=count_strata(self.outcome.response) if roles.strata else None,
            person_time=follow_up.durations.sum() if roles.is_followed else None,
            median_follow_up=float(np.median(follow_up.durations)) if roles.time else None,
            time_unit="days" if follow_up.is_in_days else None,
        )

    def _add_the_commonest_flag(self) -> None:
        """Give a table that has only rare flags the one variable that an analysis starts from."""
        column = self._rare.column(
            max(self._rare.rows, key=lambda name: len(self._rare.rows[name]))
        )
        name, holds = column.name, np.asarray(column.values)
        del self._rare.rows[name]
        encoded = Encoded(action="flag", names=(name,), indicators=(holds,))
        self._builder.add(
            name, terms := self._terms(column, encoded), column.is_missing, is_fixed=False
        )
        self.account.record(column, encoded, terms)
        self._codings[name] = Coding.of(column, encoded)

    def _look_for_a_rare_leak(self, name: str) -> None:
        """A rare disease may have a code of its own, which nearly all of its cases hold."""
        if 2 * np.count_nonzero(self.outcome.values[self._rare.rows[name]] == 1) > self._n_cases:
            holds = np.asarray(self._rare.column(name).values)
            evidence = name not in self.roles.allowed and self.detector.evidence_in_levels([holds])
            if evidence:
                self.leaks[name] = evidence

    def _make_room(self) -> None:
        builder = self._builder
        if builder.n_variables > MOST_VARIABLES:
            builder.drop_optional_terms(even_if_modelled=True)
            if self._options.is_robust:
                self.warnings.append("The table is too wide for curves, so each number is a line.")
        elif len(builder.placed) > _MOST_TERMS and builder.drop_optional_terms(
            even_if_modelled=False
        ):
            self.warnings.append(
                "The table is too wide for the confirmation test to adjust for curves and levels "
                "that are not variables."
            )

    def _encode(self, column: Column, *, is_forced: bool) -> Encoded:
        """Encode a column, unless it is an id or its gaps are the outcome."""
        name = column.name
        is_vouched_for = is_forced or name in self.roles.measured or name in self.cohort.types
        likeness = None if is_vouched_for else ids.likeness_to_an_id(column, self.outcome)
        if likeness:
            if likeness is ids.Likeness.UNIQUE:
                return dropped("an id", "an id, with a different value in each row", is_id=True)
            n_values = len(pd.unique(column.values))
            is_expected = likeness is not ids.Likeness.UNNAMED and self.roles.cluster
            if is_expected and n_values > MOST_LEVELS:
                return dropped("an id", is_id=True)
            raise ids.refusal(name, likeness, n_values)
        all_levels = not self._options.intercept if is_forced else self._options.all_levels
        encoded = encode(column, self._holders, all_levels=all_levels, is_forced=is_forced)
        most_unseen = 0 if self._options.is_robust else MOST_MISSING_IN_PAPER
        is_gappy = column.share_missing > most_unseen
        is_suspect = encoded.names and is_gappy and not is_forced and name not in self.roles.allowed
        if is_suspect and self.detector.is_known_for_one_outcome(column):
            return dropped("gaps that give away the outcome")
        return encoded

    def _terms(self, column: Column, encoded: Encoded) -> list[Term]:
        if not encoded.names:
            return []
        is_robust, n_of_each = self._options.is_robust, self.outcome.n_of_each
        return terms_of(column, encoded, self._holders, is_robust=is_robust, n_of_each=n_of_each)

    def _to_adjust_for(self, column: Column, terms: list[Term]) -> list[Term]:
        """Return the terms of an untested column, unless it would hide every effect."""
        detector = self.detector
        if not terms or detector.is_known_for_one_outcome(column):
            return []
        return [] if detector.evidence_where_known(column) else only_to_adjust_for(terms)

    def _look_for_faults(self, column: Column, encoded: Encoded) -> None:
        """Note a leak of the outcome, and values that look like codes for missing."""
        name = column.name
        if name not in self.roles.allowed:
            evidence = self.detector.evidence_against(encoded)
            if self._options.is_robust and column.is_missing.any():
                evidence = evidence or self.detector.evidence_where_known(column)
            if evidence:
                self.leaks[name] = evidence
        if (codes := encoded.codes) and codes.are_evident:
            self.evident_codes[name] = codes
        elif codes:
            self._possible_codes[name] = codes.as_shown(np.asarray(column.values), self._holders)
            if self._possible_codes[name] != codes:
                self.account.by_column[name].note(f"may be codes for missing: {codes}")

    def _named_group(self, names: Sequence[str], info: DesignInfo, candidates: Candidates) -> Group:
        meant, known = [], self.account.by_column
        typed = whole_names(names, [*info.term_names, *known])
        screened = candidates.named(typed, info)
        for name in (name for name in typed if name not in screened):
            steps = [known[column] for column in self.cohort.directory[name] if column in known]
            tested = [step.column for step in steps if step.n_variables]
            if steps and not tested:
                role = ": ".join(filter(None, (steps[0].action, steps[0].detail)))
                fault = f"cannot be in a group, since it is not tested ({role})"
                raise InputError(f"{steps[0].column!r} {fault}.", field="group")
            meant += tested or [name]
        spellings = info.variables, info.columns, info.is_gap
        members = find_members(meant, *spellings) if meant or not screened else []
        awaited = sorted({candidate for some in screened.values() for candidate in some})
        return Group(name=",".join(names), origin="user", members=members, awaited=awaited)


def _check_shape(design: Design, variables: list[str], steps: list[Step]) -> None:
    if not variables:
        unused = [f"{step.column!r} ({step.detail})" for step in steps if step.action == "dropped"]
        reasons = f" Preparation dropped {', '.join(unused[:10])}." if unused else ""
        raise InputError(f"No column is left to test.{reasons}")
    if len(variables) > MOST_VARIABLES:
        raise _too_many_variables()
    name, count = Counter(variables).most_common(1)[0]
    if count > 1:
        raise InputError(f"Two variables would both be called {name!r}. Rename one column.")
    if design.n_fixed > MOST_FIXED:
        message = f"The forced covariates make more than the limit of {MOST_FIXED} columns."
        raise InputError(message, field="force")
    if degrees_of_freedom(design) < 2:
        raise InputError(f"With only {observations_in(design)}, no variable can be tested.")


def _too_many_variables() -> InputError:
    message = f"The table gives more than the limit of {MOST_VARIABLES:,} variables."
    return InputError(f"{message} Exclude some columns.", field="exclude")


def _column_groups(info: DesignInfo) -> Iterator[Group]:
    for column, members in info.variables_of.items():
        if len(members) > 1:
            origin = "number" if info.shapes[members[0]] == Shape.LINE else "factor"
            yield Group(name=column, origin=origin, members=members)
