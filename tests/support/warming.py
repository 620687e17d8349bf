"""Compiles the tests' modules and Doublethink's kernels, which each process would else do at once.

python -m tests.support.warming
"""

import numpy as np
import pandas as pd
import pytest

import posterity

if __name__ == "__main__":
    pytest.main(["--collect-only", "-qqq"])
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 4))).add_prefix("x")
    table["ill"] = random.logistic(2 * table.x0) > 0
    print(posterity.doublethink(table, outcome="ill", method="mcmc").headline)
