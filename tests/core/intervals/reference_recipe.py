"""Compute reference.json again, with no library's noncentral distributions.

python -m tests.core.intervals.reference_recipe

Central tails and likelihood ratios are mpmath's, at 40 digits. A noncentral CDF is a Poisson series
of central ones, in double precision, which is enough since no quantile lies in a far tail.
"""

import mpmath as mp
import numpy as np
from scipy import optimize, special

from tests.support.recipes import beside, confirm


def tail(family, x, df):
    x = mp.mpf(x)
    if family == "z":
        return mp.ncdf(-x)
    if family == "t":
        half = tail("f", x**2, [1, *df]) / 2
        return half if x > 0 else 1 - half
    if family == "chi2":
        return mp.gammainc(df[0] / 2, x / 2, regularized=True)
    return mp.betainc(df[1] / 2, df[0] / 2, 0, df[1] / (df[1] + df[0] * x), regularized=True)


def root(function, low, high=3000):
    return optimize.brentq(function, low, high, xtol=1e-14, maxiter=500)


def statistic(family, log10_p, df):
    low = -10 if family in ("z", "t") else 0
    return root(lambda x: float(mp.log10(tail(family, x, df)) - log10_p), low)


def likelihood_ratio(family, x, shift, df):
    x, shift = mp.mpf(x), mp.mpf(shift)
    if family == "z":
        return mp.exp(shift * x - shift**2 / 2)
    if family == "t":
        a, half = shift * x / mp.sqrt(2 * (df[0] + x**2)), df[0] / 2
        odd = 2 * a * mp.gammaprod([half + 1], [half + 0.5]) * mp.hyp1f1(half + 1, 1.5, a**2)
        return mp.exp(-(shift**2) / 2) * (mp.hyp1f1(half + 0.5, 0.5, a**2) + odd)
    if family == "chi2":
        return mp.exp(-shift / 2) * mp.hyp0f1(df[0] / 2, shift * x / 4)
    share = df[0] * x / (df[1] + df[0] * x)
    return mp.exp(-shift / 2) * mp.hyp1f1(sum(df) / 2, df[0] / 2, shift * share / 2)


def noncentral_cdf(family, y, shifts, df):
    def poisson(counts, means):
        means = means[:, None]
        return np.exp(special.xlogy(counts, means) - means - special.gammaln(counts + 1))

    j = np.arange(2000)
    if family == "z":
        return special.ndtr(y - shifts)
    if family == "chi2":
        return poisson(j, shifts / 2) @ special.gammainc(df[0] / 2 + j, y / 2)
    if family == "f":
        share = df[0] * y / (df[1] + df[0] * y)
        return poisson(j, shifts / 2) @ special.betainc(df[0] / 2 + j, df[1] / 2, share)
    if y < 0:
        return 1 - noncentral_cdf("t", -y, -shifts, df)
    terms = poisson(j / 2, shifts**2 / 2) * np.sign(shifts)[:, None] ** j
    central = special.betainc((j + 1) / 2, df[0] / 2, y**2 / (y**2 + df[0]))
    return special.ndtr(-shifts) + terms @ central / 2


def closed_form(x, n, n_rep, prior):
    """Update a normal or flat prior on a z. Return what is learned, and the predictive CDF."""
    shrinkage, mean = 1, x
    if prior:
        shrinkage = n * prior["variance"] / (1 + n * prior["variance"])
        mean = shrinkage * x + (1 - shrinkage) * n**0.5 * prior["mean"]
    learned = {"posterior_mean": mean / n**0.5, "prob_effect_le_0": mp.ncdf(-mean / shrinkage**0.5)}
    centre, sd = (n_rep / n) ** 0.5 * mean, (1 + n_rep / n * shrinkage) ** 0.5
    return learned, lambda y: special.ndtr((y - centre) / sd)


def atoms(prior):
    if "effects" in prior:
        return np.array(prior["effects"], float), prior["weights"]
    # Gauss-Legendre on each side of 0, out to 8 standard deviations.
    assert prior["mean"] == 0
    nodes, weights = special.roots_legendre(150)
    z = np.concatenate([4 * nodes - 4, 4 * nodes + 4])
    return z * prior["variance"] ** 0.5, np.tile(weights, 2) * np.exp(-(z**2) / 2)


def mixture(family, x, n, n_rep, df, df_rep, prior):
    effects, weights = atoms(prior)
    power = 0.5 if family in ("z", "t") else 1
    joint = [likelihood_ratio(family, x, shift, df) for shift in n**power * effects]
    joint = np.array(joint) * weights
    shares = (joint / joint.sum()).astype(float)
    learned = {"posterior_mean": shares @ effects, "prob_effect_le_0": shares[effects <= 0].sum()}
    held = shares > 1e-18
    shifts = n_rep**power * effects[held]
    return learned, lambda y: shares[held] @ noncentral_cdf(family, y, shifts, df_rep)


def compute(case):
    family, n, df, prior = case["family"], case.get("n", 1), case.get("df"), case.get("prior")
    n_rep, df_rep = case.get("n_rep", n), case.get("df_rep", df)
    log10_p = case["log10_p"] if "log10_p" in case else mp.log10(case["p"])
    x = statistic(family, log10_p - mp.log10(case["sides"]), df)
    if family == "z" and case["model"] != "mixture":
        found, cdf = closed_form(x, n, n_rep, prior)
    else:
        found, cdf = mixture(family, x, n, n_rep, df, df_rep, prior)

    def ends(cdf, low):
        shares = (1 - case["level"]) / 2, (1 + case["level"]) / 2
        return [root(lambda y, share=share: cdf(y) - share, low) for share in shares]

    lower, upper = ends(cdf, -100 if family in ("z", "t") else 0)
    found |= {"stat": x, "stat_lower": lower, "stat_upper": upper}
    found["log10_p_lower"] = mp.log10(tail(family, upper, df_rep))
    found["log10_p_upper"] = mp.log10(tail(family, lower, df_rep))
    found["prob_p_rep_le_0.05"] = 1 - cdf(statistic(family, mp.log10(0.05), df_rep))
    if case["sides"] == 2:
        lower, upper = ends(lambda y: cdf(y) - cdf(-y), 0)
        found["two_sided_log10_p_lower"] = mp.log10(2 * tail(family, upper, df_rep))
        found["two_sided_log10_p_upper"] = mp.log10(2 * tail(family, lower, df_rep))
    return {name: float(value) for name, value in found.items()}


if __name__ == "__main__":
    mp.mp.dps = 40
    for case in beside(__file__)["cases"]:
        confirm(case["id"], compute(case), case["expected"], rtol=1e-9, atol=1e-12)
