"""A prior, a test and a level, which every method that forecasts puts to its studies."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from posterity.arrays import Floats
from posterity.errors import InputError, suggest
from posterity.methods.replication import interpolation as long_tables
from posterity.methods.replication.answer import IntervalsResult
from posterity.methods.replication.design_checks import check_design, faults_in
from posterity.methods.replication.posterior import check_prior, components, flat_reach, update
from posterity.methods.replication.predictive import Predictive
from posterity.methods.replication.sizes import Design, is_on_odds_ratios
from posterity.methods.replication.studies import Studies
from posterity.numerics import DISTRIBUTIONS, LN10, Distribution, DistributionName
from posterity.numerics.blocks import CELLS_AT_ONCE, spans
from posterity.numerics.levels import check_level
from posterity.priors import EffectPrior, FlatPrior, MixturePrior
from posterity.progress import stop_if_asked

LOG_P_NEAREST_1 = math.log1p(-(2**-53))

_LEAST_LOG10_P = -(10**9)
_LN2 = math.log(2)


@dataclass(frozen=True, kw_only=True)
class Question:
    """What is asked of every study alike. One that has no answer cannot be made."""

    prior: EffectPrior
    family: DistributionName
    given_sides: int | None
    level: float
    alpha: float

    def __post_init__(self) -> None:
        if self.family not in DISTRIBUTIONS:
            message = f"There is no family called {self.family!r}."
            raise InputError(f"{message} {suggest(self.family, DISTRIBUTIONS)}", field="family")
        if self.given_sides not in (None, 1, 2):
            raise InputError("sides is 1 or 2.", field="sides")
        if self.given_sides == 2 and not self.law.signed:
            message = f"A P-value from {self.law.label} is an upper tail, and is never halved."
            raise InputError(f"{message} Leave sides out.", field="sides")
        check_level(self.level)
        if not 0 < self.alpha < 1:
            raise InputError("alpha lies between 0 and 1.", field="alpha")
        check_prior(self.prior, self.law)

    @property
    def law(self) -> Distribution:
        return DISTRIBUTIONS[self.family]

    @property
    def sides(self) -> int:
        return self.given_sides or (2 if self.law.signed else 1)

    def check(self, log_p: Floats, design: Design) -> tuple[int, ...]:
        """Refuse studies of which this cannot be asked, and return the shape that they form."""
        check_design(design, self.law, self.prior)
        try:
            shape = np.broadcast_shapes(log_p.shape, design.shape())
        except ValueError:
            raise InputError("Give each size and df once, or once for each P-value.") from None
        for reason, applies in faults_in(design, self.law, self.prior).items():
            place = f" at index {np.flatnonzero(applies)[0]}" if applies.ndim else ""
            raise InputError(f"{reason}{place}.", field=reason.split()[0])
        if np.isnan(log_p).all():
            raise InputError("There are no P-values.", field="p")
        if np.nanmin(log_p) < _LEAST_LOG10_P * LN10:
            raise InputError(f"A P-value is below the limit of 1e{_LEAST_LOG10_P}.", field="p")
        # Updating the largest study shows whether the prior's effects are within reach.
        studies = design.studies(self.law, self.prior, shape)
        largest = int(np.argmax(studies.n * np.maximum(studies.growth, 1)))
        update(self.prior, self.law, np.ones((1, 1)), studies[largest : largest + 1])
        return shape

    def answer(self, log_p: Floats, design: Design) -> IntervalsResult:
        """Return the intervals of studies with these natural logarithms of P."""
        shape = self.check(log_p, design)
        log_p = np.broadcast_to(log_p, shape).ravel()
        studies = self.studies(design, shape)
        if np.count_nonzero(~np.isnan(log_p)) < long_tables.FEWEST_ROWS:
            columns = self._in_blocks(self._columns, log_p, studies)
        else:
            columns = self._interpolated(log_p, studies)
        return IntervalsResult(
            prior=self.prior,
            family=self.family,
            sides=self.sides,
            level=self.level,
            alpha=self.alpha,
            design=design,
            **_shaped(columns, shape),
        )

    def for_each(
        self,
        compute: Callable[..., dict[str, Floats]],
        log_p: Floats,
        design: Design,
        *more: Floats,
    ) -> dict[str, Floats]:
        """Gather `compute(log_p, studies, *more)` over blocks of studies that have a P-value."""
        shape = self.check(log_p, design)
        log_p = np.broadcast_to(log_p, shape).ravel()
        return _shaped(self._in_blocks(compute, log_p, self.studies(design, shape), *more), shape)

    def _in_blocks(
        self,
        compute: Callable[..., dict[str, Floats]],
        log_p: Floats,
        studies: Studies,
        *more: Floats,
    ) -> dict[str, Floats]:
        known = ~np.isnan(log_p)
        columns: dict[str, Floats] = {}
        for span in spans(len(log_p), CELLS_AT_ONCE // components(self.prior, self.law) + 1):
            stop_if_asked()
            rows = known[span]
            if rows.any():
                others = (values[span][rows, None] for values in more)
                block = compute(log_p[span][rows, None], studies[span][rows], *others)
                for name, values in block.items():
                    if name not in columns:
                        columns[name] = np.full(len(log_p), np.nan)
                    columns[name][span][rows] = values[:, 0]
        return columns

    def _interpolated(self, log_p: Floats, studies: Studies) -> dict[str, Floats]:
        # What the intervals do not depend on must not become a dimension.
        one, is_flat = np.broadcast_to(1.0, studies.n.shape), isinstance(self.prior, FlatPrior)
        essentials = replace(
            studies,
            n=one if is_flat else studies.n,
            case_fraction=studies.case_fraction if is_on_odds_ratios(self.prior) else one,
        )
        exact = partial(self._in_blocks, self._columns)
        columns = long_tables.interpolated(
            exact, log_p, essentials, sides=self.sides, signed=self.law.signed
        )
        if is_flat:
            columns["posterior_mean"] /= np.sqrt(studies.n[:, 0])
        return columns

    def studies(self, design: Design, shape: tuple[int, ...]) -> Studies:
        """Return a design's studies. Only a two-sided P-value needs to be told its direction."""
        if self.sides == 1:
            design = replace(design, direction=None)
        elif design.direction is None and isinstance(self.prior, MixturePrior):
            design = replace(design, direction=np.nan)
        return design.studies(self.law, self.prior, shape)

    def statistic(self, log_p: Floats, studies: Studies) -> Floats:
        """Return the statistics that gave these P-values."""
        log_upper_tail = log_p - math.log(self.sides)
        if self.law.signed:
            log_upper_tail = np.minimum(log_upper_tail, LOG_P_NEAREST_1)  # 1 would be x = -inf
        return self.law.isf(log_upper_tail, *studies.df)

    def critical(self, studies: Studies) -> Floats:
        """Return the statistic above which a replication is significant."""
        return self.law.isf(np.array(math.log(self.alpha)), *studies.df_rep)

    def _columns(self, log_p: Floats, studies: Studies) -> dict[str, Floats]:
        law, df_rep, x = self.law, studies.df_rep, self.statistic(log_p, studies)
        posterior = update(self.prior, law, x, studies)
        replication = posterior.replication
        lower, upper = self._ends(replication)
        columns = {
            "log10_p": log_p / LN10,
            "stat": x,
            "stat_lower": lower,
            "stat_upper": upper,
            "log10_p_lower": law.log_sf(upper, *df_rep) / LN10,
            "log10_p_upper": law.log_sf(lower, *df_rep) / LN10,
            "prob_significant": replication.sf(self.critical(studies)),
            "posterior_mean": posterior.mean,
            "prob_effect_le_0": posterior.prob_le_0,
        }
        if isinstance(self.prior, MixturePrior):
            columns["stat_corrected"] = posterior.mean * np.sqrt(studies.n)
            columns["stat_corrected_sd"] = posterior.sd * np.sqrt(studies.n)
        if law.signed:
            prob_ge_0 = np.minimum(1 - posterior.prob_le_0 + posterior.prob_null, 1)
            columns["prob_wrong_sign"] = np.where(x < 0, prob_ge_0, posterior.prob_le_0)
        if self.sides == 2:
            for end, q in (("lower", (1 + self.level) / 2), ("upper", (1 - self.level) / 2)):
                log_tail = law.log_sf(replication.size_quantile(q), *df_rep)
                columns[f"log10_two_sided_p_{end}"] = np.minimum(log_tail + _LN2, 0) / LN10
        if law.signed and not isinstance(self.prior, FlatPrior):
            # A comparison is no reason to refuse a table, so a row out of reach goes without.
            is_reached = np.abs(x) <= flat_reach(law)
            flat = update(FlatPrior(), law, np.where(is_reached, x, 0), studies).replication
            for end, stat in zip(("lower", "upper"), self._ends(flat)[::-1], strict=True):
                log10_p = law.log_sf(stat, *df_rep) / LN10
                columns[f"log10_flat_p_{end}"] = np.where(is_reached, log10_p, np.nan)
        return columns

    def _ends(self, replication: Predictive) -> tuple[Floats, Floats]:
        tail = (1 - self.level) / 2
        return replication.quantile(tail), replication.quantile(1 - tail)


def _shaped(columns: dict[str, Floats], shape: tuple[int, ...]) -> dict[str, Floats]:
    # Indexing by () turns the answer for a single study into a plain number.
    return {name: values.reshape(shape)[()] for name, values in columns.items()}
