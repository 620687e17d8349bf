"""Compute reference.json again, with R's qvalue (Debian's r-bioc-qvalue) and scipy.

python -m tests.core.fdr.reference_recipe
"""

import numpy as np
import pandas as pd
from scipy import interpolate, optimize, stats

from tests.core.fdr.test_reference import normal_shift, power_ties
from tests.support.public_data import PublicData
from tests.support.recipes import beside, confirm, in_r

QVALUE = """
show <- function(name, ...) { fit <- qvalue::qvalue(x, ...)
say(name, c(fit$pi0, fit$qvalues)); invisible(fit) }
fit <- show("smoother")
say("by_lambda", fit$pi0.lambda)
say("lfdr", fit$lfdr)
show("fixed_0.5", lambda = 0.5)
show("bootstrap", pi0.method = "bootstrap")
show("smoother_pfdr", pfdr = TRUE)
show("pi0_one", pi0 = 1)
"""


def spline_of_trace_3(by_lambda):
    grid = np.arange(1, 20) / 20

    def smoothed(values, penalty):
        return interpolate.make_smoothing_spline(grid, values, lam=penalty)(grid)

    penalty = optimize.brentq(lambda it: smoothed(np.eye(19), it).trace() - 3, 1e-4, 1, xtol=1e-15)
    return smoothed(by_lambda, penalty)[-1]


def unbinned_lfdr(p, pi0):
    x = stats.norm.ppf(np.clip(p, 1e-8, 1 - 1e-8))
    width = 1.5 * 0.9 * min(x.std(ddof=1), stats.iqr(x) / 1.34) * len(x) ** -0.2
    density = stats.gaussian_kde(x, width / x.std(ddof=1))(x)
    lfdr, order = np.minimum(1, pi0 * stats.norm.pdf(x) / density), np.argsort(p)
    lfdr[order] = np.maximum.accumulate(lfdr[order])
    return lfdr


def compute(p, case):
    found, at = in_r(QVALUE, p), case["points"]["index0"]
    pi0 = {method: found[method][0] for method in case["count_q_at_most"]}
    pi0["smoother_exact_df3"] = spline_of_trace_3(found["by_lambda"])
    q = {method: np.array(found[method][1:]) for method in case["count_q_at_most"]}
    return {
        "m": len(p),
        "sum_p": p.sum(),
        "pi0": pi0,
        "pi0_by_lambda": found["by_lambda"],
        "count_q_at_most": {
            method: {level: (q[method] <= float(level)).sum() for level in levels}
            for method, levels in case["count_q_at_most"].items()
        },
        "points": {f"q_{method}": values[at] for method, values in q.items()}
        | {
            "index0": at,
            "lfdr_smoother": np.array(found["lfdr"])[at],
            "lfdr_exact_kde": unbinned_lfdr(p, pi0["smoother_exact_df3"])[at],
        },
    }


def hedenfalk():
    return pd.read_csv(PublicData() / "pvalues/hedenfalk.csv")["p"].to_numpy()


if __name__ == "__main__":
    inputs = {make.__name__: make for make in (hedenfalk, normal_shift, power_ties)}
    for case in beside(__file__)["cases"]:
        name = case.pop("id")
        confirm(name, compute(inputs[name](), case), case, rtol=1e-9)
