"""The tests in a file, which must be all that were made, or say how many were."""

from posterity.methods.fdr.diagnosis import total_of
from posterity.options import TestsParameters
from posterity.scans import PValues, assign_roles, read_p_values
from posterity.tables import Source, Table, open_table


def read_tests(table: Table, options: TestsParameters) -> PValues:
    """Read a table's tests. Their alleles play no part."""
    return read_p_values(table, chosen=options.column, test=options.test, with_alleles=False)


def check(source: Source, options: TestsParameters, total_tests: int | None) -> None:
    """Refuse a file that has no P-values or, if it is small enough to read now, looks filtered."""
    table = open_table(source)
    assign_roles(table, options.column)
    if table.is_small:
        total_of(read_tests(table, options).log_p, total_tests)
