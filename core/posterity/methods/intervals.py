"""Replication intervals: where the P-value of a repeated study will fall."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.methods.replication.conflict import Conflict, find_conflict
from posterity.methods.replication.correction import (
    CorrectedEffects,
    in_standard_errors,
    standard_errors,
)
from posterity.methods.replication.interpolation import columns_of
from posterity.methods.replication.model import ReplicationModel, shaped
from posterity.methods.replication.posterior import flat_reach, update
from posterity.methods.replication.predictive import Predictive
from posterity.methods.replication.sizes import Sizes, Studies
from posterity.numerics import LN10, DistributionName, as_log_p
from posterity.numerics.chebyshev import ROUGH
from posterity.numerics.levels import check_level
from posterity.priors import EffectPrior, FlatPrior, MixturePrior

_LN2 = math.log(2)
_STATISTICS = {"stat", "stat_lower", "stat_upper"}
_CHANCES = {"prob_significant", "prob_effect_le_0", "prob_wrong_sign"}
_LOG10_P_VALUES = {
    f"log10_{interval}_{end}"
    for interval in ("p", "two_sided_p", "flat_p")
    for end in ("lower", "upper")
}


@dataclass(frozen=True, kw_only=True)
class IntervalsResult:
    """Each array has the shape of the input, and is NaN where the P-value was."""

    prior: EffectPrior
    family: DistributionName
    sides: int
    level: float
    alpha: float
    design: Sizes
    """The sizes and degrees of freedom as they were given."""
    log10_p: Floats
    """The P-value as it was given."""
    stat: Floats
    stat_lower: Floats
    stat_upper: Floats
    log10_p_lower: Floats
    """The smaller end of the replication's one-sided P-value, which `stat_upper` gives."""
    log10_p_upper: Floats
    prob_significant: Floats
    """The chance that the replication's one-sided P-value is at most `alpha`."""
    posterior_mean: Floats
    """Of the effect, on the prior's scale. NaN under a flat prior with no size."""
    prob_effect_le_0: Floats
    stat_corrected: Floats | None = None
    """Under a mixture prior: the statistic without the winner's curse, as its posterior mean."""
    stat_corrected_sd: Floats | None = None
    prob_wrong_sign: Floats | None = None
    """For z and t: the chance that the true effect is 0 or opposite to the observed."""
    log10_two_sided_p_lower: Floats | None = None
    """For two-sided input: the interval of the replication's two-sided P-value."""
    log10_two_sided_p_upper: Floats | None = None
    log10_flat_p_lower: Floats | None = None
    """For z and t under any other prior: the one-sided P-interval, which a flat prior gives."""
    log10_flat_p_upper: Floats | None = None

    def columns(self) -> dict[str, Floats]:
        """Return the arrays by name, ready for `pandas.DataFrame`."""
        arrays = (
            item for item in vars(self).items() if isinstance(item[1], np.ndarray | np.floating)
        )
        return {name: np.ravel(values) for name, values in arrays}

    @property
    def p_lower(self) -> Floats:
        """`log10_p_lower` as a P-value, which is 0 below about 1e-323."""
        return 10**self.log10_p_lower

    @property
    def p_upper(self) -> Floats:
        """`log10_p_upper` as a P-value."""
        return 10**self.log10_p_upper

    @property
    def model(self) -> ReplicationModel:
        """What was assumed of every study."""
        return ReplicationModel(
            prior=self.prior, family=self.family, given_sides=self.sides, alpha=self.alpha
        )

    def corrected(self, estimates: ArrayLike) -> CorrectedEffects:
        """Return the studies' estimates without the winner's curse, and their intervals at `level`.

        In R, these are the posterior means and `ashci` of `ashr::ash`.

        Args:
            estimates: In any units, and for ratios as logarithms.

        Examples:
            >>> found = intervals(0.01, n=100, prior="normal:0,0.01").corrected(0.4)
            >>> print(f"{found.mean:.2f} ({found.lower:.2f} to {found.upper:.2f})")
            0.20 (-0.02 to 0.42)
        """
        if not self.model.distribution.signed:
            raise InputError("Under a table of squared effects, effects have no units or signs.")
        shape, (log_p, studies) = np.shape(self.stat), self._studies()
        found = in_standard_errors(self.model, log_p, studies, self.level)
        found = CorrectedEffects(**shaped(vars(found), shape))
        mean, sd = self.stat_corrected, self.stat_corrected_sd
        if self.family == "z" and mean is not None and sd is not None:
            found = replace(found, mean=mean, sd=sd)  # so that the two agree to the last digit
        given, se = np.asarray(estimates, np.float64), self.design.named.get("se")
        if given.shape not in ((), shape):
            raise InputError("Give one estimate for each P-value.", field="estimates")
        own = None if se is None else np.asarray(se, np.float64)
        return found.times(standard_errors(np.full(shape, given), self.stat, own)[()])

    def conflict(self) -> Conflict | None:
        """Return the study that the prior least expects, if it all but rules that one out."""
        return find_conflict(self.model, *self._studies())

    def _studies(self) -> tuple[Floats, Studies]:
        studies = self.model.studies(self.design, np.shape(self.log10_p))
        return np.ravel(self.log10_p * LN10), studies


