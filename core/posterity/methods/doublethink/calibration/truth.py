"""The model that outcomes are drawn from."""

from typing import NamedTuple

import numpy as np
from scipy import optimize

from posterity.arrays import Floats, read_only
from posterity.errors import InputError
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import column_values, count_variables
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import fit_null_model
from posterity.methods.doublethink.options import CalibrationOptions
from posterity.methods.doublethink.prepare.design_info import DesignInfo, find_members
from posterity.options import rejoined


class Truth(NamedTuple):
    """The real outcome's fit to the fixed columns, with chosen effects added."""

    coefficients: Floats
    """For each variable, on the design's scale."""
    means: Floats
    noise: Floats
    """A Gaussian outcome's own residuals, whose skew and outliers a normal draw would lack."""

    def weights(self, design: Design) -> Floats:
        """Return each row's information."""
        return family_of(design).variance(self.means)

    def draw(self, design: Design, rng: np.random.Generator) -> Design:
        """Return the design with a new outcome."""
        outcome = np.zeros(len(design.outcome))
        outcome[: design.n_rows] = family_of(design).draw(self.means, self.noise, rng)
        return design._replace(outcome=read_only(outcome))


def chosen_variables(info: DesignInfo, options: CalibrationOptions) -> dict[int, float | None]:
    """Return the variables that have an effect, with its size unless z sets that."""
    chosen: dict[int, float | None] = {}
    named = [("real", name, None) for name in rejoined(options.real, info.variables)]
    for field, name, size in (*named, *(("effect", *pair) for pair in options.effect.items())):
        try:
            first, *others = find_members([name], info.variables, info.columns)
        except InputError as error:
            raise InputError(str(error), field=field) from None
        if others:
            message = f"{name!r} has several levels. Name one, as in {info.variables[first]!r}."
            raise InputError(message, field=field)
        if first in chosen:
            raise InputError(f"{name!r} is given an effect twice.", field=field)
        chosen[first] = size
    return chosen


def make_truth(design: Design, info: DesignInfo, options: CalibrationOptions) -> Truth:
    """Return the model. With an intercept, the outcome keeps its mean whatever the effects."""
    outcome, family = design.outcome[: design.n_rows], family_of(design)
    fixed = np.zeros((design.n_rows, design.n_fixed))
    for column in range(design.n_fixed):
        fixed[:, column] = column_values(design, column)[: design.n_rows]
    if family_of(design).is_least_squares:
        predictor = fixed @ np.linalg.lstsq(fixed, outcome)[0]
        noise = outcome - predictor
    else:
        predictor, noise = fixed @ fit_null_model(design).coefficients, np.empty(0)
    roots = np.sqrt(family.variance(family.mean(predictor)))
    scale = noise.std() if len(noise) else 1.0

    coefficients = np.zeros(count_variables(design))
    for variable, size in chosen_variables(info, options).items():
        values = column_values(design, design.n_fixed + variable)[: design.n_rows]
        if size is None:
            own = values - fixed @ np.linalg.lstsq(fixed * roots[:, None], values * roots)[0]
            if own @ own < 1e-9 * (values @ values):
                message = f"The forced covariates determine {info.variables[variable]!r}."
                raise InputError(message, field="real")
            coefficients[variable] = options.z * scale / np.linalg.norm(own * roots)
        else:
            coefficients[variable] = size / info.units[variable]
        predictor = predictor + coefficients[variable] * values

    if options.intercept:
        reach = np.abs(predictor).max() + np.abs(outcome).max() + 50

        def excess(shift: float) -> float:
            return float(family.mean(predictor + shift).mean() - outcome.mean())

        predictor = predictor + optimize.brentq(excess, -reach, reach, maxiter=500)
    return Truth(coefficients, family.mean(predictor), noise)
