"""Replication intervals: where the P-value of a repeated study will fall."""

from posterity.methods.intervals.answer import IntervalsResult
from posterity.methods.intervals.forecast import intervals

__all__ = ["IntervalsResult", "intervals"]
