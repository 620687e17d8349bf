"""Which replication belongs to which forecast, and which way round its effect is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError
from posterity.scans import PValues

NO_FORECAST = "no forecast"
NOT_REPLICATED = "no replication with this id"
DUPLICATE = "an id that several rows share"
OTHER_ALLELES = "other alleles than the original's"
EITHER_STRAND = "A/T or C/G, in files that are not on one strand"
NO_DIRECTION = "no direction"

_COMPLEMENT = {"A": "T", "T": "A", "C": "G", "G": "C"}


@dataclass(frozen=True, kw_only=True)
class Matches:
    """One entry for each row of a forecast."""

    row: Ints
    """Of the replication's table. It means nothing where the row is left out."""
    flip: Floats
    """−1 where the replication reports the effect of the other allele, else 1."""
    left_out: dict[str, Bools]
    n_unforecast: int
    """How many of the replication's results have an id that the forecast lacks."""


def match(forecast: pd.DataFrame, has_names: bool, replications: PValues) -> Matches:
    """Join by id. Tables with the same ids in the same order are joined row by row."""
    has_forecast, has_result = forecast["log10_p"].notna(), ~np.isnan(replications.log_p)
    ids, theirs = forecast["id"], replications.ids
    if not theirs.isin(ids).any():
        # Only as a last resort, since some gene symbols differ by their case alone.
        ids, theirs = ids.str.lower(), theirs.str.lower()
    is_shared = np.zeros(len(ids), np.bool_)
    if len(ids) == len(theirs) and ((len(ids) == 1 and not has_names) or (ids == theirs).all()):
        row = np.where(has_result, np.arange(len(ids)), -1)
        n_unforecast = int(np.sum(has_result & ~has_forecast))
    elif not has_names or not replications.roles.columns.keys() & {"id", "position"}:
        raise InputError(
            f"The forecast and {replications.cells.name} need a column that names their rows, as "
            "in column id=NAME. Rows without names are joined only if both have as many, unnamed.",
            field="column",
        )
    elif not theirs.isin(ids).any():
        raise InputError(
            f"{replications.cells.name} has none of the forecast's ids. Its first is "
            f"{replications.ids.iloc[0]!r}, and the forecast's is {forecast['id'].iloc[0]!r}. "
            "If another column names its rows, give that as column id=NAME.",
            field="column",
        )
    else:
        is_wanted = theirs.isin(ids[has_forecast]).to_numpy()
        n_unforecast, offered = int(np.sum(has_result & ~is_wanted)), theirs[has_result & is_wanted]
        twice = offered.duplicated(keep=False)
        is_repeated = ids.where(has_forecast).duplicated(keep=False) & ids.isin(offered)
        is_shared = (is_repeated | ids.isin(offered[twice])).to_numpy()
        once = offered[~twice]
        row = np.append(once.index, -1)[pd.Index(once).get_indexer(pd.Index(ids))]
    left_out = {
        NO_FORECAST: ~has_forecast.to_numpy(),
        DUPLICATE: is_shared,
        NOT_REPLICATED: row < 0,
    }
    is_joined = ~np.logical_or.reduce(list(left_out.values()))
    flip = np.ones(len(ids))
    if "effect_allele" in forecast and replications.effect_allele is not None:
        ours = (forecast.get(name) for name in ("effect_allele", "other_allele"))
        alleles = [
            *(_bases(column, np.flatnonzero(is_joined)) for column in ours),
            _bases(replications.effect_allele, row[is_joined]),
            _bases(replications.other_allele, row[is_joined]),
        ]
        left_out[EITHER_STRAND] = np.zeros(len(ids), np.bool_)
        flip[is_joined], left_out[EITHER_STRAND][is_joined] = _align(*alleles)
        left_out[OTHER_ALLELES] = np.isnan(flip)
    return Matches(row=row, flip=flip, left_out=left_out, n_unforecast=n_unforecast)


def _bases(column: Any, rows: Ints) -> "pd.Series[str]":
    """Return some rows' alleles, with "" for any that is not given."""
    values = [None] * len(rows) if column is None else pd.Series(column).array[rows]
    return pd.Series(values, dtype="str").fillna("")


def _align(
    effect: "pd.Series[str]",
    other: "pd.Series[str]",
    their_effect: "pd.Series[str]",
    their_other: "pd.Series[str]",
) -> tuple[Floats, Bools]:
    """Return 1, −1 or NaN for each pair of variants, and where the strand leaves that in doubt."""

    def agree(first: "pd.Series[str]", second: "pd.Series[str]") -> Bools:
        one, two = ((a == b) & (a != "") for a, b in ((effect, first), (other, second)))
        no_one, no_two = ((a == "") | (b == "") for a, b in ((effect, first), (other, second)))
        return ((one | no_one) & (two | no_two) & (one | two)).to_numpy()

    def signs(first: "pd.Series[str]", second: "pd.Series[str]") -> Floats:
        return np.select([agree(first, second), agree(second, first)], [1.0, -1.0], np.nan)

    as_given = signs(their_effect, their_other)
    mirrored = (bases.map(_COMPLEMENT).fillna("?") for bases in (their_effect, their_other))
    # A lone allele could be the complement of the original's, or a third allele.
    other_strand = np.where(other == "", np.nan, signs(*mirrored))
    needs_mirroring = np.isnan(as_given) & ~np.isnan(other_strand)
    is_palindrome = (effect.map(_COMPLEMENT) == other).to_numpy()
    return np.where(needs_mirroring, other_strand, as_given), is_palindrome & needs_mirroring.any()
