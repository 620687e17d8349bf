"""Genomic control: P-values whose chi-squares have been divided by an inflation factor."""

import math

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.numerics.blocks import elementwise

MOST_INFLATION = 10


def divisor_of(inflation: float | None) -> float:
    """Return what a stated λ or LD score intercept divides by. No scan is made stronger."""
    if inflation is not None and not 0 < inflation <= MOST_INFLATION:
        raise InputError(f"inflation lies above 0 and up to {MOST_INFLATION}.", field="inflation")
    return max(inflation or 1.0, 1.0)


def deflated(log_p: Floats, divisor: float, sides: int = 2) -> Floats:
    """Return the logarithms of P after the square of each one's z is divided by this."""
    if divisor == 1:
        return log_p
    log_sides, scale = math.log(sides), divisor**-0.5

    def deflate(values: Floats) -> Floats:
        z = special.ndtri_exp(values - log_sides)
        return np.asarray(np.minimum(special.log_ndtr(scale * z) + log_sides, 0))

    return elementwise(deflate, log_p)
