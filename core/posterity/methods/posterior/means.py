"""The true value behind estimates with standard errors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.methods.posterior.belief import Belief
from posterity.numerics.blocks import blockwise
from posterity.numerics.distributions import T, Z
from posterity.numerics.quadrature import gauss_legendre

_PANEL_EDGES = 0.02 * np.sinh(np.linspace(-28, 28, 161))  # fine near 0, and out to 1e10
_CLIMBING_STEPS = 100


@dataclass(frozen=True, kw_only=True)
class Estimate(Belief):
    """The mean plus its SE times a normal variable, or with finite df a t variable."""

    mean: float
    se: float
    df: float = math.inf

    def log_below(self, x: float) -> float:
        return self._log_tail((self.mean - x) / self.se)

    def log_above(self, x: float) -> float:
        return self._log_tail((x - self.mean) / self.se)

    def quantile(self, q: float) -> float:
        return self.mean + self.se * float(special.stdtrit(self.df, q))

    def density(self, x: Floats) -> Floats:
        height = 1 / math.sqrt(2 * math.pi)
        if math.isfinite(self.df):
            height = 1 / (math.sqrt(self.df) * float(special.beta(self.df / 2, 0.5)))
        return height / self.se * np.exp(_log_kernel((x - self.mean) / self.se, self.df))

    def replication_mass(self, lower: float, upper: float, size: float) -> float:
        # Both SEs rest on one estimate of the SD, so their combination is again t.
        return Estimate(mean=self.mean, se=math.hypot(self.se, size), df=self.df).mass(lower, upper)

    def _log_tail(self, statistic: float) -> float:
        if math.isinf(statistic):
            return -math.inf if statistic > 0 else 0.0
        law = T if math.isfinite(self.df) else Z
        return float(law.log_sf(np.array([statistic]), np.array([self.df]))[0])


class PooledT(Belief):
    """The product of several studies' t likelihoods. It has no formula, and may have many peaks."""

    def __init__(self, means: Floats, ses: Floats, dfs: Floats) -> None:
        # All the work is in units of the pooled SE, counted from the weighted mean.
        self._centre, self._unit = weighted_mean(means, ses)
        self._means, self._ses = (means - self._centre) / self._unit, ses / self._unit
        self._dfs = dfs

    def log_below(self, x: float) -> float:
        return min(self._log_integral(-math.inf, self._in_units(x)) - self._log_total, 0.0)

    def log_above(self, x: float) -> float:
        return min(self._log_integral(self._in_units(x), math.inf) - self._log_total, 0.0)

    def quantile(self, q: float) -> float:
        from scipy.optimize import brentq

        edges, reached = self._distribution
        panel = int(np.searchsorted(reached, q)) - 1

        def excess(u: float) -> float:
            nodes, weights = gauss_legendre(edges[panel : panel + 2], edges[panel], u)
            return float(reached[panel] + self._unit_density(nodes) @ weights - q)

        if excess(edges[panel + 1]) <= 0:  # q is on the edge, to within rounding
            return self._centre + self._unit * float(edges[panel + 1])
        return self._centre + self._unit * float(brentq(excess, edges[panel], edges[panel + 1]))

    def density(self, x: Floats) -> Floats:
        return self._unit_density((x - self._centre) / self._unit) / self._unit

    def replication_mass(self, lower: float, upper: float, size: float) -> float:
        lower, upper, se = self._in_units(lower), self._in_units(upper), size / self._unit
        nodes, weights = gauss_legendre(self._edges(lower, upper), -math.inf, math.inf)
        lands = special.ndtr((upper - nodes) / se) - special.ndtr((lower - nodes) / se)
        return min(float((lands * self._unit_density(nodes)) @ weights), 1.0)

    def _in_units(self, x: float) -> float:
        return (x - self._centre) / self._unit

    def _log_likelihood(self, u: Floats) -> Floats:
        def summed(column: Floats) -> Floats:
            total: Floats = _log_kernel((column - self._means) / self._ses, self._dfs).sum(axis=1)
            return total

        return blockwise(summed, u)

    def _unit_density(self, u: Floats) -> Floats:
        return np.exp(self._log_likelihood(u) - self._log_total)

    @cached_property
    def _peaks(self) -> Floats:
        """Climb from each study's mean, by weighting down the studies that are far away."""
        u = self._means[:, None]
        for _ in range(_CLIMBING_STEPS):
            squares = ((u - self._means) / self._ses) ** 2
            weights = (1 + 1 / self._dfs) / (self._ses**2 * (1 + squares / self._dfs))
            u = np.unique(np.round(weights @ self._means / weights.sum(axis=1), 2))[:, None]
        return np.unique(np.round(u))

    def _edges(self, *limits: float) -> Floats:
        anchors = np.append(self._peaks, [limit for limit in limits if math.isfinite(limit)])
        return np.unique(anchors[:, None] + _PANEL_EDGES)

    def _log_integral(self, lower: float, upper: float) -> float:
        nodes, weights = gauss_legendre(self._edges(lower, upper), lower, upper)
        return float(np.logaddexp.reduce(self._log_likelihood(nodes) + np.log(weights)))

    @cached_property
    def _log_total(self) -> float:
        return self._log_integral(-math.inf, math.inf)

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        """The panels' edges, and the chance of lying below each."""
        edges = self._edges()
        nodes, weights = gauss_legendre(edges, -math.inf, math.inf)
        masses = (self._unit_density(nodes) * weights).reshape(len(edges) - 1, -1).sum(axis=1)
        return edges, np.append(0, np.cumsum(masses))


def weighted_mean(means: Floats, ses: Floats) -> tuple[float, float]:
    """Return the inverse-variance mean and its SE."""
    precisions = (ses.min() / ses) ** 2
    total = float(precisions.sum())
    return float(precisions / total @ means), float(ses.min()) / math.sqrt(total)


def _log_kernel(statistic: Floats, df: Floats | float) -> Floats:
    """Return the log of a t density over its height at 0. Infinite df give the normal's."""
    df = np.minimum(df, 1e30)
    log_kernel: Floats = -(df + 1) / 2 * np.log1p(statistic**2 / df)
    return log_kernel
