"""The model that outcomes are drawn from."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from posterity.arrays import Floats, read_only
from posterity.cohorts.directory import rejoined
from posterity.errors import InputError
from posterity.methods.doublethink.calibration.options import CalibrationOptions
from posterity.methods.doublethink.kernels.records import BINOMIAL, GAUSSIAN, Design
from posterity.methods.doublethink.model.design import column_values, count_variables
from posterity.methods.doublethink.model.forward_selection import fit_null_model
from posterity.methods.doublethink.prepare.design_info import Account, find_members

_LARGEST_MEAN_COUNT = 1e12


class Truth(NamedTuple):
    """The real outcome's fit to the fixed columns, with chosen effects added."""

    coefficients: Floats
    """For each variable, on the design's scale."""
    means: Floats
    noise: Floats
    """A Gaussian outcome's own residuals, whose skew and outliers a normal draw would lack."""

    def weights(self, design: Design) -> Floats:
        """Return each row's information."""
        return _variances(design, self.means)

    def draw(self, design: Design, rng: np.random.Generator) -> Design:
        """Return the design with a new outcome."""
        outcome = np.zeros(len(design.outcome))
        if design.family == GAUSSIAN:
            outcome[: design.n_rows] = self.means + rng.permutation(self.noise)
        elif design.family == BINOMIAL:
            outcome[: design.n_rows] = rng.random(design.n_rows) < self.means
        else:
            outcome[: design.n_rows] = rng.poisson(self.means)
        return design._replace(outcome=read_only(outcome))


def chosen_variables(account: Account, options: CalibrationOptions) -> dict[int, float | None]:
    """Return the variables that have an effect, with its size unless z sets that."""
    chosen: dict[int, float | None] = {}
    named = [("real", name, None) for name in rejoined(options.real, account.variables)]
    for field, name, size in (*named, *(("effect", *pair) for pair in options.effect.items())):
        try:
            first, *others = find_members([name], account.variables, account.columns)
        except InputError as error:
            raise InputError(str(error), field=field) from None
        if others:
            message = f"{name!r} has several levels. Name one, as in {account.variables[first]!r}."
            raise InputError(message, field=field)
        if first in chosen:
            raise InputError(f"{name!r} is given an effect twice.", field=field)
        chosen[first] = size
    return chosen


def make_truth(design: Design, account: Account, options: CalibrationOptions) -> Truth:
    """Return the model. With an intercept, the outcome keeps its mean whatever the effects."""
    outcome = design.outcome[: design.n_rows]
    fixed = np.zeros((design.n_rows, design.n_fixed))
    for column in range(design.n_fixed):
        fixed[:, column] = column_values(design, column)[: design.n_rows]
    if design.family == GAUSSIAN:
        predictor = fixed @ np.linalg.lstsq(fixed, outcome)[0]
        noise = outcome - predictor
    else:
        predictor, noise = fixed @ fit_null_model(design).coefficients, np.empty(0)
    roots = np.sqrt(_variances(design, _means(design, predictor)))
    scale = noise.std() if len(noise) else 1.0

    coefficients = np.zeros(count_variables(design))
    for variable, size in chosen_variables(account, options).items():
        values = column_values(design, design.n_fixed + variable)[: design.n_rows]
        if size is None:
            own = values - fixed @ np.linalg.lstsq(fixed * roots[:, None], values * roots)[0]
            if own @ own < 1e-9 * (values @ values):
                message = f"The forced covariates determine {account.variables[variable]!r}."
                raise InputError(message, field="real")
            coefficients[variable] = options.z * scale / np.linalg.norm(own * roots)
        else:
            coefficients[variable] = size / account.units[variable]
        predictor = predictor + coefficients[variable] * values

    if options.intercept:
        reach = np.abs(predictor).max() + np.abs(outcome).max() + 50

        def excess(shift: float) -> float:
            return float(_means(design, predictor + shift).mean() - outcome.mean())

        predictor = predictor + optimize.brentq(excess, -reach, reach, maxiter=500)
    return Truth(coefficients, _means(design, predictor), noise)


def _means(design: Design, predictor: Floats) -> Floats:
    if design.family == GAUSSIAN:
        return predictor
    if design.family == BINOMIAL:
        return special.expit(predictor)
    return np.asarray(np.exp(np.minimum(predictor, np.log(_LARGEST_MEAN_COUNT))))


def _variances(design: Design, means: Floats) -> Floats:
    if design.family == GAUSSIAN:
        return np.ones(design.n_rows)
    return means * (1 - means) if design.family == BINOMIAL else means
