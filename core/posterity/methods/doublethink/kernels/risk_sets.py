"""Cox's partial likelihood with Efron's ties, in time that is linear in the rows.

Each row adds its risk to the slot at which it exits, and takes it from that at which it enters. One
sweep back through the slots gives every risk set's total, and one forwards the baseline hazard.
"""

import math

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper
from posterity.methods.doublethink.kernels.likelihoods import exp
from posterity.methods.doublethink.kernels.records import LANES, Design, RiskSets
from posterity.methods.doublethink.kernels.simd import (
    filled,
    if_less,
    load,
    multiply_add,
    store,
    total,
)

N_TABLES = 3
"""The rows of working space, each with a place for every slot."""

_REACH = 150.0  # of the predictor, within which no risk's square overflows
_LARGEST_PRODUCT = 1e150


@helper
def partial_likelihood(design: Design, risk: Floats, expected: Floats, tables: Floats) -> float:
    """Return the log-likelihood, and write each row's expected events.

    `risk` comes holding the linear predictor, and leaves as its exponential.
    """
    sets, totals, hazards = design.risk_sets, tables[0], tables[1]
    log_likelihood = _exponentiate(design, risk, hazards)
    _add_up(sets, risk, totals, 0.0)
    hazard, product = 0.0, 1.0
    for time, n_events in enumerate(sets.n_events):
        survivors, tied, forgone = totals[2 * time], totals[2 * time + 1], 0.0
        hazard = hazard if n_events else 0.0
        for gone in range(n_events):
            share = gone / n_events
            at_risk = survivors + (1 - share) * tied
            hazard += 1 / at_risk
            forgone += share / at_risk
            product *= at_risk
            if not 1 / _LARGEST_PRODUCT < product < _LARGEST_PRODUCT:
                log_likelihood, product = log_likelihood - math.log(product), 1.0
        hazards[2 * time], hazards[2 * time + 1] = hazard, hazard - forgone
    _spread(sets, risk, hazards, expected)
    return log_likelihood - math.log(product)


@helper
def partial_coupling(
    design: Design, risk: Floats, column: Floats, taken: Floats, tables: Floats
) -> None:
    """Write what a step along a column takes from each row's expected events, by the baseline."""
    sets, totals, hazards, changes = design.risk_sets, tables[0], tables[1], tables[2]
    for row in range(design.n_rows):
        taken[row] = column[row] * risk[row]
    _add_up(sets, taken, changes, -math.inf)
    hazard = 0.0
    for time, n_events in enumerate(sets.n_events):
        hazard, forgone = hazard if n_events else 0.0, 0.0
        for gone in range(n_events):
            share = gone / n_events
            at_risk = totals[2 * time] + (1 - share) * totals[2 * time + 1]
            fall = (changes[2 * time] + (1 - share) * changes[2 * time + 1]) / at_risk / at_risk
            hazard += fall
            forgone += share * fall
        hazards[2 * time], hazards[2 * time + 1] = hazard, hazard - forgone
    _spread(sets, risk, hazards, taken)


@helper
def _exponentiate(design: Design, risk: Floats, tops: Floats) -> float:
    """Turn predictors into risks, and return the sum of the events' predictors."""
    n_far = sums = filled(0.0)
    for row in range(0, len(risk), LANES):
        n_far = n_far + if_less(_REACH * _REACH, load(risk, row) * load(risk, row), 1.0, 0.0)
    if total(n_far):  # as under separation. A shift of a whole stratum changes nothing
        tops.fill(-math.inf)
        for row, stratum in enumerate(design.strata):
            tops[stratum] = max(tops[stratum], risk[row])
        for row, stratum in enumerate(design.strata):
            risk[row] -= tops[stratum]
    for row in range(0, len(risk), LANES):
        predictor = load(risk, row)
        sums = multiply_add(load(design.outcome, row), predictor, sums)
        store(risk, row, exp(if_less(predictor, -2 * _REACH, -2 * _REACH, predictor)))
    return float(total(sums))


@helper
def _add_up(sets: RiskSets, values: Floats, totals: Floats, least: float) -> None:
    """Write for each time the total of the rows that outlast it, and then that of its events."""
    totals.fill(0.0)
    for row in range(len(sets.exits)):
        totals[sets.exits[row]] += values[row]
    for row in range(len(sets.entries)):
        totals[sets.entries[row]] -= values[row]
    later = 0.0
    for time in range(len(sets.n_events) - 1, -1, -1):
        later += totals[2 * time]
        totals[2 * time] = max(later, least)  # entries leave rounding error
        later = later + totals[2 * time + 1] if sets.n_events[time] else 0.0


@helper
def _spread(sets: RiskSets, risk: Floats, hazards: Floats, expected: Floats) -> None:
    """Write each row's risk times the hazard between its entry and its exit."""
    if len(sets.entries):
        for row in range(len(sets.exits)):
            expected[row] = risk[row] * (hazards[sets.exits[row]] - hazards[sets.entries[row]])
    else:
        for row in range(len(sets.exits)):
            expected[row] = risk[row] * hazards[sets.exits[row]]
    for row in range(len(sets.exits), len(expected)):
        expected[row] = 0.0
