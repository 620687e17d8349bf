"""How far a neighbour's gaps could have raised a lead's evidence."""

from typing import NamedTuple

import numpy as np

from posterity.arrays import Floats, Ints
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import matrix_of
from posterity.methods.doublethink.model.regression import departures, orthonormal
from posterity.methods.doublethink.model.strata import within
from posterity.methods.doublethink.model.terms import Terms

_MARGIN = 1.5  # for what a straight line misses of the dependence


class GapBias(NamedTuple):
    """In standard errors of the lead's estimate."""

    unfilled: float
    """What the neighbour explains of the lead's effect where it is known, scaled to its gaps. A
    right filling leaves none of that, and one that is of no use leaves all."""
    selection: float
    """Gaps that follow both the outcome and the lead relate the two, among the rows with the value
    as among those without."""


def gap_bias(whole: Design, terms: Terms, model: Ints, lead: Floats, column: int) -> GapBias:
    """Return the bias from one column's gaps, beside the other columns of a model."""
    n_rows = whole.n_rows
    is_missing = terms.is_missing(column, n_rows)
    others = matrix_of(whole, model[terms.owners[model] != column], slice(n_rows))
    others = np.vstack([np.ones(n_rows), others])
    both = np.array([departures(whole), within(whole.strata, lead[:n_rows])])

    known, missing = np.flatnonzero(~is_missing), is_missing.mean()
    own = matrix_of(whole, terms.values_of(column), known)
    *own_terms, outcome, lead = _beside(others[:, known], np.vstack([own, both[:, known]]))
    basis = orthonormal(np.array(own_terms))
    confounded = abs(basis @ outcome @ (basis @ lead)) / len(known)
    scale = outcome.std() * np.linalg.norm(lead) * np.sqrt(1 - missing)
    unfilled = confounded * missing / scale if scale > 1e-9 else 0.0

    left = _beside(others, np.vstack([is_missing, both]))
    left /= np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-6)
    with_outcome, with_lead = (left[1:] @ left[0]).clip(-0.99, 0.99)
    induced = -with_outcome * with_lead / np.sqrt((1 - with_outcome**2) * (1 - with_lead**2))
    return GapBias(float(unfilled), float(_MARGIN * np.sqrt(n_rows) * max(induced, 0.0)))


def _beside(others: Floats, columns: Floats) -> Floats:
    """Return what some columns leave of others."""
    basis = orthonormal(others)
    return np.asarray(columns - columns @ basis.T / basis.shape[1] @ basis)
