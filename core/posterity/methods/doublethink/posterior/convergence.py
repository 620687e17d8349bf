"""Judging whether the chains have run for long enough."""

import math
from dataclasses import dataclass

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import NOTHING, Draws, frequencies, holdings
from posterity.methods.doublethink.model import effects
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
    share_separated: float = 0.0
    """Of the estimates in the models met, the share that diverge."""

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
        missed = [complaint for complaint, applies in checks.items() if applies]
        if missed and self.share_separated > 0.25:
            missed.append(
                "many likely models fit some rows perfectly, as happens by chance with few rows "
                "and many columns, so testing fewer columns may help more than a longer run"
            )
        return missed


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
        share_separated=effects.share_diverged(draws.moments.sum(axis=0)),
    )


def _worst_r_hat_and_ess(traces: Floats) -> tuple[float, float]:
    _, n_chains, n_each = traces.shape
    traces = traces[np.ptp(traces, axis=(1, 2)) > 1e-6]
    if not len(traces):
        return 1.0, n_chains * n_each
    r_hats, sizes = zip(*map(split_r_hat_and_ess, traces), strict=True)
    return min(max(r_hats), 1e3), float(np.clip(min(sizes), n_chains, n_chains * n_each))


def split_r_hat_and_ess(trace: Floats) -> tuple[float, float]:
    """Return them for a trace with a row for each chain, as Vehtari and others (2021) define them.

    Their ranks and folds say nothing more about zeros and ones, and are left out.
    """
    n = trace.shape[1] // 2
    halves = np.vstack([trace[:, :n], trace[:, -n:]])
    means = halves.mean(axis=1)
    power = np.abs(np.fft.rfft(halves - means[:, None], 2 * n)) ** 2
    covariances = np.fft.irfft(power.mean(axis=0))[:n] / n
    within, overall = covariances[0] * n / (n - 1), covariances[0] + means.var(ddof=1)
    correlations = np.append(1.0, 1 - (within - covariances[1:]) / overall)

    # Geyer's rule: sums of two neighbouring lags are positive and fall, and the rest is noise.
    pairs = (correlations[:-1:2] + correlations[1::2])[: max((n - 1) // 2, 1)]
    n_kept = int(np.append(pairs[:-1] <= 0, True).argmax())
    next_lag = correlations[2 * n_kept]
    time = 2 * np.minimum.accumulate(pairs[:n_kept]).sum() - 1
    time += next_lag if pairs[n_kept] >= 0 else max(next_lag, 0.0)
    r_hat = math.sqrt(overall / within) if within else math.inf
    return r_hat, float(halves.size / max(time, 1 / math.log10(halves.size)))
