"""The four families against mpmath, at the points where scipy's own functions fail."""

import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from posterity.errors import InputError
from posterity.numerics import DISTRIBUTIONS, LN10, as_log_p

CENTRAL = [
    ("z", ()),
    *(("t", (df,)) for df in (8, 29.5, 377, 1e5)),
    *(("chi2", (df,)) for df in (1, 4, 3000)),
    *(("f", df) for df in ((1, 10_000), (4, 995), (300, 12))),
]


@pytest.fixture(autouse=True)
def thirty_digits():
    with mp.workdps(30):
        yield


def arrays(*values):
    return [np.array([value], dtype=float) for value in values]


def exact_sf(name, x, *df):
    x, df = mp.mpf(x), [mp.mpf(each) for each in df]
    match name:
        case "z":
            return mp.ncdf(-x)
        case "t":
            beyond = exact_sf("f", x**2, 1, df[0]) / 2
            return beyond if x > 0 else 1 - beyond
        case "chi2":
            return mp.gammainc(df[0] / 2, x / 2, regularized=True)
    a, b, w = df[1] / 2, df[0] / 2, df[1] / (df[1] + df[0] * x)
    if w > (a + 1) / (a + b + 2):
        return mp.betainc(b, a, 1 - w, 1, regularized=True)
    series = mp.hyper([a + b, 1], [a + 1], w, maxterms=10**6) if a < 1e4 else long_series(a, b, w)
    return w**a * (1 - w) ** b / (a * mp.beta(a, b)) * series


def long_series(a, b, w):
    """2F1(a + b, 1; a + 1; w) by Euler's integral, where the series itself is too slow."""
    scale = 1 / (a * (1 - w))
    return a * mp.quad(
        lambda t: (1 - t) ** (a - 1) * (1 - w * t) ** (-a - b),
        sorted({0, 1, *(min(scale * k, 1) for k in (0.01, 0.1, 1, 10, 100))}),
    )


def exact_log_ratio(name, x, nc, *df):
    x, nc, df = mp.mpf(x), mp.mpf(nc), [mp.mpf(each) for each in df]
    if name == "chi2":
        return mp.log(mp.hyp0f1(df[0] / 2, nc * x / 4, maxterms=10**6)) - nc / 2
    if name == "f":
        z = nc * df[0] * x / (df[0] * x + df[1]) / 2
        return mp.log(mp.hyp1f1((df[0] + df[1]) / 2, df[0] / 2, z, maxterms=10**6)) - nc / 2
    with mp.workdps(400):  # the two terms cancel when x and nc differ in sign
        tilt, half = nc * x / mp.sqrt(df[0] + x**2), (df[0] + 1) / 2
        even = mp.hyp1f1(half, 0.5, tilt**2 / 2)
        odd = mp.hyp1f1(half + 0.5, 1.5, tilt**2 / 2) * mp.gamma(half + 0.5) / mp.gamma(half)
        return mp.log(even + mp.sqrt(2) * tilt * odd) - nc**2 / 2


@pytest.mark.parametrize(("name", "df"), CENTRAL)
@pytest.mark.parametrize("log10_p", [-1e-6, -0.1, -2, -9.99, -10.01, -30, -199, -201, -330, -1000])
def test_a_tail_and_its_inverse(name, df, log10_p):
    family = DISTRIBUTIONS[name]
    x = family.isf(*arrays(log10_p * LN10, *df))
    exact = float(mp.log(exact_sf(name, x[0], *df)))
    assert exact == pytest.approx(log10_p * LN10, rel=1e-9, abs=0)
    assert family.log_sf(x, *arrays(*df)) == pytest.approx(exact, rel=1e-9, abs=0)


def test_a_statistic_beyond_the_floats_is_cut_off():
    assert DISTRIBUTIONS["t"].isf(*arrays(-1000 * LN10, 1)) == pytest.approx(1e140)


