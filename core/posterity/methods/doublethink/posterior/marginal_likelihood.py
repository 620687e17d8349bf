"""The total weight of all models, which counting visits cannot give.

If a set of known models holds a known share of the posterior, their weight over that share is the
total. Where no such set can be found, because the posterior is spread too thin, the most doubtful
variables are pinned a few at a time, and the shares of the pins are multiplied in (Chib 1995).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from posterity import progress
from posterity.arrays import Bools, Floats, Ints, read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    Model,
    Surrogate,
    Tuning,
    frequencies,
    holdings,
    model_keys,
    stack_models,
    unpadded,
)
from posterity.methods.doublethink.model.design import fit_seconds
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.posterior import budget, proposals
from posterity.methods.doublethink.posterior.chains import Met, Sampler, random_moves

_WALKERS = 8
_LENGTH = 256  # the models that a walker records to choose by, and then as many to count with
_MOST_LENGTHENING = 8
_MOVES_PER_REPORT = 2**18
_LEAST_KNOWN, _LEAST_PINNED = 0.2, 0.2  # shares of the posterior
_TARGET_ERROR = 0.08  # of a natural logarithm
_GOOD_SPREAD, _HOPELESS_SPREAD = 0.35, 1.0  # of the ratios of exact to surrogate weight
_BLIND, _MOST_UNSEEN = 2.0, 0.02  # an error in log weight, and the share of models with more
_MOST_RETUNINGS = 3
_THINNING = 8
_CHECKS = (6, 32)  # the fewest and most exact fits in one check of the surrogate, for each walker
_CHECK_SECONDS = 0.008
_MOST_CHECKS = 6


class Estimate(NamedTuple):
    """A logarithm, and its standard error."""

    value: float
    error: float

    def times(self, other: "Estimate", power: int = 1) -> "Estimate":
        """Return the estimate of a product, or a quotient, with something independent."""
        return Estimate(self.value + power * other.value, math.hypot(self.error, other.error))


def log_total_weight(
    fitter: Fitter,
    surrogate: Surrogate,
    tuned: Tuning,
    rng: np.random.Generator,
    allowed: float = math.inf,
) -> Estimate:
    """Return the log of the summed exact weights of all models.

    That is the surrogate's total, times the mean ratio of exact to surrogate weight over its draws.
    Where that ratio varies too much for its mean to be trusted, the surrogate is not used. The
    error is infinite if all this would take more work than is `allowed`.
    """
    try:
        return _log_total_weight(_OnSurrogate(fitter, surrogate, tuned, rng, _Meter(allowed)))
    except _OverBudgetError:
        return Estimate(0.0, math.inf)


def _log_total_weight(rough: "_OnSurrogate") -> Estimate:
    fitter, surrogate, tuned, rng = rough.fitter, rough.surrogate, rough.tuned, rough.rng
    far_apart = [proposals.spread_out_model(fitter, surrogate, rng, 3) for _ in range(_WALKERS)]
    paths = _paths(rough, far_apart, tuned.deck, _LENGTH // 2)
    rough = rough.attending_to(paths[:, _LENGTH // 4 :])
    starts = _ends(paths)

    affordable = _CHECK_SECONDS / _WALKERS / fit_seconds(fitter.design, len(starts[0]))
    is_exact = family_of(fitter.design).is_least_squares
    n_each = _CHECKS[0] if is_exact else int(np.clip(affordable, *_CHECKS))
    for retunings_left in range(_MOST_RETUNINGS, -1, -1):
        drawn = rough.draws(starts, n_each)
        # Its own draws cannot show what the surrogate overlooks. Exact moves away from them can.
        strays = rough.strays(drawn[:: 1 if affordable > n_each else 4], affordable / n_each)
        log_ratios = rough.errors(drawn)
        unseen = float(np.mean(rough.errors(strays) > np.median(log_ratios) + _BLIND))
        is_blind = unseen > _MOST_UNSEEN
        if (_spread(log_ratios) < _GOOD_SPREAD and not is_blind) or not retunings_left:
            break
        rough = rough.corrected_by(stack_models(drawn, strays))
    if is_blind or _spread(log_ratios) > _HOPELESS_SPREAD:
        exactly = _Exactly(fitter, surrogate, rough.tuned, rng, rough.meter)
        return _precise_total(exactly, _ends(_paths(exactly, starts, tuned.deck, _LENGTH // 4)))

    for _ in range(_MOST_CHECKS):
        if _spread(log_ratios) / math.sqrt(len(log_ratios)) < _TARGET_ERROR / 2:
            break
        log_ratios = np.append(log_ratios, rough.errors(rough.draws(starts, n_each)))
    mean = special.logsumexp(log_ratios) - math.log(len(log_ratios))
    # The ratios' spread leaves out the models that were overlooked, or too rare to be drawn.
    unseen += 0.0 if is_exact else 1 / len(log_ratios)
    error = math.hypot(_spread(log_ratios) / math.sqrt(len(log_ratios)), unseen)
    mean_ratio = Estimate(float(mean), error)
    return _precise_total(rough, starts).times(mean_ratio)


class _OverBudgetError(Exception):
    pass


@dataclass
class _Meter:
    allowed: float
    spent: float = 0.0

    def spend(self, work: float) -> None:
        self.spent += work
        if self.spent > self.allowed:
            raise _OverBudgetError
        progress.report(self.spent / self.allowed)


class _Walker(Protocol):
    @property
    def tuned(self) -> Tuning: ...

    def path(self, start: Model, deck: Model, length: int) -> Model:
        """Return the models that follow one, about a sweep apart."""

    def log_weights(self, stack: Model) -> Floats:
        """Return the weights by which a path visits models."""


@dataclass(frozen=True)
class _OnSurrogate:
    fitter: Fitter
    surrogate: Surrogate
    tuned: Tuning
    rng: np.random.Generator
    meter: _Meter

    def path(self, start: Model, deck: Model, length: int) -> Model:
        weighting, stride = self.fitter.weighting, _stride(self.tuned, deck)
        path = np.empty((length, weighting.largest), np.int16)
        for part in np.array_split(path, math.ceil(length * stride / _MOVES_PER_REPORT)):
            self.meter.spend(budget.seconds_of_walking(len(start), len(part) * stride))
            moves = read_only(deck), random_moves(self.rng, len(part) * stride)
            kernels.walk(self.surrogate, weighting, self.tuned.corrections, start, *moves, part)
            start = unpadded(part[-1])
        return stack_models(path)

    def log_weights(self, stack: Model) -> Floats:
        return proposals.weigh_roughly(self.fitter, self.surrogate, self.tuned.corrections, stack)

    def attending_to(self, paths: Model) -> "_OnSurrogate":
        """Return a walker whose moves suit the models that some paths met."""
        corrections = self.tuned.corrections
        pips = frequencies(_flat(paths), len(corrections))
        tuned = proposals.tuning_for(self.fitter, self.surrogate, corrections, pips, self.rng)
        return replace(self, tuned=tuned)

    def corrected_by(self, stack: Model) -> "_OnSurrogate":
        """Return a walker that has learned from the exact fits of some models."""
        exact = _fit_all(self.fitter, stack, self.meter)
        better = proposals.corrected(
            self.fitter, self.surrogate, self.tuned.corrections, stack, exact
        )
        return replace(self, tuned=self.tuned._replace(corrections=read_only(better)))

    def draws(self, starts: list[Model], n_each: int) -> Model:
        """Return nearly independent models."""
        paths = _paths(self, starts, self.tuned.deck, (n_each + 2) * _THINNING)
        return _flat(paths[:, 2 * _THINNING :: _THINNING])

    def strays(self, stack: Model, n_moves: float) -> Model:
        """Return where some exact moves lead from each of some models."""
        tuned = self.tuned._replace(stride=math.ceil(min(n_moves, 4 * self.tuned.stride)))
        exactly = _Exactly(self.fitter, self.surrogate, tuned, self.rng, self.meter)
        return stack_models(*(exactly.path(unpadded(row), tuned.deck, 1) for row in stack))

    def errors(self, stack: Model) -> Floats:
        """Return the logs of the ratios of exact to surrogate weight."""
        return _fit_all(self.fitter, stack, self.meter) - self.log_weights(stack)


@dataclass(frozen=True)
class _Exactly:
    fitter: Fitter
    surrogate: Surrogate
    tuned: Tuning
    rng: np.random.Generator
    meter: _Meter

    @cached_property
    def met(self) -> Met:
        return Met.nothing(len(self.tuned.corrections))

    def path(self, start: Model, deck: Model, length: int) -> Model:
        fit, path, stride = self.fitter.fit(start), [], _stride(self.tuned, deck)
        sampler = Sampler(self.fitter, self.surrogate, self.tuned._replace(deck=read_only(deck)))
        for _ in range(length):
            fit, work = sampler.move(fit, stride, self.rng, self.met, least_chance=1.0)
            self.meter.spend(work)
            path.append(fit.model)
        return stack_models(*path)

    def log_weights(self, stack: Model) -> Floats:
        return _fit_all(self.fitter, stack, self.meter)


def _precise_total(walker: _Walker, starts: list[Model]) -> Estimate:
    total = _total(walker, starts, _LENGTH)
    if total.error < _TARGET_ERROR:
        return total
    more = float(np.clip((total.error / _TARGET_ERROR) ** 2 - 1, 1, _MOST_LENGTHENING))
    longer = _total(walker, starts, int(_LENGTH * more))
    if math.isinf(total.error):
        return longer
    value = (total.value + more * longer.value) / (1 + more)
    return Estimate(value, math.hypot(total.error, more * longer.error) / (1 + more))


def _total(walker: _Walker, starts: list[Model], length: int) -> Estimate:
    """Each share is chosen by the first half of the paths, and counted in the second."""
    total, deck = Estimate(0.0, 0.0), walker.tuned.deck
    while True:
        paths = _paths(walker, starts, deck, 2 * length)
        early, late = _flat(paths[:, :length]), _flat(paths[:, length:])
        known = dict(zip(model_keys(early), early, strict=True))
        is_known = np.array([key in known for key in model_keys(late)])
        if is_known.mean() >= _LEAST_KNOWN or (deck == deck[0, 0]).all():
            weight = special.logsumexp(walker.log_weights(np.array(list(known.values()))))
            return total.times(Estimate(float(weight), 0.0)).times(_share(is_known), -1)

        pinned, states = _choose_pins(early, np.unique(deck).astype(np.int64))
        agrees = (holdings(_flat(paths), pinned) == states).all(axis=1).reshape(_WALKERS, -1)
        total = total.times(_share(agrees[:, length:]), -1)
        spare = _flat(paths)[agrees.ravel()][-1]
        starts = [
            unpadded(path[rows][-1] if rows.any() else spare)
            for path, rows in zip(paths, agrees, strict=True)
        ]
        is_pinned = np.isin(deck, pinned)
        deck = np.where(is_pinned, deck[:, :1], deck)[~is_pinned[:, 0]]


def _stride(tuned: Tuning, deck: Model) -> int:
    """Return the moves that make a sweep, with what pinning has left of a deck."""
    return math.ceil(tuned.stride * len(deck) / len(tuned.deck))


def _choose_pins(stack: Model, free: Ints) -> tuple[Ints, Bools]:
    """Return doubtful variables, and the states in which enough of some models hold them all."""
    holds = holdings(stack, free)
    order = np.argsort(np.abs(holds.mean(axis=0) - 0.5), kind="stable")
    agrees, states = np.ones(len(stack), bool), []
    for place in order[:-1]:  # one stays free, so that a move is left
        state = holds[agrees, place].mean() > 0.5
        agrees &= holds[:, place] == state
        if agrees.mean() < _LEAST_PINNED:
            break
        states.append(state)
    return free[order[: len(states)]], np.array(states)


def _share(hits: Bools) -> Estimate:
    """Return the log share of the walkers' models that are hits, with its error across walkers."""
    shares = hits.reshape(_WALKERS, -1).mean(axis=1)
    if not shares.any():
        return Estimate(0.0, math.inf)
    error = shares.std(ddof=1) / math.sqrt(_WALKERS)
    return Estimate(math.log(shares.mean()), float(error / shares.mean()))


def _spread(log_ratios: Floats) -> float:
    """Return the ratios' coefficient of variation."""
    if not np.isfinite(log_ratios.max()):
        return math.inf
    ratios = np.exp(log_ratios - log_ratios.max())
    return float(ratios.std(ddof=1) / ratios.mean())


def _fit_all(fitter: Fitter, stack: Model, meter: _Meter) -> Floats:
    log_weights = np.empty(len(stack))
    for index, row in enumerate(stack):
        fit = fitter.fit(unpadded(row))
        meter.spend(budget.seconds_of_passes(fitter.design, len(fit.model), fit.n_passes))
        log_weights[index] = fit.log_weight
    return log_weights


def _paths(walker: _Walker, starts: list[Model], deck: Model, length: int) -> Model:
    paths = (walker.path(start, deck, length) for start in starts)
    return stack_models(*paths).reshape(len(starts), length, -1)


def _flat(paths: Model) -> Model:
    return paths.reshape(-1, paths.shape[2])


def _ends(paths: Model) -> list[Model]:
    return [unpadded(path[-1]) for path in paths]
