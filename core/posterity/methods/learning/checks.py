"""The checks of a learned prior: its fit to tests, and its forecasts of pairs held out."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.methods.intervals import intervals
from posterity.methods.learning.fitting import fit
from posterity.methods.learning.likelihood import log_beyond
from posterity.methods.learning.samples import Pairs, Tally, z_cell, z_edge
from posterity.methods.scoring import ScoreResult, score
from posterity.numerics.log_p import two_sided_log_p
from posterity.priors import MixturePrior, Scale

_CELLS_PER_BIN = 10

_FOLDS = 5
_MOST_GROUPS = 20


@dataclass(frozen=True, kw_only=True)
class FitCheck:
    """A histogram of |z|, beside the one that the prior and the selection imply."""

    edges: Floats
    observed: Floats
    expected: Floats

    @classmethod
    def of(cls, prior: MixturePrior, tally: Tally) -> "FitCheck":
        bins = z_cell(tally.z) // _CELLS_PER_BIN
        first = int(z_cell(tally.threshold).min()) // _CELLS_PER_BIN
        values = np.bincount(np.maximum(bins - first, 0), tally.count * ~tally.is_bound)
        edges = z_edge((first + np.arange(len(values) + 1)) * _CELLS_PER_BIN)
        edges[0] = tally.threshold.min()
        expected = _spread(prior, edges, tally.count, tally.precision, tally.threshold)
        # A bound may lie in any later bin, and is shared among them as the prior would have it.
        bounds = (column[tally.is_bound] for column in (tally.count, tally.precision, tally.z))
        observed = values + _spread(prior, edges, *bounds)
        return cls(edges=edges, observed=observed, expected=expected)

    @property
    def largest_gap(self) -> float:
        """The largest difference between the observed and expected shares below any |z|."""
        return float(np.abs(np.cumsum(self.observed - self.expected)).max() / self.observed.sum())

    @property
    def fits(self) -> bool:
        """Whether no departure is both beyond chance and large enough to matter."""
        roots = np.sqrt(np.array([self.observed, self.expected]) + 3 / 8)
        is_beyond_chance = 2 * np.abs(roots[0] - roots[1]) > 4.5
        matters = np.abs(self.observed - self.expected) > 0.3 * self.expected
        allowed_gap = max(0.02, 1.63 / math.sqrt(self.observed.sum()))  # Kolmogorov's, at 1%
        return self.largest_gap <= allowed_gap and not (is_beyond_chance & matters).any()


def _spread(
    prior: MixturePrior, edges: Floats, counts: Floats, precision: Floats, least: Floats
) -> Floats:
    """Return how many tests the prior puts in each bin, given the least |z| that each can have."""
    alike = np.column_stack([np.round(np.log(precision), 2), least])
    groups, group_of = np.unique(alike, axis=0, return_inverse=True)
    beyond = np.zeros(len(edges) - 1)
    for (log_precision, cut), count in zip(groups, np.bincount(group_of, counts), strict=True):
        beyond += count * _share_beyond(prior, np.maximum(edges[:-1], cut), math.exp(log_precision))
    return -np.diff(beyond, append=0)


def _share_beyond(prior: MixturePrior, sizes: Floats, precision: float) -> Floats:
    """Return the chance that |z| passes each size, given that it passes the first."""
    means, sds = precision * np.array([prior.means, prior.sds])
    each = log_beyond(sizes[:, None], means, 1 + sds**2)
    log_share = special.logsumexp(each, b=np.array(prior.weights), axis=1)
    share: Floats = np.exp(log_share - log_share[0])
    return share


def hold_out(pairs: Pairs, scale: Scale, rho: float | None) -> ScoreResult:
    """Score each group of pairs, or each fifth of them, under a prior learned from the rest."""
    if pairs.groups is None:
        # Dealt in order of strength, so that the order of a file's rows does not matter.
        fold = np.argsort(np.lexsort((pairs.z_rep, pairs.z))) % _FOLDS
    else:
        names, fold = np.unique(pairs.groups, return_inverse=True)
        if not 2 <= len(names) <= _MOST_GROUPS:
            message = f"Holding out takes 2 to {_MOST_GROUPS} groups, and there are {len(names)}."
            raise InputError(message, field="hold_out")
    parts = [
        _score(fit(Tally.joined([]), pairs[fold != one], scale, rho).prior, pairs[fold == one])
        for one in range(fold.max() + 1)
    ]
    return ScoreResult.joined(parts)[np.argsort(np.argsort(fold, kind="stable"))]


def _score(prior: MixturePrior, pairs: Pairs) -> ScoreResult:
    n = pairs.precision(prior.scale) ** 2
    forecast = intervals(
        log10_p=two_sided_log_p(pairs.z) / np.log(10),
        prior=prior,
        n=n if prior.scale == "standardized" else None,
        se=n**-0.5,
        se_rep=(n * pairs.size_ratio) ** -0.5,
    )
    return score(forecast, pairs.z_rep, signed=bool(pairs.is_signed.all()))
