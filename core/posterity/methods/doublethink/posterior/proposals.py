"""Fitting the sampler's moves to the problem, before any draw that counts."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from posterity.arrays import Arrays, Floats, read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    NOTHING,
    Model,
    Surrogate,
    Tuning,
    frequencies,
    frozen,
    holdings,
    stack_models,
)
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.surrogate import (
    explained_by,
    explained_with_each,
    gains_of_joining,
)
from posterity.methods.doublethink.posterior import budget
from posterity.methods.doublethink.posterior.chains import PATH_LENGTH

GOOD_ACCEPTANCE = 0.8

_POOR_ACCEPTANCE, _HOPED_ACCEPTANCE = 0.5, 0.9
_MOST_PROBES, _FEW_PROBES = 128, 16
_INHERITABLE = (-3.0, 3.0)  # a larger correction may belong to one model alone
_DECISIVE, _NEGLIGIBLE = 10.0, 6.0  # log odds
_CARDS_PER_VARIABLE, _MOST_CARDS = 128, 2**15
_NEIGHBOURS, _ROWS_AT_ONCE = 8, 32
_ENDS_LOOKED_AT, _SELDOM = 4, 0.01
_BY_LUCK = 5  # changes, so that a few draws cannot make a variable seem sticky
_PASSES_PER_MOVE = 0.5  # until a warm-up has counted them
_MOST_EXACT_WORK, _FEWEST_EXACT_MOVES = 4.0, 0.25  # for the work of the rest of a draw, and in one


class _Measured(NamedTuple):
    """What a warm-up showed."""

    acceptance: float
    work_of_a_move: float
    """Of an exact one."""
    stride_to_forget: float


def first_tuning(
    fitter: Fitter,
    surrogate: Surrogate,
    centre: Model,
    rng: np.random.Generator,
    inherited: Floats | None = None,
) -> Tuning:
    """Return a tuning from exact fits of the models that are one move away from the centre.

    The expansion can be wrong by many log units for a rare flag, so each variable of the centre
    is removed, and each promising outsider is tried where it does best: added, or swapped in.
    Few outsiders are tried if there are corrections to inherit from a similar expansion.
    """
    weighting, n_variables = fitter.weighting, len(surrogate.score)
    if family_of(fitter.design).is_least_squares:  # whose surrogate is exact
        pips = _chances_to_join(fitter, surrogate, centre).clip(0, 0.9)
        return tuning_for(fitter, surrogate, np.zeros(n_variables), pips, rng)

    def exact_and_surrogate(model: Model) -> Floats:
        rough = weigh_roughly(fitter, surrogate, corrections, model[None])[0]
        return np.array([fitter.rough_log_weight(model), rough])

    log_odds = np.full(n_variables, -np.inf)
    corrections = np.zeros(n_variables) if inherited is None else inherited.clip(*_INHERITABLE)
    corrections[centre] = 0.0
    contexts = [np.delete(centre, position) for position in range(len(centre))] + [centre]
    for member, context in zip(centre, contexts, strict=False):
        exact, rough = exact_and_surrogate(centre) - exact_and_surrogate(context)
        log_odds[member], corrections[member] = exact, _least_correction(exact, rough)

    reach = np.array([explained_with_each(surrogate, context) for context in contexts])
    prices = -2 * weighting.per_variable / weighting.shrinkage
    reach += np.append(prices[centre], 0.0)[:, None] - prices
    reach[:, centre] = -np.inf
    # The expansion can miss half the gain of a rare flag that protects.
    hopeless = explained_by(surrogate, centre) + weighting.per_variable - _NEGLIGIBLE
    n_probes = _MOST_PROBES if inherited is None else _FEW_PROBES
    for outsider in np.argsort(-reach.max(axis=0), kind="stable")[:n_probes]:
        if reach[:, outsider].max() > hopeless[outsider]:
            corrections[outsider] = 0.0
            model = np.sort(np.append(contexts[reach[:, outsider].argmax()], np.int16(outsider)))
            exact, rough = exact_and_surrogate(model) - exact_and_surrogate(centre)
            log_odds[outsider], corrections[outsider] = exact, _least_correction(exact, rough)
    # With no centre, every strong variable seems certain until the others have been seen.
    pips = special.expit(log_odds).clip(0, 0.9)
    return tuning_for(fitter, surrogate, corrections, pips, rng)


def retune(
    fitter: Fitter,
    surrogate: Surrogate,
    tuning: Tuning,
    chains: Sequence[Arrays],
    rng: np.random.Generator,
) -> Tuning:
    """Return a tuning that has learned from the later draws of a warm-up."""
    n_variables, warm = len(surrogate.score), slice(int(chains[0]["n_greedy"]), None)
    models = stack_models(*(chain["models"][warm] for chain in chains))
    pips = frequencies(models, n_variables)
    corrections = tuning.corrections
    if not family_of(fitter.design).is_least_squares:
        proposals = stack_models(*(chain["proposals"][warm] for chain in chains))
        exact = np.concatenate([chain["proposal_log_weights"][warm] for chain in chains])
        corrections = corrected(fitter, surrogate, corrections, proposals, exact)
    # A warm-up is too short to meet the variables that are in one model in a thousand.
    ends = [chain["model"] for chain in chains[:_ENDS_LOOKED_AT]]
    joining = np.mean([_chances_to_join(fitter, surrogate, end) for end in ends], axis=0)
    pips = np.maximum(pips, joining.clip(max=_SELDOM))
    each_move = np.mean([chain["work"][1] / len(chain["chances"]) for chain in chains])
    measured = _Measured(
        acceptance=acceptance(chains),
        work_of_a_move=float(each_move) / tuning.exact_moves,
        stride_to_forget=tuning.stride * _memory(models, len(chains), n_variables),
    )
    return tuning_for(fitter, surrogate, corrections, pips, rng, measured)


def acceptance(chains: Sequence[Arrays]) -> float:
    """Return the share of the walks that the later draws of a warm-up accepted."""
    return float(np.mean([chain["chances"][int(chain["n_greedy"]) :] for chain in chains]))


def _memory(models: Model, n_chains: int, n_variables: int) -> float:
    """Return the draws in which the stickiest variable's autocorrelation falls by a factor of e."""
    pips = frequencies(models, n_variables)
    doubtful = np.flatnonzero(pips * (1 - pips) > _SELDOM)
    holds = holdings(models, doubtful).reshape(n_chains, len(models) // n_chains, len(doubtful))
    n_changes = (holds[:, 1:] != holds[:, :-1]).sum(axis=(0, 1))
    if_independent = 2 * (pips * (1 - pips))[doubtful] * (len(models) - n_chains)
    share = np.min((n_changes + _BY_LUCK) / (if_independent + _BY_LUCK), initial=0.9)
    return -1 / math.log1p(-share)


def weigh_roughly(
    fitter: Fitter, surrogate: Surrogate, corrections: Floats, stack: Model
) -> Floats:
    """Return the log weights of a stack of models by the corrected surrogate."""
    terms = read_only(corrections), read_only(stack)
    return kernels.weigh_on_surrogate(surrogate, fitter.weighting, *terms)


def _chances_to_join(fitter: Fitter, surrogate: Surrogate, model: Model) -> Floats:
    return special.expit(gains_of_joining(surrogate, model) + fitter.weighting.per_variable)


def _least_correction(exact: float, rough: float) -> float:
    """Return what mends the surrogate's log odds of a move, as far as they can matter.

    The error in removing a strong variable can be huge, and belongs to that model alone. Charged
    to the variable, it would pull in all of its proxies together.
    """
    if abs(exact) <= _DECISIVE:
        return exact - rough
    return max(_DECISIVE - rough, 0.0) if exact > 0 else min(-_DECISIVE - rough, 0.0)


def corrected(
    fitter: Fitter, surrogate: Surrogate, corrections: Floats, stack: Model, exact: Floats
) -> Floats:
    """Return corrections that take in each variable's part of the error, by ridge regression."""
    rough = weigh_roughly(fitter, surrogate, corrections, stack)
    is_possible = np.isfinite(exact + rough)
    stack, errors = stack[is_possible], exact[is_possible] - rough[is_possible]
    parts = np.zeros(len(surrogate.score))
    if len(stack):
        seen = np.unique(stack[stack != NOTHING]).astype(np.int64)
        holds = holdings(stack, seen).astype(float)
        holds -= holds.mean(axis=0)
        # One wild model must not bar its variables from being proposed.
        errors = (errors - np.median(errors)).clip(-5, 5)
        parts[seen] = np.linalg.solve(holds.T @ holds + np.eye(len(seen)), holds.T @ errors)
    return corrections + parts


def tuning_for(
    fitter: Fitter,
    surrogate: Surrogate,
    corrections: Floats,
    pips: Floats,
    rng: np.random.Generator,
    measured: _Measured | None = None,
) -> Tuning:
    """Return the moves that suit some inclusion probabilities."""
    design, size = fitter.design, float(pips.sum())
    guess = budget.seconds_of_exact_moves(design, size, 100, 100 * _PASSES_PER_MOVE) / 100
    accepted, each_move, to_forget = measured or (_HOPED_ACCEPTANCE, guess, 0.0)
    # Doubtful variables get most moves, certain ones enough to be swapped out, and all a few.
    attention = np.sqrt(pips * (1 - pips)) + 0.1 * pips
    attention += (attention.sum() / 2 + 0.5) / len(pips)
    attention /= attention.sum()
    sweep = 1 / float(attention @ attention)  # about one move for each variable that matters
    # A long path sharpens the estimates only while few draws are rejected. It must be longer still
    # where several variables have to change together, as a number and its curves do.
    is_good = measured and accepted > GOOD_ACCEPTANCE
    stride = min(max(math.ceil(max(3 * sweep, 3 * to_forget) if is_good else sweep), 8), 512)

    # A chain sticks where the surrogate is too low, and then only exact moves can free it.
    share = min(18 * (1 - accepted) ** 2, _MOST_EXACT_WORK)
    allowed = share * budget.seconds_of_draw(design, size, PATH_LENGTH * stride)
    exact_moves = allowed / max(each_move, guess / 10)
    tuning = Tuning(
        corrections=corrections,
        deck=_deck(surrogate, attention, rng),
        stride=stride,
        exact_moves=float(np.clip(exact_moves, _FEWEST_EXACT_MOVES, PATH_LENGTH * sweep)),
        has_shadow=accepted >= _POOR_ACCEPTANCE,
    )
    return frozen(tuning)


def _deck(surrogate: Surrogate, attention: Floats, rng: np.random.Generator) -> Model:
    """Return pairs of variables. Half of them are correlated, so that one may replace the other."""
    n_variables = len(attention)
    n_cards = min(_CARDS_PER_VARIABLE * n_variables, _MOST_CARDS)
    firsts = np.append(np.arange(n_variables), rng.choice(n_variables, n_cards, p=attention))
    seconds = rng.choice(n_variables, len(firsts), p=attention)

    scales = np.sqrt(attention) / np.maximum(surrogate.squares, surrogate.floors)
    n_neighbours = min(_NEIGHBOURS, n_variables)
    neighbours = np.empty((n_variables, n_neighbours), np.int64)
    affinities = np.empty(neighbours.shape)
    for first in range(0, n_variables, _ROWS_AT_ONCE):
        some = slice(first, first + _ROWS_AT_ONCE)
        affinity = surrogate.gram[some] ** 2 * scales
        np.fill_diagonal(affinity[:, first:], 0.0)
        neighbours[some] = np.sort(np.argpartition(affinity, -n_neighbours)[:, -n_neighbours:])
        affinities[some] = np.take_along_axis(affinity, neighbours[some], axis=1)
    ladders = affinities.cumsum(axis=1)[firsts[::2]]
    points = rng.random((len(ladders), 1)) * ladders[:, -1:]
    seconds[::2] = neighbours[firsts[::2], (ladders < points).sum(axis=1)]
    return np.column_stack([firsts, seconds]).astype(np.int16)


def spread_out_model(
    fitter: Fitter, surrogate: Surrogate, rng: np.random.Generator, typical_size: int
) -> Model:
    """Return a random model with no collinear variables, of up to twice a size."""
    n_variables = len(surrogate.score)
    size = rng.integers(min(2 * max(typical_size, 3), fitter.weighting.largest) + 1)
    chosen = rng.choice(n_variables, size, replace=False).astype(np.int16)
    while weigh_roughly(fitter, surrogate, np.zeros(n_variables), np.sort(chosen)[None]) == -np.inf:
        chosen = chosen[:-1]
    return np.sort(chosen)
