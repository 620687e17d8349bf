"""New outcomes for `calibrate`, in the families that take their baselines from the real one."""

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.hazards import Hazards
from posterity.methods.doublethink.model.strata import within

_BISECTIONS = 20


def redraw_events(
    response: Design, predictor: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return new events and times, on the baseline hazard that the real events show.

    Each row keeps its entry and its censoring, so unequal follow-up stays as it is.
    """
    hazards, strata = Hazards(response, predictor), response.strata
    distinct, ranks = np.unique(response.times, return_inverse=True)
    entries, exits = strata * len(distinct) + ranks  # moments, in the order of the strata
    moments, cumulative = exits[hazards.rows], np.append(0.0, hazards.steps.cumsum())

    # A row whose event hid its censoring takes that of someone who outlasted it, if anyone did.
    censored = np.sort(np.delete(exits, hazards.rows))
    last = (strata[hazards.rows] + 1) * len(distinct) - 1
    low, high = censored.searchsorted(moments), censored.searchsorted(last, "right")
    drawn = np.append(censored, 0)[low + (rng.random(len(low)) * (high - low)).astype(np.int64)]
    limits = exits.copy()
    limits[hazards.rows] = np.where(low < high, drawn, last)

    borne = rng.exponential(size=len(strata)) / hazards.risks
    reached = cumulative.searchsorted(cumulative[moments.searchsorted(entries, "right")] + borne)
    struck = np.append(moments, np.iinfo(np.int64).max)[reached - 1]
    ends = distinct[np.minimum(struck, limits) % len(distinct)]
    return (struck <= limits).astype(float), np.array([response.times[0], ends])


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
