"""What an effect is adjusted for, beyond the columns of the best model.

A confounder can be too faint for the search and still bias a column that it goes closely with. So
each column is also adjusted for all that predicts it, which is double selection (Belloni,
Chernozhukov and Hansen 2014). Those columns enter as one score, so that few events can afford them.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.confirmation.trial import Trial
from posterity.methods.doublethink.model.neighbours import Neighbours, find_neighbours
from posterity.methods.doublethink.model.strata import rows_beside_strata
from posterity.methods.doublethink.prepare.preparation import Prepared

_MOST_NEIGHBOURS = 500
_LEAST_LEFT = 0.05  # of what the model leaves: with less, an interval is over four times as wide
_MOST_COPIES = 20


class Predictors(NamedTuple):
    """The neighbours of one term."""

    term: int
    in_model: Neighbours
    among_all: Neighbours

    @property
    def outside(self) -> Neighbours:
        first = len(self.in_model.terms)
        return Neighbours(self.among_all.terms[first:], self.among_all.shares[first:])


@dataclass(frozen=True)
class Confounders:
    """Finds them without the outcome. A column here is one of the whole design's owners."""

    prepared: Prepared
    covariance: Floats
    model: Ints
    """The terms that are adjusted for anyway."""

    def predictors(self, term: int, barred: Collection[int]) -> Predictors:
        terms = self.prepared.terms
        is_allowed = terms.is_value & ~np.isin(terms.owners, [terms.owners[term], *barred])
        is_in_model = np.isin(np.arange(len(is_allowed)), self.model)
        n_rows = rows_beside_strata(self.prepared.whole)
        problem = self.covariance, n_rows, (np.array([term]), np.ones(1))
        in_model = find_neighbours(*problem, is_allowed & is_in_model, _MOST_NEIGHBOURS)
        among_all = find_neighbours(*problem, is_allowed, _MOST_NEIGHBOURS, in_model)
        return Predictors(term, in_model, among_all)

    def near_copies(self, term: int) -> list[int]:
        """Return the columns outside the model that would leave next to nothing of a term."""
        copies: list[int] = []
        while len(copies) < _MOST_COPIES:
            outside = self.predictors(term, copies).outside
            owners = self.prepared.terms.owners[outside.terms].tolist()
            held = self.prepared.terms.owners[self.model]
            free = [owner for owner in owners if owner not in held]
            if 1 - outside.explained >= _LEAST_LEFT or not free:
                break
            copies.append(free[0])
        return copies

    def linear_score(self, predictors: Predictors) -> Floats | None:
        """Return the part of a term's linear prediction that is owed to terms outside the model."""
        whole, terms = self.prepared.whole, predictors.among_all.terms
        if not (is_outside := ~np.isin(terms, self.model)).any():
            return None
        products = self.covariance[np.ix_(terms, terms)]
        slopes = np.linalg.solve(products, self.covariance[terms, predictors.term]).astype(float)
        return kernels.combine(whole, terms[is_outside], slopes[is_outside])[: whole.n_rows]

    def flexible_score(self, term: int, barred: Collection[int]) -> Floats:
        """Return a term's prediction with curves, steps and products, as a lead's is made."""
        whole, terms = self.prepared.whole, self.prepared.terms
        target, column = (np.array([term]), np.ones(1)), int(terms.owners[term])
        trial = Trial(
            whole, terms, self.covariance, model=self.model, target=target, columns=[column]
        )
        trial.stand_ins += barred
        return trial.predicted()
