"""Rows that belong together, as a hospital's or a family's do."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from posterity.arrays import Floats, Ints
from posterity.cohorts.cohort import Cohort
from posterity.cohorts.columns import Column
from posterity.errors import InputError
from posterity.methods.doublethink.model.regression import intraclass_correlation
from posterity.methods.doublethink.prepare.holders import Holders
from posterity.methods.doublethink.prepare.outcome import Outcome
from posterity.notation import count_of

FEWEST_CLUSTERS = 10

_FEWEST_EFFECTIVE = 20  # clusters, for them to be taken unasked
_TELLING = 1.3  # a design effect
_LEAST_GROUPING = 4.0  # standard deviations
_LARGEST_STEP = 16.0  # a squared z, so that one jump does not count for all
_MOST_ROWS_OF_A_PERSON = 50  # on average, beyond which clusters are places


class Clustering:
    """Which rows belong together: those that the user says, or else those that the table shows."""

    def __init__(self, cohort: Cohort, outcome: Outcome, named: str | None) -> None:
        self._cohort, self._outcome, self._named = cohort, outcome, named
        self._design_effect = 1.0
        self.name = named
        """What the clusters are, in a reader's words."""
        self.codes = None if named is None else _read_clusters(cohort.column(named))
        if named is None and cohort.headers.id:
            cohort.people.refuse_repeats()
        self.holders = Holders(self._people())

    def consider(self, labels: Column) -> None:
        """Of the texts with too many values to test, take the one that most groups the outcome."""
        if self._named is not None:
            return
        if (effect := _design_effect_of(labels, self._outcome.ranks)) > self._design_effect:
            self._design_effect, self.name = effect, labels.name
            self.codes = _read_clusters(labels)

    def settle(self, copied_rows: Callable[[], Ints | None]) -> list[str]:
        """Fall back on rows that are copies. Return the warning of any clusters taken unasked."""
        if self.name != self._named:
            return [
                f"Rows with the same {self.name!r} have like outcomes, so they are taken as "
                "clusters."
            ]
        if self.codes is not None or (codes := copied_rows()) is None:
            return []
        self.name, self.codes = "rows with the same measurements", codes
        return [
            f"In {count_of(len(codes) - codes.max() - 1, 'row')} every measurement is as in an "
            "earlier row, so such rows are taken as one cluster."
        ]

    def _people(self) -> Ints | None:
        """Return whose each row is, by the id or else by clusters that may well be people."""
        if self.codes is None:
            return None
        if self._cohort.headers.id:
            return _numbered(Column("", self._cohort.people.ids))[0]
        are_people = len(self.codes) <= _MOST_ROWS_OF_A_PERSON * (self.codes.max() + 1)
        return self.codes if are_people else None


def _numbered(labels: Column) -> tuple[Ints, int]:
    """Return a number for each row's label, and how many there are. A gap is one by itself."""
    codes, distinct = pd.factorize(labels.values)
    is_alone = codes < 0
    codes[is_alone] = len(distinct) + np.arange(np.count_nonzero(is_alone))
    return codes.astype(np.int64), len(distinct)


def _read_clusters(column: Column) -> Ints:
    codes, count = _numbered(column)
    if count < FEWEST_CLUSTERS:
        raise InputError(
            f"{column.name!r} has only {count_of(count, 'value')}, and it takes {FEWEST_CLUSTERS} "
            "clusters to measure how they differ. Adjust for them instead: name it in the options "
            "factor and force.",
            field="cluster",
        )
    return codes


def are_alike(outcome: Floats, clusters: Ints) -> bool:
    """Return whether the rows that share a cluster have outcomes alike enough to matter."""
    sizes = np.bincount(clusters)[clusters]
    is_shared = sizes > 1
    alike = intraclass_correlation(outcome[is_shared] - outcome.mean(), clusters[is_shared])
    return bool(1 + (sizes[is_shared].mean() - 1) * alike > _TELLING)


def _design_effect_of(labels: Column, ranks: Floats) -> float:
    """Return a column's design effect, or 1 if its labels are too few to be clusters."""
    is_known = ~labels.is_missing
    codes = pd.factorize(labels.values[is_known])[0]
    sizes = np.bincount(codes)
    if len(codes) ** 2 < _FEWEST_EFFECTIVE * (sizes @ sizes):
        return 1.0
    return design_effect(codes, ranks[is_known])


def design_effect(codes: Ints, ranks: Floats) -> float:
    """Return how many times a mean's variance grows by the likeness of rows with the same code.

    It is judged by the steps between neighbouring codes' means, which a smooth effect hardly
    widens, and is 1 unless it is both telling and beyond luck. It takes the outcome's ranks, so
    that a few outliers do not pass for it.
    """
    sizes = np.bincount(codes)
    n_within = len(codes) - len(sizes)
    if n_within < len(sizes) / 4 or not ranks.var():
        return 1.0
    means = np.bincount(codes, ranks) / sizes
    within = max(np.sum((ranks - means[codes]) ** 2) / n_within, 1e-6)
    steps = np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]) / within
    ratio = float(np.minimum(steps, _LARGEST_STEP).mean())
    by_luck = math.sqrt(3 / len(steps) + 2 / n_within)
    return ratio if ratio > max(_TELLING, math.exp(_LEAST_GROUPING * by_luck)) else 1.0
