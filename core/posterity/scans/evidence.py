"""P-values and effects from whichever columns a batch of rows has."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special

from posterity.arrays import Bools, Floats
from posterity.numerics.log_p import (
    LARGEST_READ_STATISTIC,
    OUT_OF_RANGE,
    SMALLEST_FULL_FLOAT,
    log_of_numeral,
    two_sided_log_p,
)
from posterity.numerics.numerals import is_number, matches
from posterity.numerics.tails import chi2_log_sf
from posterity.scans.roles import Roles
from posterity.tables.cells import Cells

_Z_95 = float(special.ndtri(0.975))

_BELOW = r"^(<=|<|≤) *"
_ROUNDED_TO_ZERO = re.compile(r"0?\.(0{2,})")


def se_from_interval(lower: Floats, upper: Floats, z: float = _Z_95) -> Floats:
    """Return the standard error behind a confidence interval that spans z of them each way."""
    return (upper - lower) / (2 * z)


@dataclass(frozen=True)
class Evidence:
    """What one batch of rows says. Each value is None if the table lacks its columns."""

    cells: Cells
    roles: Roles

    def numbers(self, role: str) -> Floats | None:
        """Return a role's column. Only a column that the P-values come from must be all numbers."""
        column = self.roles.columns.get(role)
        if column is None:
            return None
        is_needed = role in self.roles.evidence
        return self.cells.numbers(column) if is_needed else self.cells.numbers_if_any(column)

    @cached_property
    def effect(self) -> Floats | None:
        """The estimate, on a scale on which 0 is no effect."""
        effect = self._on_effect_scale(self._effect_role)
        ratios = self.numbers("odds_ratio") if self._has_ratios_too else None
        if effect is None or ratios is None:
            return effect
        # The GWAS Catalog's harmonized files have both columns, and fill the one that applies.
        return np.where(np.isnan(effect), _log(ratios), effect)

    @cached_property
    def se(self) -> Floats | None:
        if "ci_lower" not in self.roles.evidence and (se := self.numbers("se")) is not None:
            self._refuse("se", se < 0, "is negative")
            return se
        lower, upper = self._on_effect_scale("ci_lower"), self._on_effect_scale("ci_upper")
        if self.effect is not None and lower is not None and upper is not None:
            self._refuse("ci_lower", lower > self.effect, "is above its estimate")
            self._refuse("ci_upper", upper < self.effect, "is below its estimate")
            # One that misses its estimate is another's.
            is_its_own = (lower <= self.effect) & (self.effect <= upper)
            if self._has_ratios_too:  # and an odds ratio's may hold the beta, but is not around it
                off_as_ratio = np.abs((_log(lower) + _log(upper)) / 2 - self.effect)
                is_its_own &= ~(off_as_ratio < np.abs((lower + upper) / 2 - self.effect))
            return np.where(is_its_own, se_from_interval(lower, upper), np.nan)
        if self.effect is not None and self._statistic is not None:
            return np.abs(_ratio(self.effect, self._statistic))
        return None

    @cached_property
    def has_useless_se(self) -> Bools:
        """Where the SE is 0 or infinite, as a failed fit leaves it. 0.0000 is only a small one."""
        column = self.roles.columns.get("se")
        if column is None or self.se is None:
            return np.zeros(self.cells.n_rows, np.bool_)
        is_zero = self.se == 0
        if is_zero.any() and not self.roles.is_computed and self.cells.is_text(column):
            is_rounded = matches(self.cells.numerals(column), r"^0?\.00+$")
            is_zero &= ~is_rounded.fill_null(False).to_numpy()
        return np.asarray(is_zero | np.isinf(self.se))

    @property
    def has_unreadable_estimate(self) -> Bools:
        """Where the estimate or its SE is neither a number nor a mark for a missing one."""
        rows = np.zeros(self.cells.n_rows, np.bool_)
        for role, values in ((self._effect_role, self.effect), ("se", self.se)):
            column = self.roles.columns.get(role)
            if column is not None and values is not None and (is_open := np.isnan(values)).any():
                numerals = self._only(column, is_open).numerals(column)
                rows[is_open] |= ~is_number(numerals).fill_null(True).to_numpy()
        return rows

    @cached_property
    def direction(self) -> Floats | None:
        signed = self._statistic if self.effect is None else self.effect
        if "sign" in self.roles.columns:
            signed = self.cells.numbers(self.roles.columns["sign"])
        if signed is None:
            return None
        signs = np.sign(signed)
        # The statistic still has a sign where the effect rounds to 0, so only there is it read.
        if self.effect is not None and (is_open := ~(np.abs(signs) > 0)).any():
            column = self.roles.columns.get("z", self.roles.columns.get("t"))
            if column is not None:
                signs[is_open] = np.sign(self._only(column, is_open).numbers_if_any(column))
        return np.where(signs == 0, np.nan, signs)

    @cached_property
    def n(self) -> Floats | None:
        """The total size."""
        if (n := self.numbers("n")) is not None:
            return n
        cases, controls = self.numbers("n_cases"), self.numbers("n_controls")
        if cases is not None and controls is not None:
            return cases + controls
        total = self.roles.total_size
        return None if total is None else np.full(self.cells.n_rows, float(total))

    def log_p(self) -> tuple[Floats, Bools, Bools]:
        """Return log P, where it is only a bound, and where a bound gave way to the statistic.

        From a column of logarithms it has the file's own sign, which only all rows together show.
        """
        nowhere = np.zeros(self.cells.n_rows, np.bool_)
        if self.roles.is_computed:
            computed = self._computed_log_p()
            assert computed is not None
            return computed, nowhere, nowhere
        if "p" not in self.roles.columns and (logarithms := self.numbers("log10_p")) is not None:
            self._refuse("log10_p", np.isinf(logarithms), "is not a finite logarithm")
            return logarithms * math.log(10), nowhere, nowhere
        column = self.roles.columns["p"]
        log_p, is_bound = read_log_p(self.cells, column)
        if not is_bound.any():
            return log_p, is_bound, nowhere
        is_zero = np.isneginf(log_p)
        log_p[is_zero] = log_of_zero(self.cells.values[column].type)
        if (computed := self._log_p_of_other_columns()) is None:
            return log_p, is_bound, nowhere
        # A bare 0 may have been rounded at any digit, so any small P agrees with it.
        is_recovered = is_bound & (computed <= np.where(is_zero, math.log(0.01), log_p))
        return np.where(is_recovered, computed, log_p), is_bound & ~is_recovered, is_recovered

    def disagrees(self, log_p: Floats) -> Bools:
        """Return where a P-value is far from what its estimate and SE give."""
        wald = self._wald
        if wald is None or self.roles.is_computed or "se" not in self.roles.columns:
            return np.zeros(self.cells.n_rows, np.bool_)
        # A t statistic is larger than the z with its P, so only P's own z gives the tolerance.
        z = _rough_z(-np.abs(log_p))
        gap, tolerance = np.abs(wald) - z, 0.5 + 0.25 * z
        return (gap < -tolerance) | ((gap > tolerance) & (z < 4))

    def _only(self, column: str, rows: Bools) -> Cells:
        return replace(self.cells, values=self.cells.values.select([column]).filter(rows))

    @property
    def _effect_role(self) -> str:
        roles = self.roles
        is_only_ratio = "odds_ratio" in roles.columns and "effect" not in roles.columns
        return "odds_ratio" if is_only_ratio or "odds_ratio" in roles.evidence else "effect"

    @property
    def _has_ratios_too(self) -> bool:
        return self._effect_role == "effect" and "odds_ratio" in self.roles.columns

    @cached_property
    def _statistic(self) -> Floats | None:
        return self.numbers("z" if "z" in self.roles.columns else "t")

    @cached_property
    def _wald(self) -> Floats | None:
        return None if self.effect is None or self.se is None else _ratio(self.effect, self.se)

    def _log_p_of_other_columns(self) -> Floats | None:
        computed, logarithms = self._computed_log_p(), self.numbers("log10_p")
        if computed is not None and self.effect is not None and "test" in self.roles.columns:
            # A joint test has no estimate, and PLINK puts its chi-square or F in the column of z.
            computed = np.where(np.isnan(self.effect), np.nan, computed)
        if logarithms is None:
            return computed
        given = -np.abs(logarithms) * math.log(10)
        return np.where(np.isfinite(given), given, np.nan if computed is None else computed)

    def _computed_log_p(self) -> Floats | None:
        columns, df = self.roles.columns, self.numbers("df")
        if df is not None:
            self._refuse("df", (df < 1) | np.isinf(df), "is not a number of degrees of freedom")
            df = np.where(df >= 1, df, np.nan)
        if self._statistic is not None and "z" in columns:
            return two_sided_log_p(self._statistic)
        if self._statistic is not None and df is not None:
            return two_sided_log_p(self._statistic, df)
        if self._statistic is not None and not self.roles.is_computed:
            # A regression on one variant; a few covariates make little difference.
            return None if self.n is None else two_sided_log_p(self._statistic, self.n - 2)
        chi2_df = df if self.roles.chi2_df is None else np.array(float(self.roles.chi2_df))
        if (chi2 := self.numbers("chi2")) is not None and chi2_df is not None:
            self._refuse("chi2", chi2 < 0, "is negative")
            return chi2_log_sf(np.clip(chi2, 0, LARGEST_READ_STATISTIC), chi2_df)
        return None if self._wald is None else two_sided_log_p(self._wald, df)

    def _on_effect_scale(self, role: str) -> Floats | None:
        values = self.numbers(role)
        if values is None or self._effect_role == "effect":
            return values
        self._refuse(role, values < 0, "is not a ratio: it is negative")
        return _log(values)

    def _refuse(self, role: str, is_wrong: Bools, fault: str) -> None:
        if role in self.roles.evidence and is_wrong.any():
            raise self.cells.complaint(self.roles.columns[role], int(is_wrong.argmax()), fault)


