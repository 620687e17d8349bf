"""Any file as named columns. formats/ has a module for each format, and tells which a file is."""

from posterity.tables.cells import Cells
from posterity.tables.formats import open_table
from posterity.tables.prior_files import read_prior
from posterity.tables.source import Source
from posterity.tables.table import Table

__all__ = ["Cells", "Source", "Table", "open_table", "read_prior"]
