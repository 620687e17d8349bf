"""From posterior odds to the tables of variables and groups."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from posterity.arrays import Floats
from posterity.columns import Caution, Chance, ChanceError, Columns, Log10, WithInterval
from posterity.errors import InputError
from posterity.methods.doublethink.model import effects
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.posterior.odds import Odds, Posterior, Sets
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group, find_members
from posterity.methods.doublethink.thresholds import Thresholds
from posterity.notation import format_log10
from posterity.numerics import LN10
from posterity.options import Names

NOT_CONVERGED = "not converged"
COLUMNS_SHOWN = ("pip", "pip_se", "odds", "log10_odds_se", "p_adjusted")
"""A reader gets odds and P in words, where neither a bound nor a gap can be misread."""
STRONGEST_FIRST = ("-pip", "-log10_odds", "-log10_odds_bound")
COLUMNS: Columns = {
    "pip": Chance("probability"),
    "pip_se": ChanceError("MCSE"),
    "odds": "posterior odds",
    "log10_odds": Log10("posterior odds", bound="log10_odds_bound"),
    "log10_odds_se": Log10("×/÷"),
    "log10_odds_bound": Log10("bound on posterior odds"),
    "adjusted": WithInterval("adjusted", measure="measure"),
    "crude": WithInterval("crude", measure="measure"),
    "p_adjusted": "adjusted P",
    "log10_p_adjusted": Log10("adjusted P", bound="log10_p_adjusted_bound"),
    "log10_p_adjusted_bound": Log10("adjusted P below"),
    "log10_p_unadjusted": Log10("unadjusted P"),
    "caution": Caution(),
    "fdr": "Bayesian FDR",
    "fwer": "familywise error rate",
}
_NAMES = TypeAdapter(Names)
_IF_SCREENED_OUT = (
    "A pair or rare flag that screening left out has next to no probability. For a number, name "
    "it in a group of a new run."
)


def weigh(
    posterior: Posterior, thresholds: Thresholds, prior_odds: Floats, sets: Sets
) -> pd.DataFrame:
    """Return the evidence for each set of variables."""
    odds = posterior.odds(sets)
    shares = prior_odds / thresholds.prior.mu
    sizes = np.array([shares[list(members)].sum() for members in sets], float)
    at_least = np.where(odds.log_odds_bound > 0, odds.log_odds_bound, np.nan)
    return pd.DataFrame(
        {
            "pip": odds.pip,
            "pip_se": odds.pip_se,
            "log10_odds": odds.log_odds / LN10,
            "log10_odds_se": odds.log_odds_se / LN10,
            "log10_odds_bound": odds.log_odds_bound / LN10,
            "log10_p_adjusted": thresholds.log10_p(odds.log_odds),
            "log10_p_adjusted_bound": thresholds.log10_p(at_least),
            "log10_p_unadjusted": thresholds.log10_p(odds.log_odds, sizes),
            **_in_words(odds, thresholds),
        }
    )


def with_caution(table: pd.DataFrame, *, converged: bool) -> pd.DataFrame:
    """Return a table whose every row says if it is provisional, since rows travel alone."""
    caution = None if converged else NOT_CONVERGED
    return table.assign(caution=pd.Series(caution, index=table.index, dtype="str"))


def variables_table(posterior: Posterior, info: DesignInfo, moments: Floats) -> pd.DataFrame:
    """Return each variable's evidence and effect, in the order of the table's columns."""
    singles = [[index] for index in range(len(info.variables))]
    table = weigh(posterior, info.thresholds, info.prior_odds, singles)
    table.insert(0, "variable", info.variables)
    mean, sd = effects.mean_and_sd(moments)
    return table.assign(
        effect=mean * info.units, effect_sd=sd * info.units, **info.about_variables()
    )


def groups_table(
    posterior: Posterior, thresholds: Thresholds, variables: pd.DataFrame, groups: Sequence[Group]
) -> pd.DataFrame:
    """Return each group's evidence. Only a group of one has an effect."""
    prior_odds = np.asarray(variables.get("prior_odds", [thresholds.prior.mu] * len(variables)))
    table = weigh(posterior, thresholds, prior_odds, [group.members for group in groups])
    names = variables["variable"].to_numpy()
    table.insert(0, "group", pd.Series([group.name for group in groups], dtype="str"))
    members = [names[group.members].tolist() for group in groups]
    table.insert(1, "members", pd.Series(members, dtype=object))
    firsts = [group.members[0] for group in groups]
    is_single = [len(group.members) == 1 for group in groups]
    for column in ("effect", "effect_sd"):
        table[column] = np.where(is_single, variables[column].to_numpy()[firsts], np.nan)
    return table.assign(
        origin=pd.Series([group.origin for group in groups], dtype="str"),
        columns=pd.Series(list(_by_columns(variables, groups)), dtype=object),
    )


