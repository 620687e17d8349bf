"""A long table's scores are interpolated. Each row must get what it would get in a short one."""

import numpy as np
import pytest
from scipy import special

from posterity.methods.intervals import intervals
from posterity.methods.scoring import score
from posterity.priors import EffectTable

ROWS = 12_000
N = np.random.default_rng(3).integers(20, 30, ROWS)
MODES = EffectTable(effects=(-0.5, 0, 0.9), weights=(0.1, 0.8, 0.1))
SQUARES = EffectTable(effects=(0, 0.1, 0.5), weights=(0.8, 0.15, 0.05))
CASES = {
    "z": (True, {"prior": MODES, "n": N, "direction": 1}),
    "z without signs": (False, {"prior": MODES, "n": 25, "direction": 1}),
    "t": (True, {"prior": "normal:0,0.1", "family": "t", "n": N, "df": N - 1}),
    "chi-square": (True, {"prior": SQUARES, "family": "chi2", "n": 25, "df": 3}),
}


@pytest.mark.parametrize(("signed", "options"), CASES.values(), ids=CASES)
def test_a_row_is_scored_as_in_a_short_table(signed, options):
    random = np.random.default_rng(1)
    z = random.uniform(0.1, 3, ROWS)
    z_rep = random.uniform(-2.5, 4, ROWS)
    z[1], z_rep[2], z_rep[3] = np.nan, np.nan, 30
    some = np.r_[0:4, 4:ROWS:150]

    def of(rows):
        given = {name: value[rows] if np.ndim(value) else value for name, value in options.items()}
        forecast = intervals(2 * special.ndtr(-z[rows]), **given)
        return score(forecast, z_rep[rows], signed=signed).forecast.columns()

    long, scored = of(slice(None)), np.r_[0, some[3:] - 2]
    for name, exact in of(some).items():
        error = 5e-4 if name == "percentile" and "df" in options else 1e-6
        np.testing.assert_allclose(long[name][scored], exact, rtol=0, atol=error, err_msg=name)