@pytest.mark.parametrize(
    ("name", "point"),
    [
        ("t", (14, -9, 899)),
        ("t", (14, 15, 899)),
        ("t", (0.3, 0.5, 1)),
        ("t", (50, -20, 1)),
        ("t", (1e100, 30, 2.5)),
        ("t", (-3, 4, 12)),
        ("t", (6, 5, 1e7)),
        ("chi2", (0.001, 3, 1)),
        ("chi2", (20, 18, 1)),
        ("chi2", (60, 80, 2)),
        ("chi2", (4600, 5000, 1)),
        ("chi2", (12_000, 3000, 10_000)),
        ("f", (0.5, 2, 1, 1)),
        ("f", (39, 140, 4, 995)),
        ("f", (1e200, 16, 3, 2)),
        ("f", (5000, 4000, 1, 10_000)),
    ],
)
def test_likelihood_ratio(name, point):
    exact = pytest.approx(float(exact_log_ratio(name, *point)), rel=1e-11, abs=1e-11)
    assert DISTRIBUTIONS[name].log_likelihood_ratio(*arrays(*point)) == exact


@pytest.mark.parametrize(("name", "df"), [("chi2", (1,)), ("chi2", (5,)), ("f", (3, 44))])
def test_likelihood_ratio_at_zero(name, df):
    assert DISTRIBUTIONS[name].log_likelihood_ratio(*arrays(0, 7, *df)) == pytest.approx(-3.5)
    assert DISTRIBUTIONS[name].log_likelihood_ratio(*arrays(7, 0, *df)) == pytest.approx(0)


def test_noncentral_t_is_right_where_scipy_has_no_answer():
    rng = np.random.default_rng(1)
    x, nc = rng.normal(0, 12, (2, 3000))
    df = np.exp(rng.uniform(np.log(3), 9, 3000))
    cuts = stats.norm.cdf(np.linspace(-8, 8, 801))
    gaps = np.isnan(special.nctdtr(df, nc, x))
    x, nc, df = x[gaps], nc[gaps], df[gaps]
    scale = np.sqrt(stats.chi2.ppf(cuts[:, None], df) / df)
    averaged = np.average(stats.norm.cdf(x * scale - nc), axis=0, weights=np.gradient(cuts))
    assert DISTRIBUTIONS["t"].cdf(x, nc, df) == pytest.approx(averaged, abs=1e-12)


def test_noncentral_f_with_no_effect_is_central():
    assert DISTRIBUTIONS["f"].sf(*arrays(200, 0, 4, 995)) == pytest.approx(
        float(exact_sf("f", 200, 4, 995)), rel=1e-10, abs=0
    )


@given(st.sampled_from(CENTRAL), st.floats(0, 300), st.floats(1e-7, 0.2))
def test_bounds_leave_at_most_their_tail(central, nc, tail):
    family, (nc, *df) = DISTRIBUTIONS[central[0]], arrays(nc, *central[1])
    low, high = family.bounds(tail, nc, *df)
    assert family.cdf(low, nc, *df) <= tail * (1 + 1e-6)
    assert family.sf(high, nc, *df) <= tail * (1 + 1e-6)


def test_zero_stays_the_smallest_p_value():
    assert as_log_p([0, 0.5], None) == pytest.approx([math.log(5e-324), math.log(0.5)])
    assert as_log_p(None, [-np.inf, -1000]) == pytest.approx([-1000 * LN10] * 2)


@pytest.mark.parametrize(
    ("p", "log10_p", "message"),
    [
        ([0.1, 7.3], None, r"p\[1\] is 7.3, but a P-value lies between 0 and 1"),
        (-0.2, None, "p is -0.2"),
        (None, [7.3], r"log10_p\[0\] is 7.3"),
        (None, None, "either as p or as log10_p"),
        (0.1, -1, "either as p or as log10_p"),
    ],
)
def test_what_is_not_a_p_value_is_refused(p, log10_p, message):
    with pytest.raises(InputError, match=message):
        as_log_p(p, log10_p)


def test_an_f_quantile_on_2000_df():
    (x,) = DISTRIBUTIONS["f"].isf(*arrays(math.log(0.025), 2000, 348_904))
    # On even df, the tail is the chance of under 1,000 successes in 175,451 trials.
    n, w = 175_451, 2000 * mp.mpf(x) / (2000 * mp.mpf(x) + 348_904)
    tail = mp.fsum(mp.binomial(n, j) * w**j * (1 - w) ** (n - j) for j in range(1000))
    assert float(tail) == pytest.approx(0.025, rel=1e-8)
