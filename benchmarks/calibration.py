"""Does Doublethink's list of discoveries hold its stated error rate, where single variables do not?

python -m benchmarks.calibration [--share 1] [SCENARIO ...]
"""

import argparse
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Floats
from posterity.methods.doublethink.calibration import CalibrationResult, calibrate

CORRELATIONS = (0.6, 0.8, 0.9, 0.99)
REAL = [f"real_{r}" for r in CORRELATIONS]


def independent(n_rows: int, n_columns: int) -> Floats:
    """Return normal columns whose correlations in the sample are exactly 0."""
    draws = np.random.default_rng(1).normal(size=(n_rows, n_columns))
    return np.asarray(np.linalg.qr(draws - draws.mean(axis=0))[0].T * np.sqrt(n_rows))


def with_proxies(n_rows: int = 200, n_others: int = 0) -> pd.DataFrame:
    """Return a table in which each of four variables has a proxy."""
    sources = iter(independent(n_rows, 1 + 2 * len(CORRELATIONS) + n_others))
    table = {"y": next(sources)}
    for name, r in zip(REAL, CORRELATIONS, strict=True):
        table[name] = next(sources)
        table[f"proxy_{r}"] = r * table[name] + np.sqrt(1 - r**2) * next(sources)
    return pd.DataFrame(table | {f"other_{at}": column for at, column in enumerate(sources)})


def with_a_blend(n_rows: int = 200, r: float = 0.68) -> pd.DataFrame:
    """Return a table in which one variable is correlated with two, and is nearly their sum."""
    y, a, b, own, *others = independent(n_rows, 9)
    blend = r * (a + b) + np.sqrt(1 - 2 * r**2) * own
    return pd.DataFrame(
        {"y": y, "a": a, "b": b, "blend": blend} | dict(zip("vwxzu", others, strict=True))
    )


def with_a_total(n_rows: int = 200, r: float = 0.43) -> pd.DataFrame:
    """Return a table in which one variable is nearly the sum of five."""
    y, own, *others = independent(n_rows, 9)
    total = r * np.sum(others[:5], axis=0) + np.sqrt(1 - 5 * r**2) * own
    return pd.DataFrame({"y": y, "blend": total} | dict(zip("abcdevw", others, strict=True)))


def with_rare_flags(n_rows: int = 2000) -> pd.DataFrame:
    """Return a lognormal outcome, and eight flags that are held by 20 to 90 rows each."""
    rng = np.random.default_rng(1)
    flags = {f"flag_{held}": rng.permutation(n_rows) < held for held in range(20, 100, 10)}
    return pd.DataFrame({"y": rng.lognormal(size=n_rows)} | flags)


def binary(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(y=table["y"] > 0.5)


@dataclass(frozen=True)
class Scenario:
    table: pd.DataFrame
    repeats: int
    options: dict[str, Any] = field(default_factory=dict)

    def run(self, share: float) -> CalibrationResult:
        return calibrate(self.table, "y", repeats=round(share * self.repeats), **self.options)


SCENARIOS = {
    "no effects": Scenario(with_proxies(), 30_000),
    "proxies, z = 4": Scenario(with_proxies(), 16_000, {"real": REAL, "z": 4}),
    "proxies, z = 8": Scenario(with_proxies(), 16_000, {"real": REAL, "z": 8}),
    "blend, z = 8": Scenario(with_a_blend(), 16_000, {"real": ["a", "b"], "z": 8}),
    "total, z = 4": Scenario(with_a_total(), 16_000, {"real": [*"abcde"], "z": 4}),
    "skewed, no effects": Scenario(with_rare_flags(), 30_000),
    "skewed, z = 8": Scenario(with_rare_flags(), 4000, {"real": ["flag_20", "flag_90"], "z": 8}),
    "fifteen rows": Scenario(with_proxies(15), 30_000),
    "logistic, sampled": Scenario(
        binary(with_proxies(1000, 32)), 1000, {"real": REAL, "z": 6, "fwer": 0.02}
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS), metavar="SCENARIO")
    parser.add_argument("--share", type=float, default=1.0, help="of the usual repeats")
    arguments = parser.parse_args()
    for name in arguments.scenarios:
        began = time.process_time()
        result = SCENARIOS[name].run(arguments.share)
        seconds = time.process_time() - began
        print(f"\n{name}: {result.n_repeats:,} repeats in {seconds:.0f} CPU s")
        print(f"members in a discovery: {result.mean_members or 0:.2f}")
        print(result.rates.to_string(index=False, float_format="{:.3g}".format))
        shown = result.variables[result.variables["variable"].str.match("real|proxy|blend")]
        print(shown[["variable", "in_a_discovery", "alone"]].to_string(index=False), flush=True)


if __name__ == "__main__":
    main()
