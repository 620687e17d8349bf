"""Cox's model on the full synthetic cohort, beside the logistic run and R's peers.

python -m benchmarks.survival [--no-r]     # Rscript needs survival and glmnet

The cases are the same in both runs. Follow-up lasts 11 to 15 years, and is counted in days.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks.cohort import make_cohort, true_effects
from benchmarks.measuring import POSTERITY, cached, run


def write_cohort(path):
    table, rng = make_cohort(seed=7)[0], np.random.default_rng(7)
    followed = rng.uniform(11, 15, len(table)) * 365.25
    days = np.ceil(np.where(table["pheno"], rng.random(len(table)) ** 0.7, 1) * followed)
    pd.concat([table, pd.Series(days, name="days")], axis=1).to_parquet(path)


def write_for_r(table, folder):
    names, blocks = [], []
    for name in table.columns.drop(["eid", "pheno", "days"]):
        block = pd.get_dummies(table[[name]], prefix_sep=":", dtype=float)
        names += list(block)
        blocks.append(sparse.csc_array(block.to_numpy(float)))
    design = sparse.hstack(blocks, format="csc")
    real = [":".join(filter(None, (it["column"], it.get("level")))) for it in true_effects(table)]
    whole = {"rows": design.indices, "starts": design.indptr, "real": [*map(names.index, real)]}
    for name, values in whole.items():
        np.asarray(values, np.int32).tofile(folder / name)
    for name, values in {"values": design.data, "days": table.days, "events": table.pheno}.items():
        np.asarray(values, float).tofile(folder / name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-r", action="store_true")
    asked, path = parser.parse_args(), cached("followed-cohort.parquet", write_cohort)
    command = [POSTERITY, "run", "doublethink", path, "--outcome", "pheno", "--id", "eid"]
    small = cached("small-cohort.parquet", make_cohort(5000, 0.1, 0.2)[0].to_parquet)
    run([*command[:3], small, *command[4:]])  # so that neither run compiles the kernels
    costs = {}
    for name, options in {
        "logistic": ["--family", "binomial", "--exclude", "days"],
        "Cox": ["--time", "days"],
    }.items():
        printed, costs[name] = run([*command, *options])
        print(f"{name}: {costs[name]}", re.findall(".*mong .*", printed)[0], sep="\n", flush=True)
    print(f"Cox over logistic: {costs['Cox'].cpu / costs['logistic'].cpu:.2f}")
    if not asked.no_r:
        with tempfile.TemporaryDirectory() as folder:
            write_for_r(pd.read_parquet(path), Path(folder))
            for peer in ("coxph", "glmnet"):
                script = Path(__file__).with_suffix(".R")
                printed, cost = run([shutil.which("Rscript"), script, folder, peer])
                print(f"{peer}: {printed.strip()}; with loading, {cost}", flush=True)


if __name__ == "__main__":
    main()
