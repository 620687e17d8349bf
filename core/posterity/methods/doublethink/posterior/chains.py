"""One Markov chain over models, whose target is the exact posterior.

A draw walks a long way on the surrogate, fits the end point exactly, and accepts it with the
probability that corrects for the surrogate's error. Beside the chain runs its *shadow*, which takes
every walk and so samples the surrogate. They share their random numbers, and are nearly always at
the same model. The shadow's whole path, less its end points, has mean zero whatever the surrogate,
and adding that to the chain's draws cancels most of their noise.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterity import progress
from posterity.arrays import Arrays, Floats
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    NOTHING,
    Draws,
    Model,
    Surrogate,
    Tuning,
    Words,
    frozen,
    model_keys,
    pack,
    stack_models,
    unpadded,
)
from posterity.methods.doublethink.model import effects
from posterity.methods.doublethink.model.fits import Fit, Fitter
from posterity.methods.doublethink.posterior import budget
from posterity.stages import Checkpoint

PATH_LENGTH = 16
"""The models recorded along one walk."""
BATCH = 8
"""The draws that share a random generator. A chain checkpoints only between batches."""

_Weighted: TypeAlias = tuple[Fit, Floats, float]
"""A fit, its variances, and how much it counts."""

_STACKS = ("models", "proposals")
_MOST_MET = 2**15
_DRAWS_PER_VARIANCE, _WEIGHT_OF_ROUGH = 16, 1e-4
_LEAST_CHANCE = 0.03  # that an exact move is tried, whatever the surrogate says of it


class Met(NamedTuple):
    """The keys and log weights of models that one chain's exact moves have met."""

    keys: Words
    log_weights: Floats

    @classmethod
    def nothing(cls, n_variables: int) -> "Met":
        n_places = min(_MOST_MET, 4 << n_variables)
        return cls(np.zeros(n_places, np.uint64), np.zeros(n_places))


def first_state(seed: Sequence[int], model: Model, n_variables: int) -> dict[str, NDArray[Any]]:
    """Return a chain that stands at a model, and has been asked for no draws yet."""
    return {
        "seed": np.array(seed),
        "model": model,
        "shadow": model,
        "round": np.array([0, 0]),  # the draws that it had before this round, and will have after
        "n_greedy": np.array(0),  # in its first draws it takes any better model, to warm up fast
        "work": np.zeros(2),  # on walks and their ends, and on exact moves
        **pack("met", Met.nothing(n_variables)),
        "moments": np.zeros((effects.N_MOMENTS, n_variables)),
        # One row for each draw: where it ended, what its walk proposed, and how that went.
        "models": np.empty((0, 1), np.int16),
        "log_weights": np.empty(0),
        "proposals": np.empty((0, 1), np.int16),
        "proposal_log_weights": np.empty(0),
        "chances": np.empty(0),
        # One row for each model met.
        "tally_models": np.empty((0, 1), np.int16),
        "tally_visits": np.empty(0),
        "tally_controls": np.empty(0),
    }


def random_moves(rng: np.random.Generator, count: int) -> Words:
    """Return random words, from each of which a kernel deals a move."""
    return rng.bit_generator.random_raw(count)


def asked_for(state: Arrays, n_draws: int) -> Arrays:
    """Return a chain that will carry on until it has so many draws."""
    return {**state, "round": np.array([len(state["chances"]), n_draws])}


def gather(states: Sequence[Arrays]) -> Draws:
    """Return chains of equal length as one record."""

    def stacked(name: str) -> Model:
        return stack_models(*(state[name] for state in states))

    draws = Draws(
        seeds=np.array([state["seed"] for state in states]),
        shadows=stacked("shadow"),
        moments=np.array([state["moments"] for state in states]),
        models=stacked("models").reshape(len(states), len(states[0]["chances"]), -1),
        log_weights=np.array([state["log_weights"] for state in states]),
        chances=np.array([state["chances"] for state in states]),
        tally_chains=np.repeat(range(len(states)), [len(one["tally_visits"]) for one in states]),
        tally_models=stacked("tally_models"),
        tally_visits=np.concatenate([state["tally_visits"] for state in states]),
        tally_controls=np.concatenate([state["tally_controls"] for state in states]),
    )
    return frozen(draws)