def intervals(
    p: ArrayLike | None = None,
    *,
    prior: EffectPrior | str,
    log10_p: ArrayLike | None = None,
    family: DistributionName = "z",
    sides: Literal[1, 2] | None = None,
    n: ArrayLike | None = None,
    n1: ArrayLike | None = None,
    n2: ArrayLike | None = None,
    n_rep: ArrayLike | None = None,
    n1_rep: ArrayLike | None = None,
    n2_rep: ArrayLike | None = None,
    se: ArrayLike | None = None,
    se_rep: ArrayLike | None = None,
    direction: ArrayLike | None = None,
    df: ArrayLike | None = None,
    df_rep: ArrayLike | None = None,
    level: float = 0.95,
    alpha: float | None = None,
) -> IntervalsResult:
    """Return where the P-value of a replication will fall, given a study's own and a prior.

    The replication has the same true effect, unless the prior has a `rho`. If effects follow the
    prior, the interval covers at its level however the P-value was selected; a flat one's does not.
    The method is that of Vsevolozhskaya, Ruiz and Zaykin (2017), and for a flat prior of Cumming
    (2008). In R, `ReplicationSuccess::predictionInterval` gives the flat prior's interval, on the
    scale of the effect.

    Args:
        p: P-values. Give one below a float's range as text, "7e-641", or use `log10_p`.
            A P-value of 0 is read as 5e-324.
        prior: The belief about the effect, or its spelling, such as "normal:0,0.01".
        family: The test statistic. Under a prior with signs, chi-square on 1 df is taken as the
            two-sided z whose square it is, and F(1, df) as t.
        sides: Of the input. The default is 2 for z and t, and the observed direction is positive.
        n: The effective size. For a prior on odds ratios it is the total size.
        n1, n2: The sizes of two groups, cases first, in place of `n`.
        n_rep: The replication's `n`; for two groups, `n1_rep` and `n2_rep`. By default the same.
        se: The estimate's standard error, for a prior on raw effects.
        se_rep: The replication's, in place of its size.
        direction: The observed effects, or just their signs, for a prior that is not symmetric.
        df: The degrees of freedom, which for F are a pair. Two groups have n1 + n2 - 2.
        df_rep: The replication's. By default the error's df grow with its size.
        level: The chance that the interval covers the replication.
        alpha: The one-sided P-value at which a replication is significant. The default is 0.025
            for two-sided input, which is a two-sided 0.05 in the same direction, and else 0.05.

    Examples:
        >>> result = intervals(0.05, prior="flat", level=0.8)
        >>> print(f"{result.p_lower:.5f} to {result.p_upper:.2f}")
        0.00008 to 0.44
    """
    given = {"n": n, "n1": n1, "n2": n2, "se": se, "df": df, "direction": direction}
    given |= {"n_rep": n_rep, "n1_rep": n1_rep, "n2_rep": n2_rep}
    given |= {"se_rep": se_rep, "df_rep": df_rep}
    model, sizes = ReplicationModel.as_typed(prior, given, family=family, sides=sides, alpha=alpha)
    return forecast(model, as_log_p(p, log10_p), sizes, level)


