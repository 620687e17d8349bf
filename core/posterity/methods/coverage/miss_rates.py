"""The ways of making an interval that are put to the test."""

from dataclasses import dataclass

import numpy as np

from posterity.arrays import Bools, Floats
from posterity.methods.replication.posterior import update
from posterity.methods.replication.predictive import Predictive
from posterity.methods.replication.studies import Studies
from posterity.numerics import Distribution
from posterity.numerics.distributions import Z
from posterity.priors import EffectPrior, FlatPrior


@dataclass(frozen=True, kw_only=True)
class Rule:
    """The interval that `intervals` gives under one prior, missing by `tail` on each side."""

    prior: EffectPrior
    law: Distribution
    study: Studies
    tail: float

    def predict(self, x: Floats) -> Predictive:
        """Return what the rule expects of the replication of each statistic."""
        if isinstance(self.prior, FlatPrior):
            x = as_z(self.law, x, self.study.df)
        law = Z if isinstance(self.prior, FlatPrior) else self.law
        studies = self.study[np.zeros(len(x), dtype=np.int64)]
        return update(self.prior, law, x[:, None], studies).replication

    def misses(self, x: Floats, replication: Floats) -> tuple[Bools, Bools]:
        """Return whether each replication falls below its interval, and whether above."""
        if isinstance(self.prior, FlatPrior):
            lower, upper = self.z_ends(x)
            z = as_z(self.law, replication, self.study.df_rep)
            return z < lower, z > upper
        # Its place in the predictive distribution settles this without solving for the ends.
        above = self.predict(x).sf(replication[:, None])[:, 0]
        return 1 - above < self.tail, above < self.tail

    def z_ends(self, x: Floats) -> tuple[Floats, Floats]:
        """Return the ends of each interval, as the z statistics that have their P-values."""
        expected = self.predict(x)
        lower = expected.quantile(self.tail)[:, 0]
        if isinstance(self.prior, FlatPrior):
            # By symmetry, since 1 minus Bonferroni's tail may round to 1.
            return lower, 2 * expected.quantile(0.5)[:, 0] - lower
        upper = expected.quantile(1 - self.tail)[:, 0]
        return as_z(self.law, lower, self.study.df_rep), as_z(self.law, upper, self.study.df_rep)


def as_z(law: Distribution, statistic: Floats, df: tuple[Floats, ...]) -> Floats:
    """Return the z statistic that has the same upper-tail P-value."""
    if law is Z:
        return statistic
    size = np.abs(statistic)
    z = Z.isf(np.minimum(law.log_sf(size, *(each[0] for each in df)), -1e-300))
    return np.where(statistic < 0, -z, z)
