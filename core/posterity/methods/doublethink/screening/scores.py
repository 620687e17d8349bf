"""What a candidate would add to a model's log-likelihood, from each row's residual and weight."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import FittedColumns

_LEAST_EXCESS = 1e-4  # below which the series is more exact than the logarithm


class Misfit(NamedTuple):
    """What a model leaves in each row."""

    residuals: Floats
    variances: Floats
    """The model's own, scaled so that they sum to the squared residuals."""

    @classmethod
    def of(cls, design: Design, columns: Ints, coefficients: Floats) -> Self:
        if family_of(design).is_least_squares:
            residuals = design.outcome - kernels.combine(design, columns, coefficients)
            weights = np.ones(design.n_rows)
        else:
            fit = FittedColumns(columns, coefficients, np.nan, 0)
            residuals, weights = fit.residuals_and_weights(design)
        residuals = residuals[: design.n_rows]
        return cls(residuals, weights * (residuals @ residuals / weights.sum()))


def gains(scores: Floats, variances: Floats, squares: Floats) -> Floats:
    """Return half of each score's chi-square, corrected to follow the likelihood ratio.

    `squares` are the variances again, but from the squared residuals. They are the larger where a
    score rests on a few events or outliers, and there a plain score test is wild: three cases in
    20 people, at a risk of 1%, have a chi-square of 39 and a likelihood ratio of 11. Their excess
    says how large the jumps are, and this is the deviance of a Poisson sum of such jumps.
    """
    is_informative = variances > 0
    variances = np.where(is_informative, variances, np.inf)
    excess = np.maximum(squares, 0) / variances - 1
    is_slight = np.abs(excess) < _LEAST_EXCESS
    excess[is_slight] = 1.0
    shares = (special.xlog1py(1 + excess, excess) - excess) / excess**2
    return np.asarray(scores**2 / variances * np.where(is_slight, 0.5, shares))
