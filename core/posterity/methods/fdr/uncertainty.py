"""An interval for pi0 that holds when neighbouring tests are correlated, as under LD.

The estimate is a mean over the tests of a step function of P. Its variance is measured between
long stretches of the genome, or of the list, which are as good as independent.
"""

import math
from itertools import pairwise

import numpy as np
from scipy import special

from posterity.arrays import Floats, Ints
from posterity.methods.fdr.null_share import DEFAULT_LAMBDA, LAMBDAS, NullShare
from posterity.methods.fdr.ranking import Ranking
from posterity.numerics.blocks import elementwise

_STRETCHES, _PIECES_OF_EACH = 30, 4
_PIECES = _STRETCHES * _PIECES_OF_EACH
_PLACES_SAMPLED = 100_000
_MOST_AUTOCORRELATION = 0.8  # of neighbouring pieces, in a list that is not sorted by its results


def pi0_interval(
    ranking: Ranking, share: NullShare, coordinate: Floats | None
) -> tuple[float, float]:
    """Return the 95% limits. Without places on the genome, neighbours are those in the list."""
    if share.fallback:
        return 0.0, 1.0
    edges = np.union1d(LAMBDAS, share.lambdas)
    counts = _counts(ranking, edges, coordinate)
    is_blind = coordinate is None and _follows_p(counts)
    by_stretch = counts.reshape(_STRETCHES, _PIECES_OF_EACH, -1).sum(axis=1)

    def limits(estimate: float, lambdas: Floats, weights: Floats) -> tuple[float, float]:
        score = np.append(0, (edges[:, None] >= lambdas) @ (weights / (1 - lambdas)))
        excess = 1.0 if is_blind else _variance_over_independent(by_stretch, score)
        mean_square = float(np.diff(edges, prepend=0, append=1) @ score**2)
        return _wilson(estimate, mean_square, len(ranking) / excess)

    lower, upper = limits(share.pi0, share.lambdas, share.weights)
    if len(share.lambdas) > 1:
        # At any one lambda pi0 errs upwards, so the steady one in the middle gives a closer bound.
        middle = np.array([DEFAULT_LAMBDA])
        upper = limits(share.by_lambda[middle == LAMBDAS].item(), middle, np.ones(1))[1]
    return lower, min(max(upper, share.pi0), 1.0)


def _wilson(estimate: float, mean_square: float, count: float) -> tuple[float, float]:
    """Return Wilson's limits, where a null test's score has this mean square and a real one's 0."""
    slack = float(special.stdtrit(_STRETCHES - 1, 0.975)) ** 2 / count
    centre = estimate + slack * mean_square / 2
    reach = math.sqrt(max(centre**2 - (1 + slack) * estimate**2, 0))
    return (centre - reach) / (1 + slack), (centre + reach) / (1 + slack)


def _counts(ranking: Ranking, edges: Floats, coordinate: Floats | None) -> Ints:
    """Return how many of each piece's P-values lie between each two edges."""
    size = math.prod(ranking.shape)
    if coordinate is None:
        starts = np.arange(_PIECES + 1) * size // _PIECES
        piece = np.repeat(np.arange(_PIECES, dtype=np.uint8), np.diff(starts))
    else:
        sample = np.sort(coordinate[:: size // _PLACES_SAMPLED + 1])
        cuts = sample[np.arange(1, _PIECES) * len(sample) // _PIECES]
        piece = elementwise(cuts.searchsorted, coordinate, out=np.empty(size, np.uint8))
    ranks = [0, *(len(ranking) - ranking.count_from(edges)), len(ranking)]
    bins = (piece.take(ranking.places[first:stop]) for first, stop in pairwise(ranks))
    return np.column_stack([np.bincount(pieces, minlength=_PIECES) for pieces in bins])


def _follows_p(counts: Ints) -> bool:
    """Return whether a list is sorted by P or by effect, so that its order shows no neighbours."""
    counts = counts[counts.any(axis=1)]
    typical = counts @ np.arange(counts.shape[1]) / counts.sum(axis=1)
    return bool(np.mean(np.diff(typical) ** 2) < 2 * (1 - _MOST_AUTOCORRELATION) * typical.var())


def _variance_over_independent(counts: Ints, score: Floats) -> float:
    deviation = score - np.average(score, weights=counts.sum(axis=0))
    between = np.sum((counts @ deviation) ** 2) * _STRETCHES / (_STRETCHES - 1)
    within = counts.sum(axis=0) @ deviation**2
    return float(between / within) if between > within > 0 else 1.0
