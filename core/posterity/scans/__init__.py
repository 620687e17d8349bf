"""A table of tests: which column holds what, and each row's P-value and effect.

To follow a PLINK file, or any other program's: layouts.toml names its columns, roles.py finds
them, evidence.py makes P-values and effects of them, and p_values.py keeps each variant's own test.
"""

from posterity.scans.p_values import PValues, read_p_values
from posterity.scans.roles import Roles, assign_roles

__all__ = ["PValues", "Roles", "assign_roles", "read_p_values"]
