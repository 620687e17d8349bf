"""What a fitted Cox model expects at each event, from which its residuals follow."""

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.strata import within

_REACH = 15.0  # of the predictor, beyond which sums across the strata would drown the small risks


class Hazards:
    """The events in order. Tied ones leave their risk set by equal shares, as Efron has it."""

    def __init__(self, design: Design, predictor: Floats) -> None:
        sets = design.risk_sets
        self.risks = np.exp(within(design.strata, predictor).clip(-_REACH, _REACH))
        self._is_event = sets.exits % 2 == 1
        self._exits, counts = (sets.exits // 2).astype(np.int64), sets.n_events
        starts = np.maximum.accumulate(np.where(counts == 0, np.arange(len(counts)), 0))
        self._entries = sets.entries // 2 if len(sets.entries) else starts[self._exits]
        self._counts, self._times = counts, np.repeat(np.arange(len(counts)), counts)
        order = np.arange(len(self._times)) - (counts.cumsum() - counts)[self._times]
        self._gone = order / counts[self._times]
        self.rows = np.flatnonzero(self._is_event)[self._exits[self._is_event].argsort()]
        """Whose each event is."""
        self.steps = 1 / self._at_risk(self.risks)
        """What each event adds to the baseline hazard."""

    def means(self, columns: Floats) -> Floats:
        """Return what each column is expected to be in whoever has each event."""
        return np.array([self._at_risk(self.risks * column) * self.steps for column in columns])

    def expected(self, by_event: Floats) -> Floats:
        """Return each row's expected events, where each event counts for so much."""
        steps = by_event * self.steps
        hazards = np.bincount(self._times, steps, len(self._counts)).cumsum()
        forgone = np.bincount(self._times, steps * self._gone, len(self._counts))[self._exits]
        gathered = hazards[self._exits] - hazards[self._entries] - self._is_event * forgone
        return np.asarray(self.risks * gathered)

    def scores(self, columns: Floats) -> Floats:
        """Return each row's part in each column's score (Lin and Wei 1989)."""
        means, expected = self.means(columns), self.expected(np.ones(len(self.rows)))
        scores = columns * (self._is_event - expected)
        for score, mean in zip(scores, means, strict=True):
            of_ties = np.bincount(self._times, mean)[self._times] / self._counts[self._times]
            score[self.rows] -= of_ties
            score += self.expected(mean)
        return np.asarray(scores)

    def _at_risk(self, values: Floats) -> Floats:
        n_times = len(self._counts)
        changes = np.bincount(self._exits, values, n_times)
        changes -= np.bincount(self._entries, values, n_times)
        tied = np.bincount(self._exits, values * self._is_event, n_times)
        return np.asarray(
            changes[::-1].cumsum()[::-1][self._times] - self._gone * tied[self._times]
        )
