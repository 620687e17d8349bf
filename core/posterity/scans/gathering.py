"""The numbers and names of all of a table's rows, gathered from its batches."""

from collections import defaultdict
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Floats
from posterity.scans import places
from posterity.scans.evidence import Evidence
from posterity.scans.roles import Roles
from posterity.tables.cells import Cells
from posterity.tables.table import Table
from posterity.threads import in_parallel

FREQUENCIES = ("allele_frequency", "minor_allele_frequency")


class Gathered(NamedTuple):
    """Each has only what the table has columns for."""

    arrays: dict[str, Any]
    texts: dict[str, pa.ChunkedArray]
    factors: dict[str, "pd.Categorical[str]"]
    cells: Cells
    """The other columns that were asked for."""


def gather(table: Table, roles: Roles, also: list[str]) -> Gathered:
    """Convert the table a batch at a time, so that its text is never all in memory."""
    # A bytearray grows in place, where joining the batches would need their room twice.
    numbers: dict[tuple[str, np.dtype[Any]], bytearray] = defaultdict(bytearray)
    texts: dict[str, list[pa.Array]] = defaultdict(list)
    kept = []

    def convert(batch: Cells) -> tuple[Cells, dict[str, Any], dict[str, pa.ChunkedArray]]:
        evidence = Evidence(replace(batch, has_footnotes=True), roles)
        return batch, _numbers_of(evidence), _texts_of(batch, roles)

    batches = table.batches([*roles.columns.values(), *also])
    for batch, its_numbers, its_texts in in_parallel(convert, batches):
        for name, values in its_numbers.items():
            if values is not None:
                numbers[name, values.dtype] += values.data
        for name, column in its_texts.items():
            texts[name].extend(column.chunks)
        # A column of nothing keeps the count of rows.
        values = batch.values.select(also).append_column("\0", pa.nulls(batch.n_rows))
        kept.append(replace(batch, values=values))
    arrays = {name: np.frombuffer(data, dtype) for (name, dtype), data in numbers.items()}
    columns = {name: pa.chunked_array(chunks) for name, chunks in texts.items()}
    encoded = [name for name in columns if pa.types.is_dictionary(columns[name].type)]
    factors = dict(zip(encoded, in_parallel(as_factor, map(columns.pop, encoded)), strict=True))
    return Gathered(arrays, columns, factors, Cells.joined(kept))


def as_factor(encoded: pa.ChunkedArray) -> "pd.Categorical[str]":
    return pd.Categorical(encoded.to_pandas())


def _numbers_of(evidence: Evidence) -> dict[str, Any]:
    log_p, is_bound, is_recovered = evidence.log_p()
    logarithms = None if "p" in evidence.roles.columns else evidence.logarithms
    position = None if evidence.roles.position_is_place else evidence.numbers("position")
    return {
        "log_p": log_p,
        "log_sign": None
        if logarithms is None
        else (logarithms > 0).astype(np.int8) - (logarithms < 0),
        "df": None if "chi2" in evidence.roles.columns else evidence.df,
        "is_bound": is_bound,
        "is_recovered": is_recovered,
        "disagrees": evidence.disagrees(log_p) & ~is_bound,
        "is_unreadable": evidence.has_unreadable_estimate,
        "has_useless_se": evidence.has_useless_se,
        "effect": _finite(evidence.effect),
        "se": _finite(evidence.se),
        "direction": evidence.direction,
        "n": _finite(evidence.n),
        "position": None if position is None else places.possible_positions(position),
        **{role: evidence.frequency(role) for role in FREQUENCIES},
    }


def _finite(values: Floats | None) -> Floats | None:
    """Return NaN for the infinities of a failed fit, which no result may hold."""
    if values is None or not (is_infinite := np.isinf(values)).any():
        return values
    return np.where(is_infinite, np.nan, values)


def _texts_of(batch: Cells, roles: Roles) -> dict[str, pa.ChunkedArray]:
    def text(role: str) -> pa.ChunkedArray | None:
        return batch.text(roles.columns[role]) if role in roles.columns else None

    def capitals(role: str) -> pa.ChunkedArray | None:
        return None if (cells := text(role)) is None else pc.ascii_upper(cells)

    ids, chromosome = text("id"), text("chromosome")
    is_placed = chromosome is not None and "position" in roles.columns
    spelled = text("position") if roles.position_is_place else None
    if (is_placed or spelled) and (ids is None or ids.null_count):
        place = spelled or pc.binary_join_element_wise(chromosome, text("position"), ":")
        ids = place if ids is None else pc.coalesce(ids, place)
    effect, other = capitals("effect_allele"), capitals("other_allele")
    reference, alternate = capitals("reference_allele"), capitals("alternate_allele")
    if other is None and all(bases is not None for bases in (effect, reference, alternate)):
        other = pc.if_else(pc.equal(effect, reference), alternate, reference)

    factors = {"effect_allele": effect, "other_allele": other, "chromosome": chromosome}
    factors |= {"test": capitals("test"), "status": capitals("status")}
    if roles.term_is_place and (terms := factors["test"]) is not None:
        factors["test"] = pc.replace_substring_regex(terms, r"^\w+:[0-9]+\b.*", "ADD")
    encoded = {name: cells.dictionary_encode() for name, cells in factors.items() if cells}
    names = {"id": ids, "alias": text("alias"), "place": spelled}
    return encoded | {name: cells for name, cells in names.items() if cells is not None}
