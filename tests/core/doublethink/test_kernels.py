"""The walks and the sparse least squares, against the same done densely in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from posterity.arrays import read_only
from posterity.methods.doublethink import kernels
from posterity.methods.doublethink.kernels.records import Surrogate, Weighting, frozen, unpadded
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.methods.doublethink.model.regression import make_response
from posterity.methods.doublethink.model.splines import Spline, fit_with_splines

N_ROWS, N_VARIABLES, HEEDED = 300, 36, 0.2


def awkward_columns(rng):
    """Return columns among which are a copy, a total and a very close proxy, and an outcome."""
    x = rng.normal(size=(N_ROWS, N_VARIABLES)) * rng.uniform(0.01, 100, N_VARIABLES)
    x[:, 1], x[:, 4] = x[:, 0], x[:, 2] + x[:, 3]
    x[:, 6] = x[:, 5] * (1 + 1e-3 * rng.normal(size=N_ROWS))
    return x, (x / x.std(axis=0))[:, :8] @ np.full(8, 0.1) + rng.normal(size=N_ROWS)


@pytest.mark.parametrize("is_least_squares", [True, False])
@pytest.mark.parametrize(("price", "largest"), [(-2.0, 36), (-0.4, 36), (1.0, 17)])
def test_a_walk_is_a_gibbs_sampler_on_pairs(is_least_squares, price, largest):
    rng = np.random.default_rng(0)
    x, y = awkward_columns(rng)
    squares, unit = (x**2).sum(axis=0), x / np.linalg.norm(x, axis=0)

    def log_weight(model):
        slopes, _, rank, _ = np.linalg.lstsq(unit[:, sorted(model)], y, rcond=1e-8)
        if rank < len(model) or len(model) > largest:
            return -np.inf
        left = np.sum((y - unit[:, sorted(model)] @ slopes) ** 2)
        gain = N_ROWS * np.log(y @ y / left) if is_least_squares else y @ y - left
        return price * len(model) + 0.99 * gain / 2

    deck = np.vstack([rng.integers(size, size=(300, 2)) for size in (8, N_VARIABLES)])
    words, model = rng.bit_generator.random_raw(800), set()
    expected = []
    for word in words.tolist():
        first, second = deck[(word >> 32) * len(deck) >> 32].tolist()
        uniform = (word % 2**32 + 0.5) / 2**32 / (1 if model & {first, second} else HEEDED)
        if uniform < 1:
            choices = [set(), {first}, {first, second}, {second}][: 2 if first == second else 4]
            choices = [model - {first, second} | some for some in choices]
            weights = np.array([log_weight(one) for one in choices])
            weights[0] += np.log(HEEDED)
            model = choices[special.softmax(weights).cumsum().searchsorted(uniform)]
        expected.append(sorted(model))

    surrogate = Surrogate(
        x.T @ x, squares, y @ x, 1e-9 * squares, float(is_least_squares * y @ y), N_ROWS
    )
    weighting = Weighting(np.full(N_VARIABLES, price), 0.99, largest)
    problem = frozen(surrogate), frozen(weighting), read_only(np.zeros(N_VARIABLES))
    path, start = np.empty((len(words), largest), np.int16), np.empty(0, np.int16)
    rise = kernels.walk(*problem, start, read_only(deck.astype(np.int16)), words, path)
    assert [unpadded(row).tolist() for row in path] == expected
    assert rise == pytest.approx(log_weight(model), abs=1e-6)
    assert max(map(len, expected)) > (8 if price < -1 else 16)  # so rows take several vectors


@pytest.mark.parametrize("n_strata", [0, 1, 40])
@pytest.mark.parametrize("n_splines", [0, 3])
def test_splines_and_indicators_are_fitted_as_dense_columns_are(n_strata, n_splines):
    rng, n = np.random.default_rng(0), 700
    numbers, flags = rng.normal(size=(11, n)), rng.random((5, n)) < rng.random((5, 1))
    columns = [np.ones(n), *flags[:2], *numbers, *flags[2:], ~flags[0]]
    splines = [
        Spline(values, np.quantile(values, np.linspace(0, 1, n_knots)))
        for values, n_knots in zip(numbers[:n_splines], (2, 7, 30), strict=False)
    ]
    target, weights = np.sin(3 * numbers[:3]).sum(axis=0) + flags[1], rng.exponential(size=n) ** 3
    response = make_response(FAMILIES["gaussian"].code, target)
    if n_strata:
        response = frozen(response._replace(strata=np.arange(n) % n_strata))

    hats = [np.interp(*spline, tops) for spline in splines for tops in np.eye(len(spline.knots))]
    dense = np.array([*columns, *hats, *(response.strata == one for one in range(n_strata))]).T
    roots = np.sqrt(weights)
    expected = dense @ np.linalg.lstsq(dense * roots[:, None], target * roots, rcond=1e-10)[0]
    found = fit_with_splines(response, target, columns, splines, weights)
    assert_allclose(found, expected, atol=1e-6)
