"""Choosing the working set, and measuring what is left outside it.

Before sampling, each round screens all candidates against a good model of the working set so far,
and admits generously. After sampling they are screened against the posterior, which seldom finds
one that is not negligible. If it does, that is admitted and the sampling starts again.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from posterity import progress
from posterity.arrays import Arrays, Bools, Floats, Ints
from posterity.methods.doublethink.kernels.records import Design, Model, Weighting, unpadded
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import column_values, columns_of, count_variables
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import Fitter, weighting_of
from posterity.methods.doublethink.model.surrogate import (
    choose_centre,
    expand,
    profile_out_fixed,
    select_forwards,
)
from posterity.methods.doublethink.posterior.odds import Posterior
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.methods.doublethink.screening.scores import Misfit
from posterity.methods.doublethink.screening.working_set import Made, Pool, joined
from posterity.stages import Checkpoint

NEGLIGIBLE = 0.002
"""The probability that no candidate outside the working set should have."""

_ADMITTED = math.log(NEGLIGIBLE / 100)  # log odds
_MOST_AT_ONCE, _MOST_ROUNDS = 64, 12
_MOST_RIVALS, _LEAST_LIKENESS = 48, 0.02
_MOST_BYTES = 600e6
_MUCH_LESS = 0.9
_MODELS_AVERAGED = 32
_NONE = np.empty(0, np.int64)


@dataclass(frozen=True, kw_only=True)
class Screening:
    """What was screened, and what the score tests leave outside the working set."""

    n_pairs: int
    n_rare_flags: int
    screened_odds: float
    """The sum of their prior odds."""
    n_admitted: int
    sum_outside: float
    """Of the others' probabilities, which bounds the chance that any of them has an effect."""
    largest_outside: float


def first_state(info: DesignInfo) -> Arrays:
    """Return the search before any round, with the candidates that options have named."""
    named = [one.candidate for one in info.admitted]
    named += [candidate for group in info.groups for candidate in group.awaited]
    nothing_yet = {"pursued": _NONE, "n_rounds": np.array(0), "repeat_below": np.array(np.inf)}
    return {"tried": np.array(named, np.int64), **nothing_yet}


def advance(pool: Pool, state: Arrays) -> Checkpoint:
    """Run rounds until the good model gains nothing new. The last state's `tried` are admitted."""
    while True:
        with progress.in_one_piece():
            state, is_finished = _round(pool, state)
        progress.report(1 - 0.5 ** int(state["n_rounds"]))
        if is_finished or progress.checkpoint_is_due():
            return Checkpoint(state=state, finished=is_finished)


def screen_the_rest(
    pool: Pool, tried: Ints, fitter: Fitter, posterior: Posterior
) -> tuple[Screening, Ints]:
    """Return what is outside a posterior's working set, and if that is too much, what to admit."""
    log_odds = _log_odds(pool, _mean_misfit(fitter, posterior), tried)
    # Only its column shows that a candidate can be no variable, and so is no reason to start again.
    suspects = _best(log_odds, math.log(NEGLIGIBLE), _MOST_AT_ONCE)
    possible = [one.admitted.candidate for one in pool.make(suspects)]
    log_odds[suspects[~np.isin(suspects, possible)]] = -np.inf
    chances, info = special.expit(log_odds), pool.table.info
    remainder = Screening(
        n_pairs=info.screened.n_pairs,
        n_rare_flags=info.screened.n_flags,
        screened_odds=info.screened.total_odds,
        n_admitted=len(info.admitted),
        sum_outside=float(chances.sum()),
        largest_outside=float(chances.max()),
    )
    if remainder.largest_outside <= NEGLIGIBLE:
        return remainder, _NONE
    more = _best(log_odds, _ADMITTED, _MOST_AT_ONCE)
    likely = pool.make(more[chances[more] > 0.5])[:_MOST_RIVALS]
    rivals = [_rivals(pool, one.values, among_pairs=_is_pair(one)) for one in likely]
    return remainder, _with_room(pool, tried, [more, *rivals])[len(tried) :]


