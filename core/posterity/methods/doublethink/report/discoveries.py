"""The list of discoveries: each significant variable or group, with its stand-ins."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from posterity.methods.doublethink.kernels.records import unpadded
from posterity.methods.doublethink.model.fits import Fitter
from posterity.methods.doublethink.posterior.odds import Enumerated, Posterior, Sets
from posterity.methods.doublethink.prepare.design_info import DesignInfo, Group
from posterity.methods.doublethink.report.overstated import is_overstated
from posterity.methods.doublethink.report.stand_ins import StandInSearch
from posterity.methods.doublethink.thresholds import LARGEST_P

_MOST_NAMED = 3
_MOST_REFITTED = 8


@dataclass(frozen=True)
class Discovery:
    """A claim that at least one of some variables has an effect."""

    finding: Group
    """The variable or group whose odds are above tau."""
    stand_ins: list[int]

    @property
    def members(self) -> list[int]:
        return [*self.finding.members, *self.stand_ins]


@dataclass(frozen=True)
class Discoveries:
    listed: list[Discovery]
    overstated: list[Group]
    """The findings that make none, because their odds would not stay above tau."""


def find_discoveries(
    fitter: Fitter,
    posterior: Posterior,
    info: DesignInfo,
    variables: pd.DataFrame,
    groups: pd.DataFrame,
    tau: float,
) -> Discoveries:
    """Return the discoveries that the tables of variables and groups hold."""
    index_of = {name: index for index, name in enumerate(info.variables)}
    findings = [
        Group(name=name, origin="variable", members=[index_of[name]])
        for name in _above(variables, tau)["variable"]
    ]
    findings += [
        Group(name=name, origin=origin, members=[index_of[member] for member in members])
        for name, origin, members in _above(groups, tau)[["group", "origin", "members"]].to_numpy()
    ]
    return list_discoveries(fitter, posterior, info, findings, tau)


def list_discoveries(
    fitter: Fitter, posterior: Posterior, info: DesignInfo, findings: Iterable[Group], tau: float
) -> Discoveries:
    """Return each finding with its stand-ins, unless a smaller one has already made its claim."""
    distinct: list[tuple[Group, list[int]]] = []
    overstated: list[Group] = []
    claimed: set[int] = set()
    for finding in sorted(findings, key=lambda finding: len(finding.members)):
        if any(set(smaller.members) <= set(finding.members) for smaller, _ in distinct):
            continue
        model = _best_model(fitter, posterior, finding.members)
        # Groups that overlap are one discovery if they owe their odds to the same variable.
        if claimed >= set(model) & set(finding.members):
            continue
        if not is_overstated(fitter, posterior, finding.members, model, tau):
            distinct.append((finding, model))
            claimed |= set(finding.members)
        elif not any(set(smaller.members) <= set(finding.members) for smaller in overstated):
            overstated.append(finding)
    if not distinct:
        return Discoveries([], overstated)

    search = StandInSearch(fitter, info.columns)
    risk = (info.thresholds.familywise_error_rate(tau) or LARGEST_P) / len(distinct)
    found = [Discovery(one, search.find(one.members, best, risk)) for one, best in distinct]
    listed: list[Discovery] = []
    for discovery in sorted(found, key=lambda discovery: len(discovery.members)):
        if not any(set(smaller.members) <= set(discovery.members) for smaller in listed):
            listed.append(discovery)
    return Discoveries(listed, overstated)


def discovery_tables(
    found: Sequence[Discovery], weigh: Callable[[Sets], pd.DataFrame], variables: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables `discoveries` and `members`. `weigh` gives the evidence for sets."""
    names, pips = variables["variable"].to_numpy(), variables["pip"].to_numpy()
    evidence = weigh([one.members for one in found])
    findings = weigh([one.finding.members for one in found])
    # Where the draws cannot count a discovery's odds, those of its finding are a lower bound.
    is_bounded = evidence["log10_odds"].isna()
    for name, tighter in (("log10_odds", np.fmax), ("log10_p_adjusted", np.fmin)):
        bound = tighter(evidence[f"{name}_bound"], findings[name].fillna(findings[f"{name}_bound"]))
        evidence[f"{name}_bound"] = pd.Series(bound).where(is_bounded)

    def by_share(indices: list[int]) -> list[int]:
        return sorted(indices, key=lambda index: -pips[index])

    def own_names(finding: Group) -> list[str]:
        return (
            [finding.name]
            if finding.origin == "factor"
            else names[by_share(finding.members)].tolist()
        )

    stand_ins = [names[by_share(one.stand_ins)].tolist() for one in found]
    titles = [
        _title([*own_names(one.finding), *others])
        for one, others in zip(found, stand_ins, strict=True)
    ]
    leads = [one.finding.members[0] if len(one.finding.members) == 1 else -1 for one in found]
    table = pd.concat(
        [
            pd.Series(titles, dtype="str", name="discovery"),
            pd.Series(
                [names[by_share(one.members)].tolist() for one in found], None, object, "members"
            ),
            evidence,
            variables[["effect", "effect_sd"]].reindex(leads).reset_index(drop=True),
            pd.Series([one.finding.origin for one in found], dtype="str", name="origin"),
            pd.Series(stand_ins, dtype=object, name="stand_ins"),
        ],
        axis="columns",
    )
    table = table.assign(strength=table["log10_odds"].fillna(table["log10_odds_bound"]))
    table = table.sort_values(["pip", "strength"], ascending=False, kind="stable")

    places = [(row, member) for row in table.index for member in by_share(found[row].members)]
    rows, indices = np.array(places, int).reshape(-1, 2).T
    members = variables.filter(["variable", "label", "effect", "effect_sd"]).take(indices)
    members.insert(0, "discovery", table["discovery"][rows].array)
    roles = ["stand-in" if member in found[row].stand_ins else "found" for row, member in places]
    members = members.assign(
        role=pd.array(roles, dtype="str"),
        share=np.minimum(pips[indices] / evidence["pip"].to_numpy()[rows], 1.0),
    )
    return table.drop(columns="strength").reset_index(drop=True), members.reset_index(drop=True)


def _above(table: pd.DataFrame, tau: float) -> pd.DataFrame:
    """Return the rows with odds above tau, the most probable first."""
    is_above = table["log10_odds"] > math.log10(tau)
    # Odds too large to count are still above tau if the chains left the set less often than that.
    is_above |= (table["log10_odds_bound"] > 0) & (table["pip"] >= tau / (1 + tau))
    return table[is_above].sort_values("pip", ascending=False, kind="stable")


def _best_model(fitter: Fitter, posterior: Posterior, members: Sequence[int]) -> list[int]:
    """Return the weightiest of the stored models that hold any of these variables."""
    if isinstance(posterior, Enumerated):
        numbers = np.flatnonzero(
            np.arange(len(posterior.log_weights)) & sum(1 << m for m in members)
        )
        best = int(numbers[posterior.log_weights[numbers].argmax()])
        return [variable for variable in range(best.bit_length()) if best >> variable & 1]
    rows = np.flatnonzero(np.isin(posterior.models, members).any(axis=1))
    most_visited = posterior.models[rows[np.argsort(-posterior.visits[rows])[:_MOST_REFITTED]]]
    fits = [fitter.fit(unpadded(model)) for model in most_visited]
    return [int(variable) for variable in max(fits, key=lambda fit: fit.log_weight).model]


def _title(names: Sequence[str]) -> str:
    return (
        " or ".join(names)
        if len(names) <= _MOST_NAMED
        else f"{names[0]} or {len(names) - 1} others"
    )
