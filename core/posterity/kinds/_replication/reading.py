"""The studies that a job is about: one that was typed, or a table's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.kind import Job
from posterity.kinds._replication.options import StudyParameters
from posterity.kinds._replication.size_columns import SizeColumns
from posterity.methods.replication.model import ReplicationModel, sides_of
from posterity.methods.replication.sizes import AMBIGUOUS_N_REP, Sizes
from posterity.notation import count_of
from posterity.numerics import DISTRIBUTIONS, Distribution
from posterity.options import TestsParameters
from posterity.previews import preview_columns
from posterity.priors import Prior, StudyPrior, as_effect_prior
from posterity.result import Result
from posterity.scans import PValues, assign_roles, read_p_values
from posterity.scans.pairs import PairedColumns
from posterity.scans.typed import parse_typed
from posterity.tables import Table, open_table

_NEARLY_0 = 0.25

P = TypeVar("P", bound=StudyParameters)


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Studies in input order. One that is left out has NaN for its P-value."""

    ids: "pd.Series[str]"
    log_p: Floats
    distribution: Distribution
    sides: int
    sizes: Sizes
    left_out: "pd.Categorical[Any]"
    columns: dict[str, str]
    warnings: list[str]
    tests: PValues | None = None
    """All that was read, if there is a file."""

    def usable_under(self, prior: StudyPrior) -> "Rows":
        """Return the rows with each left out whose sizes do not serve this prior."""
        if self.tests is None:
            return self
        cells, left_out, warnings = self.tests.cells, self.left_out, list(self.warnings)
        for reason, applies in self.sizes.faults(self.distribution, prior).items():
            if (rows := applies & left_out.isna()).any():
                left_out = left_out.add_categories([reason])
                left_out[rows] = reason
                first = f"{reason}, first on {cells.place(int(rows.argmax()))}"
                if not left_out.isna().any():
                    raise InputError(f"No row of {cells.name} can be used: {first}.")
                warnings.append(f"Left out {count_of(int(rows.sum()), 'row')}: {first}.")
        return replace(
            self,
            log_p=np.where(left_out.isna(), self.log_p, np.nan),
            sizes=self.sizes.without(~left_out.isna()),
            left_out=left_out,
            warnings=warnings,
        )

    def table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Return a result's table: the ids, these columns, and why any row was left out."""
        reasons = {} if self.left_out.isna().all() else {"left_out": self.left_out}
        return pd.DataFrame({"id": self.ids, **columns, **reasons}, copy=False)


class StudyTable:
    """A table of studies, with the columns that its header, the options and a prior choose.

    Unless it is `with_replication`, any columns of the replications' sizes are passed over.
    """

    def __init__(
        self,
        table: Table,
        options: TestsParameters,
        prior: StudyPrior,
        distribution: Distribution,
        sides: int,
        *,
        with_replication: bool,
    ) -> None:
        self.table, self.test, self.with_replication = table, options.test, with_replication
        self.prior, self.distribution, self.sides = prior, distribution, sides
        paired = PairedColumns.find(table, options.column)
        self.chosen, self.roles = paired.original, assign_roles(table, paired.original)
        self.size_columns = SizeColumns(
            table, Sizes.of(dict(options)), prior, distribution, self.roles, paired.replication
        )

    def check(self) -> None:
        """Refuse what can be seen to be wrong without reading a row."""
        sizes, column = self._sizes(None), self.size_columns.sizes.get("n_rep")
        if column and sizes.is_n_rep_ambiguous(self.prior):
            raise InputError(AMBIGUOUS_N_REP.format(f"column {column!r}"), field="n1_rep")
        try:
            sizes.check(self.distribution, self.prior)
        except InputError as error:
            message = f"{error} Each is an option, or a column of that name in {self.table.name}."
            raise InputError(message, field=error.field) from None

    def read(self) -> Rows:
        """Return the studies, with the sizes that the columns or the options give."""
        self.check()
        also = self.size_columns.by_role().values()
        tests = read_p_values(self.table, chosen=self.chosen, test=self.test, also=also)
        sizes = self._sizes(tests)
        return Rows(
            ids=tests.ids,
            log_p=as_sided(tests, self.sides) if self.distribution.signed else tests.log_p,
            distribution=self.distribution,
            sides=self.sides,
            sizes=replace(sizes, direction=tests.direction) if self.sides == 2 else sizes,
            left_out=tests.left_out,
            columns=self._columns_used(),
            warnings=[*tests.warnings, *self._warnings()],
            tests=tests,
        )

    def preview(self) -> Result:
        """Return the columns that `read` would use. They are shown even if one is lacking."""
        warnings = self._warnings()
        try:
            self.check()
        except InputError as error:
            warnings.append(f"The run would be refused. {error}")
        return preview_columns(self.table, self.roles, self._columns_used(), warnings)

    def columns(self) -> dict[str, str]:
        """Return every column that was found, by its role."""
        return self.roles.columns_of_tests | self.size_columns.by_role()

    def _columns_used(self) -> dict[str, str]:
        found = self.columns().items()
        return {r: name for r, name in found if self.with_replication or not r.endswith("_rep")}

    def _sizes(self, tests: PValues | None) -> Sizes:
        sizes = self.size_columns.read(tests)
        return sizes if self.with_replication else sizes.of_originals()

    def _warnings(self) -> list[str]:
        names = ", ".join(map(repr, self.size_columns.unused))
        reason = "other columns, the options or the family decide"
        return [f"Did not use {names}: {reason}."] if names else []


