"""Compute reference.json again, by fitting every model with statsmodels. It takes a few minutes.

python -m tests.core.doublethink.reference_recipe [CASE]

The weights and the adjusted P-value are those of Fryer, Arning and Wilson (arXiv 2312.17566).
"""

import sys
from itertools import product
from types import SimpleNamespace

import numpy as np
import statsmodels.api as sm
from scipy import special, stats

from tests.core.doublethink.cases import reference_table
from tests.support.public_data import PublicData
from tests.support.recipes import beside, confirm


def fit(y, x, family):
    """Return the log-likelihood, up to a constant, and the estimates with their variances."""
    if family == "gaussian":
        if not x.shape[1]:
            return -len(y) / 2 * np.log(y @ y), np.empty(0), np.empty(0)
        fitted = sm.OLS(y, x).fit()
        return -len(y) / 2 * np.log(fitted.ssr), fitted.params, fitted.bse**2
    model = {"binomial": sm.Logit, "poisson": sm.Poisson}[family]
    fitted = model(y, x).fit(disp=False, maxiter=200)
    return fitted.llf, fitted.params, fitted.bse**2


def compute(table, groups, *, h, mu, family, intercept, forced=()):
    y, candidates = table["y"].to_numpy(float), table.drop(columns=["y", *forced])
    x, (n, v) = candidates.to_numpy(float), candidates.shape
    fixed = np.column_stack([np.ones((n, int(intercept))), table[list(forced)].to_numpy(float)])
    xi = h / (n + h)

    models = np.array(list(product([False, True], repeat=v)))
    log_weights = models.sum(axis=1) * np.log(mu * np.sqrt(xi))
    means, variances = np.zeros((2, *models.shape))
    for row, model in enumerate(models):
        log_likelihood, estimates, errors = fit(y, np.column_stack([fixed, x[:, model]]), family)
        log_weights[row] += (1 - xi) * log_likelihood
        means[row, model] = (1 - xi) * estimates[fixed.shape[1] :]
        variances[row, model] = (1 - xi) * errors[fixed.shape[1] :]

    def evidence(members):
        has = models[:, candidates.columns.isin(members)].any(axis=1)
        log_odds = special.logsumexp(log_weights[has]) - special.logsumexp(log_weights[~has])
        p = stats.chi2.sf(2 * (log_odds - np.log(v * mu * np.sqrt(xi))), 1)
        return {
            "pip": special.expit(log_odds),
            "log10_odds": log_odds / np.log(10),
            "log10_p_adjusted": np.log10(p) if p <= 0.02 else None,
        }

    def effect(column):
        has = models[:, column]
        weights = special.softmax(log_weights[has])
        mean = weights @ means[has, column]
        spread = weights @ (variances[has, column] + (means[has, column] - mean) ** 2)
        return {"effect": mean, "effect_sd": np.sqrt(spread)}

    variables = {name: evidence([name]) | effect(j) for j, name in enumerate(candidates)}
    return variables, [evidence(members) for members in groups]


if __name__ == "__main__":
    request = SimpleNamespace(getfixturevalue=lambda name: PublicData())
    cases = beside(__file__)["cases"]
    for name in sys.argv[1:] or cases:
        case = cases[name]
        sets = [group.pop("members") for group in case["groups"]]
        variables, groups = compute(reference_table(name, request), sets, **case["settings"])
        confirm(name, variables, case["variables"], rtol=1e-6, atol=1e-6)
        for members, computed, committed in zip(sets, groups, case["groups"], strict=True):
            confirm(f"{name} {members}", computed, committed, rtol=1e-6, atol=1e-6)
