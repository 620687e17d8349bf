"""The sizes and degrees of freedom that a user gives, and what they mean under a prior."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Bools, Floats
from posterity.methods.replication.studies import DF_RANGE, Studies
from posterity.numerics import Distribution
from posterity.numerics.distributions import F, T
from posterity.priors import (
    EffectPrior,
    FlatPrior,
    MixturePrior,
    OddsRatioStatement,
    OddsRatioTable,
    Scale,
)

STUDY_SIZES = ("n", "n1", "n2")
REPLICATION_SIZES = ("n_rep", "n1_rep", "n2_rep")
SIZES = (*STUDY_SIZES, *REPLICATION_SIZES)
ERRORS = ("se", "se_rep")
DFS = ("df", "df_rep")
SIZE_RANGE = (1e-12, 1e12)


@dataclass(frozen=True, kw_only=True)
class Design:
    """Sizes and degrees of freedom as a user gave them, named as in `SIZES` and `DFS`."""

    sizes: Mapping[str, ArrayLike]
    """Standard errors, named as in `ERRORS`, are sizes too."""
    dfs: Mapping[str, tuple[ArrayLike, ...]] = field(default_factory=dict)
    direction: ArrayLike | None = None
    """The signs of the observed effects, which a two-sided P-value lacks."""

    @classmethod
    def of(
        cls,
        sizes: Mapping[str, ArrayLike | None],
        dfs: Mapping[str, ArrayLike | None],
        family: str,
        direction: ArrayLike | None,
    ) -> "Design":
        """Return the design that a function's arguments give, of which any may be None."""
        return cls(
            sizes={name: size for name, size in sizes.items() if size is not None},
            dfs={
                name: _parts(df) if family == "f" else (df,)
                for name, df in dfs.items()
                if df is not None
            },
            direction=direction,
        )

    @classmethod
    def single(cls, given: Mapping[str, Any]) -> "Design":
        """Return the design of one study, from the sizes and df among some options."""
        known = {name: value for name, value in given.items() if value is not None}
        return cls(
            sizes={name: float(known[name]) for name in (*SIZES, *ERRORS) if name in known},
            dfs={name: _parts(known[name]) for name in DFS if name in known},
        )

    def shape(self) -> tuple[int, ...]:
        """Return the shape to which everything that was given broadcasts."""
        values = [*self.sizes.values(), *(df for both in self.dfs.values() for df in both)]
        signs = () if self.direction is None else np.shape(self.direction)
        return np.broadcast_shapes(signs, *map(np.shape, values))

    def without(self, left_out: Bools) -> "Design":
        """Return the design with a harmless value for each study that will not be computed."""

        def filled(values: ArrayLike) -> ArrayLike:
            return np.where(left_out, 2.0, values) if np.ndim(values) else values

        return Design(
            sizes={name: filled(size) for name, size in self.sizes.items()},
            dfs={name: tuple(map(filled, df)) for name, df in self.dfs.items()},
            direction=self.direction,
        )

    def has_groups_for(self, prior: EffectPrior) -> bool:
        """Return whether the study's size is that of two groups, n1·n2/(n1 + n2), not a total."""
        return "n1" in self.sizes and not is_on_odds_ratios(prior)

    def derives_df(self, family: Distribution) -> bool:
        """Return whether the degrees of freedom are those of a comparison of two groups."""
        return family in (T, F) and "n1" in self.sizes and "df" not in self.dfs

    def two_group_df(self, study: Literal["", "_rep"]) -> Floats:
        """Return n1 + n2 − 2, for the study or for its replication."""
        total: Floats = np.add(self.sizes[f"n1{study}"], self.sizes[f"n2{study}"], dtype=np.float64)
        return total - 2

    def studies(self, family: Distribution, prior: EffectPrior, shape: tuple[int, ...]) -> Studies:
        """Return a sound design with its defaults filled in, for P-values of this shape."""

        def column(values: ArrayLike) -> Floats:
            return np.broadcast_to(np.asarray(values, dtype=np.float64), shape).reshape(-1, 1)

        size = {name: np.asarray(value, dtype=np.float64) for name, value in self.sizes.items()}
        n: ArrayLike = size.get("n", np.nan)
        case_fraction: ArrayLike = 0.5
        growth: ArrayLike = 1.0
        if "n1" in size:
            total, effective = size["n1"] + size["n2"], _effective(size["n1"], size["n2"])
            n = effective if self.has_groups_for(prior) else total
            case_fraction = size["n1"] / total
            if "n1_rep" in size:
                growth = _effective(size["n1_rep"], size["n2_rep"]) / effective
        if "n_rep" in size:
            growth = size["n_rep"] / np.asarray(n)
        if "se_rep" in size:
            growth = (size["se"] / size["se_rep"]) ** 2
        if scale_of(prior) == "raw":
            n = size["se"] ** -2.0
        elif scale_of(prior) == "z":
            n = 1.0
        df, df_rep = self._degrees_of_freedom(family)
        studies = Studies(
            n=column(n),
            growth=column(growth),
            case_fraction=column(case_fraction),
            df=tuple(map(column, df)),
            df_rep=tuple(map(column, df_rep or df)),
            df_spent=column(self._df_spent(df)) if family in (T, F) else None,
            direction=None if self.direction is None else column(self.direction),
        )
        return studies if df_rep else studies.resized(studies.growth)

    def _degrees_of_freedom(self, family: Distribution) -> tuple[tuple[ArrayLike, ...], ...]:
        """Return the study's df, and the replication's unless they follow from its growth."""
        df = self.dfs.get("df", ())
        if self.derives_df(family):
            df = (1.0, self.two_group_df("")) if family is F else (self.two_group_df(""),)
        if "df_rep" in self.dfs or family not in (T, F) or "n1_rep" not in self.sizes:
            return df, self.dfs.get("df_rep", ())
        # Groups in another ratio add more subjects than their growth shows.
        added = self.two_group_df("_rep") - self.two_group_df("")
        return df, (*df[:-1], np.clip(np.add(df[-1], added), *DF_RANGE))

    def _df_spent(self, df: tuple[ArrayLike, ...]) -> ArrayLike:
        """Return the df of the model: for t, the subjects less df if that is known, or else 2."""
        if len(df) == 2:
            return np.add(df[0], 1.0)
        # An effective n is below df, and so is not mistaken for a count of subjects.
        subjects = self.two_group_df("") + 2 if "n1" in self.sizes else self.sizes.get("n", np.nan)
        spent = np.subtract(subjects, df[0])
        return np.where((spent >= 1) & (spent <= df[0]), spent, 2.0)


def scale_of(prior: EffectPrior) -> Scale | None:
    """Return what a prior's effects are measured in. The flat prior is the same on every scale."""
    if isinstance(prior, MixturePrior):
        return prior.scale
    return None if isinstance(prior, FlatPrior) else "standardized"


def sizes_of(prior: EffectPrior) -> str | None:
    """Return whether a prior was learned on a single `n` or on two `groups`, if on either."""
    return prior.sizes if isinstance(prior, MixturePrior) else None


def is_on_odds_ratios(prior: EffectPrior) -> bool:
    """Return whether a prior's effects are log odds ratios, which the total size scales."""
    return isinstance(prior, OddsRatioTable | OddsRatioStatement)


def _parts(df: ArrayLike) -> tuple[ArrayLike, ...]:
    """Split degrees of freedom, such as F's two, of which each may be one number or an array."""
    return tuple(df) if isinstance(df, tuple | list) else tuple(np.atleast_1d(df))


def _effective(n1: Floats, n2: Floats) -> Floats:
    return n1 * n2 / (n1 + n2)
