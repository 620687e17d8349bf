"""The tables that show what the models were like, and how the chains moved among them."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import (
    NOTHING,
    Draws,
    Model,
    model_keys,
    unpadded,
)
from posterity.methods.doublethink.posterior.odds import Enumerated, Posterior, Sampled

_BEST_MODELS = 20
_MODELS_TO_SCALE_BY = 200
_LONGEST_TRACE = 250


def sizes_table(posterior: Posterior) -> pd.DataFrame:
    """Return the posterior distribution of the number of variables in the model."""
    stack, probabilities = posterior.likeliest()
    totals = np.bincount((stack != NOTHING).sum(axis=1), probabilities)
    sizes = np.flatnonzero(totals > 0)
    return pd.DataFrame({"size": sizes, "probability": totals[sizes] / totals[sizes].sum()})


def best_model(posterior: Posterior, draws: Draws | None) -> list[int]:
    """Return the variables of the model with the highest exact weight."""
    models = posterior.likeliest() if draws is None else (draws.models, draws.log_weights)
    return [int(variable) for variable in unpadded(_best(*models, 1)[0][0])]


def models_table(posterior: Posterior, draws: Draws | None, names: Sequence[str]) -> pd.DataFrame:
    """Return the best models, by their exact weights."""
    if isinstance(posterior, Enumerated):
        stack, log_weights = _best(*posterior.likeliest(), _BEST_MODELS)
        log_weights, log_total = np.log(log_weights), 0.0
    else:
        assert draws is not None
        stack, log_weights = _best(draws.models, draws.log_weights, _BEST_MODELS)
        log_total = _log_total(posterior, draws)
    members = [[names[variable] for variable in unpadded(row)] for row in stack]
    return pd.DataFrame(
        {
            "rank": np.arange(len(stack)) + 1,
            "members": pd.Series(members, dtype=object),
            "size": (stack != NOTHING).sum(axis=1),
            "probability": np.exp(log_weights - log_total).clip(max=1),
            "log10_odds_to_best": (log_weights - log_weights[0]) / math.log(10),
        }
    )


def chains_table(draws: Draws) -> pd.DataFrame:
    """Return a row for each chain. They should differ only by chance."""
    return pd.DataFrame(
        {
            "chain": np.arange(len(draws.seeds)) + 1,
            "acceptance": draws.chances.mean(axis=1),
            "mean_size": (draws.models != NOTHING).sum(axis=2).mean(axis=1),
            "mean_log_weight": draws.log_weights.mean(axis=1),
        }
    )


def traces_table(draws: Draws) -> pd.DataFrame:
    """Return evenly spaced draws of each chain."""
    n_chains, n_each = draws.log_weights.shape
    shown = np.arange(0, n_each, math.ceil(n_each / _LONGEST_TRACE))
    return pd.DataFrame(
        {
            "chain": np.repeat(np.arange(n_chains) + 1, len(shown)),
            "draw": np.tile(shown + 1, n_chains),
            "size": (draws.models[:, shown] != NOTHING).sum(axis=2).ravel(),
            "log_weight": draws.log_weights[:, shown].ravel(),
        }
    )


def _best(models: Model, scores: Floats, count: int) -> tuple[Model, Floats]:
    """Return the distinct models with the highest scores, and those scores."""
    stack, scores = models.reshape(scores.size, -1), scores.ravel()
    rows: dict[bytes, int] = {}
    for row in np.argsort(-scores, kind="stable"):
        rows.setdefault(stack[row].tobytes(), row)
        if len(rows) == count:
            break
    return stack[list(rows.values())], scores[list(rows.values())]


def _log_total(posterior: Sampled, draws: Draws) -> float:
    """Return the log of all models' weight, or NaN if the chains hardly meet the same models."""
    # Half the chains choose the models, and the rest count them: a chain overrates its own finds.
    half = len(draws.seeds) // 2
    stack, log_weights = _best(draws.models[:half], draws.log_weights[:half], _MODELS_TO_SCALE_BY)
    chosen = set(model_keys(stack))
    is_chosen = np.array([key in chosen for key in model_keys(posterior.models)])
    shares = np.bincount(posterior.chains, posterior.shares * is_chosen)[half:]
    if shares.mean() <= 4 * shares.std(ddof=1) / math.sqrt(len(shares)):
        return math.nan
    return float(special.logsumexp(log_weights) - math.log(shares.mean()))
