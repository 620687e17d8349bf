"""Exact weights and effects of models."""

import math
from dataclasses import dataclass
from functools import cached_property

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
    Words,
)
from posterity.methods.doublethink.model import forward_selection
from posterity.methods.doublethink.model.design import (
    columns_of,
    count_variables,
    degrees_of_freedom,
)
from posterity.methods.doublethink.model.families import family_of
from posterity.priors import ModelPrior

LARGEST_MODEL = 250

_TOLERANCE = 1e-3  # leaves under 1e-3 in a log weight, and under 1% in a variance
_MANY_ROWS = 20_000  # from which on a fit leaves out its variances
_MOST_REMEMBERED = 50_000
_KNOWN_PLACES = 2**18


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
    """NaN if they were left out: see `Fitter.variances`."""
    fixed_estimates: Floats


class Fitter:
    """Fits models, and remembers them. What it remembers changes its speed and nothing else."""

    def __init__(self, design: Design, expansion: Expansion, weighting: Weighting) -> None:
        self.design, self.expansion, self.weighting = design, expansion, weighting
        is_cheap = family_of(design).is_least_squares or design.n_rows < _MANY_ROWS
        self.precision = Precision(_TOLERANCE, has_variances=is_cheap)
        self._fits: dict[bytes, Fit] = {}

    def fit(self, model: Model) -> Fit:
        """Return a model's exact fit. A collinear model's log weight is minus infinity."""
        key = model.tobytes()
        if key not in self._fits:
            if len(self._fits) == _MOST_REMEMBERED:
                self._fits.clear()
            progress.stop_if_asked()
            model = np.array(model)
            log_weight, estimates, variances = kernels.fit_model(
                self.design, self.expansion, self.weighting, model, self.precision
            )
            n_fixed = self.design.n_fixed
            fixed, free = estimates[:n_fixed], estimates[n_fixed:]
            self._fits[key] = Fit(model, log_weight, free, variances[n_fixed:], fixed)
        return self._fits[key]

    def variances(self, fit: Fit) -> Floats:
        """Return the variances of a fit's estimates."""
        if not np.isnan(fit.variances).any():
            return fit.variances
        columns = columns_of(self.design, fit.model)
        at = np.append(fit.fixed_estimates, fit.estimates)
        information = forward_selection.derivatives(self.design, columns, at)[1]
        variances = np.linalg.inv(information).diagonal()[self.design.n_fixed :]
        return np.asarray(self.design.dispersion * variances, float)

    def move(self, start: Fit, pairs: Model, uniforms: Floats) -> Fit:
        """Make one plain Metropolis move for each pair of variables, with two uniforms each."""
        problem = self.design, self.expansion, self.weighting, self.precision
        end = kernels.move_exactly(
            *problem, start.model, start.log_weight, pairs, uniforms, *self._known
        )
        return self.fit(end)

    @cached_property
    def _known(self) -> tuple[Words, Floats]:
        """The keys and log weights of the models that `move` has met."""
        n_places = min(_KNOWN_PLACES, 4 << count_variables(self.design))
        return np.zeros(n_places, np.uint64), np.zeros(n_places)
