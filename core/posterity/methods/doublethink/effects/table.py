"""The tables `effects` and `curves`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.methods.doublethink.effects import regressions
from posterity.methods.doublethink.effects.columns import Subject
from posterity.methods.doublethink.effects.comparisons import Regressors
from posterity.methods.doublethink.effects.pairs import conditional_effects
from posterity.methods.doublethink.effects.small_numbers import (
    Withheld,
    is_telling_pair,
    withheld_among,
)
from posterity.methods.doublethink.kernels.records import Design
from posterity.methods.doublethink.model.design import time_at_risk
from posterity.methods.doublethink.model.estimates import Estimates
from posterity.methods.doublethink.model.families import family_of
from posterity.methods.doublethink.options import Options
from posterity.methods.doublethink.prepare.codings import references_in, units_in
from posterity.methods.doublethink.prepare.preparation import Prepared
from posterity.notation import format_interval, some_of

FORCED, DISCOVERY = "forced", "discovery"
REFERENCE = "reference"

_TURNING = 0.2  # of a curve's rise, that it must also fall for one slope to misrepresent it
_LARGEST_LOG = 700  # of a ratio that a float can hold
_DETERMINED = "no estimate, since other columns or the strata determine it"
_NO_INTERVAL = (math.nan,) * 3
_TEXTS = ("column", "level", "reference", "measure")
_COUNTS = ("cases", "total", "person_time")
_CRUDE = ("crude_estimate", "crude_lower", "crude_upper")
_RATIOS = ("estimate", "lower", "upper", *_CRUDE, "adjusted", "crude")
_EFFECTS = {
    **dict.fromkeys(_TEXTS, "str"),
    **dict.fromkeys(("estimate", "lower", "upper"), "float"),
    "cases": "Int64",
    "total": "Int64",
    "person_time": "float",
    **dict.fromkeys(_CRUDE, "float"),
    **dict.fromkeys(("adjusted", "crude", "role", "discovery", "note"), "str"),
}
_CURVES = {
    "column": "str",
    **dict.fromkeys(("value", "reference", "estimate", "lower", "upper"), "float"),
}


class Discovered(NamedTuple):
    """A discovery, as its effects need it."""

    name: str
    found: list[str]
    """The columns whose effects are wanted, the likeliest first."""
    columns: list[str]
    """Those and their stand-ins."""
    chances: dict[str, float]
    """Each of those by itself."""
    curved: set[str]
    certain: set[str]
    """Those that the models all but agree on."""


@dataclass(frozen=True, kw_only=True)
class Effects:
    rows: list[dict[str, Any]]
    """With nothing withheld yet."""
    points: list[dict[str, Any]]
    others: list[str]
    """The columns that are adjusted for, but have no rows: the best model's, then the scores'."""

    def shared_table(self, labels: dict[str, str]) -> pd.DataFrame:
        table = _frame([*map(_as_shared, self.rows)], _EFFECTS)
        if labels:
            table.insert(1, "label", table["column"].map(labels).astype("str"))
        return table

    def withheld_table(self) -> pd.DataFrame | None:
        rows = [row for row in self.rows if any(row.get("withheld", ()))]
        return _frame(rows, _EFFECTS) if rows else None

    def curves_table(self) -> pd.DataFrame:
        return _frame(self.points, _CURVES)


def estimate_effects(
    prepared: Prepared,
    covariance: Floats,
    options: Options,
    best_model: Sequence[int],
    discoveries: Sequence[Discovered],
) -> Effects:
    """Return the effects of the discovered columns, and then of the forced ones."""
    info, owners = prepared.info, prepared.terms.owners
    references = references_in(info.codings, options.reference)
    units = units_in(info.codings, options.per)
    discovery_of: dict[str, Discovered] = {}
    for discovery in discoveries:
        for name in discovery.found:
            discovery_of.setdefault(name, discovery)
    subjects = [
        subject
        for name in (*discovery_of, *info.forced)
        if name in info.codings  # which a pair is not
        if len((subject := Subject(prepared, name, references.get(name), units.get(name))).plain)
    ]

    model = regressions.best_terms(prepared, best_model)
    forced = [subject for subject in subjects if subject.name not in discovery_of]
    curved = regressions.curved_among(prepared, model, forced)
    curved.update(*(discovery.curved for discovery in discoveries))
    regressors = {one.owner: one.regressors(is_curved=one.name in curved) for one in subjects}

    in_best = {info.owners[owner] for owner in owners[model]}
    held = in_best | {one.found[0] for one in discoveries if in_best.isdisjoint(one.found)}
    whole = [
        term for one in subjects if one.name in held for term in one.terms(regressors[one.owner])
    ]
    is_replaced = np.isin(owners[model], list(regressors))
    adjusted = regressions.Regressions(
        prepared=prepared,
        covariance=covariance,
        model=np.append(model[~is_replaced], np.array(whole, np.int64)),
        regressors=regressors,
    ).adjusted(
        subjects,
        {
            info.owners.index(name): [*map(info.owners.index, _rivals(name, discovery, in_best))]
            for name, discovery in discovery_of.items()
        },
    )

    fitted = [
        _Fitted(one, regressors[one.owner], adjusted[one.owner], discovery_of.get(one.name))
        for one in subjects
    ]
    rows = {one.subject.name: list(one.rows()) for one in fitted}
    for name in discovery_of.keys() - info.codings.keys():
        rows[name] = list(_of_pair(prepared, name, discovery_of[name], model, units))
    for name in set(info.forced) - rows.keys():
        measure = family_of(prepared.whole).effect.lower()
        cells = {"column": name, "level": "any", "measure": measure}
        rows[name] = [{**cells, "role": FORCED, "note": _DETERMINED}]
    in_order = dict.fromkeys((*discovery_of, *info.forced))
    used = (*owners[model], *(owner for one in adjusted.values() for owner in one.scored))
    others = dict.fromkeys(info.owners[owner] for owner in used if rows)
    return Effects(
        rows=[row for name in in_order for row in rows.get(name, ())],
        points=[point for one in fitted for point in one.points()],
        others=[name for name in others if name not in rows],
    )


def _as_shared(row: dict[str, Any]) -> dict[str, Any]:
    if not any(withheld := row.get("withheld", Withheld())):
        return row
    gone = (*(_COUNTS if withheld.counts else ()), *(_RATIOS if withheld.ratios else ()))
    note = "; ".join(filter(None, (row["note"], withheld.note)))
    return {name: cell for name, cell in row.items() if name not in gone} | {"note": note}


def _of_pair(
    prepared: Prepared, name: str, discovery: Discovered, model: Ints, units: dict[str, float]
) -> Iterator[dict[str, Any]]:
    """Yield the rows for the pairs of two columns' levels that a model holds, or for the first."""
    info, first = prepared.info, prepared.whole.n_fixed
    own = info.variables_of[name]
    pairs = [info.owners.index(one) for one in discovery.columns if one not in info.codings]
    others = model[~np.isin(prepared.terms.owners[model], pairs)]
    for variable in [one for one in own if first + one in model] or own[:1]:
        withheld = Withheld(ratios=is_telling_pair(prepared, variable))
        for level, estimates, weights in conditional_effects(prepared, variable, others, units):
            ends = _interval(prepared, estimates, weights)
            yield {
                "column": name,
                "level": level,
                "reference": None,
                "measure": family_of(prepared.whole).effect.lower(),
                **dict(zip(("estimate", "lower", "upper"), ends, strict=True)),
                "adjusted": format_interval(*ends),
                "role": DISCOVERY,
                "discovery": discovery.name,
                "note": _why_not(estimates, weights) if math.isnan(ends[0]) else None,
                "withheld": withheld,
            }


