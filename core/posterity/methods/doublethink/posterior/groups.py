"""The groups that every run tests, found by OPTICS: correlated variables, and competing ones."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import (
    NOTHING,
    Design,
    holdings,
)
from posterity.methods.doublethink.model.design import column_means
from posterity.methods.doublethink.posterior.odds import Posterior, Sets
from posterity.methods.doublethink.posterior.optics import optics
from posterity.methods.doublethink.prepare.design_info import Group

_LEAST_DOUBT = 0.01  # the correlations of rarer events are mostly Monte Carlo error
_MODELS_AT_ONCE = 2**14
_MOST_NAMED = 4


def correlated(design: Design, products: Floats) -> list[list[int]]:
    """Return the prior groups, by 1 − r². `products` begins with the unweighted Gram matrix."""
    free = slice(design.n_fixed, len(design.slots))
    means = column_means(design)[free]
    distances = _correlations(products[free, free] / design.n_rows, means)
    distances **= 2
    return optics(np.subtract(1, distances, out=distances))


def competing(posterior: Posterior) -> list[list[int]]:
    """Return the post-hoc groups, by 1 + r between the indicators of being in the model."""
    stack, probabilities = posterior.likeliest()
    is_held = stack != NOTHING
    pips = np.bincount(stack[is_held], np.repeat(probabilities, is_held.sum(axis=1))).astype(float)
    doubtful = np.flatnonzero(np.minimum(pips, 1 - pips) >= _LEAST_DOUBT)
    together = np.zeros((len(doubtful), len(doubtful)))
    for first in range(0, len(stack), _MODELS_AT_ONCE):
        some = slice(first, first + _MODELS_AT_ONCE)
        holds = holdings(stack[some], doubtful).astype(float)
        together += holds.T * probabilities[some] @ holds
    distances = 1 + _correlations(together, pips[doubtful])
    return [doubtful[members].tolist() for members in optics(distances)]


def with_found(
    given: Iterable[Group], names: Sequence[str], found: Mapping[str, Sets]
) -> list[Group]:
    """Return groups followed by sets that are not yet among them, each under its origin."""
    groups = list(given)
    seen = {tuple(group.members) for group in groups}
    for origin, sets in found.items():
        for members in sets:
            if tuple(members) not in seen:
                seen.add(tuple(members))
                name = ",".join(names[member] for member in members[:_MOST_NAMED])
                if len(members) > _MOST_NAMED:
                    name += f" and {len(members) - _MOST_NAMED} more"
                groups.append(Group(name=name, origin=origin, members=list(members)))
    return groups


def _correlations(mean_products: Floats, means: Floats) -> Floats:
    """Return correlations, written over the mean products."""
    mean_products -= np.outer(means, means)
    deviations = np.sqrt(mean_products.diagonal().clip(1e-300))
    mean_products /= deviations
    mean_products /= deviations[:, None]
    return mean_products
