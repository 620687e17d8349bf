"""The one scale on which posterior odds, P-values and error rates all lie."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.numerics import LN10
from posterity.priors import ModelPrior

LARGEST_P = 0.02
"""The chi-square approximation holds only below this."""


@dataclass(frozen=True)
class Thresholds:
    """What ties posterior odds to P-values in one analysis."""

    prior: ModelPrior
    n: int
    """The rows, or in Cox's model and matched sets the cases."""
    n_variables: int
    """Those whose prior odds are mu."""
    screened_odds: float = 0.0
    """The sum of the prior odds of all pairs and rare flags, in the working set or not."""

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> Self:
        """Return those of a stored result."""
        prior = ModelPrior(mu=summary["mu"], h=summary["h"])
        n = summary.get("n_for_prior", summary["n"])
        return cls(prior, n, summary["n_variables"], summary.get("screened_odds", 0.0))

    @property
    def n_tests(self) -> float:
        """The sum of all prior odds, counted in variables."""
        return self.n_variables + self.screened_odds / self.prior.mu

    def log10_p(self, log_odds: Floats, n_tests: Floats | None = None) -> Floats:
        """Return log10 P adjusted for all variables, or for so many. NaN above `LARGEST_P`."""
        n_tests = np.array(self.n_tests) if n_tests is None else n_tests
        deviance = 2 * (log_odds - np.log(n_tests * self._odds_if_no_gain))
        # A chi-square on 1 df is a squared normal, whose log tail never underflows.
        log10_p = (math.log(2) + special.log_ndtr(-np.sqrt(deviance.clip(0)))) / LN10
        return np.where(log10_p <= math.log10(LARGEST_P), log10_p, np.nan)

    def log10_odds(self, log10_p: Floats) -> Floats:
        """Return the log10 odds that have these adjusted P."""
        deviance = special.ndtri_exp(log10_p * LN10 - math.log(2)) ** 2
        return math.log10(self.n_tests * self._odds_if_no_gain) + deviance / 2 / LN10

    def familywise_error_rate(self, tau: float) -> float | None:
        """Return the error rate of rejecting at these odds, unless it is too large to know."""
        log10_rate = float(self.log10_p(np.array(math.log(tau))))
        return None if math.isnan(log10_rate) else 10**log10_rate

    def tau_at(self, familywise_error_rate: float) -> float:
        """Return the odds whose adjusted P is an error rate."""
        deviance = special.ndtri(familywise_error_rate / 2) ** 2
        return self.n_tests * self._odds_if_no_gain * math.exp(deviance / 2)

    @property
    def _odds_if_no_gain(self) -> float:
        return self.prior.mu * math.sqrt(self.prior.h / (self.n + self.prior.h))
