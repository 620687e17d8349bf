"""Studies as the sample that a prior is learned from."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats
from posterity.kinds._replication.reading import Rows
from posterity.methods.learning.samples import Tests
from posterity.methods.replication.sizes import AS_GOOD_AS_Z, Sizes, effective_size

_OF_VARIANTS = {"effect_allele", "alternate_allele", "position"}


def tests_in(rows: Rows, selected_below: float | None) -> Tests:
    """Return the tests among a file's rows."""
    assert rows.tests is not None
    read = rows.tests
    name, sizes = read.cells.name, rows.sizes
    tests = sample_of(name, rows.ids, rows.log_p, sizes, rows.sides, selected_below, read.is_bound)
    return as_shown(tests, read.columns, is_limma=read.roles.layout_name == "limma")


def as_shown(tests: Tests, roles: Mapping[str, str], *, is_limma: bool = False) -> Tests:
    """Return tests with what their table's columns say of them."""
    return replace(tests, is_of_variants=bool(roles.keys() & _OF_VARIANTS), is_moderated=is_limma)


def sample_of(
    source: str,
    ids: "pd.Series[str]",
    log_p: Floats,
    sizes: Sizes,
    sides: int,
    selected_below: float | None,
    is_bound: Bools | None = None,
) -> Tests:
    df = np.broadcast_to(sizes.dfs.get("df", (math.inf,))[0], len(log_p)).astype(np.float64)
    return Tests.from_log_p(
        log_p,
        sides=sides,
        selected_log_p=None if selected_below is None else math.log(selected_below),
        source=source,
        ids=ids.array,
        is_bound=is_bound,
        direction=sizes.direction,
        df=None if np.all(df > AS_GOOD_AS_Z) else df,
        **sample_sizes(sizes, len(log_p)),
    )


def sample_sizes(sizes: Sizes, length: int) -> dict[str, Any]:
    given = {name: np.broadcast_to(size, length) for name, size in sizes.named.items()}
    if "n1" not in given:
        return {"n": given.get("n"), "se": given.get("se")}
    n1, n2 = (np.where(given[name] > 0, given[name], np.nan) for name in ("n1", "n2"))
    return {"n": effective_size(n1, n2), "sizes": "groups", "se": given.get("se")}
