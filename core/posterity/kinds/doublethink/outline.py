"""The effects in the order and the words that the journal's table and the forest plot share."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from posterity.methods.doublethink.effects.pairs import WHERE
from posterity.methods.doublethink.effects.table import DISCOVERY, FORCED
from posterity.methods.doublethink.model.families import FAMILIES
from posterity.notation import format_interval
from posterity.result import Result, as_arrow, as_rows

Row = Mapping[str, Any]

_SECTIONS = {DISCOVERY: "Discovered", FORCED: "Adjusted for, and not tested"}


class Entry(NamedTuple):
    name: str
    depth: int = 0
    effect: Row | None = None
    discovery: Row | None = None
    """The evidence, if it stands on this line."""
    note: str | None = None

    @property
    def is_heading(self) -> bool:
        return not self.depth


def outline(result: Result) -> list[Entry]:
    """Return sections, and under them sets of stand-ins, columns and levels."""
    discoveries = {row["discovery"]: row for row in as_rows(as_arrow(result.tables["discoveries"]))}
    is_stored = "effects" in result.tables
    effects = as_rows(as_arrow(result.tables["effects"])) if is_stored else _averaged(result)
    entries = []
    for role, section in groupby(effects, lambda row: row["role"]):
        entries.append(Entry(_SECTIONS[role]))
        for name, rows in groupby(section, lambda row: row["discovery"]):
            evidence = discoveries.get(name)
            columns = [list(own) for _, own in groupby(rows, lambda row: row["column"])]
            if evidence and len(columns) > 1:
                entries.append(Entry(name, 1, discovery=evidence))
                entries += (entry for own in columns for entry in _of_column(own, 2))
            else:
                entries += (entry for own in columns for entry in _of_column(own, 1, evidence))
    return entries


def _of_column(rows: list[Row], depth: int, evidence: Row | None = None) -> Iterator[Entry]:
    first, name = rows[0], rows[0].get("label") or rows[0]["column"]
    if evidence and evidence["stand_ins"]:
        name = evidence["discovery"].replace(first["column"], name, 1)
    if WHERE in first["level"] and first["total"] is None:  # an interaction
        yield Entry(name, depth, None, evidence)
        yield from (Entry(row["level"], depth + 1, row, note=row["note"]) for row in rows)
    elif first["reference"] is None:  # a slope, which the points of its curve may follow
        unit = f", {first['level']}" if first["adjusted"] or len(rows) == 1 else ""
        yield Entry(name + unit, depth, first, evidence, first["note"])
        yield from (Entry(row["level"], depth + 1, row, note=row["note"]) for row in rows[1:])
    else:
        yield Entry(name, depth, None, evidence, first["note"])
        for row in rows:
            yield Entry(row["level"], depth + 1, row, note=None if row is first else row["note"])


def _averaged(result: Result) -> list[Row]:
    """Return what a result of release 0.2.0 has in place of `effects`: the models' average."""
    variables = result.tables["variables"].set_index("variable")
    is_ratio, rows = FAMILIES[result.summary["family"]].has_log_link, list[Row]()
    for discovery in result.tables["discoveries"].to_dict("records"):
        found = [name for name in discovery["members"] if name not in discovery["stand_ins"]]
        for name, own in variables.loc[found].dropna(subset="effect").iterrows():
            ends = own["effect"] + special.ndtri([0.5, 0.025, 0.975]) * own["effect_sd"]
            ends = np.exp(ends.clip(-200, 200)) if is_ratio else ends
            unit = "per 1" if name == own["column"] else "against the rest"
            rows.append(
                {"column": name, "level": unit, "reference": None, "note": None}
                | dict(zip(("estimate", "lower", "upper"), ends, strict=True))
                | {"adjusted": format_interval(*ends), "role": DISCOVERY}
                | {"discovery": discovery["discovery"]}
            )
    return rows
