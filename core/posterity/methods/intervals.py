"""Replication intervals for P-values, one study or many."""

from typing import Literal

from numpy.typing import ArrayLike

from posterity.methods.replication.answer import IntervalsResult
from posterity.methods.replication.design_checks import check_n_rep
from posterity.methods.replication.model import Question
from posterity.methods.replication.sizes import Design
from posterity.numerics import DistributionName, as_log_p
from posterity.priors import EffectPrior, as_effect_prior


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
    alpha: float = 0.05,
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
        family: The test statistic.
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
        alpha: The one-sided P-value at which a replication is significant.

    Examples:
        >>> result = intervals(0.05, prior="flat", level=0.8)
        >>> print(f"{result.p_lower:.5f} to {result.p_upper:.2f}")
        0.00008 to 0.44
    """
    sizes = {"n": n, "n1": n1, "n2": n2, "n_rep": n_rep, "n1_rep": n1_rep, "n2_rep": n2_rep}
    design = Design.of(
        sizes | {"se": se, "se_rep": se_rep}, {"df": df, "df_rep": df_rep}, family, direction
    )
    question = Question(
        prior=as_effect_prior(prior), family=family, given_sides=sides, level=level, alpha=alpha
    )
    check_n_rep(design, question.prior)
    return question.answer(as_log_p(p, log10_p), design)
