"""What can be wrong with a design: as a whole, which is refused, or in some of its studies."""

import numpy as np

from posterity.arrays import Bools
from posterity.errors import InputError
from posterity.methods.replication.sizes import (
    DFS,
    ERRORS,
    REPLICATION_SIZES,
    SIZE_RANGE,
    STUDY_SIZES,
    Design,
    scale_of,
    sizes_of,
)
from posterity.methods.replication.studies import DF_RANGE
from posterity.numerics import Distribution
from posterity.priors import EffectPrior

_DF_WANTED = {1: "one number", 2: "two numbers, such as 3,44"}


def check_design(design: Design, family: Distribution, prior: EffectPrior) -> None:
    """Refuse a design that lacks something, or that says one thing twice."""
    _check_sizes_agree(design)
    _check_sizes_suit(design, prior)
    _check_dfs(design, family)


def check_n_rep(design: Design, prior: EffectPrior) -> None:
    """Refuse one size for the replication of two groups. Its two meanings differ fourfold.

    This is asked of new work only. A stored run that has one took it as an effective size.
    """
    if "n_rep" in design.sizes and design.has_groups_for(prior):
        raise InputError(
            "Beside two groups, n_rep could be the replication's total or its effective size. "
            "Give its groups as n1_rep and n2_rep.",
            field="n_rep",
        )


def faults_in(design: Design, family: Distribution, prior: EffectPrior) -> dict[str, Bools]:
    """Return each reason why a study cannot be used, with the studies to which it applies."""
    limited = [
        (name, size, SIZE_RANGE)
        for name, size in design.sizes.items()
        if name not in ERRORS or _is_needed(name, design, prior)
    ]
    limited += [(name, df, DF_RANGE) for name, both in design.dfs.items() for df in both]
    if design.derives_df(family):
        limited.append(("n1 + n2 − 2", design.two_group_df(""), DF_RANGE))
        if "n1_rep" in design.sizes:
            limited.append(("n1_rep + n2_rep − 2", design.two_group_df("_rep"), DF_RANGE))
    faults: dict[str, Bools] = {}
    for name, given, (least, most) in limited:
        values = np.asarray(given, dtype=np.float64)
        found = {
            f"{name} is missing": np.isnan(values) & _is_needed(name, design, prior),
            f"{name} is not positive": values <= 0,
            f"{name} is below {least:g}": (values > 0) & (values < least),
            f"{name} is above {most:g}": values > most,
        }
        for reason, applies in found.items():
            if applies.any():
                faults[reason] = faults.get(reason, np.False_) | applies
    return faults


def _check_sizes_agree(design: Design) -> None:
    given = design.sizes.keys()
    for whole, first, second in (STUDY_SIZES, REPLICATION_SIZES):
        if (first in given) != (second in given):
            lacking = second if first in given else first
            raise InputError(f"Two groups need both {first} and {second}.", field=lacking)
        if whole in given and first in given:
            raise InputError(f"Give {whole}, or {first} and {second}, not both.", field=whole)
    if "n1_rep" in given and "n1" not in given:
        raise InputError("n1_rep and n2_rep need the study's own n1 and n2.", field="n1")
    if "se_rep" in given and "se" not in given:
        raise InputError("se_rep needs the study's own se.", field="se")
    if "se_rep" in given and given & REPLICATION_SIZES:
        raise InputError("Give the replication's size or its se, not both.", field="se_rep")


def _check_sizes_suit(design: Design, prior: EffectPrior) -> None:
    given, this = design.sizes.keys(), f"This prior ({prior.describe()})"
    if scale_of(prior) == "raw" and "se" not in given:
        raise InputError(
            f"{this} is in the units of the estimates that it was learned from, so it needs "
            "the study's standard error in those units: give se.",
            field="se",
        )
    if sizes_of(prior) == "groups" and "n1" not in given:
        raise InputError(
            f"{this} is on the standardized difference between two groups, and a single n "
            "could be their total or their effective size: give n1 and n2.",
            field="n1",
        )
    if sizes_of(prior) == "n" and "n" not in given:
        raise InputError(
            f"{this} is on z/√n for a single sample size, which is not the scale of a raw "
            "effect or of a difference between two groups: give n.",
            field="n",
        )
    if not given & STUDY_SIZES and _is_needed("n", design, prior):
        reason = "n_rep" if "n_rep" in given else this
        raise InputError(f"{reason} needs the study's size: give n, or n1 and n2.", field="n")


def _check_dfs(design: Design, family: Distribution) -> None:
    for name, df in design.dfs.items():
        if not family.df_count:
            message = f"A z statistic has no degrees of freedom: drop {name}, or set family."
            raise InputError(message, field=name)
        if len(df) != family.df_count:
            message = f"For {family.label}, {name} is {_DF_WANTED[family.df_count]}."
            raise InputError(message, field=name)
    if family.df_count and "df" not in design.dfs and not design.derives_df(family):
        message = f"{family.label} needs df, {_DF_WANTED[family.df_count]}."
        raise InputError(f"{message} It is never guessed from n.", field="df")


def _is_needed(name: str, design: Design, prior: EffectPrior) -> bool:
    """Return whether the interval depends on one of a design's values."""
    if name in DFS:
        return True
    if name in ERRORS:
        return "se_rep" in design.sizes or scale_of(prior) == "raw"
    return scale_of(prior) == "standardized" or bool(design.sizes.keys() & REPLICATION_SIZES)
