"""From a user's table to a design matrix."""

from collections.abc import Callable, Iterator, Mapping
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
from posterity.methods.doublethink.model.terms import Terms, modelled
from posterity.methods.doublethink.prepare import ids, leakage, limits, missing_codes
from posterity.methods.doublethink.prepare.account import Account
from posterity.methods.doublethink.prepare.candidates import Candidates
from posterity.methods.doublethink.prepare.clusters import Clustering
from posterity.methods.doublethink.prepare.codings import Coding
from posterity.methods.doublethink.prepare.design_builder import DesignBuilder
from posterity.methods.doublethink.prepare.design_info import (
    DesignInfo,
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
from posterity.methods.doublethink.prepare.follow_up import study_design
from posterity.methods.doublethink.prepare.groups import column_groups, named_group
from posterity.methods.doublethink.prepare.holders import Holders
from posterity.methods.doublethink.prepare.options import ModelOptions
from posterity.methods.doublethink.prepare.outcome import read_outcome
from posterity.methods.doublethink.prepare.rare_flags import RareFlagList
from posterity.methods.doublethink.prepare.recipes import (
    MOST_MISSING_IN_PAPER,
    Term,
    only_to_adjust_for,
    terms_of,
)
from posterity.methods.doublethink.prepare.roles import assign_roles
from posterity.methods.doublethink.prepare.unequal_follow_up import ask_about_follow_up

_O = TypeVar("_O", bound=ModelOptions)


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
        unequal = ask_about_follow_up(self.cohort, options, self.roles, self.outcome)
        self.warnings = [*self.cohort.warnings, *unequal]
        self.account = Account(self.cohort, self.roles, self.outcome, is_robust=options.is_robust)
        self._clustering = Clustering(self.cohort, self.outcome, self.roles.cluster)
        self._holders = self._clustering.holders
        self._rare = RareFlagList(
            self._holders, len(self.outcome.values), is_robust=options.is_robust
        )

    @property
    def are_leaks_refused(self) -> bool:
        return leakage.is_beyond_chance(self.outcome, is_robust=self._options.is_robust)

    def columns_to_add(self) -> Iterator[tuple[str, Callable[[], Column]]]:
        """Yield the forced columns and then the candidates, each with a function that reads it."""
        forced, settled = self.roles.forced, self.account.by_column
        rest = [name for name in self.cohort.columns if not (name in settled or name in forced)]
        rest = self._rare.take_codes(self.cohort, rest)
        self.account.record_rare_codes(len(self._rare.rows), self._rare.too_rare)
        self.leaks |= self._rare.leaks(self._rare.rows, self.detector, self.roles.allowed)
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
            self.leaks |= self._rare.leaks([name], self.detector, self.roles.allowed)
        if is_forced and not encoded.names:
            raise InputError(f"{name!r} cannot be forced: {encoded.detail}.", field="force")
        self._enter(column, encoded, terms)
        if encoded.names:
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
            advice += ": exclude it, or else allow it."
            if self.outcome.is_followed:
                advice += " If it is the time of a later event, exclude that event's column too."
            raise InputError(f"{finding}. {advice}", field="exclude")
        self.warnings.append(f"{finding}. Exclude any column that only records the outcome.")

    def finish(self) -> Prepared:
        """Return the design and all that is known of it, or refuse one that cannot be analysed."""
        builder, outcome, clustering = self._builder, self.outcome, self._clustering
        if self._rare.rows and not builder.n_variables:
            self._add_the_commonest_flag()
        self.warnings += limits.make_room(builder, is_robust=self._options.is_robust)
        self.warnings += clustering.settle(builder.copied_rows)
        built = builder.build(clusters := clustering.codes)
        self.account.record_design(built, builder.owners)
        variables = built.variables
        names, steps = [one.term.name for one in variables], self.account.steps
        limits.check_shape(built.whole, names, steps)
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
            design=study_design(outcome.response, self.roles, is_in_days=outcome.is_in_days),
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
        directory = self.cohort.directory
        named = [named_group(one, directory, info, candidates) for one in self._options.group]
        info.groups = [*named, *column_groups(info)]
        return Prepared(built.whole, built.terms, info, self._holders, candidates)

    def _add_the_commonest_flag(self) -> None:
        """Give a table that has only rare flags the one variable that an analysis starts from."""
        column, encoded = self._rare.give_up_the_commonest()
        self._enter(column, encoded, self._terms(column, encoded))

    def _enter(self, column: Column, encoded: Encoded, terms: list[Term]) -> None:
        """Put a column's terms in the design, and what became of it in the account."""
        name = column.name
        if terms:
            self._builder.add(name, terms, column.is_missing, is_fixed=name in self.roles.forced)
            limits.refuse_if_hopeless(self._builder)
        self.account.record(column, encoded, terms)
        if encoded.names:
            self._codings[name] = Coding.of(column, encoded)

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
