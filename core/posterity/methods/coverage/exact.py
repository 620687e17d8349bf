"""Coverage as an integral, for z statistics under normal and flat priors."""

import numpy as np

from posterity.arrays import Floats
from posterity.methods.coverage.miss_rates import Rule
from posterity.methods.coverage.selection import Selection
from posterity.numerics.distributions import Z
from posterity.numerics.quadrature import gauss_legendre
from posterity.priors import FlatPrior, NormalPrior, OddsRatioStatement

_EVEN_PANELS = 200
_SDS_AROUND_A_STEP = np.linspace(-8, 8, 33)


def has_formula(rule: Rule) -> bool:
    """Return whether a rule expects a normal replication, whose mean is linear in the statistic."""
    return rule.law is Z and isinstance(rule.prior, FlatPrior | NormalPrior | OddsRatioStatement)


def miss_rates(rule: Rule, truth: Rule, selection: Selection) -> tuple[float, float]:
    """Return how often the replication is too weak for the interval, and too strong."""
    population, (knots, _) = selection.population, selection.distribution
    steps = _steps(rule, truth)
    edges = [knots, np.linspace(knots[0], knots[-1], _EVEN_PANELS), steps, -steps]
    x, weights = gauss_legendre(np.concatenate(edges), knots[0], knots[-1])
    log_weights = np.log(weights) + selection.log_weight(x)
    if population.sides == 2:
        x, log_weights = np.append(x, -x), np.tile(log_weights, 2)
    log_weights -= ((x - population.means) / population.scales) ** 2 / 2
    weights = np.exp(log_weights - log_weights.max())
    replication = truth.predict(x)
    above_lower, above_upper = (replication.sf(end[:, None])[:, 0] for end in rule.z_ends(x))
    misses = selection.orient(x, np.array([1 - above_lower, above_upper]))
    weaker, stronger = np.average(misses, axis=1, weights=weights)
    return float(weaker), float(stronger)


def _steps(rule: Rule, truth: Rule) -> Floats:
    """Return the statistics near which an end of the interval sweeps across the replications.

    Under a wide prior that can be a small part of their range, which even panels would miss.
    """
    x = np.array([0.0, 1.0])
    true_lower, true_upper = truth.z_ends(x)
    sd = (true_upper[0] - true_lower[0]) / (2 * Z.isf(np.log([truth.tail])))
    gaps = np.array(rule.z_ends(x)) - (true_lower + true_upper) / 2
    slope = gaps[0, 1] - gaps[0, 0]
    if abs(slope) < 1e-12:
        return np.empty(0)
    steps: Floats = np.ravel((sd * _SDS_AROUND_A_STEP - gaps[:, :1]) / slope)
    return steps
