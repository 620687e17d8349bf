"""Doublethink with every pair of variables, and with 100,000 rare flags.

python -m benchmarks.screening cohort      # time, memory and the planted effects, at full size
python -m benchmarks.screening agreement   # the working set, beside every product as a column
python -m benchmarks.screening null        # the adjusted P, where nothing has an effect
python -m benchmarks.screening hard [--runs 40] [TABLE ...]   # false claims on hard tables
"""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, special

import posterity
from benchmarks import hard_pairs
from benchmarks.cohort import CASE_RATE, make_cohort
from benchmarks.false_lists import tally
from benchmarks.measuring import POSTERITY, cached, run

PAIR, PAIR_EFFECT = ("m090", "m120"), 0.2  # log odds ratio for the product of their z-scores
N_CODES, CODE, CODE_HOLDERS, CODE_EFFECT = 100_000, "C050000", 100, 3.0
LOOSEST = 0.02


def make_records(rng: np.random.Generator, frailty: np.ndarray, n_codes: int) -> pd.DataFrame:
    """Return (row, code) records. Most codes have few holders, and the frail hold more of them."""
    most = int(0.002 * len(frailty))
    sizes = np.minimum(8 * (1 + rng.pareto(0.8, n_codes)), most).astype(int)
    shares = np.exp(0.5 * frailty)
    rows = rng.choice(len(frailty), sizes.sum(), p=shares / shares.sum())
    names = np.char.mod("C%06d", np.arange(n_codes))
    codes = pd.Categorical.from_codes(np.repeat(np.arange(n_codes), sizes), names)
    return pd.DataFrame({"row": rows, "code": codes})


def write_cohort(path: Path) -> None:
    """Write the cohort and its codes, with an outcome for the planted pair and one for the flag."""
    table, effects = make_cohort(seed=7)
    rng, predictor = np.random.default_rng(7), np.zeros(len(table))
    for effect in effects:
        column = table[effect["column"]]
        values = column == effect["level"] if "level" in effect else column
        predictor += effect["beta"] * values.to_numpy(float)

    def outcome(extra: np.ndarray) -> np.ndarray:
        risk = predictor + extra
        shift = optimize.brentq(lambda b: special.expit(b + risk).mean() - CASE_RATE, -50, 50)
        return (rng.random(len(table)) < special.expit(shift + risk)).astype(np.int8)

    def z_score(values: pd.Series) -> np.ndarray:
        return ((values - values.mean()) / values.std()).to_numpy()

    records = make_records(rng, z_score(table.filter(regex="^d").sum(axis=1)).clip(max=3), N_CODES)
    holders = rng.choice(len(table), CODE_HOLDERS, replace=False)
    planted = pd.DataFrame({"row": holders, "code": CODE})
    records = pd.concat([records[records["code"] != CODE], planted]).sample(frac=1, random_state=7)
    outcomes = table[["eid", "pheno"]].assign(
        with_pair=outcome(PAIR_EFFECT * z_score(table[PAIR[0]]) * z_score(table[PAIR[1]])),
        with_flag=outcome(CODE_EFFECT * np.isin(np.arange(len(table)), holders)),
    )
    path.mkdir()
    table.drop(columns="pheno").to_parquet(path / "table.parquet", index=False)
    outcomes.to_parquet(path / "outcomes.parquet", index=False)
    ids = table["eid"].to_numpy()[records["row"]]
    codes = pd.DataFrame({"eid": ids, "code": records["code"].astype(str).to_numpy()})
    codes.to_parquet(path / "codes.parquet", index=False)


def cohort(only: list[str]) -> None:
    folder = cached("screening", write_cohort)
    codes = "--diagnoses", folder / "codes.parquet"
    runs = {
        "default": ("pheno",),
        "pairs": ("pheno", "--interactions"),
        "planted-pair": ("with_pair", "--interactions"),
        "flags": ("pheno", *codes),
        "planted-flag": ("with_flag", *codes),
    }
    files = folder / "table.parquet", "--outcomes", folder / "outcomes.parquet"
    for name in only or runs:
        with tempfile.TemporaryDirectory() as out:
            command = POSTERITY, "run", "doublethink", *files, "--out", out, "--outcome"
            printed, cost = run([*command, *runs[name]])
            found = pd.read_csv(Path(out) / "discoveries.csv")
        print(f"{name}: {cost}; {len(found)} discoveries")
        print(*(line for line in printed.splitlines() if "outside" in line), sep="\n")
        screened = found[found["discovery"].str.contains(r"\*|diagnosis:")]
        print(screened[["columns", "odds", "p_adjusted"]].to_numpy().tolist(), flush=True)


