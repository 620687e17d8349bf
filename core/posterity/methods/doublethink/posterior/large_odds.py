"""Odds too large to count: the total weight of all models, over that of the models without a set.

One unit finds the first total. Each set has a unit for the second, with an expansion of its own,
since the models without a strong variable are far from the main one. Such a unit looks only at the
variables that matter on either side, and the first total is scaled down to the same variables.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterity.arrays import Arrays, Floats, Ints, read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    LargeOdds,
    Model,
    Surrogate,
    frozen,
    stack_models,
    stack_sets,
    unstack_sets,
)
from posterity.methods.doublethink.model import forward_selection, gram
from posterity.methods.doublethink.model.design import columns_of, compact
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.surrogate import profile_out_fixed, select_forwards
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.posterior import budget, proposals
from posterity.methods.doublethink.posterior.chains import Sampler
from posterity.methods.doublethink.posterior.marginal_likelihood import Estimate, log_total_weight
from posterity.methods.doublethink.posterior.odds import NONE_WEIGHED, Sampled, Sets
from posterity.stages import Checkpoint

_LIKELY = 0.9
_MOST_COUNTED_ERROR = 0.04 * math.log(10)
_MOST_COUNTED_ODDS = 200.0  # beyond which the error of a count is itself too rough to go by
_MOST_ERROR = math.log(10)
_FEWEST_PROBABLE, _MOST_LEFT_OUT = 48, 0.25  # variables, and their summed probability
_REPLACEMENTS = 48


class Totals(NamedTuple):
    """What the units found. The first is of all models, and each other of those without a set."""

    without: Model
    variables: Model
    """Those that the models were confined to."""
    estimates: Floats

    def adding(self, states: Sequence[Arrays]) -> "Totals":
        without, variables = (
            stack_models(getattr(self, name), *(state[name].astype(np.int16) for state in states))
            for name in ("without", "variables")
        )
        totals = np.vstack([self.estimates, *(state["total"] for state in states)])
        return Totals(without, variables, totals)


NO_TOTALS = Totals(stack_models(), stack_models(), np.empty((0, 2)))


def first_states(
    posterior: Sampled, sets: Sets, n_variables: int, done: Totals = NO_TOTALS
) -> list[Arrays]:
    """Return the units that some sets need, besides those that are done."""
    distinct = list(dict.fromkeys(tuple(sorted(members)) for members in sets))
    odds = posterior.count(distinct)
    is_counted = odds.log_odds_se < _MOST_COUNTED_ERROR
    is_counted &= odds.log_odds < math.log(_MOST_COUNTED_ODDS)
    wanted = [distinct[index] for index in np.flatnonzero((odds.pip > _LIKELY) & ~is_counted)]
    if not wanted:
        return []
    pips = posterior.count([[variable] for variable in range(n_variables)]).pip
    order = np.argsort(pips, kind="stable")
    n_left_out = np.count_nonzero(pips[order].cumsum() <= _MOST_LEFT_OUT)
    probable = order[min(n_left_out, max(n_variables - _FEWEST_PROBABLE, 0)) :]
    weighed = set(map(tuple, unstack_sets(done.without)))
    common = {
        "probable": probable,
        "size": np.array(pips.sum()),
        "n_totals": np.array(len(wanted) + 1),
    }
    return [
        {"without": np.array(members, np.int16), **common}
        for members in [(), *wanted]
        if members not in weighed
    ]


def advance(
    sampler: Sampler,
    centre: Arrays,
    options: Options,
    state: Arrays,
) -> Checkpoint:
    """Find one total. That takes about as long as a worker's slice, so it has no checkpoint."""
    fitter, surrogate, tuned = sampler.fitter, sampler.surrogate, sampler.tuning
    without = np.array(state["without"])
    rng = np.random.default_rng([options.seed, 0, len(without), *without])
    variables = np.arange(len(surrogate.score))
    allowed = budget.for_one_total(
        fitter.design, float(state["size"]), options, int(state["n_totals"]) if len(without) else 1
    )
    if len(without):
        rest = np.setdiff1d(centre["centre_model"], without)
        replacements = _best_replacements(fitter, surrogate, rest, without)
        variables = np.setdiff1d(np.union1d(state["probable"], [*rest, *replacements]), without)
        fitter, model = _confine(fitter, centre, variables.astype(np.int64), rest)
        if not len(variables):
            return _found(state, variables, Estimate(0.0, 0.0))
        surrogate = profile_out_fixed(fitter.design, fitter.expansion)
        tuned = proposals.first_tuning(fitter, surrogate, model, rng, tuned.corrections[variables])
    return _found(state, variables, log_total_weight(fitter, surrogate, tuned, rng, allowed))


