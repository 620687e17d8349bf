"""P-values and effects from whichever columns a batch of rows has."""

import math
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Bools, Floats
from posterity.numerics.log_p import (
    LARGEST_READ_STATISTIC,
    LN10,
    OUT_OF_RANGE,
    SMALLEST_FULL_FLOAT,
    log_of_numeral,
    two_sided_log_p,
)
from posterity.numerics.numerals import bytes_at, is_number, matches
from posterity.numerics.tails import chi2_log_sf
from posterity.scans import printed
from posterity.scans.estimates import is_of_the_ratio, reach
from posterity.scans.roles import SE_ROLES, Roles
from posterity.scans.sample import LARGEST_ZERO
from posterity.tables.cells import Cells

_BELOW = r"^(<=|<|≤) *"
_CODES_FOR_NONE = (-9, -99, -999, -9999)
_BASES = {"log10_p": LN10, "ln_p": 1.0}
_ROUNDED_TO_ZERO = re.compile(r"0?\.(0{2,})")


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
        cells = self._cells_of(role)
        return (
            cells.numbers(column) if role in self.roles.evidence else cells.numbers_if_any(column)
        )

    @cached_property
    def effect(self) -> Floats | None:
        """The estimate, on a scale on which 0 is no effect."""
        effect = self._on_effect_scale(self._effect_role)
        if effect is None and self._results:
            return self._results["effect"]
        if effect is not None and "ci_lower" in self.roles.columns:
            # PHESANT writes -999 as the estimate of a test that has none, and as both its limits.
            is_code = np.isin(effect, _CODES_FOR_NONE)
            if is_code.any():
                effect = np.where(is_code & (effect == self.numbers("ci_lower")), np.nan, effect)
        ratios = self.numbers("odds_ratio") if self._has_ratios_too else None
        if effect is None or ratios is None:
            return effect
        # The GWAS Catalog's harmonized files have both columns, and fill the one that applies.
        return np.where(np.isnan(effect), _log(ratios), effect)

    @cached_property
    def se(self) -> Floats | None:
        se = None if "ci_lower" in self.roles.evidence else self._stated_se()
        has_gaps = se is None or ("ci_lower" in self.roles.columns and np.isnan(se).any())
        if has_gaps and (spanned := self._se_from_interval()) is not None:
            return spanned if se is None else np.where(np.isnan(se), spanned, se)
        if se is None and self.effect is not None and self._statistic is not None:
            return np.abs(_ratio(self.effect, self._statistic))
        return self._results["se"] if se is None and self._results else se

    @cached_property
    def df(self) -> Floats | None:
        """The degrees of freedom of each row's t, if a column has them."""
        if (df := self.numbers("df")) is None:
            return self._results["df"] if self._results else None
        self._refuse("df", (df < 1) | np.isinf(df), "is not a number of degrees of freedom")
        return np.where(df >= 1, df, np.nan)

    @cached_property
    def has_useless_se(self) -> Bools:
        """Where the SE is 0 or infinite, as a failed fit leaves it. 0.0000 is only a small one."""
        column = self.roles.columns.get("se")
        if column is None or self.se is None:
            return np.zeros(self.cells.n_rows, np.bool_)
        is_zero = self.se == 0
        if is_zero.any() and not self.roles.is_computed and self.cells.is_text(column):
            is_rounded = matches(self._cells_of("se").numerals(column), r"^0?\.00+$")
            is_zero &= ~is_rounded.fill_null(False).to_numpy()
        return np.asarray(is_zero | np.isinf(self.se))

    @property
    def has_unreadable_estimate(self) -> Bools:
        """Where the estimate or its SE is neither a number nor a mark for a missing one."""
        rows = np.zeros(self.cells.n_rows, np.bool_)
        for role, values in ((self._effect_role, self.effect), ("se", self.se)):
            column = self.roles.columns.get(role)
            if column is not None and values is not None and (is_open := np.isnan(values)).any():
                numerals = self._only(role, is_open).numerals(column)
                rows[is_open] |= ~is_number(numerals).fill_null(True).to_numpy()
        return rows

    @cached_property
    def direction(self) -> Floats | None:
        signed = self._statistic if self.effect is None else self.effect
        if "sign" in self.roles.columns:
            signed = self._cells_of("sign").numbers(self.roles.columns["sign"])
        elif self._results:
            signed = self._results["direction"]
        if signed is None:
            return None
        signs = np.sign(signed)
        # The statistic still has a sign where the effect rounds to 0, so only there is it read.
        if self.effect is not None and (is_open := ~(np.abs(signs) > 0)).any():
            role = "z" if "z" in self.roles.columns else "t"
            if (column := self.roles.columns.get(role)) is not None:
                signs[is_open] = np.sign(self._only(role, is_open).numbers_if_any(column))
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

    def frequency(self, role: str) -> Floats | None:
        """Return an allele's frequencies, with NaN for any that no variant could have."""
        values = self.numbers(role)
        return None if values is None else np.where((values > 0) & (values < 1), values, np.nan)

    @cached_property
    def logarithms(self) -> Floats | None:
        """The table's own logarithms of P, as natural ones but with the table's sign."""
        role = next((role for role in _BASES if role in self.roles.columns), None)
        values = self.numbers(role) if role else None
        return None if role is None or values is None else values * _BASES[role]

    def log_p(self) -> tuple[Floats, Bools, Bools]:
        """Return log P, where it is only a bound, and where a bound gave way to the statistic."""
        nowhere = np.zeros(self.cells.n_rows, np.bool_)
        if self.roles.is_computed:
            computed = self._results["log_p"] if self._results else self._computed_log_p()
            assert computed is not None
            return computed, nowhere, nowhere
        column = self.roles.columns[self.roles.evidence[0]]
        if "p" not in self.roles.columns and self.logarithms is not None:
            log_p = -np.abs(self.logarithms)
            is_bound = np.isinf(log_p)
        else:
            log_p, is_bound = read_log_p(self.cells, column)
        if not is_bound.any():
            return log_p, is_bound, nowhere
        is_zero = np.isneginf(log_p)
        if "p" in self.roles.columns:
            log_p[is_zero] = log_of_zero(self.cells.values[column].type)
        if (computed := self._log_p_of_other_columns()) is None:
            return log_p, is_bound, nowhere
        is_recovered = is_bound & (computed <= np.where(is_zero, math.log(LARGEST_ZERO), log_p))
        return np.where(is_recovered, computed, log_p), is_bound & ~is_recovered, is_recovered

    def disagrees(self, log_p: Floats) -> Bools:
        """Return where a P-value is far from what its estimate and SE give."""
        wald, roles = self._wald, self.roles
        if wald is None or roles.is_computed or roles.is_one_sided or "se" not in roles.columns:
            return np.zeros(self.cells.n_rows, np.bool_)
        # A t statistic is larger than the z with its P, so only P's own z gives the tolerance.
        z = _rough_z(-np.abs(log_p))
        gap, tolerance = np.abs(wald) - z, 0.5 + 0.25 * z
        return (gap < -tolerance) | ((gap > tolerance) & (z < 4))

    def _cells_of(self, role: str) -> Cells:
        column, pattern = self.roles.columns[role], self.roles.patterns.get(role)
        return printed.part_of(self.cells, column, role, pattern)

    def _only(self, role: str, rows: Bools) -> Cells:
        values = self._cells_of(role).values.select([self.roles.columns[role]])
        return replace(self.cells, values=values.filter(rows))

    @cached_property
    def _results(self) -> dict[str, Floats] | None:
        if "result" not in self.roles.evidence:
            return None
        return printed.read_results(self.cells, self.roles.columns["result"])

    def _stated_se(self) -> Floats | None:
        role = next((role for role in SE_ROLES if role in self.roles.columns), None)
        if role is None or (values := self.numbers(role)) is None:
            return None
        self._refuse(role, values < 0, "is negative")
        if (is_negative := values < 0).any():
            values = np.where(is_negative, np.nan, values)
        if role == "variance":
            return np.sqrt(values)
        ratios = self.numbers("odds_ratio") if role == "ratio_se" else None
        return values if ratios is None else _ratio(values, ratios)

    def _se_from_interval(self) -> Floats | None:
        effect = self.effect
        lower, upper = self._on_effect_scale("ci_lower"), self._on_effect_scale("ci_upper")
        if effect is None or lower is None or upper is None:
            return None
        if self._effect_role == "effect":
            is_ratio = is_of_the_ratio(effect, lower, upper)
            lower, upper = (np.where(is_ratio, _log(end), end) for end in (lower, upper))
        self._refuse("ci_lower", lower > effect, "is above its estimate")
        self._refuse("ci_upper", upper < effect, "is below its estimate")
        df = self.df if self.roles.df is None or self.roles.is_computed else self.roles.df
        is_of_z = df is None or "chi2" in self.roles.columns
        dfs = np.inf if is_of_z else np.nan_to_num(np.asarray(df), nan=np.inf, posinf=np.inf)
        se = (upper - lower) / (2 * reach(self.roles.level, dfs))
        return np.where((lower <= effect) & (effect <= upper), se, np.nan)  # or it is another's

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
        computed = self._computed_log_p()
        if computed is not None and self.roles.is_one_sided:
            computed = computed - math.log(2)
        if computed is not None and self.effect is not None and "test" in self.roles.columns:
            # A joint test has no estimate, and PLINK puts its chi-square or F in the column of z.
            computed = np.where(np.isnan(self.effect), np.nan, computed)
        if self.logarithms is None:
            return computed
        given = -np.abs(self.logarithms)
        return np.where(np.isfinite(given), given, np.nan if computed is None else computed)

    def _computed_log_p(self) -> Floats | None:
        df, shown = self.df, self.roles.df
        if self._statistic is not None and "z" in self.roles.columns:
            return two_sided_log_p(self._statistic)
        if self._statistic is not None and df is not None:
            return two_sided_log_p(self._statistic, df)
        if self._statistic is not None and self.n is not None:
            # A regression on one variant; a few covariates make little difference.
            return two_sided_log_p(self._statistic, self.n - 2)
        if df is None and shown != math.inf:
            t = self._wald if self._statistic is None else self._statistic
            is_known = t is not None and shown is not None and shown >= 1
            return two_sided_log_p(t, np.array(shown)) if is_known and t is not None else None
        if self._statistic is not None:
            return None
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
            fault += (
                f". If these are logarithms, give the option column as log10_p={column}, or for "
                f"natural ones as ln_p={column}"
            )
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
    return log_p, is_bound | (log_p == -np.inf)


def log_of_zero(stored: pa.DataType) -> float:
    """Return the logarithm of what a 0 is below, in a type that is narrower than a double."""
    if pa.types.is_decimal(stored):
        return -stored.scale * math.log(10) if stored.scale else -math.inf
    if stored in (pa.float16(), pa.float32()):
        return math.log(np.finfo(stored.to_pandas_dtype()).smallest_subnormal)
    return -math.inf


def _has_bounds(texts: pa.ChunkedArray) -> bool:
    rest = texts.take(np.flatnonzero(bytes_at(texts, 0) > ord("9")))  # which no number is in
    return any(pc.any(pc.starts_with(rest, mark)).as_py() for mark in "<≤")