def model_of(options: StudyParameters, prior: Prior | None) -> ReplicationModel:
    """Return the model of replication that a job's options and a prior make."""
    assert prior is not None
    return ReplicationModel(
        prior=as_effect_prior(prior),
        family=options.family,
        given_sides=options.sides,
        alpha=options.alpha,
    )


def open_studies(job: Job[P], *, with_replication: bool) -> Rows | StudyTable:
    """Return the one study that was typed, or the job's table with its rows still unread."""
    source, options = job.files.get("data"), job.parameters
    distribution = DISTRIBUTIONS[options.family]
    sides = sides_of(distribution, options.sides)
    if source is not None and options.p is None:
        assert isinstance(job.prior, StudyPrior)
        table = open_table(source)
        return StudyTable(
            table, options, job.prior, distribution, sides, with_replication=with_replication
        )
    if source is not None or options.p is None:
        raise InputError("Give either one P-value as p, or a file of them.", field="p")
    if options.column:
        raise InputError("column names a column, but there is no file.", field="column")
    typed, sizes = parse_typed(options.p), Sizes.of(dict(options))
    log_p = np.array([typed.log_p])
    if typed.family and distribution.signed:
        direction = np.array([-1.0 if typed.is_negative else 1.0])
        if sides == 2:
            sizes = replace(sizes, direction=direction)
        else:
            log_p = _one_sided(log_p, direction)
    return Rows(
        ids=pd.Series(["1"]),
        log_p=log_p,
        distribution=distribution,
        sides=sides,
        sizes=sizes,
        left_out=pd.Categorical([None]),
        columns={},
        warnings=[],
    )


def read_rows(studies: Rows | StudyTable) -> Rows:
    """Return all the rows of what `open_studies` gave."""
    return studies if isinstance(studies, Rows) else studies.read()


def rows_if_quick(studies: Rows | StudyTable) -> Rows | None:
    """Return the rows if a submitter can wait for them. Of a long file, check only the header."""
    if isinstance(studies, Rows) or studies.table.is_small:
        return read_rows(studies)
    studies.check()
    return None


def as_sided(tests: PValues, sides: int) -> Floats:
    """Return the logarithms of P. Those that the reader computed are two-sided until asked."""
    if sides == 2 and tests.roles.is_one_sided:
        raise InputError(
            f"The P-values of {tests.cells.name} are one-sided, as its other columns show. Give "
            "the option sides as 1, or for two-sided ones give the option column as p=",
            field="sides",
        )
    if sides == 2 or not tests.roles.is_computed or tests.direction is None:
        return tests.log_p
    return _one_sided(tests.log_p, tests.direction)


def _one_sided(log_p: Floats, direction: Floats) -> Floats:
    half = log_p - math.log(2)
    return np.where(direction < 0, np.log1p(-np.exp(half)), half)


def with_sign(z: Floats, direction: Floats) -> Floats:
    """Return sizes of z with their signs. An estimate that was rounded to 0 needs none."""
    return z * np.where(np.isnan(direction) & (z < _NEARLY_0), 1, direction)
