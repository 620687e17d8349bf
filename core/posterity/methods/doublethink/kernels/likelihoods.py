"""Each family's kernel, which returns the log-likelihood of a block of rows.

`residual` comes holding the linear predictor. The kernel writes over it each row's first
derivative, and into `weight` minus the second.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.compiler import helper
from posterity.methods.doublethink.kernels.records import BLOCK, LANES, Design
from posterity.methods.doublethink.kernels.simd import (
    Lanes,
    as_exponent,
    filled,
    if_less,
    load,
    multiply_add,
    store,
    total,
    total_product,
)

_Likelihood: TypeAlias = Callable[[Design, int, Floats, Floats], float]

_LN2_HIGH, _LN2_LOW = 0.693145751953125, 1.4286068203094173e-06  # the first has few bits set
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13))
_ROUNDER = 1.5 * 2**52 + 1023  # a sum with it is whole, and ends in a biased exponent
_LARGEST_EXPONENT = 600.0
_LANE_NUMBERS = np.arange(float(LANES))


@helper
def block_log_likelihood(design: Design, first: int, residual: Floats, weight: Floats) -> float:
    """Run the kernel of the design's family. Each kernel below adds its own branch to this."""
    return math.nan


def _for_family(code: int) -> Callable[[_Likelihood], _Likelihood]:
    def register(function: _Likelihood) -> _Likelihood:
        global block_log_likelihood
        own, others = helper(function), block_log_likelihood

        @helper
        def block_log_likelihood(
            design: Design, first: int, residual: Floats, weight: Floats
        ) -> float:
            if design.family == code:
                return own(design, first, residual, weight)
            return others(design, first, residual, weight)

        return own

    return register


@_for_family(1)
def _logistic(design: Design, first: int, residual: Floats, weight: Floats) -> float:
    # One logarithm serves the block: each factor is between 1 and 2, so the product is finite.
    product, misfit = filled(1.0), filled(0.0)
    for row in range(0, BLOCK, LANES):
        predictor, outcome = load(residual, row), load(design.outcome, first + row)
        positive = if_less(predictor, 0.0, 0.0, predictor)
        odds = _unless_padding(design, first + row, exp(predictor - positive - positive))
        product = product * (1.0 + odds)
        misfit = misfit + (positive - outcome * predictor)
        likelier = 1.0 / (1.0 + odds)
        rarer = odds * likelier
        store(residual, row, outcome - if_less(0.0, predictor, likelier, rarer))
        store(weight, row, likelier * rarer)
    return float(-total(misfit) - math.log(total_product(product)))


@_for_family(2)
def _poisson(design: Design, first: int, residual: Floats, weight: Floats) -> float:
    sums = filled(0.0)
    for row in range(0, BLOCK, LANES):
        predictor, outcome = load(residual, row), load(design.outcome, first + row)
        if len(design.offsets):
            predictor = predictor + load(design.offsets, first + row)
        predictor = if_less(predictor, _LARGEST_EXPONENT, predictor, _LARGEST_EXPONENT)
        mean = _unless_padding(design, first + row, exp(predictor))
        sums = sums + (outcome * predictor - mean)
        store(residual, row, outcome - mean)
        store(weight, row, mean)
    return float(total(sums))


@helper
def _unless_padding(design: Design, first: int, values: Lanes) -> Lanes:
    return if_less(load(_LANE_NUMBERS, 0), float(design.n_rows - first), values, 0.0)


@helper
def exp(x: Lanes) -> Lanes:
    """Return e^x to a few units in the last place, for x up to `_LARGEST_EXPONENT`."""
    x = if_less(x, -_LARGEST_EXPONENT, -_LARGEST_EXPONENT, x)
    rounded = multiply_add(x, 1 / math.log(2), _ROUNDER)
    doublings = rounded - _ROUNDER
    rest = multiply_add(doublings, -_LN2_LOW, multiply_add(doublings, -_LN2_HIGH, x))
    series = filled(_TAYLOR[-1])
    for power in range(len(_TAYLOR) - 2, -1, -1):
        series = multiply_add(series, rest, _TAYLOR[power])
    return series * as_exponent(rounded)
