"""Compute reference.json again, by maximizing plainly written likelihoods with scipy.

python -m tests.core.swfdr.reference_recipe [calculateSwfdr.R]

The entries `em_100` need R and the authors' code, and are left out without its path:
https://github.com/jtleek/swfdr/blob/c694e2fa8b87b958ebbc15524b600ee8997c5ba7/calculateSwfdr.R
"""

import sys

import numpy as np
import pandas as pd
from scipy import integrate, optimize, special
from scipy.stats import beta, norm

from tests.support.public_data import PublicData
from tests.support.recipes import beside, confirm, in_r

THEIR_EM = """
library(stats4)
source(commandArgs(TRUE)[1])
x <- matrix(x, ncol = 3)
fit <- calculateSwfdr(x[, 1], x[, 2], x[, 3])
say("fit", c(fit$pi0, fit$alpha, fit$beta))
"""


def maximum(function, starts, bounds):
    """Return where a function is greatest, and its value there."""
    options = {"method": "Nelder-Mead", "bounds": bounds, "tol": 1e-8, "options": {"maxiter": 5000}}
    fits = [optimize.minimize(lambda at: -function(*at), start, **options) for start in starts]
    best = min(fits, key=lambda fit: fit.fun)
    return best.x, -best.fun


def published_likelihood(reports):
    distinct = reports.value_counts().reset_index()
    p, censored, rounded, counts = (distinct[column].to_numpy() for column in distinct)

    def log_likelihood(pi0, a, b):
        real = (1 - pi0) / special.betainc(a, b, 0.05)

        def cdf(at):
            at = np.clip(at, 0, 0.05)
            return 20 * pi0 * at + real * special.betainc(a, b, at)

        density = 20 * pi0 + real * beta.pdf(np.where(p > 0, p, 0.5), a, b)
        terms = np.select([censored, rounded], [cdf(p), cdf(p + 0.005) - cdf(p - 0.005)], density)
        return counts @ np.log(terms)

    return log_likelihood


def beta_uniform(table, case, their_code):
    rows = table[(table.pvalue < 0.05) & ((table.journal == case["id"]) | (case["id"] == "all"))]
    p, censored = rows.pvalue, rows.pvalueTruncated > 0
    reports = pd.DataFrame({"p": p, "censored": censored, "rounded": ~censored & (p == p.round(2))})
    log_likelihood, shapes = published_likelihood(reports), [(0.001, 1), (1, 500)]
    starts = [(0.1, 0.2, 5), (0.3, 0.3, 20), (0.5, 0.5, 50)]
    (pi0, a, b), best = maximum(log_likelihood, starts, [(0, 1), *shapes])

    def above_the_cut(at):
        profile = maximum(lambda a, b: log_likelihood(at, a, b), [(a, b), (a, 30)], shapes)[1]
        return profile - best + norm.isf(0.025) ** 2 / 2

    lower = 0 if above_the_cut(0) > 0 else optimize.brentq(above_the_cut, 0, pi0, xtol=1e-6)
    profile = [lower, optimize.brentq(above_the_cut, pi0, 0.5, xtol=1e-6)]
    found = {
        "n": len(rows),
        "mle": {"pi0": pi0, "a": a, "b": b, "loglik": best, "pi0_profile_95": profile},
        "loglik_at_pi0_0p2_a_0p3_b_20": log_likelihood(0.2, 0.3, 20),
    }
    if their_code:
        pi0, a, b = in_r(THEIR_EM, reports.to_numpy(float).T.ravel(), *their_code)["fit"]
        found["em_100"] = {"pi0": pi0, "a": a, "b": b, "loglik": log_likelihood(pi0, a, b)}
    return found


def derived(mu, sigma, alpha=0.05, observed_share=0.807):
    """Return what follows from Alea Deum's model, in which a one-sided z is Normal(mu, sigma)."""
    tau, critical = np.sqrt(sigma**2 - 1), norm.isf(alpha)
    share = norm.sf(critical, mu, sigma)
    weak, wrong = (
        integrate.quad(lambda d: norm.cdf(d - critical) * norm.pdf(d, mu, tau), -12, end)[0]
        for end in (critical, 0)
    )
    return {
        "tau": tau,
        "share_significant": share,
        "joint": weak,
        "rate_underpowered": weak / share,
        "rate_wrong_sign": wrong / share,
        "worst_case": 1 + (weak - share) / observed_share,
        "worst_case_at_share_0p8": 1 + (weak - share) / 0.8,
        "density_at_0p01": norm.pdf(norm.isf(0.01), mu, sigma) / norm.pdf(norm.isf(0.01)),
    }


def normal(table, case):
    """Fit that model to a window of uncensored P-values, as points or in bins of 0.01."""
    p, binned = table.pvalue[table.pvalueTruncated == 0].to_numpy(), "first" in case
    if binned:
        p = np.floor(100 * p + 0.5 + 1e-9) / 100  # halves go up
        p = p[(p >= case["first"]) & (p <= case["last"])]
        lower, upper = case["first"] - 0.005, case["last"] + 0.005
    else:
        lower, upper = case["lower"], case["upper"]
        p = p[(p > lower) & (p <= upper) & (p < 1)]

    def log_likelihood(mu, sigma):
        def cdf(at):
            return norm.sf(norm.isf(np.minimum(at, 1)), mu, sigma)

        if binned:
            terms = cdf(p + 0.005) - cdf(p - 0.005)
        else:
            terms = norm.pdf(norm.isf(p), mu, sigma) / norm.pdf(norm.isf(p))
        return np.log(terms / (cdf(upper) - cdf(lower))).sum()

    (mu, sigma), best = maximum(log_likelihood, [(1, 1.5)], [(0, 10), (1, 10)])
    return {"n": len(p), "mle": {"mu": mu, "sigma": sigma, "loglik": best} | derived(mu, sigma)}


def journals():
    return pd.read_csv(PublicData() / "pvalues/jager_leek_journals_pVals.csv.gz")


REFERENCE = beside(__file__)

if __name__ == "__main__":
    for case in REFERENCE["derived"]:
        confirm("derived", derived(**case["inputs"]), case["computed"], rtol=1e-8)
    table = journals()
    for case in REFERENCE["cases"]:
        is_normal = case["model"] == "normal"
        found = normal(table, case) if is_normal else beta_uniform(table, case, sys.argv[1:])
        confirm(case["id"], found, {name: case[name] for name in found}, atol=1e-4)
