"""The list of discoveries, and what the confirmation test says in each variable's own row."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from posterity.methods.doublethink.confirmation.leads import members_of
from posterity.methods.doublethink.confirmation.procedure import Verdict, listed
from posterity.methods.doublethink.effects.table import Discovered
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.posterior.odds import Posterior
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.methods.doublethink.report.evidence import weigh as weigh_sets
from posterity.notation import format_chance

_MOST_NAMED = 3
_ALL_BUT_CERTAIN = 0.99


def describe(verdict: Verdict, info: DesignInfo, posterior: Posterior) -> Discovered:
    """Return a discovery's name, and whose effects are wanted."""
    own = members_of(verdict.columns, info)
    pips = dict(zip(own, posterior.odds([[variable] for variable in own]).pip, strict=True))
    ranked = (
        info.columns[variable]
        for some in (verdict.lead.columns, verdict.stand_ins or ())
        for variable in sorted(members_of(some, info), key=lambda variable: -pips[variable])
    )
    columns = list(dict.fromkeys(ranked))
    of_each = posterior.odds([members_of([column], info) for column in columns]).pip
    chances = dict(zip(columns, of_each.tolist(), strict=True))
    return Discovered(
        name=_title(columns, chances, info),
        found=_wanted(columns, verdict.lead.columns, chances),
        columns=columns,
        chances=chances,
        curved=_curved(chances, info, posterior),
        certain={column for column in columns if chances[column] >= _ALL_BUT_CERTAIN},
    )


def discovery_tables(
    found: Sequence[Verdict], info: DesignInfo, posterior: Posterior, variables: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, list[Discovered]]:
    """Return the tables `discoveries` and `members`, and the discoveries in that order."""
    weigh = partial(weigh_sets, posterior, info.thresholds, info.prior_odds)
    names, pips = variables["variable"].to_numpy(), variables["pip"].to_numpy()

    def by_share(columns: Sequence[str]) -> list[int]:
        return sorted(members_of(columns, info), key=lambda variable: -pips[variable])

    def lists(rows: Sequence[Sequence[str]]) -> "pd.Series[str]":
        return pd.Series([list(row) for row in rows], dtype=object)

    members = [by_share(one.columns) for one in found]
    stand_ins = [by_share(one.stand_ins or ()) for one in found]
    described = [describe(one, info, posterior) for one in found]
    evidence = weigh(members)
    _bound_by(evidence, weigh([members_of(one.lead.columns, info) for one in found]))
    with_effects = [_with_the_effect(one.lead.columns, info, pips.tolist()) for one in found]
    table = pd.DataFrame(
        {
            "discovery": pd.Series([one.name for one in described], dtype="str"),
            "members": lists([names[each].tolist() for each in members]),
            **dict(evidence.items()),
            **dict(variables[["effect", "effect_sd"]].reindex(with_effects).reset_index(drop=True)),
            "origin": pd.Series([one.lead.origin for one in found], dtype="str"),
            "stand_ins": lists([names[each].tolist() for each in stand_ins]),
            "columns": lists([one.columns for one in described]),
            "likeliest": pd.Series([_likeliest(one.chances) for one in described], dtype="str"),
        }
    )
    table = table.assign(strength=table["log10_odds"].fillna(table["log10_odds_bound"]))
    table = table.sort_values(["pip", "strength"], ascending=False, kind="stable")

    places = [(row, member) for row in table.index for member in members[row]]
    rows, indices = np.array(places, int).reshape(-1, 2).T
    shares = variables.filter(["variable", "label", "effect", "effect_sd"]).take(indices)
    shares.insert(0, "discovery", table["discovery"][rows].array)
    roles = ["stand-in" if member in stand_ins[row] else "found" for row, member in places]
    shares = shares.assign(
        role=pd.array(roles, dtype="str"),
        share=np.minimum(pips[indices] / evidence["pip"].to_numpy()[rows], 1.0),
    )
    discovered = [described[row] for row in table.index]
    table = table.drop(columns="strength").reset_index(drop=True)
    return table, shares.reset_index(drop=True), discovered


