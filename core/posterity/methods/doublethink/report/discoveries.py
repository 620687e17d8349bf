"""The list of discoveries, and what the confirmation test says in each variable's own row."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from posterity.methods.doublethink.confirmation.leads import members_of
from posterity.methods.doublethink.confirmation.procedure import Verdict, listed
from posterity.methods.doublethink.model.terms import Shape
from posterity.methods.doublethink.posterior.odds import Sets
from posterity.methods.doublethink.prepare.design_info import DesignInfo

_MOST_NAMED = 3


def discovery_tables(
    found: Sequence[Verdict],
    info: DesignInfo,
    weigh: Callable[[Sets], pd.DataFrame],
    variables: pd.DataFrame,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `discoveries` and `members`. `weigh` gives the evidence for sets."""
    names, pips = variables["variable"].to_numpy(), variables["pip"].to_numpy()

    def by_share(columns: Sequence[str]) -> list[int]:
        return sorted(members_of(columns, info), key=lambda variable: -pips[variable])

    def in_order(columns: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(info.columns[variable] for variable in by_share(columns)))

    def lists(rows: Sequence[Sequence[str]]) -> "pd.Series[str]":
        return pd.Series([list(row) for row in rows], dtype=object)

    members = [by_share(one.columns) for one in found]
    stand_ins = [by_share(one.stand_ins or ()) for one in found]
    columns = [[*in_order(one.lead.columns), *in_order(one.stand_ins or ())] for one in found]
    evidence = weigh(members)
    _bound_by(evidence, weigh([members_of(one.lead.columns, info) for one in found]))
    with_effects = [_with_the_effect(one.lead.columns, info, pips.tolist()) for one in found]
    titles = [_title(*pair, info) for pair in zip(columns, with_effects, strict=True)]
    table = pd.DataFrame(
        {
            "discovery": pd.Series(titles, dtype="str"),
            "members": lists([names[each].tolist() for each in members]),
            **dict(evidence.items()),
            **dict(variables[["effect", "effect_sd"]].reindex(with_effects).reset_index(drop=True)),
            "origin": pd.Series([one.lead.origin for one in found], dtype="str"),
            "stand_ins": lists([names[each].tolist() for each in stand_ins]),
            "columns": lists(columns),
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
    return table.drop(columns="strength").reset_index(drop=True), shares.reset_index(drop=True)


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
    """Return the variable whose effect is a lone column's: its line, or its one level. Else -1."""
    if len(columns) > 1:
        return -1
    own = members_of(columns, info)
    likely = [variable for variable in own if pips[variable] > 0.5] if own[1:] else own
    shapes = [info.shapes[variable] for variable in likely]
    return likely[0] if shapes[:1] == [Shape.LINE] or shapes == [Shape.LEVEL] else -1


def _title(columns: Sequence[str], with_the_effect: int, info: DesignInfo) -> str:
    """A column goes by the name of the variable with its effect, or of its only one: `sex:M`."""
    own = (info.variables_of[column] for column in columns)
    names = [info.columns[each[0]] if each[1:] else info.variables[each[0]] for each in own]
    if with_the_effect >= 0:
        names[0] = info.variables[with_the_effect]
    if len(names) <= _MOST_NAMED:
        return " or ".join(names)
    return f"{names[0]} or {len(names) - 1} others"
