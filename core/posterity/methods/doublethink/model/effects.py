"""Effects averaged over the models that include them."""

import numpy as np

from posterity.arrays import Bools, Floats

N_MOMENTS = 6
OF_ESTIMATES, OF_VARIANCES = slice(4), slice(4, None)
"""Each part of the moments has its own weights, so the two may be summed over different models."""

_MOST_DIVERGED = 0.01


def moments(estimates: Floats, variances: Floats, shrinkage: float) -> Floats:
    """Return, along a new first axis, the terms whose weighted sums `mean_and_sd` needs.

    They are 1, a mark for an estimate that diverged, the posterior mean and its square; and 1 and
    the posterior variance.
    """
    has_diverged, is_known = np.isinf(variances), np.isfinite(variances)
    mean = np.where(has_diverged, 0.0, shrinkage * estimates)
    variance = np.where(is_known, shrinkage * variances, 0.0)
    return np.array([~has_diverged, has_diverged, mean, mean**2, is_known, variance])


def mean_and_sd(sums: Floats) -> tuple[Floats, Floats]:
    """Return each variable's effect and its SD, or NaN where no model gives a finite one."""
    has_effect = (sums[0] > 0) & (sums[OF_VARIANCES][0] > 0) & ~is_separated(sums)
    finite, _, total, squares, known, variances = np.where(has_effect, sums, np.nan)
    mean = total / finite
    return mean, np.sqrt(variances / known + np.maximum(squares / finite - mean**2, 0.0))


def is_separated(sums: Floats) -> Bools:
    """Return whether each estimate diverges in more than a negligible share of its models."""
    finite, diverged = sums[:2]
    return np.asarray(diverged > _MOST_DIVERGED * (finite + diverged))


def share_diverged(sums: Floats) -> float:
    """Return the share of all the estimates that diverge."""
    return float(sums[1].sum() / (sums[:2].sum() or 1.0))
