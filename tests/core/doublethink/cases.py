"""Tables whose answers are known."""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special
from sklearn import datasets
from statsmodels.datasets import cpunish

from posterity import doublethink
from posterity.progress import Watcher

REFERENCE = json.loads(Path(__file__).with_name("reference.json").read_text("utf-8"))["cases"]

as_published = partial(doublethink, recipe="paper")


def reference_table(name, request):
    """Return a reference case's table, with the outcome in `y`."""
    if name.startswith("diabetes"):
        table = datasets.load_diabetes(as_frame=True, scaled=False).frame
    elif name == "breast_cancer":
        table = datasets.load_breast_cancer(as_frame=True).frame.iloc[:, [*range(10), -1]]
    elif name == "executions":
        table = cpunish.load_pandas().data
        table = table.assign(INCOME=table["INCOME"] / 1000)
    else:
        folder = request.getfixturevalue("public_data") / "doublethink-amd"
        outcomes = "binary_outcomes.csv" if name == "amd_binary" else "outcomes.csv"
        table = pd.read_csv(folder / "features.csv", index_col=0)
        table = table.merge(pd.read_csv(folder / outcomes), on="eid").set_index("eid")
        table = table.drop(
            index=pd.read_csv(folder / "exclude_rows.csv", header=None)[0],
            columns=pd.read_csv(folder / "exclude_columns.csv", header=None)[0],
        )
    return table.rename(columns=dict.fromkeys(["target", "EXECUTIONS", "pheno"], "y"))


def reference_options(name):
    settings = dict(REFERENCE[name]["settings"])
    groups = [group["members"] for group in REFERENCE[name]["groups"]]
    return {"recipe": "paper", "force": settings.pop("forced", []), "group": groups, **settings}


def small_cohort(n=600, seed=0, family="binomial"):
    """Return a table with a pair of proxies, a factor and a rare flag, which all have effects."""
    rng = np.random.default_rng(seed)
    weight = rng.normal(70, 12, n)
    table = pd.DataFrame(
        {
            "weight": weight,
            "waist": weight + rng.normal(20, 3, n),
            "noise": rng.normal(size=n),
            "smoking": rng.choice(["current", "never", "past"], n, p=[0.2, 0.5, 0.3]),
            "sex": rng.choice(["F", "M"], n),
            "stroke": (rng.random(n) < 0.04).astype(int),
        }
    )
    predictor = 0.04 * (weight - 70) + 0.8 * (table["smoking"] == "current") + table["stroke"] - 1
    outcomes = {
        "binomial": rng.binomial(1, special.expit(predictor)),
        "poisson": rng.poisson(np.exp(predictor / 2)),
        "gaussian": rng.normal(predictor, 2),
    }
    return table.assign(y=outcomes[family])


def strong_effects(family, n=1800, seed=0):
    """Return 12 variables, with proxies and rare flags, whose log10 odds reach from 2 past 100."""
    rng = np.random.default_rng(seed)
    a, b, c, noise = rng.normal(size=(4, n))
    frailty = rng.normal(size=n)

    def proxy(of, r):
        return r * of + np.sqrt(1 - r**2) * rng.normal(size=n)

    def flag(share):
        return (proxy(frailty, 0.7) > special.ndtri(1 - share)).astype(int)

    table = pd.DataFrame({"a": a, "a_twin": proxy(a, 0.998), "a_cousin": proxy(a, 0.6)})
    table = table.assign(b=b, b_proxy=proxy(b, 0.9), c=c, c_proxy=proxy(c, 0.8), noise=noise)
    table = table.assign(rare=flag(0.01), rarer=flag(0.005), rare_null=flag(0.01), common=flag(0.2))
    predictor = table.eval("1.7 * a + 0.8 * b + 0.45 * c + 3 * rare + 3.2 * rarer + 0.7 * common")
    outcomes = {
        "binomial": rng.binomial(1, special.expit(predictor - 1.5)),
        "poisson": rng.poisson(np.exp(0.35 * predictor - 0.3)),
        "gaussian": rng.normal(predictor, 2.3),
    }
    return table.assign(y=outcomes[family])


def odds_by_set(result):
    """Return the evidence for a result's variables and groups, by the names of their members."""
    groups = result.groups.set_index(result.groups["members"].map(",".join))
    both = pd.concat([result.variables.set_index("variable"), groups])
    return both[~both.index.duplicated()]


class Hurried(Watcher):
    """Makes a unit checkpoint as often as it can."""

    def hear(self, done, activity):
        assert done is None or 0 <= done <= 1

    def wants_checkpoint(self):
        return True
