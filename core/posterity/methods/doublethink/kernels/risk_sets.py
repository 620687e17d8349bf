"""Cox's partial likelihood with Efron's ties, in time that is linear in the rows.

Each row adds its risk to the slot at which it exits, and takes it from that at which it enters. One
sweep back through the slots gives every risk set's total, and one forwards the baseline hazard.
"""

import math

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper, lowest_one
from posterity.methods.doublethink.kernels.likelihoods import exp
from posterity.methods.doublethink.kernels.records import BLOCK, LANES, WORD, Design, RiskSets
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
def partial_likelihood(design: Design, risk: Floats, tables: Floats) -> float:
    """Return the log-likelihood, and leave the risk sets' totals and the hazards in the tables.

    `risk` comes holding the linear predictor, and leaves as its exponential.
    """
    sets, totals, hazards = design.risk_sets, tables[0], tables[1]
    log_likelihood = _exponentiate(design, risk, hazards)
    totals.fill(0.0)
    _gather(sets, 0, risk[: design.n_rows], totals)
    _accumulate(sets, totals, 0.0)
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
    return log_likelihood - math.log(product)


@helper
def expect_events(design: Design, first: int, risk: Floats, tables: Floats, block: Floats) -> None:
    """Write for a block of rows each one's risk times the hazard from its entry to its exit."""
    exits, entries = (
        design.risk_sets.exits[first : first + BLOCK],
        design.risk_sets.entries[first : first + BLOCK],
    )
    hazards = tables[1]
    for row in range(len(exits)):
        block[row] = hazards[exits[row]]
    for row in range(len(entries)):
        block[row] -= hazards[entries[row]]
    block[len(exits) :].fill(0.0)
    for row in range(0, BLOCK, LANES):
        store(block, row, load(block, row) * load(risk, first + row))


@helper
def risk_set_means(
    design: Design, slot: int, risk: Floats, tables: Floats, block: Floats, means: Floats
) -> None:
    """Write for each event what a column is expected to be in whoever has it."""
    sets, totals, sums = design.risk_sets, tables[0], tables[2]
    sums.fill(0.0)
    if slot >= 0:
        for first in range(0, design.n_rows, BLOCK):
            for row in range(first, first + BLOCK, LANES):
                store(block, row - first, load(design.numbers[slot], row) * load(risk, row))
            _gather(sets, first, block[: design.n_rows - first], sums)
    else:
        for place, word in enumerate(design.bits[~slot]):
            while word:
                row = place * WORD + lowest_one(word)
                _gather(sets, row, risk[row : row + 1], sums)
                word &= word - np.uint64(1)
    _accumulate(sets, sums, -math.inf)
    event = 0
    for time, n_events in enumerate(sets.n_events):
        for gone in range(n_events):
            left = 1 - gone / n_events
            at_risk = totals[2 * time] + left * totals[2 * time + 1]
            means[event] = (sums[2 * time] + left * sums[2 * time + 1]) / at_risk
            event += 1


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
def _gather(sets: RiskSets, first: int, values: Floats, sums: Floats) -> None:
    """Add some consecutive rows' values where they exit, and take them away where they enter."""
    exits, entries = sets.exits[first:], sets.entries[first:]
    for row in range(len(values)):
        sums[exits[row]] += values[row]
    for row in range(len(values) if len(sets.entries) else 0):
        sums[entries[row]] -= values[row]


@helper
def _accumulate(sets: RiskSets, sums: Floats, least: float) -> None:
    """Turn what was gathered into totals of the rows that outlast each time, and of its events."""
    later = 0.0
    for time in range(len(sets.n_events) - 1, -1, -1):
        later += sums[2 * time]
        sums[2 * time] = max(later, least)  # entries leave rounding error
        later = later + sums[2 * time + 1] if sets.n_events[time] else 0.0
