"""The kind `fdr`: which of many tests are discoveries."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from posterity.columns import Chance, Log10, NeverZero
from posterity.kind import FileSlot, Job, Listing, ShortKind
from posterity.kinds.fdr import figures, reading, report
from posterity.methods.fdr import at_most, fdr_of_log_p
from posterity.methods.fdr.null_share import DEFAULT_LAMBDA, Pi0Method
from posterity.numerics import LN10
from posterity.options import RARE, TestsParameters
from posterity.previews import COLUMNS_LISTING, preview_tests
from posterity.result import Result
from posterity.tables import open_table


class FdrParameters(TestsParameters):
    pi0_method: Pi0Method = Field(default="smoother", title="Estimate of pi0")
    """How to estimate pi0, the share of tests with no real effect."""
    pi0_lambda: Annotated[float, RARE] = Field(default=DEFAULT_LAMBDA, gt=0, lt=1, title="Lambda")
    """The P-value above which the method `fixed` takes all tests to be null."""
    total_tests: int | None = Field(default=None, ge=1, lt=2**53)
    """How many tests were made, if the file lists only the smallest P-values."""
    fdr_level: float = Field(default=0.05, gt=0, lt=1, title="FDR level")
    """The q-value up to which a test is a discovery."""
    alpha: float = Field(default=0.05, gt=0, le=1, title="Threshold")
    """A threshold on P, at which to report the FDR and the power."""
    pfdr: Annotated[bool, RARE] = Field(default=False, title="Positive FDR")
    """Give the positive FDR, which is conditional on making at least one discovery."""

    @model_validator(mode="after")
    def _lambda_is_used(self) -> Self:
        if self.pi0_lambda != DEFAULT_LAMBDA and self.pi0_method != "fixed":
            raise ValueError("pi0_lambda is for the pi0_method 'fixed' alone")
        return self


def _compute(job: Job[FdrParameters]) -> Result:
    options = job.parameters
    tests = reading.read_tests(open_table(job.files["data"]), options)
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
        tables=report.tables(tests, result, options.fdr_level),
        warnings=[*tests.warnings, *report.cautions(result, options.fdr_level)],
    )


KIND = ShortKind(
    name="fdr",
    question="Which of many tests are discoveries, and how many of those are false?",
    parameters=FdrParameters,
    method=lambda options, summary: report.method(
        summary, pi0_lambda=options.pi0_lambda, pfdr=options.pfdr
    ),
    files=(FileSlot(help="A table with the P-value of every test."),),
    check=lambda job: reading.check(job.files["data"], job.parameters, job.parameters.total_tests),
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
    columns={
        "pi0": "pi0, the share with no effect",
        "share_real": "share with a real effect",
        "n_tests": "tests",
        "n_used": "rows used",
        "n_left_out": "rows left out",
        "fdr_level": "FDR level",
        "n_discoveries": "discoveries",
        "n_discoveries_bh": "by Benjamini–Hochberg",
        "log10_p_threshold": Log10("largest P among discoveries"),
        "n_significant": "tests with P ≤ alpha",
        "fdr_at_alpha": "FDR at alpha",
        "log10_p": Log10("P"),
        "lfdr": NeverZero("local FDR"),
        "log10_p_bh": Log10("BH-adjusted P"),
        "log10_q": Log10(),
        "log10_p_null": Log10(),
        "log10_p_null_lower": Log10(),
        "log10_p_null_upper": Log10(),
        "power_at_alpha": Chance(),
    },
    figures={
        "histogram": figures.histogram,
        "pi0": figures.pi0_by_lambda,
        "discoveries": figures.discoveries_by_q,
        "qq": figures.qq,
        "manhattan": figures.manhattan,
    },
)
