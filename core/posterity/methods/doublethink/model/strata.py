"""Strata, each with a baseline of its own that the likelihood leaves out.

Cox's model has at least one, and a matched set is one. Only differences within them inform a fit.
"""

import numpy as np
from scipy import sparse

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import NO_RISK_SETS, Design, RiskSets

_STRATA_AT_ONCE = 2048


def risk_sets_of(outcome: Floats, strata: Ints, times: Floats) -> RiskSets:
    """Return who is at risk at each event. A matched set with one case is such a set."""
    if not len(strata):
        return NO_RISK_SETS
    is_event = outcome[: len(strata)] > 0
    if times.size:
        distinct, ranks = np.unique(times, return_inverse=True)
        n_ranks = len(distinct)
    elif np.bincount(strata, is_event).max() > 1:
        return NO_RISK_SETS._replace(members=np.argsort(strata, kind="stable"))
    else:
        n_ranks, ranks = 2, np.arange(2)[:, None]
    moments = strata * n_ranks + ranks
    marks = np.union1d(strata * n_ranks, moments[1, is_event])  # no exit has the lowest rank
    entries, exits = marks.searchsorted(moments, "right") - 1
    n_events = np.bincount(exits[is_event], minlength=len(marks))
    return NO_RISK_SETS._replace(
        exits=(2 * exits + is_event).astype(np.uint32),
        entries=(2 * entries[: len(entries) if n_events[entries].any() else 0]).astype(np.uint32),
        n_events=n_events,
    )


def count_strata(design: Design) -> int:
    """Return the baselines that take a degree of freedom each, but are no columns."""
    return int(design.strata.max(initial=-1)) + 1


def rows_beside_strata(design: Design) -> int:
    """Return the rows, less one for each baseline beyond the first, as for a mean."""
    return design.n_rows - max(count_strata(design) - 1, 0)


def within(strata: Ints, values: Floats, weights: Floats | None = None) -> Floats:
    """Return a vector, or each row of a matrix, less its mean in each stratum, if there are any."""
    if not len(strata):
        return values
    weights = np.ones(len(strata)) if weights is None else weights
    if not strata.any():
        return np.asarray(values - (values @ weights / weights.sum())[..., None])
    shares = weights / np.bincount(strata, weights)[strata]
    averaging = sparse.csr_array((shares, (strata, np.arange(len(strata)))))
    return np.asarray(values - np.asarray(averaging @ values.T).T[..., strata])


def lent_to_others(strata: Ints, clusters: Ints | None) -> Floats | float:
    """Return by how much each row's score must grow before it is summed by cluster.

    Centring a set that spans clusters hands part of each one's score to the rest: in a pair, half.
    """
    if clusters is None or not len(strata):
        return 1.0
    cells = np.unique(strata * (clusters.max() + 1) + clusters, return_inverse=True)[1]
    shares = np.bincount(cells)[cells] / np.bincount(strata)[strata]
    return np.where(shares < 1, 1 / (1 - shares.clip(max=0.5)), 1.0)


def products_between(design: Design, weights: Floats) -> Floats:
    """Return the part of the columns' weighted products that is due to the strata's means."""
    order = np.argsort(design.strata, kind="stable")
    totals = np.bincount(design.strata, weights)
    scaled = weights / np.sqrt(totals)[design.strata]
    edges = design.strata[order].searchsorted(np.arange(0, len(totals), _STRATA_AT_ONCE))
    products = np.zeros((len(design.slots), len(design.slots)))
    for rows in np.split(order, edges[1:]):
        sums = kernels.sums_by_stratum(design, rows, scaled)
        products += sums @ sums.T
    return products
