"""Signs that a list of P-values is not what the estimates assume."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from posterity.arrays import Floats, Ints
from posterity.errors import InputError
from posterity.methods.fdr.null_share import FEWEST_TESTS, LAMBDAS
from posterity.methods.fdr.ranking import ROUNDING, Ranking

_FEWEST_TO_LOOK_FILTERED = 20
_LEAST_NULL_SHARE = 0.06
_UNLIKELY = 0.02
_CUTS = np.arange(1, 6) / 10
_MIDDLE_BINS = slice(6, 16)  # 0.3 to 0.8, where real effects are rare
_FEWEST_DISTINCT = 1000


def total_of(log_p: Floats, total_tests: int | None) -> int:
    """Return how many tests were made, or refuse a list from which that cannot be known."""
    listed = int(np.count_nonzero(~np.isnan(log_p)))
    if not listed:
        raise InputError("There are no P-values.", field="p")
    if total_tests is None:
        if listed >= _FEWEST_TO_LOOK_FILTERED and (shortfall := _shortfall(log_p, listed)):
            cut, above = shortfall
            few = f"Only {above:,}" if above else "None"
            raise InputError(
                f"{few} of these {listed:,} P-values {'are' if above > 1 else 'is'} above {cut:g}, "
                "so the list looks filtered, and its q-values would be far too small. Give the "
                "whole list, or the total number of tests as total_tests (--total-tests), which "
                f"is {listed} if none was left out.",
                field="total_tests",
            )
        return listed
    if total_tests < listed:
        message = f"total_tests is {total_tests:,}, but {listed:,} P-values are listed."
        raise InputError(message, field="total_tests")
    return total_tests


def _shortfall(log_p: Floats, listed: int) -> tuple[float, int] | None:
    """Return a P-value with too few above it for a whole list, and how many there are.

    Null tests spread evenly from 0 to 1. With their share anywhere from the least to all, the
    chance of k or fewer above a cut is the integral of a binomial's tail, which has a closed form.
    """
    # A list with this many large P-values has enough above every cut, and most do.
    if np.count_nonzero(log_p > math.log(_CUTS[-1])) > _LEAST_NULL_SHARE * listed + 3:
        return None
    above = np.array([np.count_nonzero(log_p > math.log(cut) + ROUNDING) for cut in _CUTS])

    def integral(rate: Floats) -> Floats:
        beyond = (above + 1) / (listed + 1) * special.bdtrc(above + 1, listed + 1, rate)
        return np.asarray(rate * special.bdtr(above, listed, rate) + beyond)

    most, least = 1 - _CUTS, _LEAST_NULL_SHARE * (1 - _CUTS)
    chances = (integral(most) - integral(least)) / (most - least)
    at = int(np.argmax(chances < _UNLIKELY))
    return (float(_CUTS[at]), int(above[at])) if chances[at] < _UNLIKELY else None


def histogram(ranking: Ranking) -> Ints:
    """Return the counts in twenty equal bins. Each holds its lower edge, and the last holds 1."""
    return -np.diff(ranking.count_from(LAMBDAS), prepend=len(ranking), append=0)


def shape_warnings(ranking: Ranking) -> Iterator[str]:
    """Yield what is odd about a complete list, whose null P-values should be uniform."""
    if len(ranking) < FEWEST_TESTS:
        return
    counts = histogram(ranking)
    last, middle = int(counts[-1]), float(counts[_MIDDLE_BINS].mean())
    # The excess must be both beyond chance and large enough to matter.
    if last - middle > max(4 * math.sqrt(middle + 1), 0.2 * middle):
        ones = int(ranking.count_from(1.0)[0])
        yield (
            f"The P-values pile up near 1: {last:,} are 0.95 or more ({ones:,} exactly 1), against "
            f"{middle:,.0f} in a typical bin of the histogram. Discrete, one-sided or conservative "
            "tests do this. It raises pi0, and so costs discoveries."
        )
    distinct = 1 + int(np.count_nonzero(ranking.log_p[1:] != ranking.log_p[:-1]))
    if distinct < min(_FEWEST_DISTINCT, len(ranking) / 5):
        yield (
            f"The P-values are coarse: {len(ranking):,} tests share {distinct:,} distinct values. "
            "Ties get equal q-values, and rounding can shift pi0."
        )
