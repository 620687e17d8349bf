"""Significance thresholds: posterior odds = prior odds × power / alpha, solved for any one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.methods.replication.prior_predictive import PriorPredictive
from posterity.methods.replication.sizes import Sizes
from posterity.numerics import DistributionName
from posterity.priors import EffectPrior, as_effect_prior

Unknown: TypeAlias = Literal["alpha", "power", "prior_probability", "posterior_odds"]

LEAST = 1e-100
"""Of any chance or odds, whose products then stay within a float's range."""


@dataclass(frozen=True, kw_only=True)
class ThresholdResult:
    """The four quantities of the formula, of which one was solved for."""

    solved_for: Unknown
    alpha: float
    power: float
    prior_odds: float
    posterior_odds: float
    """That a finding with P < alpha is real, on average over all such findings."""
    real_effects: PriorPredictive | None
    """What the power came from, if it was not given as a number."""

    @property
    def prior_probability(self) -> float:
        return self.prior_odds / (1 + self.prior_odds)

    @property
    def posterior_probability(self) -> float:
        return self.posterior_odds / (1 + self.posterior_odds)

    @property
    def pfdr(self) -> float:
        """The chance that a finding is false: the positive false discovery rate."""
        return 1 / (1 + self.posterior_odds)

    def power_at(self, alpha: ArrayLike) -> Floats:
        """Return the power at other thresholds. One that was given as a number stays fixed."""
        alphas = np.atleast_1d(np.asarray(alpha, dtype=np.float64))
        if self.real_effects is None:
            return np.full(len(alphas), self.power)
        return _power(self.real_effects, alphas)

    def posterior_probability_at(self, alpha: ArrayLike) -> Floats:
        """Return the chance that a finding is real at other thresholds."""
        real = self.prior_odds * self.power_at(alpha)
        return real / (real + np.asarray(alpha, dtype=np.float64))


def threshold(
    *,
    alpha: float | None = None,
    power: float | None = None,
    prior_probability: float | None = None,
    posterior_odds: float | None = None,
    prior_odds: float | None = None,
    posterior_probability: float | None = None,
    prior: EffectPrior | str | None = None,
    n: float | None = None,
    n1: float | None = None,
    n2: float | None = None,
    se: float | None = None,
    family: DistributionName = "z",
    df: float | Sequence[float] | None = None,
    sides: Literal[1, 2] | None = None,
) -> ThresholdResult:
    """Given three of alpha, power, prior probability and posterior odds, return the fourth.

    Each effect is assumed to be either real or exactly null, and each test to be valid. The odds
    are an average over all findings with P < alpha: one that only just passes is less likely to
    be real. The formula is that of the Wellcome Trust Case Control Consortium (2007). In R, with
    `power` from `pwr`, it is `power / alpha * prior_odds`.

    Args:
        alpha: The P-value below which a test counts as a finding.
        power: The chance that a real effect gives a finding.
        prior_probability: The share of tested effects that are real, or give `prior_odds`.
        posterior_odds: That a finding is real, or give `posterior_probability`.
        prior: In place of `power`, the sizes of real effects. The power then varies with alpha.
            Any effects of exactly 0 are left out of it, and their share gives the prior
            probability if that is needed.
        n, n1, n2, se, family, df, sides: With `prior`, the study and its test, as for `intervals`.

    Examples:
        >>> result = threshold(power=0.5, prior_odds=1e-5, posterior_odds=10)
        >>> print(f"{result.solved_for} = {result.alpha:.0e}")
        alpha = 5e-07
    """
    for name, chance in {"alpha": alpha, "power": power}.items():
        if chance is not None:
            _check_chance(name, chance, may_be_1=True)
    before = _odds("prior", prior_probability, prior_odds)
    after = _odds("posterior", posterior_probability, posterior_odds)
    sizes = Sizes.of({"n": n, "n1": n1, "n2": n2, "se": se, "df": df})
    if prior is None:
        test = {"sides": sides, "family": None if family == "z" else family}
        if unused := [*sizes.named, *sizes.dfs, *(name for name in test if test[name])]:
            message = f"{unused[0]} gives a power only with a prior on the sizes of real effects."
            raise InputError(message, field="prior")
        return _solve(alpha, power, before, after)
    if power is not None:
        raise InputError("Give the power, or a prior to compute it from, not both.", field="power")
    prior = as_effect_prior(prior)
    prior_predictive = PriorPredictive.of(prior, family, sides, sizes)
    real_effects = prior_predictive.real_effects()
    if before is None and None in (alpha, after) and (null := prior_predictive.null_share):
        if lacks_a_full_scan(prior):
            raise InputError(
                "This prior was not learned from a full scan, so it does not know how many "
                "tested effects are real. Give prior_probability.",
                field="prior_probability",
            )
        before = max((1 - null) / null, LEAST)
    return _solve(alpha, real_effects, before, after)


