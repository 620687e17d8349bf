"""The families of regression. All that tells one from another is here, or in its kernel.

To add one, write its class here and its kernel in kernels/likelihoods.py, under the same code.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from scipy import special

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.kernels.records import LEAST_SQUARES, Design
from posterity.methods.doublethink.model.redrawing import redraw_cases, redraw_events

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
    has_intercept: ClassVar[bool] = True
    """Otherwise each stratum has a baseline of its own, which the likelihood leaves out."""
    has_times: ClassVar[bool] = False
    has_free_dispersion: ClassVar[bool] = True
    """Whether real outcomes can vary more, or less, than `variance` says."""
    value: ClassVar[str] = "a number"
    observation: ClassVar[str] = "row"
    """What `n_for_prior` counts."""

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

    def n_for_prior(self, response: Design) -> int:
        """Return the n of the prior, which is worth h observations where the data are worth n."""
        return response.n_rows

    def noise(self, response: Design, residuals: Floats, rng: np.random.Generator) -> Floats:
        """Return how a real outcome departs from a good fit, in a form that any row can take."""
        return residuals

    @abstractmethod
    def draw(
        self, response: Design, predictor: Floats, noise: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Return a new outcome for the rows of a real one, and its times, given its `noise`."""


class Binomial(Family):
    name, code, regression, effect = "binomial", 1, "logistic", "Odds ratio"
    has_cases, has_free_dispersion = True, False

    def draw(
        self, response: Design, predictor: Floats, noise: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        return (rng.random(len(predictor)) < special.expit(predictor)).astype(float), response.times


class Gaussian(Family):
    name, code, regression = "gaussian", LEAST_SQUARES, "linear"
    effect, has_log_link = "Difference", False

    def draw(
        self, response: Design, predictor: Floats, noise: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        return predictor + noise, response.times


class Poisson(Family):
    name, code, regression, effect, value = "poisson", 2, "Poisson", "Rate ratio", "a count"

    def is_impossible(self, values: Floats) -> Bools:
        return (values < 0) | (values % 1 > 0)

    def noise(self, response: Design, residuals: Floats, rng: np.random.Generator) -> Floats:
        """Draw the factor by which each row's rate exceeds its mean, given its count."""
        outcome = response.outcome[: response.n_rows]
        means = outcome - residuals
        excess = np.sum(residuals**2 - outcome) / (means @ means)
        if excess <= 0:
            return np.ones(len(outcome))
        frailties = rng.gamma(1 / excess + outcome, 1 / (1 / excess + means))
        return np.asarray(frailties / frailties.mean())

    def draw(
        self, response: Design, predictor: Floats, noise: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        if len(response.offsets):
            predictor = predictor + response.offsets[: response.n_rows]
        means = np.exp(np.minimum(predictor, np.log(_LARGEST_MEAN_COUNT)))
        return rng.poisson(means * noise).astype(float), response.times


class Cox(Family):
    name, code, regression, effect = "cox", 3, "Cox", "Hazard ratio"
    has_cases, has_times, has_intercept, has_free_dispersion = True, True, False, False
    observation = "event"

    def n_for_prior(self, response: Design) -> int:
        """The events: more censored rows add next to no information (Volinsky and Raftery 2000)."""
        return int(response.outcome.sum())

    def draw(
        self, response: Design, predictor: Floats, noise: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        return redraw_events(response, predictor, rng)


class Conditional(Family):
    name, code, regression, effect = "conditional", 4, "conditional logistic", "Odds ratio"
    has_cases, has_intercept, has_free_dispersion = True, False, False
    observation = "matched case"

    def n_for_prior(self, response: Design) -> int:
        """The cases, as in Cox's model, or in a set with fewer controls those."""
        n_cases = np.bincount(response.strata, response.outcome[: response.n_rows])
        return int(np.minimum(n_cases, np.bincount(response.strata) - n_cases).sum())

    def draw(
        self, response: Design, predictor: Floats, noise: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        return redraw_cases(response, predictor, rng), response.times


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
