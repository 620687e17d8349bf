"""The model that outcomes are drawn from: chosen effects, and the real outcome's own noise."""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize

from posterity.arrays import Floats, Ints
from posterity.errors import InputError
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import matrix_of
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import FittedColumns
from posterity.methods.doublethink.model.neighbours import find_neighbours
from posterity.methods.doublethink.model.regression import (
    basis_for,
    departures,
    intraclass_correlation,
    make_response,
    regress,
    with_columns,
    with_response,
)
from posterity.methods.doublethink.model.strata import within
from posterity.methods.doublethink.model.terms import Terms
from posterity.methods.doublethink.options import CalibrationOptions
from posterity.methods.doublethink.prepare.design_info import DesignInfo, find_members
from posterity.methods.doublethink.prepare.pair_names import whole_names

_MOST_PREDICTORS = 40
_LEAST_SPREAD = 0.2  # of the mean


class Truth(NamedTuple):
    """The real outcome's fit to the forced columns, with chosen effects added."""

    coefficients: Floats
    """For each variable, on the design's scale."""
    predictor: Floats
    noise: Floats
    """What a good model leaves of the real outcome, to be shuffled: see `Family.noise`."""
    spreads: Floats
    """How large each row's noise tends to be, which stays with the row."""
    cluster_sd: float
    """Of what the rows of a cluster share, on the predictor's scale."""
    weights: Floats
    """Each row's information."""

    def draw(self, design: Design, clusters: Ints, rng: np.random.Generator) -> Design:
        """Return the design with a new outcome."""
        family, predictor = family_of(design), self.predictor
        if self.cluster_sd:
            predictor = predictor + rng.normal(0, self.cluster_sd, clusters.max() + 1)[clusters]
        noise = rng.permutation(self.noise) * self.spreads
        outcome, times = family.draw(design, predictor, noise, rng)
        offsets = design.offsets[: design.n_rows]
        return with_response(
            design, make_response(family.code, outcome, offsets, design.strata, times)
        )


def chosen_variables(info: DesignInfo, options: CalibrationOptions) -> dict[int, float | None]:
    """Return the variables that have an effect, with its size unless z sets that."""
    chosen: dict[int, float | None] = {}
    named = [("real", name, None) for name in whole_names(options.real, info.term_names)]
    for field, name, size in (*named, *(("effect", *pair) for pair in options.effect.items())):
        try:
            first, *others = find_members([name], info.variables, info.columns, info.is_gap)
        except InputError as error:
            raise InputError(str(error), field=field) from None
        if others and info.variables[first] != info.columns[first]:
            message = f"{name!r} has several levels. Name one, as in {info.variables[first]!r}."
            raise InputError(message, field=field)
        if first in chosen:
            raise InputError(f"{name!r} is given an effect twice.", field=field)
        chosen[first] = size
    return chosen


def make_truth(
    whole: Design, terms: Terms, covariance: Floats, info: DesignInfo, options: CalibrationOptions
) -> Truth:
    """Return the model. With an intercept, the outcome keeps its mean whatever the effects."""
    rows, family = slice(whole.n_rows), family_of(whole)
    is_forced = np.isin(terms.owners, terms.owners[: whole.n_fixed])
    fixed = basis_for(whole, matrix_of(whole, np.flatnonzero(is_forced), rows))
    baseline = regress(whole, fixed)
    predictor, roots = baseline.coefficients @ fixed, np.sqrt(baseline.weights)

    good = regress(whole, _predictors(whole, terms, covariance, departures(whole), fixed))
    pearson = good.residuals / np.sqrt(good.weights)
    alike = intraclass_correlation(pearson, terms.clusters) if len(terms.clusters) else 0.0
    noise = family.noise(whole, good.residuals, np.random.default_rng(options.seed))
    spreads = np.ones(whole.n_rows)
    if family.is_least_squares:
        sizes = np.abs(noise)
        basis = _predictors(whole, terms, covariance, sizes, spreads[None])
        spreads = np.maximum(basis @ sizes @ basis / whole.n_rows, _LEAST_SPREAD * sizes.mean())
        noise = noise / spreads
        noise = (noise - noise.mean()) * np.sqrt(1 - alike)

    coefficients = np.zeros(len(info.variables))
    for variable, size in chosen_variables(info, options).items():
        (values,) = matrix_of(whole, np.array([whole.n_fixed + variable]), rows)
        if size is None:
            own = within(whole.strata, np.vstack([values, fixed]), baseline.weights)
            own = own[0] - np.linalg.lstsq((own[1:] * roots).T, own[0] * roots)[0] @ own[1:]
            if own @ own < 1e-9 * (values @ values):
                message = f"The forced covariates determine {info.variables[variable]!r}."
                raise InputError(message, field="real")
            scale = pearson.std() if family.has_free_dispersion else 1.0
            coefficients[variable] = options.z * scale / np.linalg.norm(own * roots)
        else:
            coefficients[variable] = size / info.units[variable]
        predictor = predictor + coefficients[variable] * values

    if options.intercept and family.has_intercept:
        reach = np.abs(predictor).max() + np.abs(whole.outcome).max() + 50

        def shortfall(shift: float) -> float:
            return float(_residuals_and_weights(whole, predictor + shift)[0].sum())

        predictor = predictor + optimize.brentq(shortfall, -reach, reach, maxiter=500)
    cluster_sd = float(np.sqrt(alike * pearson.var() / good.weights.mean()))
    weights = _residuals_and_weights(whole, predictor)[1]
    return Truth(coefficients, predictor, noise, spreads, cluster_sd, weights)


def _residuals_and_weights(design: Design, predictor: Floats) -> tuple[Floats, Floats]:
    if family_of(design).is_least_squares:
        return design.outcome[: design.n_rows] - predictor, np.ones(design.n_rows)
    given = FittedColumns(np.arange(1), np.ones(1), math.nan, 0)
    return given.residuals_and_weights(with_columns(design, predictor[None]))


def _predictors(
    whole: Design, terms: Terms, covariance: Floats, values: Floats, given: Floats
) -> Floats:
    """Return a basis of some given columns, and of the terms that predict some values."""
    centred = np.zeros(len(whole.outcome))
    centred[: whole.n_rows] = values - values.mean()
    cross = np.zeros(len(covariance))
    kernels.products_with(whole, centred, cross)
    extended = np.block([[covariance, cross[:, None]], [cross, centred @ centred]])
    target, is_allowed = (np.array([len(cross)]), np.ones(1)), np.append(terms.is_value, False)
    found = find_neighbours(extended, whole.n_rows, target, is_allowed, _MOST_PREDICTORS)
    columns = matrix_of(whole, found.terms, slice(whole.n_rows))
    return basis_for(whole, np.vstack([np.ones(whole.n_rows), given, columns]))