def _round(pool: Pool, state: Arrays) -> tuple[Arrays, bool]:
    """Screen against a good model, and admit the rivals of what has newly joined it."""
    design, info, tried = pool.table.design, pool.table.info, state["tried"]
    n_before = len(tried)
    if "held" not in state:
        held = _good_model(design, weighting_of(info.prior, design, info.prior_odds))[0]
        columns = (column_values(design, design.n_fixed + one) for one in held.tolist())
        rivals = [
            _rivals(pool, values[: design.n_rows], among_pairs=bool(info.factors_of(variable)))
            for variable, values in zip(held.tolist(), columns, strict=True)
        ]
        state, tried = {**state, "held": held}, _with_room(pool, tried, rivals)

    # The table's other variables have had their chance, and to copy them all would be dear.
    made, held = pool.make(tried), state["held"]
    narrow = joined(design, columns_of(design, held), made, _NONE)
    odds = np.append(info.prior_odds[held], [one.admitted.prior_odds for one in made])
    model, coefficients = _good_model(narrow, weighting_of(info.prior, narrow, odds))
    members = [made[variable - len(held)] for variable in model if variable >= len(held)]
    new = [one for one in members if one.admitted.candidate not in state["pursued"]]
    if state["n_rounds"] and not new:
        return state, True

    rivals = [_rivals(pool, one.values, among_pairs=_is_pair(one)) for one in new]
    tried = _with_room(pool, tried, rivals)
    misfit = Misfit.of(narrow, columns_of(narrow, model), coefficients)
    # A screen is worth repeating if it turned some away, or if much less is now left to explain.
    if (squares := misfit.variances.sum()) < state["repeat_below"]:
        best = _best(_log_odds(pool, misfit, tried), _ADMITTED, _MOST_AT_ONCE)
        repeat_below = np.inf if len(best) == _MOST_AT_ONCE else _MUCH_LESS * squares
        tried = _with_room(pool, tried, [best])
        state = {**state, "repeat_below": np.array(repeat_below)}
    n_rounds = int(state["n_rounds"]) + 1
    pursued = np.array([*state["pursued"], *(one.admitted.candidate for one in new)], np.int64)
    is_finished = len(tried) == n_before or n_rounds == _MOST_ROUNDS
    now: Arrays = {"tried": tried, "pursued": pursued, "n_rounds": np.array(n_rounds)}
    return {**state, **now}, is_finished


def _log_odds(pool: Pool, misfit: Misfit, tried: Ints) -> Floats:
    """Return each candidate's log odds beside a model, or minus infinity if it has been tried."""
    info, design = pool.table.info, pool.table.design
    weighting = weighting_of(info.prior, design, np.ones(count_variables(design)))
    penalty, screened, parts = weighting.per_variable[0], info.screened, []
    for part, odds in ((pool.flags, screened.flag_odds), (pool.pairs, screened.pair_odds)):
        if odds:
            parts.append(math.log(odds) + penalty + weighting.shrinkage * part.gains(misfit))
    log_odds: Floats = np.nan_to_num(np.concatenate(parts), nan=-np.inf, copy=False)
    log_odds[tried] = -np.inf
    return log_odds


def _rivals(pool: Pool, values: Floats | Bools, *, among_pairs: bool) -> Ints:
    """Return the candidates most like a variable, which would gain little beside it.

    They could take its place, so its odds and its confirmation test both need them.
    """
    centred = values - values.mean()
    centred /= np.linalg.norm(centred)
    parts = [pool.flags.likeness(centred), *([pool.pairs.likeness(centred)] if among_pairs else [])]
    return _best(np.concatenate(parts), _LEAST_LIKENESS, _MOST_RIVALS)


def _is_pair(made: Made) -> bool:
    return bool(made.admitted.factors)


def _best(scores: Floats, least: float, most: int) -> Ints:
    above = np.flatnonzero(scores > least)
    return above[np.argsort(-scores[above], kind="stable")[:most]]


def _with_room(pool: Pool, tried: Ints, more: Sequence[Iterable[int]]) -> Ints:
    """Return the candidates so far and then others, for as long as their columns fit in memory."""
    wanted = dict.fromkeys([*tried.tolist(), *(int(one) for some in more for one in some)])
    numbers = np.array(list(wanted), np.int64)
    is_dense = numbers >= pool.n_flags
    fits = ~is_dense | (is_dense.cumsum() * 8 * pool.table.whole.n_rows <= _MOST_BYTES)
    fits[: len(tried)] = True
    return np.asarray(numbers[fits][: max(pool.room, len(tried))])


def _good_model(design: Design, weighting: Weighting) -> tuple[Model, Floats]:
    """Return a model from forward selection, and its columns' coefficients."""
    centre = choose_centre(design, weighting)
    model = centre["centre_model"]
    if not family_of(design).is_least_squares:
        return model, centre["centre_coefficients"][columns_of(design, model)]
    expansion = expand(design, centre, gram.products(design, centre["centre_weights"]))
    surrogate = profile_out_fixed(design, expansion)
    largest = min(weighting.largest, design.n_rows // 4)
    model = np.sort(select_forwards(surrogate, -weighting.per_variable, model, largest)[0])
    columns = columns_of(design, model)
    information = expansion.information[np.ix_(columns, columns)]
    return model, np.linalg.solve(information, expansion.target[columns]).astype(float)


def _mean_misfit(fitter: Fitter, posterior: Posterior) -> Misfit:
    """Return what models leave on average, over a few that are spread evenly in the posterior."""
    stack, probabilities = posterior.likeliest()
    ladder = probabilities.clip(0).cumsum()
    rungs = (np.arange(_MODELS_AVERAGED) + 0.5) / _MODELS_AVERAGED * ladder[-1]
    fits = [fitter.fit(unpadded(row)) for row in stack[ladder.searchsorted(rungs)]]
    fits = [fit for fit in fits if math.isfinite(fit.log_weight)]
    design, means = fitter.design, np.zeros(len(fitter.design.slots))
    for fit in fits:
        means[columns_of(design, fit.model)] += np.append(fit.fixed_estimates, fit.estimates)
    columns = np.flatnonzero(means)
    return Misfit.of(design, columns, means[columns] / len(fits))
