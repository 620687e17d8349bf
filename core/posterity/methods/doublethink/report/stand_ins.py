"""The variables that could have produced a finding in place of the ones that did.

All comparisons are in deviance. The surrogate screens every variable at once, and exact fits
decide for the few that come near.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from posterity.arrays import Bools, Floats
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.model.surrogate import deviance_gains, profile_out_fixed

_COMPETES = 2.0
_SLACK = 2.0  # the factor by which the surrogate may be wrong without a stand-in being missed
_MOST_PAIRED = 8
_MOST_PARTS = 32


class StandInSearch:
    """Finds the stand-ins of findings in one analysis."""

    def __init__(self, fitter: Fitter, columns: Sequence[str]) -> None:
        self._fitter, self._columns = fitter, np.array(columns)
        self._surrogate = profile_out_fixed(fitter.design, fitter.expansion)

    def find(self, finding: Sequence[int], model: Sequence[int], risk: float) -> list[int]:
        """Return the stand-ins for a finding's part of a model, at this risk of missing one."""
        rest = [variable for variable in model if variable not in finding]
        # A finding that needs several of its members is charged the prior's price for the extras.
        price = -2 * self._fitter.weighting.per_variable / self._fitter.weighting.shrinkage
        extras = (len(model) - len(rest) - 1) * price
        allowed_loss = special.ndtri(risk) ** 2 + extras
        needed = self._exact(model) - self._exact(rest) - allowed_loss

        alone, beside = self._screen(rest), self._screen(model)
        rivalry = alone - beside
        rivalry[[*finding, *model]] = 0
        rivals = np.flatnonzero(rivalry >= _COMPETES / _SLACK)
        rivals = rivals[np.argsort(-rivalry[rivals], kind="stable")]
        singles = [
            rival
            for rival in rivals[alone[rivals] > needed / _SLACK].tolist()
            if (gain := self._gain(rival, rest)) > needed
            and gain - self._gain(rival, model) >= _COMPETES
        ]

        # A factor's other levels make no pair: together they only restate the level.
        is_free = ~np.isin(self._columns, self._columns[list(finding)])
        is_free[[*singles, *model]] = False
        firsts = rivals[is_free[rivals] & (beside[rivals] > 0)][:_MOST_PAIRED].tolist()
        # A pair's test is two-sided, and gets half the risk since it spends all that it gets.
        allowed_loss = special.ndtri(risk / 4) ** 2 + extras
        pairs = (self._pair(first, is_free, rest, model, allowed_loss) for first in firsts)
        paired = sorted({variable for pair in pairs for variable in pair})
        is_free[paired] = False
        return [*singles, *paired, *sorted(self._blend(is_free, rest, model, allowed_loss))]

    def _blend(
        self, is_free: Bools, rest: list[int], model: Sequence[int], allowed_loss: float
    ) -> list[int]:
        """Return three or more variables beside which the finding adds too little.

        Each in turn is the one that takes most from it. A total or a score can win by parsimony
        over all its parts, of which no two come near it.
        """
        parts: list[int] = []
        to_take = self._gain_beside([], rest, model) - allowed_loss
        taken = 0.0
        for _ in range(min(_MOST_PARTS, self._fitter.weighting.largest - len(model))):
            rival, rivalry = self._best_rival(is_free, parts, rest, model)
            if rivalry < _COMPETES / _SLACK:
                break
            parts.append(rival)
            taken += rivalry
            if taken > to_take / _SLACK and self._gain_beside(parts, rest, model) < allowed_loss:
                return parts if len(parts) > 2 and self._is_made_of(parts, rest, model) else []
        return []

    def _is_made_of(self, parts: list[int], rest: list[int], model: Sequence[int]) -> bool:
        """Return whether some variables explain a finding better than luck would let them.

        Among hundreds of unrelated ones, a few dozen can always be found that each take a little.
        """

        def log_variance(beside: list[int]) -> float:
            whole, others = ([*variables, *beside] for variables in (model, rest))
            gram = self._surrogate.gram
            sizes = [np.linalg.slogdet(gram[np.ix_(each, each)])[1] for each in (whole, others)]
            return float(sizes[0] - sizes[1])

        deviance = self._surrogate.n_rows * (log_variance([]) - log_variance(parts))
        return deviance > 2 * len(parts) * math.log(len(self._columns))

    def _best_rival(
        self, is_free: Bools, others: list[int], rest: list[int], model: Sequence[int]
    ) -> tuple[int, float]:
        """Return the variable that takes most from the finding beside some others, and how much."""
        rivalry = self._screen([*rest, *others]) - self._screen([*model, *others])
        rivalry[~is_free] = 0
        return int(rivalry.argmax()), float(rivalry.max())

    def _gain_beside(self, others: list[int], rest: list[int], model: Sequence[int]) -> float:
        """Return what the finding adds to the rest of its model and some others."""
        return self._exact([*model, *others]) - self._exact([*rest, *others])

    def _pair(
        self, first: int, is_free: Bools, rest: list[int], model: Sequence[int], allowed_loss: float
    ) -> tuple[int, ...]:
        """Return a variable and its best partner, if beside them the finding adds too little.

        A blend of two real effects, as BMI is of weight and height, beats them both on parsimony.
        """
        second, rivalry = self._best_rival(is_free, [first], rest, model)
        if rivalry < _COMPETES / _SLACK:
            return ()
        with_first = self._gain_beside([first], rest, model)
        with_both = self._gain_beside([first, second], rest, model)
        is_blend = with_both < min(allowed_loss, with_first - _COMPETES)
        return (first, second) if is_blend else ()

    def _gain(self, variable: int, model: Sequence[int]) -> float:
        return max(self._exact([*model, variable]) - self._exact(model), 0.0)

    def _exact(self, variables: Sequence[int]) -> float:
        """Return twice a model's log-likelihood, or minus infinity if it has no weight."""
        weighting = self._fitter.weighting
        log_weight = self._fitter.fit(np.array(sorted(variables), np.int16)).log_weight
        return 2 * (log_weight - len(variables) * weighting.per_variable) / weighting.shrinkage

    def _screen(self, model: Sequence[int]) -> Floats:
        """Return what each variable would add to a model's deviance, by the surrogate."""
        return deviance_gains(self._surrogate, np.array(model, np.int16))
