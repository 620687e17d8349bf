"""A lead's evidence with the right variance: the weaker of a likelihood ratio and a sandwich t.

The likelihood ratio trusts the family's variance, and the sandwich does not. Under skew they err
in opposite tails, so the weaker is safe in both.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from posterity.arrays import Floats, Ints, read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import (
    COLLINEAR,
    PERFECT_FIT,
    Design,
)
from posterity.methods.doublethink.model import gram
from posterity.methods.doublethink.model.design import Vector
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.forward_selection import pearson_statistic
from posterity.methods.doublethink.model.regression import (
    Columns,
    Regression,
    by_cluster,
    can_vary,
    independent,
    intraclass_correlation,
    regress,
    whitening,
    with_columns,
)
from posterity.methods.doublethink.model.strata import lent_to_others, products_between, within

_MOST_SKEW = 4.0  # more comes from outliers so rare that no group is expected to hold one
_MOST_NEWTON_STEPS = 100
_BARTLETT = 3.0  # for each column, by simulation of tables with 10 to 40 rows


class Evidence(NamedTuple):
    """Two normal scores. They are 0 for an effect against the lead's direction."""

    likelihood: float
    sandwich: float

    def p_value(self, n_terms: int) -> float:
        """Return the weaker's two-sided P, for a direction that was fitted from so many terms."""
        return float(special.chdtrc(n_terms, min(self) ** 2))


NO_EVIDENCE = Evidence(0.0, 0.0)


class Baseline(NamedTuple):
    """The fit of the model that a lead must add to."""

    design: Design
    columns: list[Vector]
    """None of them is collinear with the others, or with the strata."""
    products: Floats
    """Theirs, within the strata."""
    fit: Regression

    def left_of(self, values: Floats) -> Floats:
        """Return what the strata and the columns leave of some values, by least squares."""
        design, cross = self.design, np.zeros(len(self.columns))
        padded = np.pad(within(design.strata, values), (0, len(design.outcome) - design.n_rows))
        kernels.products_with(design, padded, cross)
        slopes = np.linalg.solve(self.products, cross).astype(float)
        fitted = kernels.combine(design, np.arange(len(slopes)), slopes)[: design.n_rows]
        return within(design.strata, values - fitted)


def fit_baseline(response: Design, model: Columns) -> Baseline | None:
    """Fit a model's columns, if there is anything to explain."""
    if response.n_rows < 4 or not can_vary(response):
        return None
    design, ones = with_columns(response, model), np.ones(response.n_rows)
    products = gram.products(design, ones)
    squares = products.diagonal().copy()
    if len(design.strata):
        products -= products_between(design, ones)
    kept = independent(products, squares)
    columns, slots = [model[at] for at in kept], read_only(design.slots[kept])
    design = design._replace(slots=slots)
    return Baseline(design, columns, products[np.ix_(kept, kept)], regress(response, columns))


def weigh_lead(
    baseline: Baseline, lead: Floats, clusters: Ints | None, predict: Callable[[Floats], Floats]
) -> Evidence:
    """Return the evidence that a lead adds to a model and to its own predictable part.

    `predict` gives that part, from the rows' weights.
    """
    response, basis, _, base = baseline
    family, n_rows, strata = family_of(response), response.n_rows, response.strata
    expected = predict(base.weights)
    own = lead - expected
    if own**2 @ base.weights <= 100 * COLLINEAR * (lead**2 @ base.weights):
        return NO_EVIDENCE

    null = base
    expected = baseline.left_of(expected)
    if expected @ expected > 100 * COLLINEAR * (lead @ lead):
        basis = [*basis, _scaled(expected)]
        null = regress(response, basis, np.append(base.coefficients, 0.0))
    basis = [*basis, _scaled(own)]
    full = regress(response, basis, np.append(null.coefficients, 0.0))
    if (df := n_rows - len(basis)) < 1 or full.coefficients[-1] <= 0:
        return NO_EVIDENCE

    gain = max(null.deviance - full.deviance, 0.0)
    if family.has_free_dispersion:
        pearson = pearson_statistic(response, full.residuals, full.weights)
        pearson = max(pearson, PERFECT_FIT * gain, 1e-300)
        likelihood = _as_normal(math.sqrt(gain * df / pearson), df)
    else:
        # Bartlett's correction, with the rows counted by their information. Near separation
        # that is little, and the likelihood ratio is furthest from chi-square.
        n_informative = 2 * (null.weights.sum() + full.weights.sum())
        likelihood = math.sqrt(gain / (1 + _BARTLETT * len(basis) / n_informative))
    if clusters is None and not family.has_free_dispersion:
        return Evidence(likelihood, math.inf)
    centred = within(strata, np.array(basis, float), null.weights)
    growth = lent_to_others(strata, clusters)
    return Evidence(likelihood, _sandwich(centred, null, clusters, growth))


