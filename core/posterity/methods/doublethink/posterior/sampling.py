"""The sampler's rounds: a warm-up that tunes it, then draws until the chains have converged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posterity.arrays import Arrays
from posterity.methods.doublethink.kernels.records import Draws, Model, Surrogate, Tuning, pack
from posterity.methods.doublethink.model.design import count_variables
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.surrogate import profile_out_fixed
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import chains, proposals
from posterity.methods.doublethink.posterior.convergence import Diagnostics, diagnose
from posterity.methods.doublethink.posterior.odds import Sampled
from posterity.stages import Fork

N_CHAINS = 16

_MOST_WARM_UPS = 2
_WARM_UP = (24, 64)  # the fewest and most draws for each chain
_FIRST_ROUND = (96, 256)
_FIRST_ROUND_SECONDS = 0.1  # for each chain: where draws are cheap, more of them bound odds better
_ROUGH = (4, 8, 32)  # chains, and the draws of each in the warm-up and after it
_GROWTH = (1.25, 8.0)
BEGUN, _WARM, SAMPLED = 0.2, 0.3, 0.7  # of the progress bar


@dataclass(frozen=True)
class Rounds:
    """Decides what the chains do next. A chain's state names the tuning that it runs on."""

    fitter: Fitter
    options: Options

    def tune(self, centre: Model) -> Arrays:
        """Return the surrogate and its first tuning, to be kept."""
        surrogate = profile_out_fixed(self.fitter.design, self.fitter.expansion)
        rng = np.random.default_rng([self.options.seed, 0])
        first = proposals.first_tuning(self.fitter, surrogate, centre, rng)
        return {**pack("surrogate", surrogate), **pack("tuning0", first._replace(has_shadow=False))}

    def begin(self, surrogate: Surrogate, first: Tuning, typical_size: int) -> Fork:
        """Return the warm-up, whose chains start far apart."""
        rng = np.random.default_rng([self.options.seed, 0, 0, 1])
        starts = [
            proposals.spread_out_model(self.fitter, surrogate, rng, typical_size)
            for _ in range(N_CHAINS)
        ]
        return replace(self._warm_up(0, first, starts), keep={})

    def carry_on(self, draws: Draws, tuned: Tuning) -> Fork:
        """Return a round for the chains of an earlier run, whether or not they had converged."""
        role = {"tuning": np.array(0), "n_rounds": np.array(0)}
        role["n_inherited"] = np.array(draws.chances.shape[1])
        states = [{**state, **role} for state in chains.scatter(draws)]
        surrogate = profile_out_fixed(self.fitter.design, self.fitter.expansion)
        keep = {**pack("surrogate", surrogate), **pack("tuning0", tuned)}
        return replace(self._round(states, diagnose(draws, self.options.target_se)), keep=keep)

    def after_warm_up(self, sampler: chains.Sampler, states: Sequence[Arrays]) -> Fork:
        """Return the first round that counts, or another warm-up if the surrogate proved poor."""
        edition = int(states[0]["tuning"]) + 1
        rng = np.random.default_rng([self.options.seed, edition])
        tuned = proposals.retune(self.fitter, sampler.surrogate, sampler.tuning, states, rng)
        starts = [state["model"] for state in states]
        if not tuned.has_shadow and edition < _MOST_WARM_UPS:
            return self._warm_up(edition, tuned, starts)
        n_draws = min(_whole_batches(self._affordable(tuned, starts, _FIRST_ROUND)), self._most)
        return Fork(
            stage="sample",
            activity="Sampling models",
            units=_new_chains(self.fitter, self.options.seed, edition, starts, n_draws, 0),
            keep=pack(f"tuning{edition}", tuned),
            span=(_WARM, self._progress_at(1)),
        )

    def more(self, states: Sequence[Arrays], diagnostics: Diagnostics) -> Fork | None:
        """Return another round, unless the chains have converged or may have no more draws."""
        has_room = len(states[0]["chances"]) < states[0]["n_inherited"] + self._most
        return self._round(states, diagnostics) if has_room and diagnostics.complaints() else None

    @property
    def _most(self) -> int:
        """The most draws that this run may add to each chain."""
        return self.options.max_draws // (N_CHAINS * chains.BATCH) * chains.BATCH

    def _round(self, states: Sequence[Arrays], diagnostics: Diagnostics) -> Fork:
        wanted = len(states[0]["chances"]) * np.clip(1.2 * diagnostics.shortfall, *_GROWTH)
        n_draws = min(_whole_batches(wanted), int(states[0]["n_inherited"]) + self._most)
        n_rounds = int(states[0]["n_rounds"])
        counted = {"n_rounds": np.array(n_rounds + 1)}
        return Fork(
            stage="sample",
            activity=f"Sampling models (standard error {diagnostics.max_pip_se:.2g} so far)",
            units=[{**chains.asked_for(state, n_draws), **counted} for state in states],
            span=(self._progress_at(n_rounds), self._progress_at(n_rounds + 1)),
        )

    def _warm_up(self, edition: int, tuned: Tuning, starts: list[Model]) -> Fork:
        n_draws = _whole_batches(self._affordable(tuned, starts, _WARM_UP))
        return Fork(
            stage="warm up",
            activity="Warming up the chains",
            units=_new_chains(
                self.fitter, self.options.seed, edition, starts, n_draws, n_draws // 4
            ),
            keep=pack(f"tuning{edition}", tuned),
            span=(_WARM if edition else BEGUN, _WARM),
        )

    def _affordable(self, tuned: Tuning, starts: list[Model], limits: tuple[int, int]) -> float:
        seconds = proposals.draw_seconds(self.fitter, tuned, float(np.mean([*map(len, starts)])))
        budget = _FIRST_ROUND_SECONDS * limits[0] / _FIRST_ROUND[0]
        return float(np.clip(budget / seconds, *limits))

    @staticmethod
    def _progress_at(n_rounds: int) -> float:
        # How many rounds there will be is unknown, so each takes most of what is left.
        return SAMPLED - (SAMPLED - _WARM) / 4.0**n_rounds


