"""The kind `fdr`: which of many tests are discoveries."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from posterity.kind import FileSlot, Job, Listing, ShortKind
from posterity.kinds.fdr import figures, report, thinning
from posterity.methods.fdr import FdrResult, Pi0Method
from posterity.methods.fdr.diagnosis import total_of
from posterity.methods.fdr.discoveries import at_most, fdr_of_log_p
from posterity.methods.fdr.null_share import DEFAULT_LAMBDA, LAMBDAS
from posterity.numerics import LN10
from posterity.options import RARE, TestsParameters
from posterity.previews import COLUMNS_LISTING, preview_tests
from posterity.result import Result
from posterity.scans import PValues, assign_roles, read_p_values
from posterity.tables import Table, open_table


class FdrParameters(TestsParameters):
    pi0_method: Pi0Method = "smoother"
    """How to estimate pi0, the share of tests with no real effect."""
    pi0_lambda: Annotated[float, RARE] = Field(default=DEFAULT_LAMBDA, gt=0, lt=1)
    """The P-value above which the method `fixed` takes all tests to be null."""
    total_tests: int | None = Field(default=None, ge=1, lt=2**53)
    """How many tests were made, if the file lists only the smallest P-values."""
    fdr_level: float = Field(default=0.05, gt=0, lt=1)
    """The q-value up to which a test is a discovery."""
    alpha: float = Field(default=0.05, gt=0, le=1)
    """A threshold on P, at which to report the FDR and the power."""
    pfdr: Annotated[bool, RARE] = False
    """Give the positive FDR, which is conditional on making at least one discovery."""

    @model_validator(mode="after")
    def _lambda_is_used(self) -> Self:
        if self.pi0_lambda != DEFAULT_LAMBDA and self.pi0_method != "fixed":
            raise ValueError("pi0_lambda is for the pi0_method 'fixed' alone")
        return self


def _read(table: Table, options: FdrParameters) -> PValues:
    return read_p_values(table, chosen=options.column, test=options.test, with_alleles=False)


def _check(job: Job[FdrParameters]) -> None:
    options, table = job.parameters, open_table(job.files["data"])
    assign_roles(table, options.column)
    if table.is_small:
        total_of(_read(table, options).log_p, options.total_tests)


def _compute(job: Job[FdrParameters]) -> Result:
    options = job.parameters
    tests = _read(open_table(job.files["data"]), options)
    result = fdr_of_log_p(
        tests.log_p,
        pi0_method=options.pi0_method,
        pi0_lambda=options.pi0_lambda,
        total_tests=options.total_tests,
        pfdr=options.pfdr,
    )
    threshold, used = result.at_threshold(options.alpha), int(result.histogram.sum())
    found = int(result.discoveries(options.fdr_level).sum())
    estimated = result.null_share.fallback is None
    return Result(
        headline=report.headline(result, options.fdr_level),
        summary={
            "source": tests.cells.name,
            "pi0": result.pi0,
            "pi0_method": options.pi0_method,
            "pi0_estimated": estimated,
            "share_real": 1 - result.pi0 if estimated else None,
            "n_tests": result.n_tests,
            "n_used": used,
            "n_left_out": len(tests.log_p) - used,
            "fdr_level": options.fdr_level,
            "n_discoveries": found,
            "log10_p_threshold": result.ranking.log_p[found - 1] / LN10 if found else None,
            "n_discoveries_bh": int(at_most(result.log10_p_bh, options.fdr_level).sum()),
            "alpha": options.alpha,
            "n_significant": threshold.n_significant,
            "fdr_at_alpha": threshold.fdr,
            "power_at_alpha": None if np.isnan(threshold.power) else threshold.power,
            "genomic_inflation": result.genomic_inflation if used == result.n_tests else None,
            "columns": tests.columns,
        },
        tables=_tables(tests, result, options.fdr_level),
        warnings=[*tests.warnings, *report.cautions(result, options.fdr_level)],
    )


def _tables(tests: PValues, result: FdrResult, level: float) -> dict[str, pd.DataFrame]:
    each_test = {
        "id": tests.ids,
        "log10_p": result.log10_p,
        "q": result.q,
        "log10_q": result.log10_q,
        "lfdr": result.lfdr,
        "p_bh": result.p_bh,
        "log10_p_bh": result.log10_p_bh,
    }
    # What `learn-prior` needs besides. These are the reader's own arrays, so they cost no memory.
    sizes = {"direction": tests.direction, "n": tests.n, "se": tests.se}
    each_test |= {name: values for name, values in sizes.items() if values is not None}
    if not tests.left_out.isna().all():
        each_test["left_out"] = tests.left_out
    share, edges = result.null_share, np.concatenate([[0], LAMBDAS, [1]])
    genome = thinning.along_the_genome(tests, result)
    return {
        "tests": pd.DataFrame(each_test, copy=False),
        "pi0": pd.DataFrame(
            {"lambda": LAMBDAS, "pi0": share.by_lambda, "smoothed": share.smoothed}
        ),
        "histogram": pd.DataFrame(
            {"p_from": edges[:-1], "p_to": edges[1:], "count": result.histogram}
        ),
        "by_q": thinning.by_level(result, level),
        "qq": thinning.quantiles(result),
        **({} if genome is None else {"manhattan": genome}),
    }


def _method(options: FdrParameters, summary: Mapping[str, Any]) -> str:
    how = {
        "smoother": "by a smoothing spline",
        "bootstrap": "by the bootstrap rule",
        "fixed": f"from the P-values above {options.pi0_lambda:g}",
    }[options.pi0_method]
    pi0 = (
        f"The share of true null hypotheses was estimated {how} as {summary['pi0']:.3f}"
        if summary["pi0_estimated"]
        else "The share of true null hypotheses was taken to be 1 (Benjamini and Hochberg 1995)"
    )
    rate = "positive false discovery rate" if options.pfdr else "false discovery rate"
    return (
        f"We computed q-values for the {rate} over {summary['n_tests']:,} tests (Storey 2002; "
        f"Storey and Tibshirani 2003). {pi0}. A test with q ≤ {options.fdr_level:g} was called a "
        "discovery."
    )


KIND = ShortKind(
    name="fdr",
    question="Which of many tests are discoveries, and how many of those are false?",
    parameters=FdrParameters,
    method=_method,
    files=(FileSlot(help="A table with the P-value of every test."),),
    check=_check,
    preview=preview_tests,
    compute=_compute,
    listings=(
        COLUMNS_LISTING,
        Listing(
            table="tests",
            columns=("id", "log10_p", "log10_q", "lfdr", "log10_p_bh"),
            strongest_first=("log10_p",),
            finding="id",
            standing_out="q<={fdr_level}",
            follows_input=True,
        ),
    ),
    labels={
        "pi0": "pi0, the share with no effect",
        "share_real": "share with a real effect",
        "n_tests": "tests",
        "n_used": "rows used",
        "n_left_out": "rows left out",
        "fdr_level": "FDR level",
        "n_discoveries": "discoveries",
        "n_discoveries_bh": "by Benjamini–Hochberg",
        "log10_p_threshold": "largest P among discoveries",
        "n_significant": "tests with P ≤ alpha",
        "fdr_at_alpha": "FDR at alpha",
        "log10_p": "P",
        "lfdr": "local FDR",
        "log10_p_bh": "BH-adjusted P",
    },
    figures={
        "histogram": figures.histogram,
        "pi0": figures.pi0_by_lambda,
        "discoveries": figures.discoveries_by_q,
        "qq": figures.qq,
        "manhattan": figures.manhattan,
    },
)
