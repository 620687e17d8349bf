"""Where the replications of some studies will fall."""

from dataclasses import dataclass

import numpy as np

from posterity.arrays import Floats
from posterity.methods.replication.sizes import Design
from posterity.numerics import DistributionName
from posterity.priors import EffectPrior


@dataclass(frozen=True, kw_only=True)
class IntervalsResult:
    """Each array has the shape of the input, and is NaN where the P-value was."""

    prior: EffectPrior
    family: DistributionName
    sides: int
    level: float
    alpha: float
    design: Design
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