def scatter(draws: Draws) -> list[Arrays]:
    """Undo `gather`, as far as a chain that is past its warm-up needs."""
    states: list[Arrays] = []
    for chain, seed in enumerate(draws.seeds):
        state = first_state(seed, unpadded(draws.models[chain, -1]), draws.moments.shape[2])
        state["shadow"] = unpadded(draws.shadows[chain])
        for name in ("moments", "models", "log_weights", "chances"):
            state[name] = getattr(draws, name)[chain]
        for name in ("tally_models", "tally_visits", "tally_controls"):
            state[name] = getattr(draws, name)[draws.tally_chains == chain]
        states.append(state)
    return states


@dataclass(frozen=True)
class Sampler:
    """What all chains share."""

    fitter: Fitter
    surrogate: Surrogate
    tuning: Tuning

    def advance(self, state: Arrays) -> Checkpoint:
        """Carry a chain on, until it has its draws or a checkpoint is due."""
        chain = _Chain(self, state)
        before, goal = map(int, state["round"])
        done = len(state["chances"])
        while done < goal:
            rng = np.random.default_rng([*state["seed"], done])
            for _ in range(BATCH):
                chain.draw(rng, is_greedy=done < int(state["n_greedy"]))
                if not state["n_greedy"]:
                    chain.take_variances(is_due=not (done + 1) % _DRAWS_PER_VARIANCE)
                done += 1
            chain.add_moments()
            progress.report((done - before) / (goal - before))
            if progress.checkpoint_is_due():
                break
        return Checkpoint(state=chain.state(), finished=done >= goal)

    def walk(self, model: Model, moves: Words) -> tuple[Model, float]:
        """Return a walk's path, and how far the surrogate's log weight rose along it."""
        weighting, tuning = self.fitter.weighting, self.tuning
        path = np.empty((PATH_LENGTH, weighting.largest), np.int16)
        rise = kernels.walk(
            self.surrogate, weighting, tuning.corrections, model, tuning.deck, moves, path
        )
        return path, rise

    def move(
        self,
        start: Fit,
        n_moves: int,
        rng: np.random.Generator,
        met: Met,
        least_chance: float = _LEAST_CHANCE,
    ) -> tuple[Fit, float]:
        """Return where some exact moves lead, and the work that they took."""
        fitter = self.fitter
        exact = fitter.design, fitter.expansion, fitter.weighting, fitter.precision
        rough = self.surrogate, self.tuning.corrections, least_chance
        moves = self.tuning.deck, random_moves(rng, 2 * n_moves)
        end, n_passes = kernels.move_exactly(
            *exact, *rough, start.model, start.log_weight, *moves, *met
        )
        size = (len(start.model) + len(end)) / 2
        work = budget.seconds_of_exact_moves(fitter.design, size, n_moves, n_passes)
        return fitter.fit(end), work


