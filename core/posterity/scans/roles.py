"""Which of a table's columns holds what."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from posterity.errors import InputError, suggest
from posterity.tables.table import Table

ROLES = {
    "id": "the row's name",
    "p": "the P-value",
    "log10_p": "the P-value's base-10 logarithm, with or without its minus",
    "z": "a z statistic",
    "t": "a t statistic",
    "chi2": "a chi-square statistic",
    "df": "the statistic's degrees of freedom",
    "effect": "the estimate, which is 0 for no effect",
    "odds_ratio": "the estimate as a ratio, which is 1 for no effect",
    "sign": "a number that gives only the effect's direction, in place of an estimate",
    "se": "the standard error of the estimate, or of a ratio's logarithm",
    "ci_lower": "the lower end of the estimate's 95% confidence interval",
    "ci_upper": "the upper end of the estimate's 95% confidence interval",
    "n": "the sample size",
    "n_cases": "the number of cases",
    "n_controls": "the number of controls",
    "chromosome": "the chromosome",
    "position": "the position in base pairs",
    "effect_allele": "the allele that the effect is of",
    "other_allele": "the other allele",
    "reference_allele": "the reference allele",
    "alternate_allele": "the alternate allele",
    "test": "which term of the model a row tests",
}

# The sets of roles that give a P-value, best first.
_EVIDENCE = (
    *(("p",), ("log10_p",), ("z",), ("t", "df"), ("chi2", "df")),
    *(("effect", "se"), ("odds_ratio", "ci_lower", "ci_upper"), ("odds_ratio", "se")),
    ("effect", "ci_lower", "ci_upper"),
)
_RIVALS = ({"p", "log10_p"}, {"effect", "odds_ratio", "sign"})


@dataclass(frozen=True, kw_only=True)
class Roles:
    """How a table of tests is understood."""

    layout_name: str | None
    """The program whose layout it has, if that is a known one."""
    columns: dict[str, str]
    """The column that has each role."""
    evidence: tuple[str, ...]
    """The roles from which the P-values come."""
    chosen: frozenset[str]
    """The roles that the user gave."""
    total_size: int | None
    """The study's size, if the columns' names give it."""
    chi2_df: int | None
    """The degrees of freedom of the chi-squares, if the layout fixes them."""

    @property
    def is_computed(self) -> bool:
        """Whether the P-values are computed from something else, and so are two-sided."""
        return self.evidence[0] not in ("p", "log10_p")

    @property
    def columns_of_tests(self) -> dict[str, str]:
        """The columns, less those of sizes, among which a kind chooses."""
        unused = {"n", "df"} - set(self.evidence)
        return {role: column for role, column in self.columns.items() if role not in unused}


def assign_roles(table: Table, chosen: Mapping[str, str] | None = None) -> Roles:
    """Return a table's roles. `chosen` gives some of their columns; an empty name gives none."""
    layouts = _layouts()
    layout: dict[str, Any] = next(
        (known for known in layouts["layouts"] if _fits(table, known)), {}
    )
    names = layouts["usual"] | layout
    given = _given_columns(table, chosen or {}, names["log10_p"])
    settled = set(given).union(*(rivals for rivals in _RIVALS if any(map(given.get, rivals))))

    columns = {}
    for role in ROLES:
        column = given.get(role) if role in settled else _usual_column(table, role, names)
        if column is not None and (role in given or column not in given.values()):
            columns[role] = column
    if "p" not in settled and "p" not in layout:
        _refuse_two_p_columns(table, names["p"])
    if not columns and len(table.columns) == 1:
        columns["p"] = table.columns[0]
    evidence = next((roles for roles in _EVIDENCE if set(roles) <= columns.keys()), None)
    if evidence is None:
        raise _no_evidence(table, columns)
    return Roles(
        layout_name=layout.get("name"),
        columns=columns,
        evidence=evidence,
        chosen=frozenset(given),
        total_size=_size_in_names(table, layout.get("size_in_names")),
        chi2_df=layout.get("chi2_df"),
    )


@cache
def _layouts() -> dict[str, Any]:
    return tomllib.loads(files("posterity.scans").joinpath("layouts.toml").read_text("utf-8"))


def _fits(table: Table, layout: Mapping[str, Any]) -> bool:
    choices = ([names] if isinstance(names, str) else names for names in layout["signature"])
    return all(table.first_of(names) is not None for names in choices)


def _given_columns(
    table: Table, chosen: Mapping[str, str], log_names: list[str]
) -> dict[str, str | None]:
    given: dict[str, str | None] = {}
    for role, name in chosen.items():
        if role not in ROLES:
            raise InputError(f"A column cannot be {role!r}. {suggest(role, ROLES)}", field="column")
        column = table.find(name, field="column") if name else None
        is_logarithm = role == "p" and column is not None and column == table.first_of(log_names)
        given["log10_p" if is_logarithm else role] = column
    return given


def _usual_column(table: Table, role: str, names: Mapping[str, list[str]]) -> str | None:
    try:
        return table.first_of(names.get(role, ()))
    except InputError as error:
        message = f"{error} Or name it with the option column, as {role}=NAME."
        raise InputError(message, field="column") from None


def _refuse_two_p_columns(table: Table, names: list[str]) -> None:
    found = sorted({column for name in names if (column := table.first_of([name]))})
    if len(found) > 1:
        raise InputError(
            f"{table.name} has columns {' and '.join(map(repr, found))}: name the one to use with "
            f"the option column, as p={found[0]}.",
            field="column",
        )


def _no_evidence(table: Table, columns: Mapping[str, str]) -> InputError:
    shown = ", ".join(map(repr, table.columns[:15])) + (", …" if table.columns[15:] else "")
    needs_df = "t" in columns or "chi2" in columns
    return InputError(
        f"{table.name} has no column of P-values, such as 'p' or 'pvalue', nor "
        + ("a column 'df' for its statistic. " if needs_df else "of z, or of estimates with SEs. ")
        + f"Name one with the option column, as p=NAME: its columns are {shown}.",
        field="column",
    )


def _size_in_names(table: Table, pattern: str | None) -> int | None:
    found = [re.fullmatch(pattern, column) for column in table.columns] if pattern else []
    return sum(int(match[1]) for match in found if match) or None
