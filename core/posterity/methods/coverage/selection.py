"""The studies that are left after selecting on P."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterity.arrays import Floats
from posterity.errors import InputError
from posterity.methods.replication.prior_predictive import PriorPredictive
from posterity.numerics import LN10

MOST_TESTS = 10**9

_NEGLIGIBLE = 1e-13  # of the selected studies, beyond the range that is integrated or drawn from
_CDF_ERROR = 1e-5
_WIDEST_STEP = 1 / 64
_MOST_HALVINGS = 60


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The smallest P-value of `best_of` independent tests, kept if it lies in a range.

    A study's *strength* is what its P-value ranks it by: its statistic, or if two-sided that
    statistic's size. Rare strengths are reached through their distribution, and not by discarding
    the rest, so the best of a billion costs no more than the best of one.
    """

    statistics: PriorPredictive
    p_min: float
    p_max: float
    best_of: int

    def __post_init__(self) -> None:
        if not 0 <= self.p_min < self.p_max <= 1:
            message = "The range of P needs 0 ≤ p_min < p_max ≤ 1, but runs from"
            raise InputError(f"{message} {self.p_min:g} to {self.p_max:g}.", field="p_max")
        if not (1 <= self.best_of <= MOST_TESTS and self.best_of % 1 == 0):
            message = f"best_of is a whole number from 1 to {MOST_TESTS:,}."
            raise InputError(message, field="best_of")
        most, least = self._shares
        floor = max(self.statistics.least_share, 1e-9 * most)
        if most - least < floor or self.log10_share < -280:
            raise InputError(
                "With these effects practically no study would be selected, so there is nothing "
                "to average over. Widen the range of P.",
                field="p_max",
            )

    @property
    def log10_share(self) -> float:
        """The share of all studies, each the best of its tests, that are kept."""
        weakest, strongest = self._log_none_beyond(np.array(self._shares))
        if strongest == weakest:
            return -math.inf
        return float(strongest + math.log(-math.expm1(weakest - strongest))) / LN10

    def log_weight(self, strength: Floats) -> Floats:
        """Return the log of the chance that a test of this strength beats all the others."""
        if self.best_of == 1:
            return np.zeros(len(strength))
        log_none = self._log_none_beyond(self.statistics.beyond(strength))
        return log_none * (1 - 1 / self.best_of)

    def orient(self, x: Floats, misses: Floats) -> Floats:
        """Turn the rows of misses below and above into rows of too weak and too strong."""
        return np.where((x < 0) & (self.statistics.sides == 2), misses[::-1], misses)

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Return the statistics of selected studies."""
        knots, below = self.distribution
        strength = np.sinh(np.interp(random.random(count), below, np.arcsinh(knots)))
        if self.statistics.sides == 1:
            return strength
        is_positive = random.random(count) < self.statistics.share_positive(strength)
        return np.where(is_positive, strength, -strength)

    @cached_property
    def distribution(self) -> tuple[Floats, Floats]:
        """Strengths, and the share below each, so close that lines between them are its CDF."""
        knots = np.arcsinh(self.extremes)  # t on few df reaches past 1e20
        below, unsure = np.array([0.0, 1.0]), np.array([0])
        for _ in range(_MOST_HALVINGS):
            middles = (knots[unsure] + knots[unsure + 1]) / 2
            left, right = below[unsure], below[unsure + 1]
            found = np.clip(self._below(np.sinh(middles)), left, right)
            is_bent = np.abs(found - (left + right) / 2) > _CDF_ERROR
            again = (unsure + np.arange(len(unsure)))[is_bent | (right - left > _WIDEST_STEP)]
            knots, below = (
                np.insert(knots, unsure + 1, middles),
                np.insert(below, unsure + 1, found),
            )
            unsure = np.union1d(again, again + 1)
            if not len(unsure):
                break
        return np.sinh(knots), below

    @cached_property
    def _shares(self) -> tuple[float, float]:
        """The shares of single tests with P below p_max, and with P below p_min."""

        def share(p: float) -> float:
            if p in (0, 1):
                return p
            return float(self.statistics.beyond(self.statistics.critical(p))[0])

        return share(self.p_max), share(self.p_min)

    @property
    def extremes(self) -> Floats:
        """The least and the greatest strength that a selected study can be expected to have."""
        most, least = self._shares
        low, high = self.statistics.bounds(_NEGLIGIBLE * min(most - least, 1 / self.best_of))
        if self.p_max < 1:
            low = max(low, self.statistics.critical(self.p_max)[0])
        if self.p_min > 0:
            high = min(high, self.statistics.critical(self.p_min)[0])
        return np.array([low, high])

    def _log_none_beyond(self, share: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return self.best_of * np.log1p(-share)

    def _below(self, strength: Floats) -> Floats:
        weakest, strongest = self._log_none_beyond(np.array(self._shares))
        here = self._log_none_beyond(self.statistics.beyond(strength))
        below: Floats = 1 - np.expm1(here - strongest) / np.expm1(weakest - strongest)
        return below
