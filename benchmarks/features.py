"""Each kind but Doublethink's, on a small input and a large one, through each interface.

python -m benchmarks.features [--sizes 200 200000] [KIND…]

All runs in this process, once it has imported everything, so the figures are processor seconds
without the start of a process. The rows are genes with a t on few df, quoted as R writes them.
"""

import argparse
import csv
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from scipy import special

from benchmarks.measuring import timed
from posterity.kinds import get_kind
from posterity.priors import parse_prior
from posterity.result import Result
from posterity.stages import run_here
from posterity.tables import Source
from posterity_cli.main import main as posterity
from posterity_store.accounts import users
from tests.support.bench import Bench
from tests.support.stacks import new_settings


@dataclass(frozen=True, kw_only=True)
class Case:
    table: Callable[[int], pd.DataFrame] | None = None
    options: dict[str, object] = field(default_factory=dict)
    prior: str | None = None
    builds_on: str | None = None


def genes(rows: int, seed: int = 1) -> pd.DataFrame:
    effects = np.random.default_rng(0).standard_t(3, rows) * (np.arange(rows) % 7 == 0)
    random = np.random.default_rng(seed)
    n = random.integers(8, 60, rows)
    se = np.sqrt(random.chisquare(n - 1) / (n - 1) / n)
    beta = random.normal(0.4 * effects, n**-0.5)
    p = 2 * special.stdtr(n - 1, -np.abs(beta / se))
    ids = [f"ENSG{row:011}" for row in range(rows)]
    return pd.DataFrame({"gene": ids, "beta": beta, "se": se, "p": p, "n": n, "df": n - 1})


def literature(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(2)
    p = np.maximum((0.05 * random.beta(0.5, 2, rows)).round(4), 1e-4)
    return pd.DataFrame({"pmid": np.arange(rows) // 3, "p": p, "year": 2000 + np.arange(rows) % 20})


def findings(rows: int) -> pd.DataFrame:
    return genes(rows).nsmallest(min(rows, 1000) // 10, "p")


CASES = {
    "fdr": Case(table=genes),
    "across": Case(builds_on="fdr"),
    "intervals": Case(table=genes, prior="normal:0,0.1"),
    "score": Case(table=partial(genes, seed=2), builds_on="intervals"),
    "learn-prior": Case(table=genes),
    "plan": Case(table=findings, prior="normal:0,0.1"),
    "swfdr": Case(table=literature),
    "coverage": Case(options={"n": 80, "p_max": 0.01}, prior="normal:0,0.02"),
    "posterior": Case(options={"k": 31, "n": 4000}),
    "threshold": Case(options={"alpha": 0.01, "power": 0.6, "prior_probability": 0.05}),
}
WAYS = ("compute", "command", "--out", "submit", "page", "figures", "table", "sorted", "CSV")


class Trial:
    """One size of input. A kind that builds on another finds its results here."""

    def __init__(self, bench: Bench, folder: Path, rows: int) -> None:
        self._bench, self._folder, self._rows = bench, folder, rows
        self._results: dict[str, Result] = {}
        self._runs: dict[str, int] = {}
        with bench.caller.database.writing() as session:
            token = users.issue_token(session, users.user_named(session, "ada"))
        self._web = bench.app().test_client()
        csrf = self._web.get("/sign-in").text.partition('"csrf_token" value="')[2].partition('"')[0]
        self._web.post("/sign-in", data={"token": token, "csrf_token": csrf})

    def steps(self, name: str) -> Iterator[Callable[[], object]]:
        """Yield the work of each of `WAYS`."""
        case, kind, file = CASES[name], get_kind(name), self._folder / f"{name}.csv"
        earlier = [case.builds_on] if case.builds_on else []
        if case.table:
            case.table(self._rows).to_csv(file, index=False, quoting=csv.QUOTE_NONNUMERIC)
        job = kind.job(
            case.options,
            files={"data": Source.at(file)} if case.table else {},
            prior=parse_prior(case.prior) if case.prior else None,
            earlier=[(one, self._results[one]) for one in earlier],
        )
        yield lambda: self._results.update({name: run_here(kind.stages(job))})

        words = ["run", name, *([file] if case.table else [])]
        for option, value in (case.options | ({"prior": case.prior} if case.prior else {})).items():
            words += [f"--{option.replace('_', '-')}", value]
        words += [word for one in earlier for word in ("--from", self._folder / one)]
        yield partial(self._type, *words)
        yield partial(self._type, *words, "--out", self._folder / name)

        given = {"prior": case.prior, "earlier": [self._runs[one] for one in earlier]}
        data = file.read_bytes() if case.table else None
        submit = partial(self._bench.run, name, data, **given, **case.options)
        yield lambda: self._runs.update({name: submit().id})

        page, sizes = f"/runs/{self._runs[name]}", self._bench.get(self._runs[name]).table_sizes
        table = max(sizes, key=sizes.__getitem__)
        column = self._results[name].tables[table].select_dtypes(float).columns[0]
        yield partial(self._get, page)
        yield lambda: [self._web.get(f"/api/v1{page}/figures/{it}").data for it in kind.figures]
        yield partial(self._get, f"{page}/tables/{table}")
        yield partial(self._get, f"/api/v1{page}/tables/{table}?sort=-{column}")
        yield partial(self._get, f"/api/v1{page}/tables/{table}/file")

    def _type(self, *words: object) -> None:
        done = CliRunner().invoke(posterity, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0, done.output

    def _get(self, address: str) -> None:
        answer = self._web.get(address, buffered=True)
        assert answer.status_code == 200, (address, answer.text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(CASES))
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 200_000])
    options = parser.parse_args()
    print(f"{'':22}", *(f"{way:>7}" for way in WAYS))
    with tempfile.TemporaryDirectory() as folder, Bench.open(new_settings(Path(folder))) as bench:
        warming_up = Trial(bench := bench.as_user("ada"), Path(folder), 200)
        for step in warming_up.steps("fdr"):
            step()
        for rows in options.sizes:
            trial = Trial(bench, Path(folder), rows)
            for name in options.kinds:
                if CASES[name].table or CASES[name].builds_on or rows == options.sizes[0]:
                    costs = [timed(step, 1)[1].cpu for step in trial.steps(name)]
                    print(f"{name:12}{rows:10,}", *(f"{it:7.2f}" for it in costs), flush=True)


if __name__ == "__main__":
    main()
