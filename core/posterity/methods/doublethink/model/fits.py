"""Exact weights and effects of models."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

import numpy as np

from posterity import progress
from posterity.arrays import Floats, read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    Design,
    Expansion,
    Model,
    Precision,
    Weighting,
)
from posterity.methods.doublethink.model import forward_selection
from posterity.methods.doublethink.model.design import (
    columns_of,
    count_variables,
    degrees_of_freedom,
)
from posterity.methods.doublethink.model.families import family_of
from posterity.priors import ModelPrior

T = TypeVar("T")

LARGEST_MODEL = 250

_TOLERANCE = 1e-3  # leaves about 1e-3 at most in a log weight, and under 1% in a variance
_ROUGH = Precision(0.1, has_variances=False)
_MANY_ROWS = 2_000  # from which on a fit's variances are rough
_MOST_REMEMBERED = 50_000


def weighting_of(prior: ModelPrior, design: Design, odds: Floats | None = None) -> Weighting:
    """Return the weights that a prior gives, with each variable's own odds in place of its mu.

    A model must leave one degree of freedom.
    """
    n, n_variables = family_of(design).n_for_prior(design), count_variables(design)
    xi, odds = prior.h / (n + prior.h), np.full(n_variables, prior.mu) if odds is None else odds
    return Weighting(
        per_variable=read_only(np.log(odds) + math.log(xi) / 2),
        shrinkage=n / (n + prior.h),
        largest=min(n_variables, degrees_of_freedom(design) - 1, LARGEST_MODEL),
    )


@dataclass(frozen=True, slots=True)
class Fit:
    """A model with its log weight, and its variables' estimates and their variances."""

    model: Model
    log_weight: float
    estimates: Floats
    variances: Floats
    """Rough, where there are many rows: see `Fitter.variances`."""
    fixed_estimates: Floats
    n_passes: int


@dataclass(frozen=True)
class Memory:
    """What fitters of one problem have found, by model. It changes their speed and nothing else."""

    fits: dict[bytes, Fit] = field(default_factory=dict)
    rough: dict[bytes, Fit] = field(default_factory=dict)
    variances: dict[bytes, Floats] = field(default_factory=dict)


class Fitter:
    """Fits models, and remembers them. Fitters with one fingerprint share a process's memory."""

    def __init__(
        self, design: Design, expansion: Expansion, weighting: Weighting, fingerprint: bytes = b""
    ) -> None:
        self.design, self.expansion, self.weighting = design, expansion, weighting
        is_cheap = family_of(design).is_least_squares or design.n_rows < _MANY_ROWS
        self.precision = Precision(_TOLERANCE, has_variances=is_cheap)
        self._memory = _memory_of(fingerprint, self.precision) if fingerprint else Memory()

    def fit(self, model: Model) -> Fit:
        """Return a model's exact fit. A collinear model's log weight is minus infinity."""
        return _recall(self._memory.fits, model, lambda model: self._fit(model, self.precision))

    def rough_log_weight(self, model: Model) -> float:
        """Return a model's log weight from fewer passes, as is enough for tuning."""
        return _recall(self._memory.rough, model, lambda model: self._fit(model, _ROUGH)).log_weight

    def variances(self, fit: Fit) -> Floats:
        """Return the exact variances of a fit's estimates."""
        if self.precision.has_variances or np.isinf(fit.variances).any():
            return fit.variances
        return _recall(self._memory.variances, fit.model, self._variances)

    def _fit(self, model: Model, precision: Precision) -> Fit:
        progress.stop_if_asked()
        model = np.array(model)
        log_weight, estimates, variances, n_passes = kernels.fit_model(
            self.design, self.expansion, self.weighting, model, precision
        )
        n_fixed = self.design.n_fixed
        fixed, free = estimates[:n_fixed], estimates[n_fixed:]
        return Fit(model, log_weight, free, variances[n_fixed:], fixed, n_passes)

    def _variances(self, model: Model) -> Floats:
        fit, columns = self.fit(model), columns_of(self.design, model)
        at = np.append(fit.fixed_estimates, fit.estimates)
        information = forward_selection.derivatives(self.design, columns, at)[1]
        variances = np.linalg.inv(information).diagonal()[self.design.n_fixed :]
        return np.asarray(self.design.dispersion * variances, float)


@lru_cache(maxsize=2)
def _memory_of(fingerprint: bytes, precision: Precision) -> Memory:
    """Chains meet the same models, so on a biobank this spares them two fits in three."""
    return Memory()


def _recall(known: dict[bytes, T], model: Model, find: Callable[[Model], T]) -> T:
    if (found := known.get(key := model.tobytes())) is None:
        if len(known) >= _MOST_REMEMBERED:
            known.clear()
        found = known[key] = find(model)
    return found