def _by_columns(variables: pd.DataFrame, groups: Sequence[Group]) -> Iterator[list[str]]:
    """Yield each group's members, with a column's name for its variables if it has them all."""
    names, columns = variables["variable"].tolist(), variables["column"].tolist()
    is_gap = _marks_gaps(variables)
    needed = Counter(column for column, gap in zip(columns, is_gap, strict=True) if not gap)
    for group in groups:
        held = Counter(columns[member] for member in group.members if not is_gap[member])
        whole = {column for column, count in held.items() if count == needed[column]}
        each = (columns[one] if columns[one] in whole else names[one] for one in group.members)
        yield list(dict.fromkeys(each))


def _marks_gaps(variables: pd.DataFrame) -> list[bool]:
    return (variables.reindex(columns=["term"])["term"] == Shape.GAP.name.lower()).tolist()


def _in_words(odds: Odds, thresholds: Thresholds) -> dict[str, "pd.Series[str]"]:
    is_number = ~np.isnan(odds.log_odds)
    log_odds = np.where(is_number, odds.log_odds, odds.log_odds_bound)
    rows = zip(is_number, log_odds / LN10, thresholds.log10_p(log_odds), strict=True)
    words = [_say(*row) for row in rows]
    return {
        name: pd.Series([pair[side] for pair in words], dtype="str")
        for side, name in enumerate(("odds", "p_adjusted"))
    }


def _say(is_number: bool, log10_odds: float, log10_p: float) -> tuple[str, str]:
    """Return odds, or their bound, and the adjusted P that goes with them."""
    if math.isnan(log10_odds):
        return "in no possible model", "not tested"
    odds = format_log10(log10_odds).replace(">0.99", "1.0")
    p = None if math.isnan(log10_p) else format_log10(log10_p)
    if is_number:
        return odds, p or "not significant"
    if log10_odds > 0:
        return f"> {odds}", f"< {p}" if p else "too few draws to tell"
    return f"< {odds}", f"> {p}" if p else "not significant"


def find_groups(variables: pd.DataFrame, named: Iterable[Iterable[str] | str]) -> list[Group]:
    """Return the groups that some lists of names mean, among a result's variables."""
    spellings = variables["variable"].tolist(), variables["column"].tolist(), _marks_gaps(variables)
    try:
        return [
            Group(name=",".join(names), origin="user", members=find_members(names, *spellings))
            for names in map(_NAMES.validate_python, named)
        ]
    except InputError as error:
        if "prior_odds" not in variables:
            raise
        raise InputError(f"{error} {_IF_SCREENED_OUT}", field=error.field) from None


def weigh_groups(
    posterior: Posterior,
    thresholds: Thresholds,
    variables: pd.DataFrame,
    named: Iterable[Iterable[str] | str],
    *,
    converged: bool,
) -> pd.DataFrame:
    """Return a table like a result's `groups`, for other sets."""
    table = groups_table(posterior, thresholds, variables, find_groups(variables, named))
    return with_caution(table, converged=converged)
