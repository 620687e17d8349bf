"""The tests in a file, which must be all that were made, or say how many were."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.kind import Job
from posterity.kinds._scans.loci import Locator
from posterity.methods.fdr.diagnosis import total_of
from posterity.numerics.blocks import for_spans
from posterity.options import TestsParameters
from posterity.scans import PValues, assign_roles, read_p_values
from posterity.scans.clumps import read_loci
from posterity.tables import Table, open_table

_IDS_COMPARED, _FEWEST_IDS = 1000, 10


def read_tests(table: Table, options: TestsParameters) -> PValues:
    """Read a table's tests."""
    return read_p_values(table, chosen=options.column, test=options.test, with_frequencies=False)


def pooling(tests: PValues) -> Iterator[str]:
    """Yield a note if a table looks like several contrasts, one below the other."""
    used, ids = tests.left_out.isna(), pa.chunked_array(pa.array(tests.ids))
    first = ids[:_IDS_COMPARED].filter(used[:_IDS_COMPARED]).unique()

    def again(span: slice) -> pa.Array:
        rows = np.flatnonzero(np.asarray(pc.is_in(ids[span], first)) & used[span])
        return ids[span].take(rows).combine_chunks()

    counts = pa.chunked_array(for_spans(again, len(ids))).value_counts().field("counts")
    if len(first) >= _FEWEST_IDS and np.median(counts) > 1:
        yield (
            f"The ids repeat, such as {first[np.argmax(counts)].as_py()!r}, and all rows were "
            "pooled as one list. If a column tells contrasts or traits apart, --each COLUMN gives "
            "each its own run."
        )


def check(job: Job[Any]) -> None:
    """Refuse a file that has no P-values or, if it is small enough to read now, looks filtered."""
    table, options, loci = open_table(job.files["data"]), job.parameters, job.files.get("loci")
    assign_roles(table, options.column)
    if table.is_small:
        tests = read_tests(table, options)
        total_of(tests.log_p, options.total_tests)
        Locator.of(tests, options, loci)
    elif loci:
        read_loci(loci)
