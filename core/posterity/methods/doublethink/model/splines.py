"""Weighted least squares on many columns, some of which are linear splines."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterity.arrays import Floats, Ints, read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import Design, Hats
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import Vector
from posterity.methods.doublethink.model.regression import solve_collinear, with_columns
from posterity.methods.doublethink.model.strata import within


class Spline(NamedTuple):
    values: Floats
    knots: Floats


def fit_with_splines(
    response: Design,
    target: Floats,
    columns: Sequence[Vector],
    splines: Sequence[Spline],
    weights: Floats,
) -> Floats:
    """Return the fit of some values to a response's strata and to terms that may be collinear."""
    strata, n_rows = response.strata, len(target)
    centred, hats = within(strata, target, weights), _hats(splines, n_rows)
    design = with_columns(response, [*columns, centred])
    of_numbers, of_indicators, lower = kernels.products_of_hats(design, weights, hats)
    cross = np.vstack([of_numbers.T, of_indicators[::-1]])[design.slots]
    among_hats = np.tril(lower) + np.tril(lower, -1).T
    products = np.block([[among_hats, cross.T], [cross, gram.products(design, weights)]])
    squares = products.diagonal().copy()
    if len(strata):
        scaled = weights / np.sqrt(np.bincount(strata, weights))[strata]
        of_columns = kernels.sums_by_stratum(design, np.argsort(strata, kind="stable"), scaled)
        sums = np.vstack([_sums_by_stratum(hats, strata, scaled), of_columns])
        products -= sums @ sums.T
    slopes = solve_collinear(products[:-1, :-1], products[-1, :-1], squares[:-1])
    on_hats, on_columns = np.split(slopes, [hats.n_hats])
    fitted, rises = kernels.combine(design, np.arange(len(columns)), on_columns), np.diff(on_hats)
    for places, onward in zip(hats.places, hats.onward, strict=True):
        fitted[:n_rows] += on_hats.take(places) + rises.take(places) * onward
    return np.asarray(within(strata, fitted[:n_rows], weights) + (target - centred))


def _hats(splines: Sequence[Spline], n_rows: int) -> Hats:
    places, n_hats = np.empty((len(splines), n_rows), np.uint32), 0
    onward = np.empty(places.shape)
    for at, (values, knots) in enumerate(splines):
        kernels.place_among(knots, read_only(values), n_hats, places[at], onward[at])
        n_hats += len(knots)
    return Hats(places, onward, n_hats)


def _sums_by_stratum(hats: Hats, strata: Ints, weights: Floats) -> Floats:
    n_strata = int(strata.max()) + 1
    sums = np.zeros(hats.n_hats * n_strata)
    for places, onward in zip(hats.places, hats.onward, strict=True):
        cells = places.astype(np.int64) * n_strata + strata
        np.add.at(sums, cells, weights * (1 - onward))
        np.add.at(sums, cells + n_strata, weights * onward)
    return sums.reshape(hats.n_hats, n_strata)
