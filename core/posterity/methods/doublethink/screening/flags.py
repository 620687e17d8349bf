"""Rare flags, as a sparse matrix of who holds each."""

import numpy as np
from scipy import sparse

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.prepare.candidates import Candidates
from posterity.methods.doublethink.screening import scores
from posterity.methods.doublethink.screening.scores import Misfit


class RareFlags:
    """Each is held by so few that centring it would change nothing."""

    def __init__(self, candidates: Candidates, n_rows: int) -> None:
        rows, starts = candidates.flag_rows, candidates.flag_starts
        self._holders = sparse.csr_array(
            (np.ones(len(rows)), rows, starts.astype(rows.dtype)), (candidates.n_flags, n_rows)
        )

    def gains(self, misfit: Misfit) -> Floats:
        """Return what each flag would add to a model's log-likelihood."""
        by_row = misfit.residuals, misfit.variances, misfit.residuals**2
        return scores.gains(*(np.asarray(self._holders @ values) for values in by_row))

    def likeness(self, centred: Floats) -> Floats:
        """Return each flag's squared correlation with a column whose sum of squares is 1."""
        return np.asarray((self._holders @ centred) ** 2 / np.diff(self._holders.indptr))

    def column(self, flag: int) -> Bools:
        holds, (start, end) = (
            np.zeros(self._holders.shape[1], bool),
            self._holders.indptr[flag:][:2],
        )
        holds[self._holders.indices[start:end]] = True
        return holds
