"""The few points that stand for all tests in a figure.

A figure is a grid of cells, each smaller than a marker. One test in each cell draws the same
picture as all of them, and the strongest are kept besides.
"""

import re
from bisect import bisect_right

import numpy as np
import pandas as pd

from posterity.arrays import Floats, Ints
from posterity.drawing.strength_axis import height_of, strength_at
from posterity.methods.fdr.discoveries import FdrResult
from posterity.methods.fdr.ranking import ROUNDING
from posterity.numerics import LN10
from posterity.numerics.blocks import spans
from posterity.numerics.tails import beta_quantile
from posterity.scans import PValues

_STRONGEST_KEPT = 1000
_COLUMNS, _ROWS = 1000, 200
_MOST_CHROMOSOMES = 5000  # with their scaffolds; more could not be told apart
_TESTS_AT_ONCE = 2**16
_LEVELS = np.arange(1, 251) / 1000


def by_level(result: FdrResult, level: float) -> pd.DataFrame:
    """Return the count of discoveries at each q-value, up to 0.25 or to the level chosen."""
    levels = np.union1d(_LEVELS * max(1, level / _LEVELS[-1]), level)
    limits, places = np.log10(levels) + ROUNDING, result.ranking.places

    def counts(log10_values: Floats) -> list[int]:
        return [bisect_right(places, limit, key=log10_values.__getitem__) for limit in limits]

    found = {"n_discoveries": result.log10_q, "n_discoveries_bh": result.log10_p_bh}
    return pd.DataFrame({"q": levels} | {name: counts(each) for name, each in found.items()})


def quantiles(result: FdrResult) -> pd.DataFrame:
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


def along_the_genome(tests: PValues, result: FdrResult) -> pd.DataFrame | None:
    """Return the tests of a Manhattan plot in the genome's order, if any has a place."""
    if tests.chromosome is None or tests.position is None:
        return None
    if len(tests.chromosome.categories) > _MOST_CHROMOSOMES:
        return None
    names = pd.Index([_plain(name) for name in tests.chromosome.categories], dtype="str")
    ordered = pd.Index(sorted(set(names), key=_natural_order), dtype="str")
    # The last entry is for a missing chromosome, whose code is -1.
    chromosome = np.append(ordered.get_indexer(names), -1).astype(np.int32)[tests.chromosome.codes]
    is_shown = (chromosome >= 0) & np.isfinite(tests.position) & ~np.isnan(result.log10_p)
    if not is_shown.any():
        return None
    strongest = result.ranking.places[:_STRONGEST_KEPT]
    sample = _one_for_each_cell(
        chromosome, tests.position, result.log10_p, np.flatnonzero(is_shown)
    )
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


def _one_for_each_cell(chromosome: Ints, position: Floats, log10_p: Floats, rows: Ints) -> Ints:
    blocks = [rows[span] for span in spans(len(rows), _TESTS_AT_ONCE)]
    first, last = np.full((2, chromosome.max() + 1), [[np.inf], [-np.inf]])
    for block in blocks:
        np.minimum.at(first, chromosome[block], position[block])
        np.maximum.at(last, chromosome[block], position[block])
    lengths = np.maximum(last - first, 0)
    # Each chromosome begins a new column, so that none shares a cell with its neighbour.
    per_base = _COLUMNS / max(lengths.sum(), 1)
    starts = np.cumsum([0, *(lengths * per_base).astype(np.int64) + 1])
    per_height = _ROWS / height_of(np.maximum(-np.nanmin(log10_p), 1))
    chosen = np.full((starts[-1], _ROWS + 1), -1)
    for block in blocks:
        own = chromosome[block]
        column = starts[own] + ((position[block] - first[own]) * per_base).astype(np.int64)
        chosen[column, (height_of(-log10_p[block]) * per_height).astype(np.int64)] = block
    return chosen[chosen >= 0]


def _plain(chromosome: str) -> str:
    return re.sub(r"^(chr)?0*(?=.)", "", chromosome, flags=re.IGNORECASE).upper()


def _natural_order(chromosome: str) -> tuple[int, str]:
    if re.fullmatch(r"[0-9]{1,6}", chromosome):
        return int(chromosome), ""
    return 10**6 + {"X": 0, "Y": 1, "XY": 2, "M": 3, "MT": 3}.get(chromosome, 4), chromosome
