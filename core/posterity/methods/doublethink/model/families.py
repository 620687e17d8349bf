"""The families of regression. All that tells one from another is here, or in its kernel.

To add one, write its class here and its kernel in kernels/likelihoods.py, under the same code.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from scipy import special

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.kernels.records import LEAST_SQUARES, Design

_LARGEST_MEAN_COUNT = 1e12


class Family(ABC):
    """How an outcome varies about its mean, and how that follows from the linear predictor."""

    name: ClassVar[str]
    code: ClassVar[int]
    """Finds its kernel. It is part of a stored run's fingerprint, so it never changes."""
    regression: ClassVar[str]
    effect: ClassVar[str]
    """What a reader calls an effect, once it is on their scale."""
    has_log_link: ClassVar[bool] = True
    """Whether an effect is the logarithm of a ratio."""
    has_cases: ClassVar[bool] = False
    """Whether the outcome is one of two values, of which 1 marks a case."""
    has_free_dispersion: ClassVar[bool] = True
    """Whether real outcomes can vary more, or less, than `variance` says."""
    value: ClassVar[str] = "a number"

    @property
    def is_least_squares(self) -> bool:
        """Whether sums of squares give every fit exactly, so that it needs no kernel."""
        return self.code == LEAST_SQUARES

    @property
    def can_be_overdispersed(self) -> bool:
        """Whether its likelihood fixes a dispersion that real outcomes need not have."""
        return self.has_free_dispersion and not self.is_least_squares

    def is_impossible(self, values: Floats) -> Bools:
        """Mark the values that such an outcome cannot have."""
        return np.zeros(len(values), bool)

    @abstractmethod
    def mean(self, predictor: Floats) -> Floats: ...

    @abstractmethod
    def variance(self, means: Floats) -> Floats:
        """Return the variance function, which under a canonical link is each row's weight."""

    def noise(self, outcome: Floats, means: Floats, rng: np.random.Generator) -> Floats:
        """Return how a real outcome departs from its means, in a form that any row can take."""
        return outcome - means

    @abstractmethod
    def draw(self, means: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
        """Return a new outcome, given a real one's `noise`."""


class Binomial(Family):
    name, code, regression, effect = "binomial", 1, "logistic", "Odds ratio"
    has_cases, has_free_dispersion = True, False

    def mean(self, predictor: Floats) -> Floats:
        return special.expit(predictor)

    def variance(self, means: Floats) -> Floats:
        return means * (1 - means)

    def draw(self, means: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
        return (rng.random(len(means)) < means).astype(float)


class Gaussian(Family):
    name, code, regression = "gaussian", LEAST_SQUARES, "linear"
    effect, has_log_link = "Difference in the outcome", False

    def mean(self, predictor: Floats) -> Floats:
        return predictor

    def variance(self, means: Floats) -> Floats:
        return np.ones(len(means))

    def draw(self, means: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
        return means + noise


class Poisson(Family):
    name, code, regression, effect, value = "poisson", 2, "Poisson", "Rate ratio", "a count"

    def is_impossible(self, values: Floats) -> Bools:
        return (values < 0) | (values % 1 > 0)

    def mean(self, predictor: Floats) -> Floats:
        return np.asarray(np.exp(np.minimum(predictor, np.log(_LARGEST_MEAN_COUNT))))

    def variance(self, means: Floats) -> Floats:
        return means

    def noise(self, outcome: Floats, means: Floats, rng: np.random.Generator) -> Floats:
        """Draw the factor by which each row's rate exceeds its mean, given its count."""
        excess = np.sum((outcome - means) ** 2 - outcome) / (means @ means)
        if excess <= 0:
            return np.ones(len(outcome))
        frailties = rng.gamma(1 / excess + outcome, 1 / (1 / excess + means))
        return np.asarray(frailties / frailties.mean())

    def draw(self, means: Floats, noise: Floats, rng: np.random.Generator) -> Floats:
        return rng.poisson(means * noise).astype(float)


FAMILIES = {family.name: family() for family in Family.__subclasses__()}
_BY_CODE = {family.code: family for family in FAMILIES.values()}

if TYPE_CHECKING:
    FamilyName = str
else:
    FamilyName = Literal[tuple(FAMILIES)]


def family_of(design: Design) -> Family:
    return _BY_CODE[design.family]


def default_family(n_distinct_values: int) -> Family:
    """Return the family of an outcome for which none was asked."""
    return FAMILIES[Binomial.name if n_distinct_values == 2 else Gaussian.name]
