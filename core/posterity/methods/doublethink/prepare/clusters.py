"""Rows that belong together, as a hospital's or a family's do."""

import math

import numpy as np
import pandas as pd

from posterity.arrays import Floats, Ints
from posterity.cohorts.columns import Column
from posterity.errors import InputError
from posterity.methods.doublethink.model.regression import intraclass_correlation
from posterity.notation import count_of

FEWEST_CLUSTERS = 10

_FEWEST_EFFECTIVE = 20  # clusters, for them to be taken unasked
_TELLING = 1.3  # a design effect
_LEAST_GROUPING = 4.0  # standard deviations
_LARGEST_STEP = 16.0  # a squared z, so that one jump does not count for all


def read_clusters(column: Column) -> Ints:
    """Return each row's cluster. A row that names none is one by itself."""
    codes, distinct = pd.factorize(column.values)
    is_alone = codes < 0
    codes[is_alone] = len(distinct) + np.arange(np.count_nonzero(is_alone))
    if (count := len(distinct)) < FEWEST_CLUSTERS:
        raise InputError(
            f"{column.name!r} has only {count_of(count, 'value')}, and it takes {FEWEST_CLUSTERS} "
            "clusters to measure how they differ. Adjust for them instead: name it in the options "
            "factor and force.",
            field="cluster",
        )
    return codes.astype(np.int64)


def are_alike(outcome: Floats, clusters: Ints) -> bool:
    """Return whether the rows that share a cluster have outcomes alike enough to matter."""
    sizes = np.bincount(clusters)[clusters]
    is_shared = sizes > 1
    alike = intraclass_correlation(outcome[is_shared] - outcome.mean(), clusters[is_shared])
    return bool(1 + (sizes[is_shared].mean() - 1) * alike > _TELLING)


def design_effect_of(labels: Column, outcome: Floats) -> float:
    """Return a column's design effect, or 1 if its labels are too few to be clusters."""
    is_known = ~labels.is_missing
    codes = pd.factorize(labels.values[is_known])[0]
    sizes = np.bincount(codes)
    if len(codes) ** 2 < _FEWEST_EFFECTIVE * (sizes @ sizes):
        return 1.0
    return design_effect(codes, outcome[is_known])


def design_effect(codes: Ints, outcome: Floats) -> float:
    """Return how many times a mean's variance grows by the likeness of rows with the same code.

    It is judged by the steps between neighbouring codes' means, which a smooth effect hardly
    widens, and is 1 unless it is both telling and beyond luck.
    """
    sizes = np.bincount(codes)
    n_within = len(codes) - len(sizes)
    if n_within < len(sizes) / 4 or not outcome.var():
        return 1.0
    # On ranks, so that a few outliers do not pass for it.
    ranks = pd.Series(outcome).rank().to_numpy()
    means = np.bincount(codes, ranks) / sizes
    within = max(np.sum((ranks - means[codes]) ** 2) / n_within, 1e-6)
    steps = np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]) / within
    ratio = float(np.minimum(steps, _LARGEST_STEP).mean())
    by_luck = math.sqrt(3 / len(steps) + 2 / n_within)
    return ratio if ratio > max(_TELLING, math.exp(_LEAST_GROUPING * by_luck)) else 1.0
