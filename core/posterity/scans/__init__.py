"""A table of tests: which column holds what, and each row's P-value and effect."""

from posterity.scans.p_values import PValues, read_p_values
from posterity.scans.roles import Roles, assign_roles

__all__ = ["PValues", "Roles", "assign_roles", "read_p_values"]