def _rough_z(log_p: Floats) -> Floats:
    """Return the z of a two-sided P-value to within 0.003 (Abramowitz and Stegun 26.2.22)."""
    t = np.sqrt(2 * (math.log(2) - np.maximum(log_p, -LARGEST_READ_STATISTIC)))
    return t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t))


def _log(ratios: Floats) -> Floats:
    return np.log(np.where((ratios > 0) & np.isfinite(ratios), ratios, np.nan))


def _ratio(above: Floats, below: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        ratio = above / below
    return np.where(np.isfinite(ratio), ratio, np.nan)


def read_log_p(cells: Cells, column: str) -> tuple[Floats, Bools]:
    """Return a column's P-values as natural logarithms, and which of them are only upper bounds.

    `<2e-16` is a bound, and so is a zero: `0.000` means below 0.0005, and `0` gives minus infinity.
    """
    is_bound = np.zeros(cells.n_rows, np.bool_)
    if cells.is_text(column) and _has_bounds(cells.values[column].cast(pa.string())):
        numerals = cells.numerals(column)
        is_bound |= matches(numerals, _BELOW).fill_null(False).to_numpy()
        p = cells.parse(column, pc.replace_substring_regex(numerals, _BELOW, ""))
    else:
        p = cells.numbers(column)
    if (outside := (p < 0) | (p > 1)).any():
        fault = OUT_OF_RANGE
        if outside.sum() > 0.2 * cells.n_rows > 1:
            fault += f". If these are logarithms, give the option column as log10_p={column}"
        raise cells.complaint(column, int(outside.argmax()), fault)

    with np.errstate(divide="ignore"):
        log_p = np.log(p)
    if cells.is_text(column) and (tiny := np.flatnonzero(p < SMALLEST_FULL_FLOAT)).size:
        typed = pc.replace_substring_regex(cells.numerals(column).take(tiny), _BELOW, "")
        for row, numeral in zip(tiny, typed.to_pylist(), strict=True):
            if zeros := _ROUNDED_TO_ZERO.fullmatch(numeral):
                log_p[row], is_bound[row] = math.log(0.5) - len(zeros[1]) * math.log(10), True
            elif (exact := log_of_numeral(numeral)) is not None:
                log_p[row] = exact
            else:
                raise cells.complaint(column, int(row), OUT_OF_RANGE)
    return log_p, is_bound | np.isneginf(log_p)


def log_of_zero(stored: pa.DataType) -> float:
    """Return the logarithm of what a 0 is below, in a type that is narrower than a double."""
    if pa.types.is_decimal(stored):
        return -stored.scale * math.log(10) if stored.scale else -math.inf
    if stored in (pa.float16(), pa.float32()):
        return math.log(np.finfo(stored.to_pandas_dtype()).smallest_subnormal)
    return -math.inf


def _has_bounds(texts: pa.ChunkedArray) -> bool:
    return any(pc.any(pc.starts_with(texts, mark)).as_py() for mark in "<≤")
