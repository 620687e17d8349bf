"""From a cohort's files to a design matrix. The only part of a method that reads files."""
