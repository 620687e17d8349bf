"""Arithmetic that holds far into the tails: distributions, log P, quadrature and solvers."""

from posterity.numerics.distributions import DISTRIBUTIONS, Distribution, DistributionName
from posterity.numerics.log_p import LN10, as_log_p

__all__ = ["DISTRIBUTIONS", "LN10", "Distribution", "DistributionName", "as_log_p"]
