"""The regressions that give each column's effect."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterity import progress
from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.effects.columns import Subject
from posterity.methods.doublethink.effects.comparisons import Regressors
from posterity.methods.doublethink.effects.confounders import Confounders, Predictors
from posterity.methods.doublethink.model.design import matrix_of
from posterity.methods.doublethink.model.estimates import Estimates, estimate
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.terms import NO_OWNER, Shape
from posterity.methods.doublethink.prepare.preparation import Prepared

_CURVED = 0.01  # a P-value
_WELL, _VERY_WELL = 0.1, 0.25  # shares of a term's variance
_MOST_SHAPED = 4  # levels


class Adjusted(NamedTuple):
    estimates: Estimates
    """Of one column's regressors."""
    apart_from: list[int]
    """The columns that it is too like to be adjusted for."""
    scored: list[int]
    """Those that it is adjusted for through its scores."""


def best_terms(prepared: Prepared, best_model: Sequence[int]) -> Ints:
    """Return the fixed terms and the best model's.

    An indicator of gaps that the outcome caused leaves an odds ratio as it is, and shrinks a
    difference. So only an outcome with cases is adjusted for those.
    """
    whole, terms = prepared.whole, prepared.terms
    model = np.append(np.arange(whole.n_fixed), whole.n_fixed + np.array(best_model, np.int64))
    is_kept = (terms.shapes[model] != Shape.GAP) | family_of(whole).has_cases
    return np.asarray(model[is_kept & (terms.owners[model] != NO_OWNER)])


def curved_among(prepared: Prepared, model: Ints, forced: Sequence[Subject]) -> set[str]:
    """Return the forced numbers that a straight line does not fit, by Wald's test."""
    if not (numbers := [subject for subject in forced if len(subject.further)]):
        return set()
    found = fit(prepared, matrix_of(prepared.whole, model, slice(prepared.whole.n_rows)))
    is_finite, curved = np.isfinite(found.covariance.diagonal()), set()
    for subject in numbers:
        bends = found.only(np.flatnonzero(np.isin(model, subject.further) & is_finite))
        if bends.p_value() < _CURVED:
            curved.add(subject.name)
    return curved


def fit(prepared: Prepared, matrix: Floats, is_used: Bools | None = None) -> Estimates:
    progress.stop_if_asked()
    whole, clusters = prepared.whole, prepared.terms.clusters
    if is_used is None:
        return estimate(whole, np.arange(whole.n_rows), matrix, clusters if len(clusters) else None)
    rows = np.flatnonzero(is_used)
    return estimate(whole, rows, matrix[:, rows], clusters[rows] if len(clusters) else None)


@dataclass(frozen=True, kw_only=True)
class Regressions:
    """Columns share one regression, unless something must be left out for one, or shaped to it."""

    prepared: Prepared
    covariance: Floats
    model: Ints
    """The terms of every regression. A subject among them enters whole."""
    regressors: Mapping[int, Regressors]
    """By the subjects' owners."""

    def adjusted(
        self, subjects: Sequence[Subject], rivals: Mapping[int, list[int]]
    ) -> dict[int, Adjusted]:
        """Return each subject's estimates, by owner. Its `rivals` are left out for it."""
        confounders = Confounders(self.prepared, self.covariance, self.model)
        adjusted, sharing, scores = {}, {}, list[Floats | None]()
        for subject in subjects:
            plain, apart = subject.plain.tolist(), rivals.get(subject.owner, [])
            if subject.name in self.prepared.info.forced:
                apart = list({copy: 0 for term in plain for copy in confounders.near_copies(term)})
            found = [confounders.predictors(term, apart) for term in self._terms_of(subject)]
            scored = [owner for one in found for owner in self._owners[one.outside.terms].tolist()]
            if apart or any(self._needs_shapes(subject, one) for one in found):
                adjusted[subject.owner] = Adjusted(self._alone(subject, apart), apart, scored)
            else:
                sharing[subject.owner] = scored
                scores += map(confounders.linear_score, found)
        shared = self._fit(self.model, scores) if sharing else {}
        return adjusted | {owner: Adjusted(shared[owner], [], sharing[owner]) for owner in sharing}

    def _alone(self, subject: Subject, apart: list[int]) -> Estimates:
        others = self.model[~np.isin(self._owners[self.model], [subject.owner, *apart])]
        own = self._terms_of(subject)
        confounders = Confounders(self.prepared, self.covariance, np.append(others, own))
        scores = [
            confounders.flexible_score(found.term, apart)
            if self._needs_shapes(subject, found)
            else confounders.linear_score(found)
            for found in (confounders.predictors(term, apart) for term in own)
        ]
        return self._fit(confounders.model, scores, last=subject.owner)[subject.owner]

    def _needs_shapes(self, subject: Subject, found: Predictors) -> bool:
        """Return whether a term's score is worth the cost of splines, steps and products.

        It is for an exposure that its neighbours predict well, and for a flag that they predict
        very well, as they do one that is set by a threshold.
        """
        if found.term not in subject.plain or len(subject.plain) > _MOST_SHAPED:
            return False
        if subject.name in self.prepared.info.forced:
            return found.among_all.explained > _WELL
        is_flag = self.prepared.terms.shapes[found.term] == Shape.LEVEL
        return bool(is_flag and found.among_all.explained > _VERY_WELL)

    def _terms_of(self, subject: Subject) -> list[int]:
        return subject.terms(self.regressors[subject.owner])

    def _fit(
        self, model: Ints, scores: Sequence[Floats | None], last: int | None = None
    ) -> dict[int, Estimates]:
        """Return the estimates by subject. Of collinear columns, the later has none."""
        whole, owners = self.prepared.whole, self._owners[model]
        held = sorted((one for one in self.regressors if one in owners), key=lambda o: o == last)
        blocks = [
            matrix_of(whole, model[~np.isin(owners, held)], slice(whole.n_rows)),
            *(self.regressors[owner].matrix for owner in held),
        ]
        found = fit(self.prepared, np.vstack([*blocks, *(s for s in scores if s is not None)]))
        ends = np.cumsum([len(block) for block in blocks])
        return {
            owner: found.only(np.arange(start, end))
            for owner, start, end in zip(held, ends, ends[1:], strict=False)
        }

    @cached_property
    def _owners(self) -> Ints:
        return self.prepared.terms.owners