def _interval(prepared: Prepared, estimates: Estimates, weights: Floats) -> tuple[float, ...]:
    ends = prepared.info.outcome_unit * np.array(estimates.interval(weights))
    if family_of(prepared.whole).has_log_link:
        ends = np.exp(np.where(np.abs(ends) < _LARGEST_LOG, ends, np.nan))
    return tuple(ends) if np.isfinite(ends).all() else _NO_INTERVAL


def _count(design: Design, rows: Bools) -> dict[str, float | None]:
    outcome, spans = design.outcome[: design.n_rows], time_at_risk(design)
    return {
        "cases": None if family_of(design).is_least_squares else int(outcome[rows].sum()),
        "total": int(rows.sum()),
        "person_time": spans[rows].sum() if len(spans) else None,
    }


def _why_not(estimates: Estimates, weights: Floats) -> str:
    if np.isnan(estimates.coefficients[weights != 0]).any():
        return _DETERMINED
    if np.isfinite(estimates.interval(weights)).all():
        return "too far from 1 to write, so give a smaller step"
    return "no finite estimate, since it settles the outcome"


def _rivals(name: str, discovery: Discovered, in_best: set[str]) -> list[str]:
    """Return the columns that one would stand in for: its set's, unless the best model has both.

    One that is all but certain shares its evidence with none, and is adjusted for them all.
    """
    if name in discovery.certain:
        return []
    return [one for one in discovery.columns if one != name and not {one, name} <= in_best]


