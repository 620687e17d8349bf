"""A table of tests: which column holds what, and each row's P-value and effect.

To follow a PLINK file, or any other program's: names.py finds candidates for each role in
layouts.toml, accounts.py holds them against each other on a sample of rows, and assigning.py takes
those that agree. Then evidence.py makes P-values and effects of every row, gathering.py joins its
batches, and reading.py keeps each variant's own test.
"""

from posterity.scans.assigning import assign_roles
from posterity.scans.p_values import PValues
from posterity.scans.reading import read_p_values
from posterity.scans.roles import Roles

__all__ = ["PValues", "Roles", "assign_roles", "read_p_values"]