def lacks_a_full_scan(prior: EffectPrior) -> bool:
    """Return whether a prior was learned without the tests that came to nothing."""
    tables = prior.learned_from
    return bool(tables) and all(table.design != "scan" for table in tables)


def _check_chance(name: str, chance: float, *, may_be_1: bool) -> None:
    if LEAST <= chance < 1 or (may_be_1 and chance == 1):
        return
    limits = f"from {LEAST:g} to {'1' if may_be_1 else 'below 1'}"
    hint = f" Write {chance:g}% as {chance / 100:g}." if 1 < chance < 100 else ""
    raise InputError(f"{name} is {chance:g}, but must be {limits}.{hint}", field=name)


def _odds(when: str, probability: float | None, odds: float | None) -> float | None:
    if probability is not None and odds is not None:
        raise InputError(f"Give {when}_probability or {when}_odds, not both.", field=f"{when}_odds")
    if probability is not None:
        _check_chance(f"{when}_probability", probability, may_be_1=False)
        return probability / (1 - probability)
    if odds is not None and not LEAST <= odds <= 1 / LEAST:
        message = f"{when}_odds is {odds:g}, but must be from {LEAST:g} to {1 / LEAST:g}."
        raise InputError(message, field=f"{when}_odds")
    return odds


def _solve(
    alpha: float | None,
    power: float | PriorPredictive | None,
    before: float | None,
    after: float | None,
) -> ThresholdResult:
    solved_for: Unknown
    real_effects = power if isinstance(power, PriorPredictive) else None
    if alpha and power and before and not after:
        solved_for, power = "posterior_odds", _power_at(power, alpha)
        after = before * power / alpha
    elif alpha and power and after and not before:
        solved_for, power = "prior_probability", _power_at(power, alpha)
        before = after * alpha / power
    elif alpha and before and after and not power:
        solved_for, power = "power", _power_for(alpha, before, after)
    elif power and before and after and not alpha:
        solved_for, alpha = "alpha", _alpha_for(power, before, after)
        power = _power_at(power, alpha)
    else:
        given = zip(get_args(Unknown), (alpha, power, before, after), strict=True)
        missing = [name for name, value in given if not value]
        wanted = "Give three of alpha, power, prior_probability and posterior_odds"
        found = f"{' and '.join(missing)} are missing" if missing else "all four were given"
        raise InputError(f"{wanted}, and the fourth is solved for. Here {found}.")
    return ThresholdResult(
        solved_for=solved_for,
        alpha=alpha,
        power=power,
        prior_odds=before,
        posterior_odds=after,
        real_effects=real_effects,
    )


def _power(real_effects: PriorPredictive, alpha: Floats) -> Floats:
    power = np.ones(len(alpha))
    power[alpha < 1] = real_effects.beyond(real_effects.critical(alpha[alpha < 1]))
    return power


def least_alpha(real_effects: PriorPredictive) -> float:
    """Return the strictest threshold at which the power can be computed."""
    return max(LEAST, real_effects.least_share)


def _power_at(source: float | PriorPredictive, alpha: float) -> float:
    if not isinstance(source, PriorPredictive):
        return source
    if alpha < least_alpha(source):
        message = f"For {source.distribution.label}, alpha is at least {least_alpha(source):g}."
        raise InputError(f"{message} The family z goes further.", field="alpha")
    power = float(_power(source, np.array([alpha]))[0])
    if power < least_alpha(source) / 10:
        message = "The power is practically 0: the prior's effects lie opposite to the side tested."
        raise InputError(message, field="prior")
    return power


def _power_for(alpha: float, before: float, after: float) -> float:
    power = after * alpha / before
    if power > 1 + 1e-12:
        raise InputError(
            f"No study reaches these odds at this alpha: even full power gives odds of "
            f"{before / alpha:.3g}. They need an alpha of {before / after:.3g} or less.",
            field="alpha",
        )
    return min(power, 1.0)


def _alpha_for(power: float | PriorPredictive, before: float, after: float) -> float:
    if after <= before:
        message = f"The prior odds, {before:.3g}, already reach the posterior odds, {after:.3g}"
        raise InputError(f"{message}, so any threshold will do.", field="posterior_odds")
    if not isinstance(power, PriorPredictive):
        return power * before / after
    from scipy.optimize import brentq

    def odds_at(log_alpha: float) -> float:
        alpha = np.exp([log_alpha])
        return float(before * _power(power, alpha)[0] / alpha[0])

    # As alpha rises to 1 the odds fall to the prior odds, and they pass any higher value once.
    strictest = math.log(least_alpha(power))
    if odds_at(strictest) < after:
        raise InputError(
            f"No threshold reaches these odds with so little power: even alpha = "
            f"{least_alpha(power):g} gives odds of {odds_at(strictest):.3g}. Use a larger study.",
            field="posterior_odds",
        )
    return math.exp(
        brentq(lambda at: math.log(max(odds_at(at) / after, LEAST)), strictest, 0, xtol=1e-13)
    )
