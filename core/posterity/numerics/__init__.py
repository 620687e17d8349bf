"""The distributions of test statistics, in forms that hold far into the tails."""

from posterity.numerics.distributions import FAMILIES, Family, FamilyName
from posterity.numerics.log_p import LN10, as_log_p

__all__ = ["FAMILIES", "LN10", "Family", "FamilyName", "as_log_p"]
