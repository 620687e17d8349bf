"""From a cohort's files to a design matrix. The only part of a method that reads files."""

from posterity.cohorts.files import Files

__all__ = ["Files"]
