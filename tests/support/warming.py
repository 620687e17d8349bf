"""Compiles Doublethink's kernels, which each of the tests' processes would else do at once.

python -m tests.support.warming
"""

import numpy as np
import pandas as pd

import posterity

if __name__ == "__main__":
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 4))).add_prefix("x")
    table["ill"] = random.logistic(2 * table.x0) > 0
    for method in ("mcmc", "exact"):
        print(posterity.doublethink(table, outcome="ill", method=method).headline)
