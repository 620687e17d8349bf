"""A table of tests, as arrays with one entry for each of its rows."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.numerics.genome import coordinates
from posterity.numerics.inflation import deflated
from posterity.scans import places
from posterity.scans.roles import Roles
from posterity.tables.cells import Cells


@dataclass(frozen=True, kw_only=True)
class PValues:
    """The rows in the table's order. What the table has no column for is None."""

    ids: "pd.Series[str]"
    """The rows' names. A row without one goes by its position, or by its number from 1."""
    aliases: "pd.Series[str] | None"
    log_p: Floats
    """Natural logarithms, with NaN for each row that is left out."""
    is_bound: Bools
    """Where the file says only that P is below this."""
    left_out: "pd.Categorical[str]"
    """Why a row is left out; missing for those that are used."""
    effect: Floats | None
    """The estimate, or for an odds ratio its logarithm."""
    se: Floats | None
    direction: Floats | None
    """1 or -1, or NaN where the effect is 0 or missing."""
    df: Floats | None
    """Of each row's t, from a column or as the P-values show. None for z, or if unknown."""
    n: Floats | None
    """The total size."""
    effect_allele: "pd.Categorical[str] | None"
    """In capitals."""
    other_allele: "pd.Categorical[str] | None"
    allele_frequency: Floats | None
    """The effect allele's."""
    minor_allele_frequency: Floats | None
    """From its own column only: see `heterozygosity`."""
    chromosome: "pd.Categorical[str] | None"
    """Without `chr`, and with its categories in the genome's order."""
    position: Floats | None
    roles: Roles
    warnings: list[str]
    cells: Cells
    """The other columns that were asked for, and the rows' places."""

    @property
    def columns(self) -> dict[str, str]:
        """The column that was taken for each role, less the sizes, which a kind chooses."""
        return self.roles.columns_of_tests

    @property
    def sides(self) -> int:
        """Two, unless the other columns show that the P-values are one-sided."""
        return 1 if self.roles.is_one_sided else 2

    @property
    def heterozygosity(self) -> Floats | None:
        """2f(1 − f), the variance of a genotype, from the frequency of either allele."""
        f = self.minor_allele_frequency if self.allele_frequency is None else self.allele_frequency
        return None if f is None else 2 * f * (1 - f)

    @cached_property
    def coordinate(self) -> Floats | None:
        """Each row's place along the whole genome, if most of the rows have one."""
        if self.chromosome is None or self.position is None:
            return None
        along = coordinates(self.chromosome.codes, self.position)
        # PLINK gives the position 0 to a variant that has none.
        along[self.position == 0] = np.nan
        return along if 2 * np.count_nonzero(np.isnan(along)) < len(along) else None

    def names(self, rows: Ints | slice = slice(None)) -> dict[str, Any]:
        """Return the column `id` for a result, and `alias` if the rows have second names."""
        both = {"id": self.ids, "alias": self.aliases}
        return {name: texts.array[rows] for name, texts in both.items() if texts is not None}

    def places(self, rows: Ints | slice = slice(None)) -> dict[str, Any]:
        """Return the columns `chromosome` and `position` for a result, if both are known."""
        if self.chromosome is None or self.position is None:
            return {}
        position = places.whole_numbers(self.position[rows])
        return {"chromosome": self.chromosome[rows], "position": position}

    def deflated(self, divisor: float) -> "PValues":
        """Return the tests with their inflation taken out, as if they were of fewer people."""
        if divisor == 1:
            return self
        return replace(
            self,
            log_p=deflated(self.log_p, divisor, self.sides),
            se=None if self.se is None else self.se * math.sqrt(divisor),
            n=None if self.n is None else self.n / divisor,
        )