def _sandwich(
    basis: Floats, null: Regression, clusters: Ints | None, growth: Floats | float
) -> float:
    """Return the last column's normal score by HC3, with Satterthwaite's degrees of freedom.

    Each cluster counts as one row, whose leverage is taken along its part in the estimate.
    """
    roots = np.sqrt(null.weights)
    weighted = basis * roots
    others = whitening(weighted[:-1] @ weighted[:-1].T) @ weighted[:-1]
    influence = weighted[-1] - others @ weighted[-1] @ others
    influence /= np.linalg.norm(influence)
    directions, residuals = np.vstack([others, influence]), null.residuals / roots
    score = influence @ residuals
    scores = influence * residuals
    residuals = residuals - directions @ residuals @ directions

    skew = _skew(residuals) * float(np.sum(influence**3))
    parts, sizes, pulls = influence * residuals, influence**2, directions * influence
    most_df = math.inf
    if clusters is not None:
        scores, parts, sizes, pulls = (
            by_cluster(each, clusters) for each in (growth * scores, growth * parts, sizes, pulls)
        )
        # Where a cluster's rows are alike, the large clusters count for still more.
        alike = intraclass_correlation(residuals, clusters)
        spreads = (1 - alike) * sizes + alike * by_cluster(influence, clusters) ** 2
        most_df = spreads.sum() ** 2 / (spreads @ spreads)
    leverages = (pulls**2).sum(axis=0) / np.maximum(sizes, 1e-300)
    in_null = (pulls[:-1] ** 2).sum(axis=0) / np.maximum(sizes, 1e-300)
    flipped = _by_flipping_signs(scores / np.sqrt(np.maximum(1 - in_null, 1e-8)), float(score))
    inflations = 1 / np.maximum(1 - leverages, 1e-8)
    parts, sizes, pulls = parts * inflations, sizes * inflations**2, pulls * inflations
    squares = sizes**2 @ (1 - 2 * leverages) + np.sum((pulls @ pulls.T) ** 2)
    df = (sizes @ (1 - leverages)) ** 2 / squares if squares > 0 else 1.0
    t = score / max(np.linalg.norm(parts), 1e-100)
    return _against_the_skew(max(_as_normal(float(t), max(min(df, most_df), 1.0)), flipped), skew)


def _by_flipping_signs(parts: Floats, total: float) -> float:
    """Return the normal score of a total, if each part might as well have had the other sign.

    That is the wild bootstrap, by the saddlepoint r*. Unlike t, it is not cowed by a few outliers.
    """
    scale = np.linalg.norm(parts)
    if total <= scale or total > 0.99 * np.abs(parts).sum():
        return 0.0
    parts, total = parts / scale, float(total / scale)
    tilt = total
    for _ in range(_MOST_NEWTON_STEPS):
        means = np.tanh(tilt * parts)
        variance = parts**2 @ (1 - means**2)
        tilt += (step := (total - parts @ means) / variance)
        if step < 1e-6 * tilt:
            break
    cumulant = np.sum(np.logaddexp(tilt * parts, -tilt * parts) - math.log(2))
    root = math.sqrt(2 * (tilt * total - cumulant))
    return root + math.log(tilt * math.sqrt(variance) / root) / root


def _against_the_skew(score: float, skew: float) -> float:
    """Return a score less what it owes to lying against the skew of its sum.

    A group that lacks its share of large outcomes has too low a mean and too small a spread at
    once. This undoes that exactly for sums of gamma variables.
    """
    if skew > -1e-4:
        return score
    ratio = 1 / (1 - skew * score / 2)
    return math.sqrt(8 * max(ratio - 1 - math.log(ratio), 0.0)) / -skew


def _skew(residuals: Floats) -> float:
    cubes = np.mean(residuals**3) / max(residuals.std() ** 3, 1e-300)
    return float(np.clip(cubes, -_MOST_SKEW, _MOST_SKEW))


def _as_normal(t: float, df: float) -> float:
    return float(-special.ndtri(np.clip(special.stdtr(df, -t), 1e-300, 0.5)))


def _scaled(values: Floats) -> Floats:
    return np.asarray(values / np.sqrt(values @ values / len(values)))