class _Chain:
    """A chain between two checkpoints."""

    def __init__(self, sampler: Sampler, state: Arrays) -> None:
        self._sampler, self._fitter, self._before = sampler, sampler.fitter, state
        self._current = sampler.fitter.fit(state["model"])
        self._shadow = np.array(state["shadow"])
        self._moments = np.array(state["moments"])
        self._estimated: list[_Weighted] = []
        self._varied: list[_Weighted] = []
        self._work = np.array(state["work"])
        self._met = Met(np.array(state["met_keys"]), np.array(state["met_log_weights"]))
        self._rows: dict[str, list[Any]] = defaultdict(list)
        self._tally: dict[bytes, list[float]] = defaultdict(lambda: [0.0, 0.0])
        sums = np.column_stack([state["tally_visits"], state["tally_controls"]]).tolist()
        self._tally.update(zip(model_keys(state["tally_models"]), sums, strict=True))

    def draw(self, rng: np.random.Generator, *, is_greedy: bool) -> None:
        sampler, tuning = self._sampler, self._sampler.tuning
        if n_moves := rng.poisson(tuning.exact_moves):
            self._current, work = sampler.move(self._current, n_moves, rng, self._met)
            self._work[1] += work

        start = self._current
        moves = random_moves(rng, PATH_LENGTH * tuning.stride)
        path, surrogate_rise = sampler.walk(start.model, moves)
        proposal = self._fitter.fit(unpadded(path[-1]))
        size = len(proposal.model)
        self._work[0] += budget.seconds_of_draw(
            self._fitter.design, size, len(moves), proposal.n_passes
        )
        rise = proposal.log_weight - start.log_weight
        error = rise - surrogate_rise  # not finite only on the very edge of collinearity
        chance = math.exp(min(error, 0.0)) if math.isfinite(error) else 0.0
        if rng.random() < chance or (is_greedy and rise > 0):
            self._current = proposal

        # Both ends count, each by its chance, which takes the noise of that coin out.
        self._visit(start, 1 - chance)
        self._visit(proposal, chance)
        if tuning.has_shadow:
            if self._shadow.tobytes() != start.model.tobytes():
                path, _ = sampler.walk(self._shadow, moves)
                self._work[0] += budget.seconds_of_walking(size, len(moves))
            self._shadow = unpadded(path[-1])
            for key in model_keys(path):
                self._tally[key][1] += 1 / PATH_LENGTH
            self._tally[self._shadow.tobytes()][1] -= 1

        self._rows["models"].append(self._current.model)
        self._rows["log_weights"].append(self._current.log_weight)
        self._rows["chances"].append(chance)
        if self._before["n_greedy"]:  # a warm-up, from which the tuning learns
            self._rows["proposals"].append(proposal.model)
            self._rows["proposal_log_weights"].append(proposal.log_weight)

    def take_variances(self, *, is_due: bool) -> None:
        """Where exact ones are dear, take them now and then. Rough ones serve till then."""
        fit, fitter = self._current, self._fitter
        if is_due or fitter.precision.has_variances:
            self._varied.append((fit, fitter.variances(fit), 1.0))
        else:
            self._varied.append((fit, fit.variances, _WEIGHT_OF_ROUGH))

    def add_moments(self) -> None:
        """Add those of the fits that have been met since it last did."""
        parts = (effects.OF_ESTIMATES, self._estimated), (effects.OF_VARIANCES, self._varied)
        for part, met in parts:
            if met:
                fits, variances, weights = zip(*met, strict=True)
                estimates = np.concatenate([fit.estimates for fit in fits])
                shrinkage = self._fitter.weighting.shrinkage
                terms = effects.moments(estimates, np.concatenate(variances), shrinkage)[part]
                terms *= np.repeat(weights, [len(fit.model) for fit in fits])
                variables = np.concatenate([fit.model for fit in fits])
                np.add.at(self._moments[part].T, variables, terms.T)
                met.clear()

    def state(self) -> Arrays:
        state = dict(self._before)
        for name, rows in self._rows.items():
            is_stack = name in _STACKS
            state[name] = (
                stack_models(state[name], *rows) if is_stack else np.append(state[name], rows)
            )
        visits, controls = np.array(list(self._tally.values())).T
        return state | {
            "model": self._current.model,
            "shadow": self._shadow,
            "work": self._work,
            **pack("met", self._met),
            "moments": self._moments,
            "tally_models": _stack_of(list(self._tally)),
            "tally_visits": visits.copy(),
            "tally_controls": controls.copy(),
        }

    def _visit(self, fit: Fit, weight: float) -> None:
        if weight > 0:
            self._tally[fit.model.tobytes()][0] += weight
            self._estimated.append((fit, fit.variances, weight))


def _stack_of(keys: list[bytes]) -> Model:
    padding = np.int16(NOTHING).tobytes()
    width = max(*map(len, keys), len(padding))
    whole = b"".join(key + padding * ((width - len(key)) // len(padding)) for key in keys)
    return np.frombuffer(whole, np.int16).reshape(len(keys), -1)