def _frame(rows: list[dict[str, Any]], types: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(types)).astype(types)


@dataclass(frozen=True)
class _Fitted:
    subject: Subject
    regressors: Regressors
    adjusted: regressions.Adjusted
    discovery: Discovered | None

    def rows(self) -> Iterator[dict[str, Any]]:
        prepared, comparisons = self.subject.prepared, self.regressors.comparisons
        withheld = withheld_among(prepared, self.regressors)
        crude = regressions.fit(prepared, self.regressors.matrix, self.regressors.is_known)
        for at, comparison in enumerate(comparisons):
            after = _interval(prepared, self.adjusted.estimates, comparison.weights)
            before = _interval(prepared, crude, comparison.weights)
            notes = [] if at else list(self._notes())
            if not at and self._turns and self.subject.per is None:
                after = before = _NO_INTERVAL
            elif math.isnan(after[0]):
                notes.append(_why_not(self.adjusted.estimates, comparison.weights))
            if comparison.is_reference:
                after = before = (after[0], math.nan, math.nan)
            yield {
                "column": self.subject.name,
                "level": comparison.level,
                "reference": comparison.reference,
                "measure": family_of(prepared.whole).effect.lower(),
                **dict(zip(("estimate", "lower", "upper"), after, strict=True)),
                **({} if comparison.rows is None else _count(prepared.whole, comparison.rows)),
                **dict(zip(_CRUDE, before, strict=True)),
                "adjusted": REFERENCE if comparison.is_reference else format_interval(*after),
                "crude": REFERENCE if comparison.is_reference else format_interval(*before),
                "role": DISCOVERY if self.discovery else FORCED,
                "discovery": self.discovery and self.discovery.name,
                "note": "; ".join(notes) or None,
                "withheld": withheld[at],
            }

    def points(self) -> Iterator[dict[str, Any]]:
        if curve := self.regressors.curve:
            for value, weights in zip(curve.values, curve.weights, strict=True):
                interval = _interval(self.subject.prepared, self.adjusted.estimates, weights)
                cells = self.subject.name, value, curve.reference, *interval
                yield dict(zip(_CURVES, cells, strict=True))

    def _notes(self) -> Iterator[str]:
        if self._turns:
            yield "rises and falls, so no one slope describes it"
        elif self.regressors.curve:
            yield "curved, so this is its average slope"
        if apart := [self.subject.prepared.info.owners[one] for one in self.adjusted.apart_from]:
            yield f"not adjusted for {some_of(apart)}, from which it cannot be told"

    @cached_property
    def _turns(self) -> bool:
        """Whether its curve both rises and falls, by more than a spline wanders."""
        if not (curve := self.regressors.curve):
            return False
        heights = curve.weights @ self.adjusted.estimates.coefficients
        changes = np.triu(heights - heights[:, None])
        lesser, greater = sorted((changes.argmax(), changes.argmin()), key=abs(changes).item)
        start, end = np.unravel_index(lesser, changes.shape)
        _, low, high = self.adjusted.estimates.interval(curve.weights[end] - curve.weights[start])
        return low * high > 0 and abs(changes.item(lesser)) > _TURNING * abs(changes.item(greater))
