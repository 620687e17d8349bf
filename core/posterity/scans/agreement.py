"""Whether two things that a table says of each test are the same thing.

A P-value, a statistic, and an estimate over its SE each say how far a test is from no effect. They
are compared as z, allowing for the digits that were printed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.numerics.log_p import LARGEST_READ_STATISTIC, two_sided_log_p
from posterity.numerics.tails import chi2_log_sf
from posterity.scans.sample import Span

Df: TypeAlias = Floats | float
Statistic: TypeAlias = Callable[[Df], Span]
"""The size of each row's t on some degrees of freedom, on which an interval's width depends."""

FEWEST_ROWS = 3
"""Fewer can agree or differ by chance."""
_FEWEST_IF_LOOSE = 5  # that is, only close, or on degrees of freedom that were fitted
_MOST_DF = 1e5
_DF_RANGE = (
    1.25  # degrees of freedom are known if the table rules out this many times more or fewer
)


class Grade(IntEnum):
    CONTRARY = -1
    SILENT = 0
    CLOSE = 1
    """As two tests of one effect are: Wald's beside a Firth, score or saddlepoint test."""
    EXACT = 2


@dataclass(frozen=True)
class Fit:
    """How the rows compare. One whose digits are too few to tell is not counted."""

    n_exact: int = 0
    n_close: int = 0
    """Including the exact ones."""
    n_against: int = 0
    misfit: float = 0.0
    df: float | None = math.inf
    """Infinite for z, NaN for t whose df the digits leave open, and None for a column's."""
    is_one_sided: bool = False

    @property
    def grade(self) -> Grade:
        n_rows = self.n_close + self.n_against
        if self.n_against > self.n_close:
            return Grade.CONTRARY
        if not n_rows or self.n_close < 0.75 * n_rows:
            return Grade.SILENT
        return Grade.EXACT if self.n_exact >= 0.9 * n_rows else Grade.CLOSE

    @property
    def confirms(self) -> bool:
        is_plain = self.grade == Grade.EXACT and self.df in (math.inf, None)
        return is_plain or (self.grade >= Grade.CLOSE and self.n_close >= _FEWEST_IF_LOOSE)

    @property
    def refutes(self) -> bool:
        return self.grade == Grade.CONTRARY and self.n_against >= FEWEST_ROWS

    def beats(self, other: "Fit") -> bool:
        """Return whether this fits plainly better, and not by the luck of rounding."""
        if self.grade != other.grade:
            return self.grade > other.grade
        return self.grade > Grade.SILENT and self.misfit < other.misfit / 2 - 1e-4


def compare(one: Span, other: Span) -> Fit:
    """Return how two accounts of each row's z agree."""
    gap = np.maximum(np.maximum(one.low - other.high, other.low - one.high), 0)
    z = np.minimum(one.high, other.high)
    tolerance = 0.2 + 0.25 * z
    is_sharp = (one.high - one.low) + (other.high - other.low) <= 3 * tolerance
    is_against, is_close = gap > tolerance, is_sharp & (gap <= tolerance)
    counted = (gap / tolerance)[is_against | is_close]
    return Fit(
        n_exact=int((is_close & (gap <= 1e-3 * (1 + z))).sum()),
        n_close=int(is_close.sum()),
        n_against=int(is_against.sum()),
        misfit=float(np.minimum(counted, 1).mean()) if counted.size else 0.0,
    )


def compare_signs(one: Span, other: Span) -> Fit:
    """Return how two accounts of each row's direction agree. Chance alone gives half."""
    products = one.sign * other.sign
    n_same, n_opposite = int((products > 0).sum()), int((products < 0).sum())
    if n_opposite > 0.1 * n_same:
        return Fit(n_against=n_opposite, misfit=1.0)
    return Fit(n_close=n_same)


