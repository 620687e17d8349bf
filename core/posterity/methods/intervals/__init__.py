"""Replication intervals: where the P-value of a repeated study will fall."""

from posterity.methods.intervals.forecast import intervals
from posterity.methods.replication.answer import IntervalsResult

__all__ = ["IntervalsResult", "intervals"]