def forecast(model: ReplicationModel, log_p: Floats, sizes: Sizes, level: float) -> IntervalsResult:
    """Return the intervals of studies with these natural logarithms of P."""
    check_level(level)
    shape = model.check(log_p, sizes)
    log_p, studies = np.broadcast_to(log_p, shape).ravel(), model.studies(sizes, shape)
    signed, is_flat = model.distribution.signed, isinstance(model.prior, FlatPrior)
    unsized = replace(studies, n=np.broadcast_to(1.0, studies.n.shape), error=None, direction=None)
    gather = partial(
        columns_of,
        model,
        log_p=log_p,
        by_logarithm={*_CHANCES, "stat_corrected_sd", *(() if signed else _STATISTICS)},
        at_most_0=_CHANCES | _LOG10_P_VALUES,
    )
    own, flat = partial(_columns, model, level), partial(_flat_columns, model, level)
    if model.family == "t" and model.prior.scale == "raw":
        # Rows are at their dearest here, and the SE is a dimension that a flat prior lacks.
        columns = gather(
            own, studies=studies, signed_as_z={"stat"}, accuracy=ROUGH, is_relative=True
        )
        columns |= gather(flat, studies=unsized, accuracy=ROUGH, is_relative=True)
    else:
        columns = gather(
            lambda log_p, studies: own(log_p, studies) | flat(log_p, studies),
            studies=replace(studies, n=unsized.n) if is_flat else studies,
            signed_as_z={"stat"} if signed else (),
        )
    if is_flat:
        columns["posterior_mean"] /= np.sqrt(studies.n[:, 0])
    return IntervalsResult(
        prior=model.prior,
        family=model.family,
        sides=model.sides,
        level=level,
        alpha=model.alpha,
        design=sizes,
        **shaped(columns | {"log10_p": log_p / LN10}, shape),
    )


def _columns(
    model: ReplicationModel, level: float, log_p: Floats, studies: Studies
) -> dict[str, Floats]:
    distribution, df_rep, x = model.distribution, studies.df_rep, model.statistic(log_p, studies)
    posterior = update(model.prior, distribution, x, studies)
    replication = posterior.replication
    lower, upper = _ends(replication, level)
    columns = {
        "stat": x,
        "stat_lower": lower,
        "stat_upper": upper,
        "log10_p_lower": distribution.log_sf(upper, *df_rep) / LN10,
        "log10_p_upper": distribution.log_sf(lower, *df_rep) / LN10,
        "prob_significant": replication.sf(model.critical(studies)),
        "posterior_mean": posterior.mean,
        "prob_effect_le_0": posterior.prob_le_0,
    }
    if isinstance(model.prior, MixturePrior):
        columns["stat_corrected"] = posterior.mean * np.sqrt(studies.n)
        columns["stat_corrected_sd"] = posterior.sd * np.sqrt(studies.n)
    if distribution.signed:
        prob_ge_0 = np.minimum(1 - posterior.prob_le_0 + posterior.prob_null, 1)
        columns["prob_wrong_sign"] = np.where(x < 0, prob_ge_0, posterior.prob_le_0)
    if model.sides == 2:
        for end, q in (("lower", (1 + level) / 2), ("upper", (1 - level) / 2)):
            log_tail = distribution.log_sf(replication.size_quantile(q), *df_rep)
            columns[f"log10_two_sided_p_{end}"] = np.minimum(log_tail + _LN2, 0) / LN10
    return columns


def _flat_columns(
    model: ReplicationModel, level: float, log_p: Floats, studies: Studies
) -> dict[str, Floats]:
    distribution, columns = model.distribution, {}
    if distribution.signed and not isinstance(model.prior, FlatPrior):
        x = model.statistic(log_p, studies)
        # A comparison is no reason to refuse a table, so a row out of reach goes without.
        is_reached = np.abs(x) <= flat_reach(distribution)
        flat = update(FlatPrior(), distribution, np.where(is_reached, x, 0), studies).replication
        for end, stat in zip(("lower", "upper"), _ends(flat, level)[::-1], strict=True):
            log10_p = distribution.log_sf(stat, *studies.df_rep) / LN10
            columns[f"log10_flat_p_{end}"] = np.where(is_reached, log10_p, np.nan)
    return columns


def _ends(replication: Predictive, level: float) -> tuple[Floats, Floats]:
    tail = (1 - level) / 2
    return replication.quantile(tail), replication.quantile(1 - tail)