def rough_posterior(fitter: Fitter, centre: Model, seed: int) -> Sampled:
    """Return the posterior of a few short chains, in this thread and with no test of convergence.

    That is for simulations, which need many posteriors and average over their errors.
    """
    surrogate = profile_out_fixed(fitter.design, fitter.expansion)
    rng = np.random.default_rng([seed, 0])
    first = proposals.first_tuning(fitter, surrogate, centre, rng)
    n_chains, n_warm_up, n_draws = _ROUGH

    def run(edition: int, tuned: Tuning, starts: list[Model], *lengths: int) -> list[Arrays]:
        sampler = chains.Sampler(fitter, surrogate, tuned)
        states = _new_chains(fitter, seed, edition, starts, *lengths)
        return [sampler.advance(state).state for state in states]

    warm = run(0, first._replace(has_shadow=False), [centre] * n_chains, n_warm_up, 1)
    tuned = proposals.retune(fitter, surrogate, first, warm, rng)
    states = run(1, tuned, [state["model"] for state in warm], n_draws, 0)
    return Sampled.of(chains.gather(states), n_chains * n_draws / 2)


def _new_chains(
    fitter: Fitter, seed: int, edition: int, starts: list[Model], n_draws: int, n_greedy: int
) -> list[Arrays]:
    n_variables = count_variables(fitter.design)
    role = {"tuning": edition, "n_greedy": n_greedy, "n_rounds": 1, "n_inherited": 0}
    return [
        chains.asked_for(
            chains.first_state((seed, edition, index + 1), start, n_variables)
            | {name: np.array(value) for name, value in role.items()},
            n_draws,
        )
        for index, start in enumerate(starts)
    ]


def _whole_batches(n_draws: float) -> int:
    return math.ceil(n_draws / chains.BATCH) * chains.BATCH