def merge(posterior: Sampled, totals: Totals) -> LargeOdds:
    """Return the odds of each set whose totals were found well enough to give a number."""
    if not len(totals.estimates):
        return NONE_WEIGHED
    (_, *withouts), (everything, *confined) = map(unstack_sets, (totals.without, totals.variables))
    whole, *sides = (Estimate(*total) for total in totals.estimates)
    unseen = [np.setdiff1d(everything, [*a, *b]) for a, b in zip(confined, withouts, strict=True)]
    outside = posterior.count([variables.tolist() for variables in unseen])
    sets, estimates = [], []
    for without, side, pip, pip_se in zip(
        withouts, sides, outside.pip, outside.pip_se, strict=True
    ):
        inside = Estimate(math.log1p(-pip), pip_se / (1 - pip))
        ratio = whole.times(inside).times(side, -1)
        share = -math.expm1(-ratio.value) if ratio.value > 0 else 0.0  # of models with the set
        if ratio.error < _MOST_ERROR * share:
            sets.append(without)
            estimates.append((ratio.value + math.log(share), ratio.error / share))
    return frozen(LargeOdds(stack_sets(sets), *np.reshape(estimates, (-1, 2)).T))


def missed_by_chains(posterior: Sampled) -> list[list[int]]:
    """Return the sets whose weighed odds show that the chains missed models without them."""
    sets = unstack_sets(posterior.large_odds.sets)
    counted, weighed = posterior.count(sets), posterior.odds(sets)
    slack = 0.01 + 5 * np.hypot(counted.pip_se, weighed.pip_se)
    return [sets[index] for index in np.flatnonzero(np.abs(counted.pip - weighed.pip) > slack)]


def _found(state: Arrays, variables: Ints, total: Estimate) -> Checkpoint:
    found = {"variables": variables, "total": np.array(total)}
    return Checkpoint(state={**state, **found}, finished=True)


def _best_replacements(fitter: Fitter, surrogate: Surrogate, model: Model, without: Model) -> Ints:
    """Return the variables that gain most at some step of a forward selection on the surrogate."""
    prices = -fitter.weighting.per_variable / 2
    prices[without] = np.inf
    largest = min(fitter.weighting.largest, len(model) + _REPLACEMENTS)
    model, gains = select_forwards(surrogate, prices, model, largest)
    gains[without] = 0.0
    return np.argsort(-gains, kind="stable")[: _REPLACEMENTS + len(model)]


def _confine(fitter: Fitter, centre: Arrays, variables: Ints, rest: Model) -> tuple[Fitter, Model]:
    """Return a fitter for some variables alone, and the good model at which it is expanded."""
    columns = columns_of(fitter.design, variables)
    design = fitter.design._replace(slots=read_only(fitter.design.slots[columns]))
    weighting = fitter.weighting._replace(
        per_variable=read_only(fitter.weighting.per_variable[variables]),
        largest=min(fitter.weighting.largest, len(variables)),
    )
    information: Floats = fitter.expansion.information[np.ix_(columns, columns)]
    target, model = fitter.expansion.target[columns], np.empty(0, np.int16)
    if not family_of(design).is_least_squares:
        held = columns_of(design, variables.searchsorted(rest))
        start = forward_selection.refit(design, held, centre["centre_coefficients"][columns[held]])
        good = forward_selection.find_good_model(design, weighting, start)
        coefficients = np.zeros(len(columns))
        coefficients[good.columns] = good.coefficients
        residuals, weights = good.residuals_and_weights(design)
        gradient = np.zeros(len(columns))
        kernels.products_with(design, residuals, gradient)
        information = gram.information(compact(design), weights)
        target = information @ coefficients + gradient
        model = (np.sort(good.columns)[design.n_fixed :] - design.n_fixed).astype(np.int16)
    expansion = frozen(fitter.expansion._replace(information=information, target=target))
    return Fitter(design, expansion, weighting), model
