"""What a set of q-values means, in sentences and tables.

A figure is a grid of cells, each smaller than a marker, so its table needs only one test from each
cell to draw the same picture as all of them. The strongest are kept besides.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.drawing.strength_axis import height_of, strength_at
from posterity.kinds._scans.findings import Findings
from posterity.kinds._scans.options import DiscoveryParameters
from posterity.kinds._scans.wording import after_inflation, loci_method
from posterity.methods.fdr import FdrResult, at_most
from posterity.methods.fdr.null_share import LAMBDAS
from posterity.methods.fdr.ranking import ROUNDING
from posterity.notation import count_of, format_log10
from posterity.numerics import LN10
from posterity.numerics.blocks import for_spans, in_spans
from posterity.numerics.tails import beta_quantile
from posterity.references import Paragraph
from posterity.scans import PValues

_STRONGEST_KEPT = 1000
_COLUMNS, _ROWS = 1000, 200
_MOST_CHROMOSOMES = 5000  # with their scaffolds; more could not be told apart
_LEVELS = np.arange(1, 251) / 1000


def headline(found: Findings) -> str:
    """Return a sentence on the discoveries and on all the tests, and any other answer."""
    result, (lower, upper) = found.fdr, found.fdr.pi0_interval
    sentence = _verdict(found)
    if upper < 1:
        sentence += (
            f"; at least {_rounded_down(1 - upper)} of all tests have a real effect "
            f"(pi0 = {result.pi0:.3f}, 95% interval {lower:.3f} to {upper:.3f})"
        )
    is_claim_in_doubt = upper < 1 and found.options.inflation is None
    return f"{sentence}. {found.other_answer(always=is_claim_in_doubt)}".rstrip()


def _verdict(found: Findings) -> str:
    result, level = found.fdr, found.options.fdr_level
    is_of_loci = found.loci is not None
    among = (
        f"among {count_of(result.n_tests, 'variant' if is_of_loci else 'test')} at q ≤ {level:g}"
    )
    if found.count:
        return (
            f"{found.counted(found.count)} {among}, where at most {100 * level:g}% of "
            f"{'loci' if is_of_loci else 'discoveries'} are expected to be false"
        )
    if n_variants := int(result.discoveries(level).sum()):
        return f"No locus {among}, though counted one by one {n_variants:,} would be discoveries"
    smallest = format_log10(float(np.nanmin(result.log10_q)))
    return f"No {'locus' if is_of_loci else 'discovery'} {among} (the smallest q is {smallest})"


def _rounded_down(share: float) -> str:
    decimals = max(-1 - math.floor(math.log10(share)), 0)
    return f"{math.floor(share * 10 ** (2 + decimals)) / 10**decimals:.{decimals}f}%"


def cautions(result: FdrResult, level: float) -> Iterator[str]:
    """Yield the result's warnings, and explain discoveries that will look like mistakes."""
    yield from result.warnings
    if weak := int((result.discoveries(level) & ~at_most(result.log10_p, level)).sum()):
        yield (
            f"P is above {level:g} for {count_of(weak, 'discovery', 'discoveries')}. A q-value can "
            f"be below its P-value when few tests are null (pi0 = {result.pi0:.3f}): it speaks for "
            "the whole list down to that test. For the test alone, read its local FDR."
        )


def method(
    summary: Mapping[str, Any], options: DiscoveryParameters, *, pi0_lambda: float, pfdr: bool
) -> Paragraph:
    """Return the paragraph for a methods section."""
    how = {
        "smoother": "by a smoothing spline",
        "bootstrap": "by the bootstrap rule",
        "fixed": f"from the P-values above {pi0_lambda:g}",
    }[summary["pi0_method"]]
    cites = ["Storey 2002", "Storey and Tibshirani 2003"]
    if summary["pi0_estimated"]:
        pi0 = f"The share of true null hypotheses was estimated {how} as {summary['pi0']:.3f}"
        if "pi0_lower" in summary:
            pi0 += f" (95% interval {summary['pi0_lower']:.3f} to {summary['pi0_upper']:.3f})"
    else:
        pi0 = "The share of true null hypotheses was taken to be 1 (Benjamini and Hochberg 1995)"
        cites.append("Benjamini and Hochberg 1995")
    rate = "positive false discovery rate" if pfdr else "false discovery rate"
    loci = loci_method(options, summary["loci_by"]) if "loci_by" in summary else Paragraph("")
    paragraph = Paragraph(
        f"We computed q-values for the {rate} over "
        f"{summary['n_tests']:,} tests (Storey 2002; Storey and Tibshirani 2003). {pi0}. A test "
        f"with q ≤ {summary['fdr_level']:g} was called a discovery. {loci.text}".rstrip(),
        cites=list({*cites, *loci.cites}),
    )
    return after_inflation(paragraph, options)


