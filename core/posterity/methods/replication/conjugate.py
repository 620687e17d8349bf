"""What a z statistic says under a normal prior, or under each normal of a mixture."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.methods.replication.sizes import Studies

_TINY = 1e-150


@dataclass(frozen=True)
class Conjugate:
    """A normal prior's update: given a z statistic, the noncentrality is normal.

    The replication's true effect is `rho` times the study's, plus an independent normal part that
    keeps the mean square of effects as it was.
    """

    prior_mean: Floats | float
    prior_variance: Floats | float
    studies: Studies
    rho: float = 1.0

    @cached_property
    def marginal_variance(self) -> Floats:
        return 1 + self.studies.n * self.prior_variance

    @cached_property
    def variance(self) -> Floats:
        """The noncentrality's variance, which is also the weight that z has in its mean."""
        return self.studies.n * self.prior_variance / self.marginal_variance

    @cached_property
    def offset(self) -> Floats:
        return np.sqrt(self.studies.n) * self.prior_mean / self.marginal_variance

    @cached_property
    def repeated_variance(self) -> Floats:
        """The variance of the noncentrality of a replication of the same size."""
        mean_square = self.studies.n * (self.prior_mean**2 + self.prior_variance)
        return self.rho**2 * self.variance + (1 - self.rho**2) * mean_square

    @property
    def replication_sd(self) -> Floats:
        return np.sqrt(1 + self.studies.size_ratio * self.repeated_variance)

    def log_marginal(self, z: Floats) -> Floats:
        """Return the logarithm of z's density, up to a constant."""
        centre = np.sqrt(self.studies.n) * self.prior_mean
        return log_normal(z, centre, self.marginal_variance)

    def mean(self, z: Floats) -> Floats:
        return self.variance * z + self.offset

    def replication_mean(self, z: Floats) -> Floats:
        return self.rho * np.sqrt(self.studies.size_ratio) * self.mean(z)

    def prob_le_0(self, z: Floats) -> Floats:
        return _prob_le_0(self.mean(z), self.variance)

    def prob_rep_positive(self, z: Floats) -> Floats:
        return 1 - _prob_le_0(self.rho * self.mean(z), self.repeated_variance)


def log_normal(x: Floats, mean: Floats, variance: Floats) -> Floats:
    """Return the logarithm of a normal density, without its constant."""
    log_density: Floats = -0.5 * ((x - mean) ** 2 / variance + np.log(variance))
    return log_density


def _prob_le_0(mean: Floats, variance: Floats) -> Floats:
    return np.where(variance > 0, special.ndtr(-mean / np.maximum(np.sqrt(variance), _TINY)), 1.0)