def confirmations(
    verdicts: Sequence[Verdict], info: DesignInfo, pips: Sequence[float], tau: float
) -> "pd.Series[str]":
    """Return the test's verdict on each lead's likeliest variables, and on any with high odds."""
    found, is_likely = listed(verdicts), [pip >= tau / (1 + tau) for pip in pips]
    words: list[str | None] = [
        "marks gaps, so is never a discovery" if likely and shape == Shape.GAP else None
        for likely, shape in zip(is_likely, info.shapes, strict=True)
    ]
    for verdict in reversed(verdicts):  # so that the smallest lead has the last word
        if verdict not in found:
            said = f"not confirmed: {doubt_of(verdict)}"
        elif verdict.doubt:
            said = f"confirmed only with stand-ins: {verdict.doubt}"
        else:
            said = "confirmed" if len(verdict.columns) == 1 else "confirmed as one of a group"
        for own in (info.variables_of[column] for column in verdict.lead.columns):
            for variable in own:
                if is_likely[variable] or pips[variable] == max(pips[other] for other in own):
                    words[variable] = said
    return pd.Series(words, dtype="str")


def doubt_of(verdict: Verdict) -> str:
    """Return why a lead is not listed."""
    return verdict.doubt or "it holds a smaller discovery"


def _bound_by(evidence: pd.DataFrame, leads: pd.DataFrame) -> None:
    """Where the draws cannot count a discovery's odds, take its lead's as a lower bound."""
    is_bounded = evidence["log10_odds"].isna()
    for name, tighter in (("log10_odds", np.fmax), ("log10_p_adjusted", np.fmin)):
        bound = tighter(evidence[f"{name}_bound"], leads[name].fillna(leads[f"{name}_bound"]))
        evidence[f"{name}_bound"] = pd.Series(bound).where(is_bounded)


def _with_the_effect(columns: Sequence[str], info: DesignInfo, pips: Sequence[float]) -> int:
    """Return the variable whose effect is a lone column's: its only one, or its line. Else -1."""
    if len(columns) > 1:
        return -1
    line, *further = members_of(columns, info)
    return line if not further or (info.shapes[line] == Shape.LINE and pips[line] > 0.5) else -1


def _wanted(columns: Sequence[str], lead: Sequence[str], chances: Mapping[str, float]) -> list[str]:
    """Return a lead's columns, and any stand-in that is as likely, with the likeliest first."""
    least = min(_ALL_BUT_CERTAIN, *(chances[column] for column in lead))
    ranked = sorted(columns, key=lambda column: -chances[column])
    return [column for column in ranked if chances[column] >= least]


def _curved(chances: Mapping[str, float], info: DesignInfo, posterior: Posterior) -> set[str]:
    """Return the numbers whose effect, if they have one, more likely bends than not."""
    own = {column: info.variables_of[column] for column in chances}
    further = {
        column: each[1:]
        for column, each in own.items()
        if each[1:] and info.shapes[each[0]] == Shape.LINE
    }
    bends = zip(further, posterior.odds(list(further.values())).pip, strict=True)
    return {column for column, pip in bends if 2 * pip > chances[column]}


def _title(columns: Sequence[str], chances: Mapping[str, float], info: DesignInfo) -> str:
    """Return `bmi or waist`, or if some columns are all but certain, `ldl (or apob)`.

    A column with only one variable goes by that one's name, such as `sex:male`.
    """
    ranked = sorted(columns, key=lambda column: -chances[column])
    own = (info.variables_of[column] for column in ranked)
    names = [info.columns[each[0]] if each[1:] else info.variables[each[0]] for each in own]
    n_sure = sum(chances[column] >= _ALL_BUT_CERTAIN for column in ranked)
    if len(names) > (n_named := max(n_sure, _MOST_NAMED - 1)) + 1:
        n_named = n_sure or n_named
        names[n_named:] = [f"{len(names) - n_named} correlated columns"]
    if 0 < n_sure < len(names):
        return f"{' or '.join(names[:n_sure])} (or {' or '.join(names[n_sure:])})"
    return " or ".join(names)


def _likeliest(chances: Mapping[str, float]) -> str | None:
    """Return the probabilities of a set's likeliest columns, each by itself."""
    ranked = sorted(chances, key=lambda column: -chances[column])[:_MOST_NAMED]
    each = (f"{column} {format_chance(chances[column])}" for column in ranked)
    return ", ".join(each) if len(chances) > 1 else None
