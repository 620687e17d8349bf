"""The posterior over models, in a form from which any set of variables can be tested."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse, special

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import (
    NOTHING,
    Draws,
    LargeOdds,
    Model,
    stack_models,
    unpadded,
)

Sets: TypeAlias = Sequence[Sequence[int]]

_FEWEST_CHAINS = 4  # that must have been on a side before its odds count as measured
_CONFIDENCE = 0.95
_LEAST_PROBABILITY = 1e-10
NONE_WEIGHED = LargeOdds(stack_models(), np.empty(0), np.empty(0))


@dataclass(frozen=True, kw_only=True)
class Odds:
    """For each of some sets, the evidence that any of its variables has an effect."""

    pip: Floats
    pip_se: Floats
    log_odds: Floats
    """NaN where the odds could not be counted."""
    log_odds_se: Floats
    log_odds_bound: Floats
    """Only there: a lower bound if it is positive, and an upper bound if it is negative."""


@dataclass(frozen=True, kw_only=True)
class Enumerated:
    """Every model's weight. Bit `j` of a model's position says that it holds variable `j`."""

    log_weights: Floats

    def odds(self, sets: Sets) -> Odds:
        """Return the exact odds of each set."""
        numbers = np.arange(len(self.log_weights))
        log_odds = np.empty(len(sets))
        for index, members in enumerate(sets):
            has_any = numbers & sum(1 << int(member) for member in members) != 0
            sides = self.log_weights[has_any], self.log_weights[~has_any]
            log_odds[index] = special.logsumexp(sides[0]) - special.logsumexp(sides[1])
        is_possible = np.isfinite(log_odds)
        return Odds(
            pip=special.expit(log_odds),
            pip_se=np.zeros(len(sets)),
            log_odds=np.where(is_possible, log_odds, np.nan),
            log_odds_se=np.where(is_possible, 0.0, np.nan),
            log_odds_bound=np.full(len(sets), np.nan),
        )

    def likeliest(self) -> tuple[Model, Floats]:
        """Return a stack of models that stands for the posterior, and their probabilities."""
        probabilities = special.softmax(self.log_weights)
        numbers = np.flatnonzero(probabilities > _LEAST_PROBABILITY)
        n_variables = len(self.log_weights).bit_length() - 1
        variables = np.arange(n_variables, dtype=np.int16)
        stack = np.where(numbers[:, None] >> variables & 1, variables, n_variables)
        stack.sort(axis=1)
        return np.where(stack < n_variables, stack, NOTHING), probabilities[numbers]


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """The models that each chain met, one row for each chain and model."""

    models: Model
    chains: Ints
    visits: Floats
    """The share of its chain's draws that a model had."""
    shares: Floats
    """The same with the control variate added: a far better estimate, though a few are negative."""
    effective_draws: float
    """How many independent draws the visits are worth, at the least."""
    large_odds: LargeOdds = NONE_WEIGHED

    @classmethod
    def of(cls, draws: Draws, effective_draws: float) -> "Sampled":
        """Return the posterior that some chains give together."""
        n_each = draws.chances.shape[1]
        return cls(
            models=draws.tally_models,
            chains=draws.tally_chains,
            visits=draws.tally_visits / n_each,
            shares=(draws.tally_visits + draws.tally_controls) / n_each,
            effective_draws=effective_draws,
        )

    def odds(self, sets: Sets) -> Odds:
        """Return each set's odds: counted, weighed, or bounded by the largest odds within it."""
        odds = self.count(sets)
        weighed = [
            (set(unpadded(row).tolist()), log_odds, error)
            for row, log_odds, error in zip(*self.large_odds, strict=True)
        ]
        for index, members in enumerate(map(set, sets if weighed else ())):
            for part, log_odds, error in weighed:
                if part == members:
                    odds.log_odds[index], odds.log_odds_se[index] = log_odds, error
                    odds.log_odds_bound[index] = np.nan
                    odds.pip[index] = special.expit(log_odds)
                    odds.pip_se[index] = odds.pip[index] * special.expit(-log_odds) * error
                    break
                if part <= members and odds.log_odds_bound[index] > 0:
                    at_least = log_odds - special.ndtri(_CONFIDENCE) * error
                    odds.log_odds_bound[index] = max(odds.log_odds_bound[index], at_least)
        return odds

    def likeliest(self) -> tuple[Model, Floats]:
        """Return a stack of models that stands for the posterior, and their probabilities."""
        return self.models, self.shares / (self.chains[-1] + 1)

    def count(self, sets: Sets) -> Odds:
        """Return each set's odds by counting visits, with their error across the chains."""
        has_any = self._has_any(sets)
        visits = (self._by_chain(self.visits) @ has_any).toarray()
        shares = (self._by_chain(self.shares) @ has_any).toarray()
        pip = shares.mean(axis=0)
        pip_se = shares.std(axis=0, ddof=1) / math.sqrt(len(shares))

        # The control variate sharpens a count, but cannot stand in for one: where the exact
        # chains never went, it would pass off the surrogate's odds as exact.
        is_likely = visits.mean(axis=0) > 0.5
        rarer = np.where(is_likely, 1 - visits, visits).clip(0)
        n_draws = self.effective_draws
        is_counted = (rarer > 0.5 / n_draws).sum(axis=0) >= _FEWEST_CHAINS
        is_counted &= np.minimum(pip, 1 - pip) > pip_se
        counted = np.where(is_counted, pip, np.nan)
        most = special.gammaincinv(1 + n_draws * rarer.mean(axis=0), _CONFIDENCE) / n_draws
        bound = special.logit(np.minimum(most, 0.499)) * np.where(is_likely, -1, 1)
        return Odds(
            pip=pip.round(12).clip(0, 1),
            pip_se=np.where(is_counted, pip_se, np.maximum(pip_se, 1 / n_draws)),
            log_odds=special.logit(counted),
            log_odds_se=pip_se / (counted * (1 - counted)),
            log_odds_bound=np.where(is_counted, np.nan, bound),
        )

    def _has_any(self, sets: Sets) -> "sparse.csr_array[np.float64]":
        rows, places = np.nonzero(self.models != NOTHING)
        members = np.array([member for members in sets for member in members], np.int64)
        owners = np.repeat(np.arange(len(sets)), [len(members) for members in sets])
        width = max(self.models.max(), members.max(initial=0)) + 1
        holds = (np.ones(len(rows)), (rows, self.models[rows, places]))
        belongs = (np.ones(len(members)), (members, owners))
        counts = sparse.csr_array(holds, (len(self.models), width)) @ sparse.csr_array(
            belongs, (width, len(sets))
        )
        return counts.sign()

    def _by_chain(self, weights: Floats) -> "sparse.csr_array[np.float64]":
        return sparse.csr_array((weights, (self.chains, np.arange(len(weights)))))


Posterior: TypeAlias = Enumerated | Sampled
