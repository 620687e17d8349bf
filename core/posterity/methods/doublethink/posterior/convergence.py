"""Judging whether the chains have run for long enough."""

from dataclasses import dataclass

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import NOTHING, Draws, frequencies, holdings
from posterity.methods.doublethink.posterior.odds import Sampled

MOST_R_HAT = 1.01
FEWEST_EFFECTIVE_DRAWS = 400

_MOST_WATCHED = 50
_LEAST_DOUBT = 0.02  # a rarer event's trace says little, and its standard error covers it


@dataclass(frozen=True, kw_only=True)
class Diagnostics:
    """How well the chains did. R-hat and ESS are the worst over the watched traces."""

    n_chains: int
    n_draws: int
    acceptance: float
    max_pip_se: float
    target_se: float
    r_hat: float
    ess: float
    largest_model: int

    @property
    def shortfall(self) -> float:
        """The factor by which the draws must grow to meet every target; at most 1 if they do."""
        return max(
            (self.max_pip_se / self.target_se) ** 2,
            (self.r_hat - 1) / (MOST_R_HAT - 1),
            FEWEST_EFFECTIVE_DRAWS / self.ess,
        )

    def complaints(self) -> list[str]:
        """Return each target that was missed."""
        checks = {
            f"the largest standard error is {self.max_pip_se:.2g}, above {self.target_se:g}": (
                self.max_pip_se > self.target_se
            ),
            f"R-hat is {self.r_hat:.3f}, above {MOST_R_HAT}": self.r_hat > MOST_R_HAT,
            f"the effective sample size is {self.ess:.0f}, below {FEWEST_EFFECTIVE_DRAWS}": (
                self.ess < FEWEST_EFFECTIVE_DRAWS
            ),
        }
        return [complaint for complaint, applies in checks.items() if applies]


def diagnose(draws: Draws, target_se: float) -> Diagnostics:
    """Return how far to trust the chains."""
    n_chains, n_each, _ = draws.models.shape
    n_variables, stack = draws.moments.shape[2], draws.models.reshape(n_chains * n_each, -1)
    sizes = (draws.models != NOTHING).sum(axis=2)
    doubts = 0.5 - np.abs(frequencies(stack, n_variables) - 0.5)
    watched = np.argsort(-doubts, kind="stable")[:_MOST_WATCHED]
    holds = holdings(stack, watched[doubts[watched] >= _LEAST_DOUBT])
    traces = [draws.log_weights, sizes, *holds.T.reshape(-1, n_chains, n_each)]
    r_hat, ess = _worst_r_hat_and_ess(np.array(traces, float))
    counted = Sampled.of(draws, ess).count([[j] for j in range(n_variables)])
    return Diagnostics(
        n_chains=n_chains,
        n_draws=sizes.size,
        acceptance=float(draws.chances.mean()),
        max_pip_se=float(counted.pip_se.max()),
        target_se=target_se,
        r_hat=r_hat,
        ess=ess,
        largest_model=int(sizes.max()),
    )


def _worst_r_hat_and_ess(traces: Floats) -> tuple[float, float]:
    from arviz_stats.base import array_stats  # which imports scipy.stats, and takes a second

    _, n_chains, n_each = traces.shape
    traces = traces[np.ptp(traces, axis=(1, 2)) > 1e-6]
    if not len(traces):
        return 1.0, n_chains * n_each
    # Ranks and folds say nothing more about a trace of zeros and ones, and are often undefined.
    with np.errstate(divide="ignore"):
        r_hat = min(array_stats.rhat(traces, method="split").max(), 1e3)
    ess = np.clip(array_stats.ess(traces, method="mean").min(), n_chains, n_chains * n_each)
    return float(r_hat), float(ess)
