"""New outcomes for `calibrate`, in the families that take their baselines from the real one."""

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.hazards import Hazards
from posterity.methods.doublethink.model.strata import risk_sets_of, within

_BISECTIONS = 20


def redraw_events(
    response: Design, predictor: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return new events and times, on the baseline hazard that the real events show.

    Each row keeps its entry and its censoring, so unequal follow-up stays as it is.
    """
    entries, exits = response.times
    is_censored = response.outcome[: response.n_rows] == 0
    censoring = risk_sets_of(is_censored.astype(float), response.strata, response.times)
    # Where an event hid a row's censoring, that is drawn from the hazard of being censored.
    hidden = _next_event(response._replace(risk_sets=censoring), 0 * predictor, exits, rng)
    limits = np.where(is_censored, exits, np.minimum(hidden, exits.max()))
    events = _next_event(response, predictor, entries, rng)
    return (events <= limits).astype(float), np.array([entries, np.minimum(events, limits)])


def _next_event(
    response: Design, predictor: Floats, after: Floats, rng: np.random.Generator
) -> Floats:
    """Draw for each row one of its stratum's times of events after some time, or infinity."""
    hazards, strata = Hazards(response, predictor), response.strata
    distinct, ranks = np.unique([after, response.times[1]], return_inverse=True)
    begins, exits = strata * len(distinct) + ranks  # so that the strata's times follow each other
    cumulative = np.append(0.0, hazards.steps.cumsum())
    so_far = cumulative[exits[hazards.rows].searchsorted(begins, "right")]
    reached = cumulative.searchsorted(so_far + rng.exponential(size=len(after)) / hazards.risks)
    rows = np.append(hazards.rows, -1)[reached - 1]
    return np.where((rows >= 0) & (strata[rows] == strata), response.times[1, rows], np.inf)


def redraw_cases(response: Design, predictor: Floats, rng: np.random.Generator) -> Floats:
    """Return new cases, as many in each set as it has: its rows are drawn until they give that."""
    sets = response.strata
    n_cases = np.bincount(sets, response.outcome[: response.n_rows])
    predictor = within(sets, predictor)
    intercepts = special.logit(n_cases / np.bincount(sets))
    for halving in range(1, _BISECTIONS):
        excess = np.bincount(sets, special.expit(predictor + intercepts[sets])) - n_cases
        intercepts -= np.sign(excess) * np.abs(predictor).max() / 2**halving
    chances = special.expit(predictor + intercepts[sets])

    outcome, rows = np.zeros(len(sets)), np.arange(len(sets))
    while len(rows):
        outcome[rows] = rng.random(len(rows)) < chances[rows]
        is_off = np.bincount(sets[rows], outcome[rows], len(n_cases)) != n_cases
        rows = rows[is_off[sets[rows]]]
    return outcome
