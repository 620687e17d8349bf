"""The sampler's rounds: a warm-up that tunes it, then draws until the chains have converged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from posterity.arrays import Arrays, Floats
from posterity.methods.doublethink.kernels.records import Draws, Model, Surrogate, Tuning, pack
from posterity.methods.doublethink.model.design import count_variables
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.surrogate import profile_out_fixed
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import budget, chains, proposals
from posterity.methods.doublethink.posterior.convergence import Diagnostics
from posterity.methods.doublethink.posterior.odds import Sampled
from posterity.stages import Fork

N_CHAINS = 16

_MOST_WARM_UPS = 2
_WARM_UP = (24, 64)  # the fewest and most draws for each chain
_FIRST_ROUND = (96, 256)
_FIRST_ROUND_SECONDS = 0.08  # for each chain: where draws are cheap, more bound odds better
_ROUGH = (4, 8, 32)  # chains, and the draws of each in the warm-up and after it
_GROWTH = (1.25, 8.0)
BEGUN, _WARM, _FIRST_SAMPLED, SAMPLED = 0.2, 0.3, 0.55, 0.7  # of the progress bar
_LEAST_ADVANCE = 0.25  # of what is left of that, in one round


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
        size = float(np.mean([*map(len, starts)]))
        each = budget.seconds_of_draw(self.fitter.design, size, chains.PATH_LENGTH * first.stride)
        return replace(self._warm_up(0, first, starts, each), keep={})

    def carry_on(self, draws: Draws, tuned: Tuning) -> Fork:
        """Return a round for the chains of an earlier run, whether or not they had converged."""
        n_draws = draws.chances.shape[1]
        role = {"tuning": np.array(0), "n_inherited": np.array(n_draws)}
        states = [{**state, **role} for state in chains.scatter(draws)]
        surrogate = profile_out_fixed(self.fitter.design, self.fitter.expansion)
        keep = {**pack("surrogate", surrogate), **pack("tuning0", tuned)}
        # What a draw costs is not stored, so this round is the shortest, and measures it.
        n_more = min(_whole_batches(n_draws * (_GROWTH[0] - 1)), self._most)
        return replace(_round(states, n_more, "Sampling models", _WARM, _FIRST_SAMPLED), keep=keep)

    def after_warm_up(self, sampler: chains.Sampler, states: Sequence[Arrays]) -> Fork:
        """Return the first round that counts, or another warm-up if the surrogate proved poor."""
        edition = int(states[0]["tuning"]) + 1
        rng = np.random.default_rng([self.options.seed, edition])
        tuned = proposals.retune(self.fitter, sampler.surrogate, sampler.tuning, states, rng)
        starts = [state["model"] for state in states]
        rises = tuned.stride / sampler.tuning.stride, tuned.exact_moves / sampler.tuning.exact_moves
        each = float(_work_of_a_draw(states) @ np.sqrt(rises))
        if proposals.acceptance(states) < proposals.GOOD_ACCEPTANCE and edition < _MOST_WARM_UPS:
            return self._warm_up(edition, tuned, starts, each)
        n_draws = min(_affordable(each, _FIRST_ROUND), self._most)
        states = _new_chains(self.fitter, self.options.seed, edition, starts, n_draws, 0)
        fork = _round(states, n_draws, "Sampling models", _WARM, _FIRST_SAMPLED)
        return replace(fork, keep=pack(f"tuning{edition}", tuned))

    def more(self, states: Sequence[Arrays], diagnostics: Diagnostics) -> Fork | None:
        """Return another round, unless the chains have converged or have spent what they may."""
        n_draws = len(states[0]["chances"])
        size = float(np.mean([len(state["model"]) for state in states]))
        allowed = budget.for_chains(self.fitter.design, size, self.options) / N_CHAINS
        most = int(min(allowed / _work_of_a_draw(states).sum(), self._most))
        n_left = most // chains.BATCH * chains.BATCH - n_draws + int(states[0]["n_inherited"])
        if n_left <= 0 or not diagnostics.complaints():
            return None
        growth = np.clip(1.2 * diagnostics.shortfall, *_GROWTH)
        n_more = min(_whole_batches(n_draws * (growth - 1)), n_left)
        begun = float(states[0]["progress"])
        end = begun + (SAMPLED - begun) * max(n_more / n_left, _LEAST_ADVANCE) * 0.9
        activity = f"Sampling models (standard error {diagnostics.max_pip_se:.2g} so far)"
        return _round(states, n_more, activity, begun, end)

    @property
    def _most(self) -> int:
        """The most draws that this run may add to each chain."""
        n_draws = self.options.max_draws or budget.MOST_DRAWS
        return n_draws // (N_CHAINS * chains.BATCH) * chains.BATCH

    def _warm_up(self, edition: int, tuned: Tuning, starts: list[Model], each: float) -> Fork:
        n_draws, middle = _affordable(each, _WARM_UP), (BEGUN + _WARM) / 2
        return Fork(
            stage="warm up",
            activity="Warming up the chains",
            units=_new_chains(
                self.fitter, self.options.seed, edition, starts, n_draws, n_draws // 4
            ),
            keep=pack(f"tuning{edition}", tuned),
            span=(middle, _WARM) if edition else (BEGUN, middle),
        )


def _round(states: Sequence[Arrays], n_more: int, activity: str, begun: float, end: float) -> Fork:
    n_draws, reached = len(states[0]["chances"]) + n_more, {"progress": np.array(end)}
    units = [{**chains.asked_for(state, n_draws), **reached} for state in states]
    return Fork(stage="sample", activity=activity, units=units, span=(begun, end))


def _work_of_a_draw(states: Sequence[Arrays]) -> Floats:
    """Return the means in this run so far: for the walk, and for the exact moves."""
    n_draws = len(states[0]["chances"]) - int(states[0]["n_inherited"])
    return np.asarray(np.mean([state["work"] for state in states], axis=0) / n_draws)


def _affordable(seconds_each: float, limits: tuple[int, int]) -> int:
    seconds = _FIRST_ROUND_SECONDS * limits[0] / _FIRST_ROUND[0]
    return _whole_batches(np.clip(seconds / seconds_each, *limits))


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
    role = {"tuning": edition, "n_greedy": n_greedy, "n_inherited": 0}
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
