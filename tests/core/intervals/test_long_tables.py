"""A long table is interpolated. Each of its rows must get what it would get in a short one."""

import numpy as np
import pytest
from scipy import special

from posterity.methods.intervals import intervals
from posterity.numerics import chebyshev
from posterity.priors import EffectTable, MixturePrior

ROWS = 30_000
RANDOM = np.random.default_rng(6)
N = RANDOM.integers(40, 60, ROWS)
SIGNS = RANDOM.choice([1, -1, np.nan], ROWS)
MODES = EffectTable(effects=(-3, 0, 0.01, 1.2, 5), weights=(0.05, 0.9, 0.02, 0.02, 0.01))
SQUARES = EffectTable(effects=(0, 0.1, 2), weights=(0.8, 0.15, 0.05))
# Between z = 190 and 210 a narrow mode takes over from a wide one, and elsewhere leaves no trace.
NEEDLE = MixturePrior(scale="z", means=(0, 200), sds=(300, 0.1), weights=(0.5, 0.5), rho=0.9)

CASES = {
    "distant modes": (40, {"prior": MODES, "n": 50, "n_rep": 5000, "direction": SIGNS}),
    "one-sided": (9, {"prior": MODES, "n": 50, "sides": 1, "level": 0.999}),
    "a narrow mode": (1500, {"prior": NEEDLE, "direction": 1}),
    "own sizes": (6, {"prior": MODES, "n": N, "n_rep": 200}),
    "own groups": (1, {"prior": "1% of odds ratios exceed 3", "n1": N, "n2": N[::-1]}),
    "flat, some sizes missing": (9, {"prior": "flat", "n": np.where(SIGNS > 0, N, np.nan)}),
    "t": (2.5, {"prior": MODES, "family": "t", "n": 20, "df": 19}),
    "chi-square": (6, {"prior": SQUARES, "family": "chi2", "n": 50, "df": 3}),
}


@pytest.mark.parametrize(("largest_z", "options"), CASES.values(), ids=CASES)
def test_a_row_gets_what_it_would_in_a_short_table(largest_z, options):
    z = np.random.default_rng(1).uniform(0, largest_z, ROWS)
    if options.get("sides") == 1:
        log_p = special.log_ndtr(largest_z - 2 * z)
    else:
        log_p = special.log_ndtr(-z) + np.log(2)
    log_p[:3] = 0, np.nan, -1500
    step = 300 if "df" in options else 31
    some = np.r_[0:3, 3:ROWS:step]

    def of(rows):
        given = {name: value[rows] if np.ndim(value) else value for name, value in options.items()}
        return intervals(log10_p=log_p[rows] / np.log(10), **given).columns()

    long, short = of(slice(None)), of(some)
    assert long.keys() == short.keys()
    for name, exact in short.items():
        # A chance keeps its digits however small it is.
        limits = {"rtol": 1e-6, "atol": 1e-300} if "prob" in name else {"rtol": 1e-11, "atol": 1e-6}
        np.testing.assert_allclose(long[name][some], exact, **limits, err_msg=name)


def interpolated(function, points):
    """Return the values, the points left to do, and at how many the function was called."""
    calls = []

    def counted(at):
        calls.append(at.shape[1])
        return function(at)

    out, places = np.full((1, points.shape[1]), np.nan), np.arange(points.shape[1])
    left = chebyshev.interpolate(counted, points, lambda low, high: np.inf, out, places)
    return out[0], left, sum(calls)


def test_a_smooth_function_is_called_at_few_points():
    points = np.random.default_rng(1).uniform(-2, 2, (2, 50_000))
    values, left, n_called = interpolated(lambda at: np.sin(at[:1] * at[1:]), points)
    assert (len(left), n_called < 3000) == (0, True)
    np.testing.assert_allclose(values, np.sin(points[0] * points[1]), atol=1e-7)


def test_the_points_beside_a_jump_are_left_to_the_function():
    points = np.linspace(0, 1, 10_000)[None]
    values, left, _ = interpolated(lambda at: 1.0 * (at > 0.3), points)
    assert 0 < len(left) < 100
    assert np.abs(points[0, left] - 0.3).max() < 0.01
    np.testing.assert_allclose(np.delete(values, left), np.delete(points > 0.3, left), atol=1e-7)