def with_every_product(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Return a table with each product as a column, less its fit to its two factors."""
    products = {}
    for a, b in combinations(columns, 2):
        factors, product = table[[a, b]].assign(one=1.0), table[a] * table[b]
        products[f"{a}*{b}"] = product - factors @ np.linalg.lstsq(factors, product)[0]
    return pd.concat([table, pd.DataFrame(products)], axis=1)


def agreement(n_flags: int = 30, n_rows: int = 4000, seed: int = 0) -> pd.DataFrame:
    """Return each variable's probability from a working set, and from all products as columns.

    The variables are flags, which have no curves, in blocks of near copies.
    """
    rng = np.random.default_rng(seed)
    traits = np.repeat(rng.normal(size=(n_rows, n_flags // 3)), 3, axis=1)
    is_set = traits + 0.25 * rng.normal(size=traits.shape) > 0.3
    table = pd.DataFrame(is_set.astype(int)).add_prefix("x")
    x, names = table - table.mean(), list(table)
    risk = -1 + 0.3 * x["x0"] + 0.6 * x["x3"] + 1.0 * x["x6"] * x["x9"] + 0.6 * x["x0"] * x["x12"]
    table["y"] = rng.binomial(1, special.expit(risk))
    # One prior for variables and pairs alike, as that is all that a table's columns can have.
    options = {"mu": 2 / n_flags / (n_flags - 1), "large_odds": False}
    screened = posterity.doublethink(table, "y", interactions=True, expected_pairs=1, **options)
    explicit = posterity.doublethink(
        with_every_product(table, names), "y", recipe="paper", **options
    )
    both = [one.variables.set_index("variable")[["pip", "pip_se"]] for one in (explicit, screened)]
    compared = both[0].join(both[1].add_suffix("_screened"))
    compared.attrs = {"remainder": screened.screening}
    return compared


def print_agreement() -> None:
    for seed in range(3):
        compared = agreement(seed=seed)
        inside, outside = compared.dropna(), compared[compared["pip_screened"].isna()]
        print(
            f"{len(inside)} of {len(compared)} variables, with "
            f"{inside['pip'].between(0.05, 0.95).sum()} in doubt, differ by at most "
            f"{(inside['pip'] - inside['pip_screened']).abs().max():.4f}. The rest have "
            f"{outside['pip'].sum():.4f} in all, and at most {outside['pip'].max():.4f}. "
            f"Reported: {compared.attrs['remainder']}",
            flush=True,
        )


def null(names: list[str], n_repeats: int) -> None:
    """Print how often any variable or candidate has an adjusted P of 0.02 or less, by luck."""
    rng = np.random.default_rng(0)
    small = make_cohort(5000, 0.025, 0.1, null=True)[0]
    people = make_cohort(20_000, 0.01, 0.05, null=True)[0]
    records = make_records(rng, rng.normal(size=len(people)), 10_000)
    codes = pd.DataFrame({"eid": people["eid"].to_numpy()[records["row"]], "code": records["code"]})
    searches = {"pairs": (small, {"interactions": True}), "flags": (people, {"diagnoses": codes})}
    for name in names or searches:
        table, options = searches[name]
        found = posterity.calibrate(table, "pheno", repeats=n_repeats, fwer=LOOSEST, **options)
        rates = {of: str(found.rate("fwer", of)) for of in ("variables", "discoveries")}
        print(f"{name}: stated {found.stated_fwer}, {rates}", flush=True)


def hard(names: list[str], n_runs: int, n_rows: int) -> None:
    """Print the lists with a false claim, at the default threshold and at the loosest."""
    totals = np.zeros((2, 3))
    for name in names or hard_pairs.TABLES:
        options = {"interactions": True, "method": "mcmc", "max_draws": 256}
        counts = tally(hard_pairs.TABLES[name], n_rows, range(n_runs), **options).sum(axis=0)
        totals += counts
        print(f"{name}: {_in_words(counts)}", flush=True)
    print(f"In all: {_in_words(totals)}")


def _in_words(counts: np.ndarray) -> str:
    return "; ".join(
        f"{false:.0f} false ({expected:.2f} expected), signal found in {found:.0f}"
        for expected, false, found in counts
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=["cohort", "agreement", "null", "hard"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--runs", type=int)
    parser.add_argument("--rows", type=int, default=5000)
    options = parser.parse_intermixed_args()
    match options.part:
        case "cohort":
            cohort(options.names)
        case "agreement":
            print_agreement()
        case "null":
            null(options.names, options.runs or 1000)
        case "hard":
            hard(options.names, options.runs or 40, options.rows)


if __name__ == "__main__":
    main()
