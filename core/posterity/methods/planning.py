"""How a replication's chance of success grows with its size, and where it stops."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.methods.replication.model import ReplicationModel
from posterity.methods.replication.posterior import update
from posterity.methods.replication.sizes import Sizes, Studies
from posterity.numerics import DistributionName, as_log_p
from posterity.priors import EffectPrior

LARGEST_RATIO = {"z": 1e6, "t": 1e4, "chi2": 1e4, "f": 1e4}

_SMALLEST_RATIO = 1e-8
_HALVINGS = 42  # of the range of log ratios, which leaves them good to 1e-11


@dataclass(frozen=True, kw_only=True)
class PlanResult:
    """Each array has the shape of the input. A size is NaN where none gives the chance."""

    question: ReplicationModel
    design: Sizes
    log_p: Floats
    chance: float
    size_ratio: Floats
    """The size that is needed, over the study's own."""
    chance_at_same_size: Floats
    chance_limit: Floats
    """What the chance tends to as the replication grows without end."""

    def sizes(self) -> dict[str, Floats]:
        """Return `n_rep`, or `n1_rep` and `n2_rep`, rounded up; and `se_rep` if there is an se."""
        given = {name: np.asarray(size) for name, size in self.design.named.items()}
        return {
            f"{name}_rep": size / np.sqrt(self.size_ratio)
            if name == "se"
            else np.ceil(size * self.size_ratio)
            for name, size in given.items()
        }

    def chance_at(self, size_ratio: float) -> Floats:
        """Return each study's chance of success in a replication this many times its size."""

        def compute(log_p: Floats, studies: Studies) -> dict[str, Floats]:
            x = self.question.statistic(log_p, studies)
            return {"chance": _chance(self.question, x, studies, size_ratio)}

        return self.question.for_each(compute, self.log_p, self.design)["chance"]


def plan(
    p: ArrayLike | None = None,
    *,
    prior: EffectPrior | str,
    chance: float = 0.8,
    alpha: float | None = None,
    log10_p: ArrayLike | None = None,
    family: DistributionName = "z",
    sides: Literal[1, 2] | None = None,
    n: ArrayLike | None = None,
    n1: ArrayLike | None = None,
    n2: ArrayLike | None = None,
    se: ArrayLike | None = None,
    df: ArrayLike | None = None,
    direction: ArrayLike | None = None,
) -> PlanResult:
    """Return the size at which a replication has this chance of a one-sided P at most `alpha`.

    The chance is power averaged over what the study and the prior say of the effect. Unlike power
    it has a limit below 1, since the effect may be null or reversed. With a flat prior it is the
    predictive power of R's `ReplicationSuccess::sampleSizeSignificance`. The other arguments are
    those of `intervals`.

    Examples:
        >>> plan(0.01, n=100, prior="flat").sizes()
        {'n_rep': np.float64(168.0)}
    """
    given = {"n": n, "n1": n1, "n2": n2, "se": se, "df": df, "direction": direction}
    model, sizes = ReplicationModel.as_typed(prior, given, family=family, sides=sides, alpha=alpha)
    return plan_studies(model, as_log_p(p, log10_p), sizes, chance)


def check_chance(chance: float, alpha: float) -> None:
    """Refuse a chance that needs no planning, or that nothing could give."""
    if not alpha < chance < 1:
        message = f"chance lies above alpha ({alpha:g}), which even a null effect has, and below 1."
        raise InputError(message, field="chance")


def plan_studies(model: ReplicationModel, log_p: Floats, sizes: Sizes, chance: float) -> PlanResult:
    """Return the plans for studies with these natural logarithms of P."""
    check_chance(chance, model.alpha)
    columns = model.for_each(partial(_columns, model, chance), log_p, sizes)
    return PlanResult(question=model, design=sizes, log_p=log_p, chance=chance, **columns)


def _columns(
    model: ReplicationModel, wanted: float, log_p: Floats, studies: Studies
) -> dict[str, Floats]:
    x = model.statistic(log_p, studies)
    posterior = update(model.prior, model.distribution, x, studies)
    limit = posterior.prob_rep_positive + model.alpha * posterior.prob_null
    ratio = np.full_like(x, np.nan)
    if (rows := limit[:, 0] > wanted).any():
        chance_at = partial(_chance, model, x[rows], studies[rows])
        largest = math.log(LARGEST_RATIO[model.family])
        low, high = np.full_like(x[rows], math.log(_SMALLEST_RATIO)), np.full_like(x[rows], largest)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            is_enough = chance_at(np.exp(middle)) >= wanted
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        ratio[rows] = np.where(high < largest, np.exp(high), np.nan)
    return {
        "size_ratio": ratio,
        "chance_at_same_size": posterior.replication.sf(model.critical(studies)),
        "chance_limit": np.minimum(limit, 1),
    }


def _chance(model: ReplicationModel, x: Floats, studies: Studies, ratio: Floats | float) -> Floats:
    resized = studies.resized(np.broadcast_to(ratio, x.shape))
    replication = update(model.prior, model.distribution, x, resized).replication
    return replication.sf(model.critical(resized))
