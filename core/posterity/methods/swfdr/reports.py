"""P-values as papers print them (exact, rounded or bounded), and whether they can carry a fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError
from posterity.notation import count_of

ALPHA = 0.05
BELOW, EQUAL, ABOVE = -1, 0, 1
UNROUNDED = 99
"""The `decimals` of a number that shows no sign of rounding."""

LOG_ROUNDS_TO_ZERO = math.log(0.005)
_SLACK = 1e-12  # what a P-value may lose on its way through a logarithm, relatively

FEWEST_REPORTS = 50
FEWEST_VALUES = 20
FEWEST_DISTINCT_VALUES = 4


@dataclass(frozen=True, kw_only=True)
class Reports:
    """A literature's P-values, one entry for each time that one is reported."""

    log_p: Floats
    """Natural logarithms, with NaN for a report that has no number."""
    relation: Ints
    """`BELOW` for "P < p", `EQUAL` for "P = p" and `ABOVE` for "P > p"."""
    decimals: Ints
    """How many were printed."""
    papers: Ints | None = None
    """Equal numbers for the reports of one paper."""

    @classmethod
    def of(
        cls,
        p: ArrayLike | None = None,
        *,
        log10_p: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        papers: ArrayLike | None = None,
    ) -> Self:
        """Return the reports that a table of numbers stands for.

        `censored` marks those given as "P < p", and `papers` names each one's paper. The printed
        digits are not known, so a multiple of 0.01 counts as rounded, and 0 as below 0.005.
        """
        log_p = _logarithms(p, log10_p)
        for name, column in {"censored": censored, "papers": papers}.items():
            if column is not None and np.shape(column) != log_p.shape:
                raise InputError(f"{name} needs one entry for each P-value.", field=name)
        is_censored = np.zeros(len(log_p), bool) if censored is None else np.asarray(censored, bool)
        is_zero = log_p == -math.inf
        if (is_zero & is_censored).any():
            raise InputError("No P-value is below 0.", field="censored")
        log_p = np.where(is_zero, LOG_ROUNDS_TO_ZERO, log_p)
        return cls(
            log_p=log_p,
            relation=np.where(is_censored | is_zero, BELOW, EQUAL),
            decimals=apparent_decimals(log_p),
            papers=None if papers is None else paper_numbers(papers),
        )

    def __len__(self) -> int:
        return len(self.log_p)

    def take(self, rows: Bools | Ints) -> Self:
        """Return some of the reports."""
        return type(self)(
            log_p=self.log_p[rows],
            relation=self.relation[rows],
            decimals=self.decimals[rows],
            papers=None if self.papers is None else self.papers[rows],
        )

    def under(self, limit: float) -> Bools:
        """Return which reports have a number strictly below this."""
        return self.log_p < math.log(limit) - _SLACK

    def at_most(self, limit: float) -> Bools:
        """Return which reports have a number up to this."""
        return self.log_p <= math.log(limit) + _SLACK

    def hundredths(self) -> Floats:
        """Return 100·P, rounded half up."""
        return np.asarray(np.floor(100 * np.exp(self.log_p) * (1 + _SLACK) + 0.5))


def as_reports(reports: Reports | ArrayLike) -> Reports:
    """Take bare numbers as reports of the form "P = p"."""
    return reports if isinstance(reports, Reports) else Reports.of(reports)


def apparent_decimals(log_p: Floats) -> Ints:
    """Return 2 for each multiple of 0.01, and `UNROUNDED` for the rest."""
    hundredths = 100 * np.exp(log_p)
    # With an absolute tolerance, 1e-12 would pass for a rounded zero.
    is_round = np.abs(hundredths - np.round(hundredths)) < _SLACK * hundredths
    return np.where(is_round, 2, UNROUNDED)


def paper_numbers(names: ArrayLike) -> Ints:
    """Return a number for each distinct name. A report with no name is a paper of its own."""
    numbers, distinct = pd.factorize(np.asarray(names))
    unnamed = numbers < 0
    numbers[unnamed] = len(distinct) + np.arange(unnamed.sum())
    return np.asarray(numbers, np.int64)


def _logarithms(p: ArrayLike | None, log10_p: ArrayLike | None) -> Floats:
    if (p is None) == (log10_p is None):
        raise InputError("Give either p or log10_p.", field="p")
    values = np.asarray(log10_p if p is None else p, np.float64)
    if values.ndim != 1:
        raise InputError("The P-values must be one list of numbers.", field="p")
    outside = values > 0 if p is None else (values < 0) | (values > 1)
    if outside.any():
        raise InputError(f"P-value {outside.argmax() + 1} is outside [0, 1].", field="p")
    with np.errstate(divide="ignore"):
        return values * math.log(10) if p is None else np.log(values)


class TooFewReportsError(InputError):
    """The reports are too few, or too alike, for an estimate to mean anything."""


def reasons_of(reports: Reports, faults: Mapping[str, Bools]) -> "pd.Categorical[str]":
    """Return the first fault of each report; missing for those that have none."""
    faults = {"no P-value": np.isnan(reports.log_p), **faults}
    codes = np.select(list(faults.values()), list(range(len(faults))), -1)
    return pd.Categorical.from_codes(codes, pd.Index(list(faults)))


def check_enough(kept: Reports, where: str) -> None:
    """Raise `TooFewReportsError` unless these reports, which lie `where`, can carry a fit."""
    values = kept.log_p[kept.relation == EQUAL]
    for count, noun, fewest in (
        (len(kept), "usable report", FEWEST_REPORTS),
        # Bounds alone are always fitted best by putting every P-value at 0.
        (len(values), "exact or rounded value", FEWEST_VALUES),
        (len(np.unique(values)), "distinct value", FEWEST_DISTINCT_VALUES),
    ):
        if count < fewest:
            found = count_of(count, noun)
            raise TooFewReportsError(f"Found {found} {where}, and a fit needs at least {fewest}.")
