"""The genome as one line, on which the chromosomes lie far apart."""

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.numerics.blocks import elementwise

LONGEST_CHROMOSOME = 2.0**34


def coordinates(chromosome: Ints, position: Floats) -> Floats:
    """Return places on that line, or NaN where the chromosome's number is -1 for unknown."""

    def along(chromosome: Ints, position: Floats) -> Floats:
        return np.where(chromosome < 0, np.nan, 2 * LONGEST_CHROMOSOME * chromosome + position)

    return elementwise(along, chromosome, position)


def positions(coordinate: Floats) -> Floats:
    """Return the positions within their chromosomes."""
    return coordinate % (2 * LONGEST_CHROMOSOME)
