"""Selected studies and their replications, drawn at random."""

import numpy as np

from posterity.arrays import Floats
from posterity.methods.coverage.miss_rates import Rule
from posterity.methods.coverage.selection import Selection
from posterity.methods.replication.predictive import (
    MixturePredictive,
    NormalMixturePredictive,
    NormalPredictive,
    Predictive,
)
from posterity.numerics.blocks import spans
from posterity.numerics.distributions import CHI2, T

_DRAWS_AT_ONCE = 250


def draw_pairs(
    truth: Rule, selection: Selection, count: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the statistics of selected studies, and of their replications.

    Selection sees only the statistic, so drawing that first and then the effect given it is the
    same as drawing the effect first and discarding the studies that are not selected.
    """
    x = selection.draw(count, random)
    parts = [_draw(truth.predict(x[span]), random) for span in spans(count, _DRAWS_AT_ONCE)]
    return x, np.concatenate(parts)


def miss_rates(
    rule: Rule, selection: Selection, x: Floats, replication: Floats
) -> tuple[float, float]:
    """Return how often the replication was too weak for the interval, and too strong."""
    misses = [rule.misses(x[span], replication[span]) for span in spans(len(x), _DRAWS_AT_ONCE)]
    weaker, stronger = selection.orient(x, np.concatenate(misses, axis=1)).mean(axis=1)
    return float(weaker), float(stronger)


def _draw(expected: Predictive, random: np.random.Generator) -> Floats:
    if isinstance(expected, NormalPredictive):
        return np.ravel(random.normal(expected.mean, expected.sd))
    assert isinstance(expected, NormalMixturePredictive | MixturePredictive)
    weights = expected.weights
    passed = np.cumsum(weights, axis=1)[:, :-1] < random.random((len(weights), 1))

    def chosen(values: Floats) -> Floats:
        each = np.broadcast_to(values, weights.shape)
        return np.take_along_axis(each, passed.sum(axis=1, keepdims=True), axis=1)[:, 0]

    if isinstance(expected, NormalMixturePredictive):
        return random.normal(chosen(expected.means), chosen(expected.sds))
    noncentrality = chosen(expected.noncentralities)
    df = [each[:, 0] for each in expected.df]
    if expected.family is T:
        statistic = random.normal(noncentrality) / np.sqrt(random.chisquare(df[0]) / df[0])
    elif expected.family is CHI2:
        statistic = random.noncentral_chisquare(df[0], noncentrality)
    else:
        statistic = random.noncentral_f(df[0], df[1], noncentrality)
    drawn: Floats = chosen(expected.scale) * statistic
    return drawn
