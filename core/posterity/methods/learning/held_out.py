"""The check of a prior from pairs: forecasts of the pairs that a fit has not seen."""

import numpy as np

from posterity.errors import InputError
from posterity.methods.intervals import intervals
from posterity.methods.learning.fitting import fit
from posterity.methods.learning.samples import Pairs
from posterity.methods.learning.tally import Tally
from posterity.methods.scoring import ScoreResult, score
from posterity.numerics.log_p import two_sided_log_p
from posterity.priors import MixturePrior, Scale

_FOLDS = 5
_MOST_GROUPS = 20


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
        se_rep=(n * pairs.growth) ** -0.5,
    )
    return score(forecast, pairs.z_rep, signed=bool(pairs.is_signed.all()))
