"""Which probabilities a skewed outcome may have inflated.

One large outcome among a flag's few holders gives it high odds, since the model takes errors as
normal. The confirmation test sees through that, but judges only odds above the threshold.
"""

import numpy as np

from posterity.arrays import Floats
from posterity.methods.doublethink.model.design import column_values
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.model.regression import departures
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.prepare.preparation import Prepared

INFLATED = "not confirmed: it is rare, and a few large values of so skewed an outcome can give this"

_NOTABLE = 0.5  # a probability
_MOST_SKEW = 0.15  # of a mean, with which P = 0.001 is about half of what it should be


def inflated_by_skew(prepared: Prepared, pips: Floats) -> list[int]:
    """Return the likely indicators that have too few rows on a side for its mean to be normal."""
    whole, shapes = prepared.whole, np.array(prepared.info.shapes)
    likely = np.flatnonzero((pips >= _NOTABLE) & (shapes == Shape.LEVEL)).tolist()
    if not (likely and family_of(whole).has_free_dispersion):
        return []
    outcome = departures(whole)
    skew = abs(np.mean((outcome - outcome.mean()) ** 3)) / outcome.std() ** 3

    def n_rarer(variable: int) -> int:
        values = column_values(whole, whole.n_fixed + variable)[: whole.n_rows]
        return int(min(np.sum(values == end) for end in (values.min(), values.max())))

    return [variable for variable in likely if skew > _MOST_SKEW * np.sqrt(n_rarer(variable))]