def tables(tests: PValues, result: FdrResult, level: float) -> dict[str, pd.DataFrame]:
    """Return a row for each test, and the small tables that the figures are drawn from."""
    each_test = {
        **tests.names(),
        **tests.places(),
        "log10_p": result.log10_p,
        "q": result.q,
        "log10_q": result.log10_q,
        "lfdr": result.lfdr,
        "p_bh": result.p_bh,
        "log10_p_bh": result.log10_p_bh,
    }
    # What `learn-prior` and `across` need besides: the reader's own arrays, which cost no memory.
    sizes: dict[str, Any] = {
        "direction": tests.direction,
        "n": tests.n,
        "se": tests.se,
        "df": tests.df if tests.df is not None and np.isfinite(tests.df).all() else None,
        "effect": tests.effect,
    }
    sizes |= {"effect_allele": tests.effect_allele, "other_allele": tests.other_allele}
    each_test |= {name: values for name, values in sizes.items() if values is not None}
    if not tests.left_out.isna().all():
        each_test["left_out"] = tests.left_out
    share, edges = result.null_share, np.concatenate([[0], LAMBDAS, [1]])
    genome = _along_the_genome(tests, result)
    return {
        "tests": pd.DataFrame(each_test, copy=False),
        "pi0": pd.DataFrame(
            {"lambda": LAMBDAS, "pi0": share.by_lambda, "smoothed": share.smoothed}
        ),
        "histogram": pd.DataFrame(
            {"p_from": edges[:-1], "p_to": edges[1:], "count": result.histogram}
        ),
        "by_q": _by_level(result, level),
        "qq": _quantiles(result),
        **({} if genome is None else {"manhattan": genome}),
    }


def _by_level(result: FdrResult, level: float) -> pd.DataFrame:
    """Return the count of discoveries at each q-value, up to 0.25 or to the level chosen."""
    levels = np.union1d(_LEVELS * max(1, level / _LEVELS[-1]), level)
    limits, places = np.log10(levels) + ROUNDING, result.ranking.places

    def counts(log10_values: Floats) -> list[int]:
        return [bisect_right(places, limit, key=log10_values.__getitem__) for limit in limits]

    found = {"n_discoveries": result.log10_q, "n_discoveries_bh": result.log10_p_bh}
    return pd.DataFrame({"q": levels} | {name: counts(each) for name, each in found.items()})


def _quantiles(result: FdrResult) -> pd.DataFrame:
    """Return P-values beside those that null tests of the same rank would have, with 95% limits."""
    log_p, total = result.ranking.log_p, result.n_tests
    # Ranks evenly spaced along either axis, which leaves no gap where the curve is steep.
    along = np.geomspace(1, len(log_p), _COLUMNS).round().astype(np.int64) - 1
    top, bottom = height_of(-log_p[[0, -1]] / LN10)
    heights = np.linspace(top, bottom, _COLUMNS)
    up = np.searchsorted(log_p, -LN10 * strength_at(heights))
    offsets = np.unique(np.r_[np.arange(_STRONGEST_KEPT), along, up].clip(max=len(log_p) - 1))
    rank = offsets + 1
    least, median, most = np.log10(
        beta_quantile(rank, total - offsets, np.array([[0.025], [0.5], [0.975]]))
    )
    return pd.DataFrame(
        {"rank": rank, "log10_p": log_p[offsets] / LN10, "log10_p_null": median}
        | {"log10_p_null_lower": least, "log10_p_null_upper": most}
    )


def _along_the_genome(tests: PValues, result: FdrResult) -> pd.DataFrame | None:
    """Return the tests of a Manhattan plot in the genome's order, if any has a place."""
    if tests.chromosome is None or tests.position is None:
        return None
    if len(tests.chromosome.categories) > _MOST_CHROMOSOMES:
        return None
    ordered, chromosome = tests.chromosome.categories, tests.chromosome.codes
    is_shown = (chromosome >= 0) & np.isfinite(tests.position) & ~np.isnan(result.log10_p)
    if not is_shown.any():
        return None
    strongest = result.ranking.places[:_STRONGEST_KEPT]
    sample = _one_for_each_cell(chromosome, tests.position, result.log10_p, is_shown)
    rows = np.union1d(strongest[is_shown[strongest]], sample)
    rows = rows[np.lexsort((tests.position[rows], chromosome[rows]))]
    return pd.DataFrame(
        {
            "id": tests.ids.array[rows],
            "chromosome": ordered[chromosome[rows]],
            "position": tests.position[rows],
            "log10_p": result.log10_p[rows],
        }
    )


def _one_for_each_cell(chromosome: Ints, position: Floats, log10_p: Floats, shown: Bools) -> Ints:
    def rows_in(span: slice) -> tuple[Ints, Ints]:
        rows = span.start + np.flatnonzero(shown[span])
        return rows, chromosome[rows].astype(np.int64)

    def ends(span: slice) -> Floats:
        (rows, own), found = rows_in(span), np.full((2, n_chromosomes), [[np.inf], [-np.inf]])
        np.minimum.at(found[0], own, position[rows])
        np.maximum.at(found[1], own, position[rows])
        return found

    n_chromosomes = int(chromosome.max()) + 1
    firsts, lasts = np.stack(for_spans(ends, len(shown)), axis=1)
    first = firsts.min(axis=0)
    lengths = np.maximum(lasts.max(axis=0) - first, 0)
    # Each chromosome begins a new column, so that none shares a cell with its neighbour.
    per_base = _COLUMNS / max(lengths.sum(), 1)
    starts = np.cumsum([0, *(lengths * per_base).astype(np.int64) + 1])
    per_height = _ROWS / height_of(np.maximum(-np.nanmin(log10_p), 1))

    def cells(span: slice) -> tuple[Ints, Ints]:
        rows, own = rows_in(span)
        column = starts[own] + ((position[rows] - first[own]) * per_base).astype(np.int64)
        height = (height_of(-log10_p[rows]) * per_height).astype(np.int64)
        return rows, column * (_ROWS + 1) + height

    chosen = np.full(starts[-1] * (_ROWS + 1), -1)
    for rows, cell in in_spans(cells, len(shown)):
        chosen[cell] = rows
    return chosen[chosen >= 0]
