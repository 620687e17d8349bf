"""Studies and their replications as the formulas take them, with every default filled in."""

from dataclasses import dataclass, replace

import numpy as np

from posterity.arrays import Bools, Floats, Ints

DF_RANGE = (1.0, 1e9)


@dataclass(frozen=True, kw_only=True)
class Studies:
    """One row for each study. Every array is a column, to broadcast against a prior's atoms."""

    n: Floats
    """The size that the prior's effects are scaled by. NaN where it is unknown."""
    growth: Floats
    """The replication's size over the study's."""
    case_fraction: Floats
    df: tuple[Floats, ...]
    df_rep: tuple[Floats, ...]
    df_spent: Floats | None = None
    """For t and F: how many more subjects there are than the error has degrees of freedom."""
    direction: Floats | None = None
    """The sign of the effect that the statistic's positive side stands for. NaN if unknown."""

    def __getitem__(self, rows: slice | Bools | Ints) -> "Studies":
        return Studies(
            n=self.n[rows],
            growth=self.growth[rows],
            case_fraction=self.case_fraction[rows],
            df=tuple(df[rows] for df in self.df),
            df_rep=tuple(df[rows] for df in self.df_rep),
            df_spent=None if self.df_spent is None else self.df_spent[rows],
            direction=None if self.direction is None else self.direction[rows],
        )

    def resized(self, growth: Floats) -> "Studies":
        """Return the studies with replications of this size, whose added subjects each add a df."""
        if self.df_spent is None:
            return replace(self, growth=growth, df_rep=self.df)
        *model, error = self.df
        grown = np.clip(error + (error + self.df_spent) * (growth - 1), *DF_RANGE)
        return replace(self, growth=growth, df_rep=(*model, grown))

    def orient(self, effects: Floats | float) -> Floats:
        """Return a prior's effects as each study sees them, in the direction that it observed."""
        signs = 1.0 if self.direction is None else np.where(self.direction < 0, -1.0, 1.0)
        return np.asarray(effects * signs)
