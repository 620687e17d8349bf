"""The studies that a job is about: one that was typed, or a table's."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field, model_validator

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.kinds._replication.size_columns import SizeColumns
from posterity.methods.replication.design_checks import check_design, faults_in
from posterity.methods.replication.model import Question
from posterity.methods.replication.sizes import Design
from posterity.notation import count_of
from posterity.numerics import DistributionName
from posterity.options import RARE, Df, Sides, Size, TestsParameters
from posterity.previews import preview_columns
from posterity.result import Result
from posterity.scans import PValues, Roles, assign_roles, read_p_values
from posterity.scans.pairs import PairedColumns
from posterity.scans.typed import parse_typed
from posterity.tables import Source, Table, open_table

_NEARLY_0 = 0.25


def _checked_p(text: str) -> str:
    parse_typed(text)
    return text.strip()


PText = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_checked_p)]


class StudyParameters(TestsParameters):
    """The options that describe the studies whose replications are in question."""

    p: PText | None = None
    """In place of a file: one P-value, however small, or a result as a paper prints it, such as
    t(28) = 2.2 or OR 1.14 (95% CI 1.00 to 1.30)."""
    family: DistributionName = "z"
    """The test statistic that gave the P-values."""
    sides: Sides | None = None
    """Whether the P-values given are one- or two-sided. The default is 2 for z and t."""
    n: Size | None = None
    """The effective sample size; with a prior on odds ratios, the total of cases and controls."""
    n1: Size | None = None
    """The size of the first of two groups (the cases), in place of n."""
    n2: Size | None = None
    """The size of the second group (the controls)."""
    se: Annotated[Size | None, RARE] = None
    """The estimate's standard error, for a prior on raw effects."""
    df: Df | None = None
    """The degrees of freedom: one number, or for F two, as in 3,44. Two groups have n1 + n2 − 2."""
    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The one-sided P-value at which a replication counts as significant."""

    @model_validator(mode="before")
    @classmethod
    def _a_typed_test_brings_its_family(cls, options: Any) -> Any:
        if isinstance(options, dict) and isinstance(options.get("p"), str):
            with suppress(InputError):  # the field's own check says what is wrong
                if (typed := parse_typed(options["p"])).family:
                    return options | {"family": typed.family, "df": typed.df or None}
        return options


@dataclass(frozen=True, kw_only=True)
class Rows:
    """Studies in input order. One that is left out has NaN for its P-value."""

    ids: "pd.Series[str]"
    log_p: Floats
    design: Design
    left_out: "pd.Categorical[Any]"
    columns: dict[str, str]
    warnings: list[str]
    tests: PValues | None = None
    """All that was read, if there is a file."""

    def fit_for(self, question: Question) -> "Rows":
        """Return the rows with each left out of which the question cannot be asked."""
        if self.tests is None:
            return self
        if "n_rep" in self.columns and self.design.has_groups_for(question.prior):
            raise InputError(
                f"Beside two groups, column {self.columns['n_rep']!r} could be the replication's "
                "total or its effective size. Give its groups as n1_rep and n2_rep.",
                field="n1_rep",
            )
        cells, left_out, warnings = self.tests.cells, self.left_out, list(self.warnings)
        for reason, applies in faults_in(self.design, question.law, question.prior).items():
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
            design=self.design.without(~left_out.isna()),
            left_out=left_out,
            warnings=warnings,
        )

    def table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Return a result's table: the ids, these columns, and why any row was left out."""
        reasons = {} if self.left_out.isna().all() else {"left_out": self.left_out}
        return pd.DataFrame({"id": self.ids, **columns, **reasons}, copy=False)


def read_rows(source: Source | None, options: StudyParameters, question: Question) -> Rows:
    """Return the study that was typed, or those in the file."""
    if source is not None and options.p is None:
        return table_rows(open_table(source), options, question)
    if source is not None or options.p is None:
        raise InputError("Give either one P-value as p, or a file of them.", field="p")
    if options.column:
        raise InputError("column names a column, but there is no file.", field="column")
    typed, design = parse_typed(options.p), Design.single(dict(options))
    log_p = np.array([typed.log_p])
    if typed.family and question.law.signed:
        direction = np.array([-1.0 if typed.is_negative else 1.0])
        if question.sides == 2:
            design = replace(design, direction=direction)
        else:
            log_p = _one_sided(log_p, direction)
    return Rows(
        ids=pd.Series(["1"]),
        log_p=log_p,
        design=design,
        left_out=pd.Categorical([None]),
        columns={},
        warnings=[],
    )