def against_p(log_p: Span, statistic: Statistic, df: Floats | None) -> Fit:
    """Return the best fit to P-values, on one side or two, of a statistic as z or as t."""
    best = _as_z_or_t(log_p, statistic, df)
    if best.grade < Grade.EXACT:
        near, far = (np.minimum(end, np.log1p(-np.exp(end))) + math.log(2) for end in log_p)
        holds_half = (log_p.low < -math.log(2)) & (log_p.high > -math.log(2))
        doubled = Span(np.minimum(near, far), np.where(holds_half, 0, np.maximum(near, far)))
        one_sided = _as_z_or_t(doubled, statistic, df)
        if one_sided.grade == Grade.EXACT and one_sided.n_exact >= FEWEST_ROWS:
            return replace(one_sided, is_one_sided=True)
    return best


def chi2_against_p(log_p: Span, chi2: Span, df: Df) -> Fit:
    """Return the fit of chi-squares to P-values."""
    dfs = np.broadcast_to(np.where(np.asarray(df) >= 1, df, np.nan), chi2.low.shape)
    ends = (chi2_log_sf(np.clip(end, 0, LARGEST_READ_STATISTIC), dfs) for end in chi2)
    return compare(as_z(log_p), Span(*map(_z, ends)))


def as_z(log_p: Span) -> Span:
    """Return the sizes of z that have these two-sided P-values."""
    return Span(_z(log_p.high), _z(log_p.low))


def _as_z_or_t(log_p: Span, statistic: Statistic, column: Floats | None) -> Fit:
    z = as_z(log_p)

    def on(df: Df) -> Fit:
        dfs = np.broadcast_to(df, z.low.shape)
        ends = (np.where(np.isinf(t), t, _z(two_sided_log_p(t, dfs))) for t in statistic(df))
        return replace(compare(z, Span(*ends)), df=df if isinstance(df, float) else None)

    best = compare(z, statistic(math.inf))
    if column is not None and (column >= 1).any():
        given = on(np.where((column >= 1) & np.isfinite(column), column, np.nan))
        if given.grade > Grade.SILENT and not best.beats(given):
            best = given
    n_rows = best.n_close + best.n_against
    if best.n_exact >= 0.98 * n_rows or (best.df is None and best.grade == Grade.EXACT):
        return best
    # Some degrees of freedom fit any one row, and very few of them flatten any statistic.
    if n_rows < FEWEST_ROWS or (df := _likeliest_df(z, statistic)) is None:
        return best
    fitted = max(on(float(round(df))), on(df), key=lambda fit: (fit.n_exact, -round(fit.misfit, 5)))
    if fitted.grade == Grade.EXACT and fitted.n_exact > max(best.n_exact, FEWEST_ROWS - 1):
        others = (on(max(df * factor, 1.0)) for factor in (_DF_RANGE, 1 / _DF_RANGE))
        is_known = all(other.misfit > 2 * fitted.misfit + 1e-5 for other in others)
        return fitted if is_known else replace(fitted, df=math.nan)
    # Each row may have its own, as in Welch's test.
    is_rescued = df >= 2 and best.grade < Grade.CLOSE and fitted.confirms and fitted.misfit < 0.2
    return replace(fitted, df=math.nan) if is_rescued else best


def _likeliest_df(z: Span, statistic: Statistic) -> float | None:
    sizes = statistic(math.inf).middle
    rows = np.flatnonzero((z.high < 30) & np.isfinite(sizes))
    # On any degrees of freedom t rises with z, and this spares the search where it does not.
    ranks = [values[rows].argsort().argsort() for values in (sizes, z.middle)]
    if len(rows) >= 10 and np.min(np.corrcoef(ranks)) < 0.6:
        return None
    rows = rows[np.argsort(-z.middle[rows])[:40]]
    if not rows.size:
        return None
    low, high = 1.0, _MOST_DF
    for _ in range(5):
        grid = np.geomspace(low, high, 11)
        t = np.array([statistic(float(df)).middle[rows] for df in grid])
        residuals = -special.ndtri(special.stdtr(grid[:, None], -t)) - z.middle[rows]
        at = int(np.minimum(np.abs(residuals), 10).sum(axis=1).argmin())
        low, high = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
    return None if high == _MOST_DF else float(grid[at])


def _z(log_p: Floats) -> Floats:
    return np.asarray(-special.ndtri_exp(np.minimum(log_p, 0) - math.log(2)))
