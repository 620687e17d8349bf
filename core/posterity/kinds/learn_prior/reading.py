"""Samples to learn from, out of a user's table or out of earlier results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.kinds._replication.reading import as_sided, with_sign
from posterity.kinds._replication.samples import as_shown, sample_of, sample_sizes
from posterity.kinds._replication.stored import sizes_in
from posterity.methods.learning import fingerprints
from posterity.methods.learning.gathering import FEWEST_TESTS
from posterity.methods.learning.samples import Pairs, Sample, Tests, joined, z_of
from posterity.notation import count_of
from posterity.numerics import LN10
from posterity.priors import TrainingSet
from posterity.result import Result
from posterity.scans import PValues, read_p_values
from posterity.scans.pairs import PairedColumns
from posterity.tables import Table


@dataclass(frozen=True, kw_only=True)
class Reading:
    samples: list[Sample]
    n_rows: int
    """Including any that are left out."""
    columns: dict[str, str]
    warnings: list[str]
    tests: PValues | None = None
    """All that was read, from a file of tests."""


def read_pairs(
    table: Table, paired: PairedColumns, sides: int, hold_out: str | None, test: str | None
) -> Reading:
    """Return the pairs in a table with a row for each original and its replication."""
    groups = [] if hold_out is None else [table.find(hold_out, field="hold_out")]
    first = read_p_values(table, chosen=paired.original, test=test, also=groups)
    second = read_p_values(table, chosen=paired.replication_alone(), test=test)
    is_signed = sides == 1 or (first.direction is not None and second.direction is not None)
    z, z_rep = (_signed_z(tests, sides, is_signed) for tests in (first, second))
    labels = (first.cells.text(name).fill_null("").to_numpy().astype(str) for name in groups)
    pairs = Pairs.of(
        np.where(np.isnan(z_rep), np.nan, z),
        z_rep,
        is_signed=is_signed,
        source=table.name,
        n=first.n,
        n_rep=second.n,
        se=first.se,
        se_rep=second.se,
        groups=next(labels, None),
    )
    own = {f"{role}_rep": column for role, column in paired.replication.items()}
    return Reading(
        samples=[pairs],
        n_rows=len(z),
        columns=first.roles.columns | own,
        warnings=[*first.warnings, *(f"Of the replications: {note}" for note in second.warnings)],
    )


def _signed_z(tests: PValues, sides: int, is_signed: bool) -> Floats:
    z = z_of(as_sided(tests, sides), sides)
    if sides == 1 or not is_signed:
        return z
    assert tests.direction is not None
    return with_sign(z, tests.direction)


def read_earlier(results: Sequence[Result], selected_below: float | None) -> Reading:
    """Return the tests in results of `fdr` and `intervals`, and the pairs in those of `score`."""
    samples = [_sample_in(result, selected_below) for result in results]
    n_rows = sum(len(sample.z) for sample in samples)
    samples = [sample[~np.isnan(sample.z)] for sample in samples]
    tests = [sample for sample in samples if isinstance(sample, Tests)]
    # Studies that were run one at a time make one table, in which selection can be seen.
    if short := [one for one in tests if len(one.z) < FEWEST_TESTS]:
        tests = [one for one in tests if len(one.z) >= FEWEST_TESTS]
        tests.append(replace(joined(short), source=count_of(len(short), "short run")))
    pairs = [sample for sample in samples if isinstance(sample, Pairs)]
    kept: list[Sample] = []
    records: list[TrainingSet] = []
    warnings = []
    for sample in sorted([*tests, *pairs], key=lambda sample: -len(sample.z)):
        seen = np.zeros(len(sample.z), np.bool_)
        for record in records:
            seen |= fingerprints.recognize(record, sample)
        if 2 * seen.sum() > len(seen):
            warnings.append(f"Passed over {sample.source}, whose rows another of the runs has too.")
        elif len(sample.z) < FEWEST_TESTS and isinstance(sample, Tests) and (kept or pairs):
            warnings.append(
                f"Passed over {sample.source}: too few rows to tell how they were chosen."
            )
        else:
            kept.append(sample)
            records.append(fingerprints.record(sample))
    return Reading(samples=kept, n_rows=n_rows, columns={}, warnings=warnings)


def _sample_in(result: Result, selected_below: float | None) -> Sample:
    summary = result.summary
    source = summary.get("source") or "a typed study"
    if summary.get("family", "z") not in ("z", "t"):
        message = f"A prior is learned from z or t tests, and the run on {source} is of neither."
        raise InputError(message, field="earlier")
    if "scores" in result.tables:
        table = result.tables["scores"]
        sizes = sizes_in(table)
        return Pairs.of(
            table["z"].to_numpy(),
            table["z_rep"].to_numpy(),
            size_ratio=table["size_ratio"].to_numpy(),
            is_signed=summary["directions_known"],
            source=source,
            **sample_sizes(sizes, len(table)),
        )
    table = result.tables["tests" if "tests" in result.tables else "intervals"]
    log_p = table["log10_p"].to_numpy() * LN10
    selected_below = selected_below or summary.get("selected_below")
    tests = sample_of(
        source, table["id"], log_p, sizes_in(table), summary.get("sides", 2), selected_below
    )
    tests = as_shown(tests, summary["columns"])
    if tests.threshold is None and summary.get("n_tests", 0) > summary["n_used"]:
        return replace(tests, threshold=float(np.nanmin(tests.z)))  # it was run as a list of hits
    return tests
