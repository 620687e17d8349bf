"""The P-values in bibliographic exports."""

from posterity.abstracts.extraction import Mention, find_p_values
from posterity.abstracts.reports import ExportReports, read_abstracts

__all__ = ["ExportReports", "Mention", "find_p_values", "read_abstracts"]
