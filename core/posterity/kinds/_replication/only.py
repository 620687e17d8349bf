"""A scan as a forecast takes it: corrected for inflation, and cut down to what was found in it."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from posterity.arrays import Ints
from posterity.errors import InputError
from posterity.kind import Job
from posterity.kinds._replication.reading import Rows
from posterity.kinds._scans.findings import Findings
from posterity.kinds._scans.loci import Locator
from posterity.kinds._scans.options import DiscoveryParameters, InflationParameters
from posterity.kinds._scans.wording import after_inflation, loci_method
from posterity.methods.replication.sizes import STUDY_SIZES, Sizes
from posterity.numerics.inflation import deflated, divisor_of
from posterity.priors import LearnFromData
from posterity.references import Paragraph
from posterity.scans import PValues

Record = TypeVar("Record", Rows, Sizes, PValues)

_LEARNING_LEVEL = 0.5


class OnlyParameters(DiscoveryParameters):
    """The options that pick a scan's findings."""

    only: Literal["loci", "discoveries"] | None = None
    """Given a whole scan, take only the lead of each locus, or only the discoveries, as fdr finds
    them. The prior learn also learns from those that are too weak to be found."""


@dataclass(frozen=True, kw_only=True)
class Choice:
    """All of a job's studies, and those that it asks about."""

    whole: Rows
    chosen: Rows
    summary: dict[str, Any] = field(default_factory=dict)
    leads: Ints | None = None
    """For learning the prior of loci: the rows that lead one, down to far weaker ones."""


def check_options(job: Job[Any]) -> None:
    """Refuse an option that would silently do nothing."""
    options = job.parameters
    for name in ("only", "inflation"):
        if getattr(options, name) is not None and "data" not in job.files:
            raise InputError(f"{name} is for a scan, but there is no file.", field=name)
    for name in () if options.only else ("fdr_level", "total_tests", "distance_kb"):
        if getattr(options, name) != OnlyParameters.model_fields[name].default:
            raise InputError(f"{name} goes with the option only.", field=name)
    if "loci" in job.files and options.only != "loci":
        raise InputError("A file of loci goes with the option only as loci.", field="loci")


def corrected(rows: Rows, options: InflationParameters) -> Rows:
    """Return studies without their inflation: as noisy as they really are, so of fewer people."""
    if (divisor := divisor_of(options.inflation)) == 1 or rows.tests is None:
        return rows
    tests = rows.tests.deflated(divisor)
    is_as_read = rows.log_p is rows.tests.log_p and rows.sides == rows.tests.sides
    sides = rows.sides if rows.distribution.signed else 2
    factors = dict.fromkeys(STUDY_SIZES, 1 / divisor) | {"se": divisor**0.5}
    named = {
        name: np.multiply(size, factors.get(name, 1)) for name, size in rows.sizes.named.items()
    }
    return replace(
        rows,
        log_p=tests.log_p if is_as_read else deflated(rows.log_p, divisor, sides),
        sizes=replace(rows.sizes, named=named),
        tests=tests,
    )


def choose(given: Rows, job: Job[Any]) -> Choice:
    """Return what a job's options leave of the studies that were read."""
    options: OnlyParameters = job.parameters
    whole = corrected(given, options)
    if options.only is None or given.tests is None:
        return Choice(whole=whole, chosen=whole)
    name, locator = given.tests.cells.name, None
    if options.only == "loci":
        locator = Locator.of(given.tests, options, job.files.get("loci"))
        if locator is None:
            raise InputError(
                f"{name} has no chromosomes and positions, so its loci cannot be found. Name them "
                "with the option column, give a file of clumps as loci, or take only discoveries.",
                field="only",
            )
    found = Findings.of(given.tests, options, locator)
    if not found.count:
        message = f"{name} has {found.counted(0)} at q ≤ {options.fdr_level:g}, so nothing is left."
        raise InputError(f"{message} A higher fdr_level may find some.", field="only")
    if locator and found.loci is not None:
        rows, notes = np.sort(found.loci.lead), list(locator.cautions(found.loci))
    else:
        rows, notes = np.flatnonzero(found.fdr.discoveries(options.fdr_level)), []
    if other := found.other_answer():
        notes.append(f"{name} has {found.counted(found.count)}. {other}")
    leads = None
    if locator and isinstance(job.prior, LearnFromData):
        looser = options.model_copy(update={"fdr_level": max(options.fdr_level, _LEARNING_LEVEL)})
        if wider := Locator.of(given.tests, looser, job.files.get("loci")):
            leads = np.sort(wider.find(divisor_of(options.inflation)).lead)
    summary = {"only": options.only, "n_tests": found.fdr.n_tests}
    return Choice(
        whole=whole,
        chosen=replace(_at(whole, rows), warnings=[*whole.warnings, *notes], input_rows=rows),
        summary=summary | ({"loci_by": locator.basis} if locator else {}),
        leads=leads,
    )


def with_choice(method: Paragraph, options: OnlyParameters, summary: Any) -> Paragraph:
    """Return a methods paragraph that opens with how its studies were corrected and chosen."""
    text, cites = Paragraph("")
    if options.only == "loci":
        loci = loci_method(options, summary["loci_by"])
        text, cites = f"{loci.text} We took the lead of each locus. ", loci.cites
    elif options.only:
        text = f"We took the tests with q ≤ {options.fdr_level:g} (Storey 2002). "
        cites = ("Storey 2002",)
    return after_inflation(Paragraph(text + method.text, (*cites, *method.cites)), options)


def _at(whole: Rows, rows: Ints) -> Rows:
    assert whole.tests is not None
    count, sizes, cells = len(whole.log_p), whole.sizes, whole.tests.cells

    def taken(values: Any) -> Any:
        if isinstance(values, pd.Series):
            return values.iloc[rows].reset_index(drop=True)
        is_column = isinstance(values, np.ndarray | pd.Categorical) and values.shape == (count,)
        return values[rows] if is_column else values

    def with_rows_taken(record: Record, **others: Any) -> Record:
        columns = {one.name: taken(getattr(record, one.name)) for one in fields(record)}
        return replace(record, **columns | others)

    named: dict[str, ArrayLike] = {name: taken(size) for name, size in sizes.named.items()}
    dfs = {name: tuple(map(taken, parts)) for name, parts in sizes.dfs.items()}
    some = cells.only(rows, cells.values.column_names)
    files = tuple((int(np.searchsorted(rows, first)), name) for first, name in cells.later_files)
    return with_rows_taken(
        whole,
        sizes=with_rows_taken(sizes, named=named, dfs=dfs),
        tests=with_rows_taken(whole.tests, cells=replace(some, later_files=files)),
    )