def rows_if_quick(
    source: Source | None, options: StudyParameters, question: Question
) -> Rows | None:
    """Return the rows if a submitter can wait for them. Of a long file, check only the header."""
    if source is None or options.p is not None or (table := open_table(source)).is_small:
        return read_rows(source, options, question)
    _Columns.find(table, options, question).check()
    return None


def outline(source: Source | None, options: StudyParameters, question: Question) -> Design:
    """Return which sizes the options and a file's header give, without reading its rows."""
    if source is None:
        return Design.single(dict(options))
    return _Columns.find(open_table(source), options, question).sizes.design()


def table_rows(table: Table, options: TestsParameters, question: Question) -> Rows:
    """Return a table's studies, with the sizes that its columns or the options give."""
    columns = _Columns.find(table, options, question)
    columns.check()
    sizes = columns.sizes
    also = sizes.by_role().values()
    tests = read_p_values(table, chosen=columns.chosen, test=options.test, also=also)
    design = sizes.design(tests)
    if question.sides == 2:
        design = replace(design, direction=tests.direction)
    return Rows(
        ids=tests.ids,
        log_p=as_sided(tests, question.sides) if question.law.signed else tests.log_p,
        design=design,
        left_out=tests.left_out,
        columns=columns.by_role(),
        warnings=[*tests.warnings, *columns.warnings()],
        tests=tests,
    )


def preview_rows(
    table: Table, options: TestsParameters, question: Question, *, with_replication: bool = True
) -> Result:
    """Return the columns that `table_rows` would use. They are shown even if one is lacking."""
    columns = _Columns.find(table, options, question)
    used = {r: c for r, c in columns.by_role().items() if with_replication or "_rep" not in r}
    warnings = columns.warnings()
    try:
        columns.check()
    except InputError as error:
        warnings.append(f"The run would be refused. {error}")
    return preview_columns(table, columns.roles, used, warnings)


def as_sided(tests: PValues, sides: int) -> Floats:
    """Return the logarithms of P. Those that the reader computed are two-sided until asked."""
    if sides == 2 or not tests.roles.is_computed or tests.direction is None:
        return tests.log_p
    return _one_sided(tests.log_p, tests.direction)


def _one_sided(log_p: Floats, direction: Floats) -> Floats:
    half = log_p - math.log(2)
    return np.where(direction < 0, np.log1p(-np.exp(half)), half)


def with_sign(z: Floats, direction: Floats) -> Floats:
    """Return sizes of z with their signs. An estimate that was rounded to 0 needs none."""
    return z * np.where(np.isnan(direction) & (z < _NEARLY_0), 1, direction)


@dataclass(frozen=True)
class _Columns:
    """The columns of a table that a question needs, as its header shows them."""

    table: Table
    question: Question
    chosen: dict[str, str]
    roles: Roles
    sizes: SizeColumns

    @classmethod
    def find(cls, table: Table, options: TestsParameters, question: Question) -> "_Columns":
        paired = PairedColumns.find(table, options.column)
        roles = assign_roles(table, paired.original)
        sizes = SizeColumns.find(
            table, Design.single(dict(options)), question, roles, paired.replication
        )
        return cls(table, question, paired.original, roles, sizes)

    def by_role(self) -> dict[str, str]:
        return self.roles.columns_of_tests | self.sizes.by_role()

    def warnings(self) -> list[str]:
        names = ", ".join(map(repr, self.sizes.unused))
        reason = "other columns, the options or the family decide"
        return [f"Did not use {names}: {reason}."] if names else []

    def check(self) -> None:
        try:
            check_design(self.sizes.design(), self.question.law, self.question.prior)
        except InputError as error:
            message = f"{error} Each is an option, or a column of that name in {self.table.name}."
            raise InputError(message, field=error.field) from None
