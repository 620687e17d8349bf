"""The hypergeometric series behind the noncentral chi-square and F, as logarithms.

Their terms are positive and rise to one peak, so only those around it are summed. A wide peak is
so smooth that every k-th term, counted k times, gives the same sum. The cost is thus constant.
"""

import numpy as np
from scipy import special

from posterity.arrays import Floats
from posterity.numerics.blocks import blockwise

_OFFSETS = np.arange(-33, 49)  # in strides from the peak; the right tail is the longer


def log_hyp0f1(b: Floats, z: Floats) -> Floats:
    """Return log 0F1(; b; z) for b > 0 and z >= 0."""
    return blockwise(_log_hyp0f1, b, z)


def log_hyp1f1(a: Floats, b: Floats, z: Floats) -> Floats:
    """Return log 1F1(a; b; z) for a > b > 0 and z >= 0."""
    return blockwise(_log_hyp1f1, a, b, z)


def _log_hyp0f1(b: Floats, z: Floats) -> Floats:
    peak = (np.sqrt(b**2 + 4 * z) - b) / 2
    j, stride = _terms_around(peak, curvature=1 / (peak + 1) + 1 / (peak + b))
    return _log_sum(special.xlogy(j, z) - _log_rising(b, j), j, stride)


def _log_hyp1f1(a: Floats, b: Floats, z: Floats) -> Floats:
    peak = (np.sqrt((b - z) ** 2 + 4 * a * z) - (b - z)) / 2
    j, stride = _terms_around(peak, curvature=1 / (peak + 1) + 1 / (peak + b) - 1 / (peak + a))
    return _log_sum(special.xlogy(j, z) + _log_rising(a, j) - _log_rising(b, j), j, stride)


def _terms_around(peak: Floats, curvature: Floats) -> tuple[Floats, Floats]:
    stride = np.maximum(1, np.floor(1 / (2 * np.sqrt(curvature))))
    centre = np.maximum(np.floor(peak / stride), -_OFFSETS[0])
    return stride * (centre + _OFFSETS), stride


def _log_rising(a: Floats, j: Floats) -> Floats:
    return special.gammaln(a + j) - special.gammaln(a)


def _log_sum(log_numerators: Floats, j: Floats, stride: Floats) -> Floats:
    log_terms = log_numerators - special.gammaln(j + 1) + np.log(stride)
    return special.logsumexp(log_terms, axis=1)
