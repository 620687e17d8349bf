"""From a table to its tests: which rows are used, and what is refused or warned of."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Bools, Floats
from posterity.errors import InputError
from posterity.notation import count_of
from posterity.numerics.log_p import SMALLEST_FULL_FLOAT, bound_zeros
from posterity.scans import places
from posterity.scans.assigning import assign_roles
from posterity.scans.gathering import FREQUENCIES, as_factor, gather
from posterity.scans.p_values import PValues
from posterity.scans.roles import Roles
from posterity.scans.terms import other_tests
from posterity.tables.cells import Cells
from posterity.tables.table import Table

_ANY_SCALE = re.compile(r"(?i)effect|estimate|\bci\b")  # names that a ratio goes by too
_FEWEST_TO_DOUBT, _FEWEST_TO_DOUBT_A_BETA = 3, 20
_IDS_COMPARED = 1000
_FINEST_STEP = 10**6

MISSING_P = "no P-value"
OTHER_TEST = "a covariate's row, or another test than the main one"
USELESS_SE = "a standard error of 0 or infinity"
NOT_TESTED = "a status other than OK"

_NUMBERS = ("effect", "se", "direction", "n", "position")
_FLAGS = {
    "is_bound": "Found {} given as 0 or as a bound. Where a number is needed, the bound is used.",
    "is_recovered": "Computed {} given as 0 or as a bound from the row's other columns.",
    "is_unreadable": "Found {} beside an estimate or SE that is not a number, and took that as "
    "missing.",
    "disagrees": "Found {} far from what the estimate and its SE give, and used the P-values, as "
    "a score or Firth test differs from those. If most rows differ, check the columns.",
}


def read_p_values(
    table: Table,
    *,
    chosen: Mapping[str, str] | None = None,
    test: str | None = None,
    also: Iterable[str] = (),
    with_frequencies: bool = True,
) -> PValues:
    """Read a table's tests. `chosen` gives the columns of some roles, and `test` a TEST to keep."""
    roles = assign_roles(table, chosen)
    read = {
        r: name for r, name in roles.columns.items() if with_frequencies or r not in FREQUENCIES
    }
    others = list(dict.fromkeys(also))
    arrays, texts, factors, cells = gather(table, replace(roles, columns=read), others)
    log_p = arrays["log_p"]
    if "result" in roles.evidence:  # only some sorts of result have an estimate or a direction
        lacking = [
            n for n in ("effect", "se", "direction", "df") if np.isnan(arrays.get(n, 0)).all()
        ]
        arrays = {name: values for name, values in arrays.items() if name not in lacking}
    if "log_sign" in arrays:
        _refuse_both_signs(arrays["log_sign"], cells, roles.columns[roles.evidence[0]])
    if cells.later_files and "id" in texts and "id" not in roles.chosen:
        _refuse_separate_analyses(texts["id"], cells)
    _bound_zeros_by_step(log_p)
    bound_zeros(log_p, SMALLEST_FULL_FLOAT)

    reasons = np.where(np.isnan(log_p), np.int8(0), np.int8(-1))
    reasons[arrays["has_useless_se"]] = 2
    reasons[other_tests(factors.get("test"), test, roles, table.name)] = 1
    known = [MISSING_P, OTHER_TEST, USELESS_SE]
    if "status" in factors:
        reasons[np.asarray(factors["status"] != "OK")] = len(known)
        known.append(NOT_TESTED)
    left_out = pd.Categorical.from_codes(reasons, pd.Index(known))
    is_used = reasons < 0
    if not is_used.any():
        column = roles.columns[roles.evidence[0]]
        raise InputError(f"Column {column!r} of {table.name} holds no P-values that can be used.")
    log_p[~is_used] = np.nan
    if "place" in texts or (
        "position" not in arrays and "id" in texts and places.are_places(texts["id"])
    ):
        chromosomes, arrays["position"] = places.split(texts.get("place", texts.get("id")))
        factors["chromosome"] = as_factor(chromosomes)
    chromosome = factors.get("chromosome")

    tests = PValues(
        ids=_ids(texts.get("id"), cells.n_rows),
        aliases=texts["alias"].to_pandas() if "alias" in texts else None,
        log_p=log_p,
        is_bound=arrays["is_bound"] & is_used,
        left_out=left_out,
        **{name: arrays.get(name) for name in (*_NUMBERS, *FREQUENCIES)},
        effect_allele=factors.get("effect_allele"),
        other_allele=factors.get("other_allele"),
        chromosome=None if chromosome is None else places.plain_chromosomes(chromosome),
        df=_df(arrays.get("df"), roles, cells.n_rows),
        roles=roles,
        warnings=[],
        cells=cells,
    )
    flags = {name: arrays[name] & is_used for name in _FLAGS}
    return _without_a_doubtful_effect(replace(tests, warnings=_warnings(tests, flags)))


def _df(column: Floats | None, roles: Roles, n_rows: int) -> Floats | None:
    if column is not None or roles.df is None or not math.isfinite(roles.df):
        return column
    return np.broadcast_to(roles.df, n_rows)


def _refuse_both_signs(signs: Floats, cells: Cells, column: str) -> None:
    # Programs disagree on whether log P carries a minus, but each keeps to one way.
    positive, negative = signs > 0, signs < 0
    if positive.any() and negative.any():
        odd_one = int(min(positive, negative, key=np.count_nonzero).argmax())
        raise InputError(
            f"Column {column!r} on {cells.place(odd_one)} has the other sign than the rest of "
            "these logarithms of P."
        )


def _bound_zeros_by_step(log_p: Floats) -> None:
    """Where P-values come in steps, as from permutations or rounding, 0 is below the first step."""
    if not (is_zero := log_p == -np.inf).any():
        return
    others = log_p[np.isfinite(log_p)]
    if not others.size or others.min() < -math.log(_FINEST_STEP + 1):
        return
    if len(values := np.unique(np.exp(others))) < _FEWEST_TO_DOUBT:
        return
    gap = max(np.diff(values, prepend=0).min(), 1 / _FINEST_STEP)
    # A few values are near the steps of their own least gap by chance.
    counts = [10**power for power in range(1, 7)] + [round(1 / gap)] * (len(values) >= 10)
    for count in sorted(counts):
        steps, slack = values * count, 0.02 if len(values) >= 10 else 1e-6
        if np.abs(steps - np.maximum(steps.round(), 1)).max() < slack:
            log_p[is_zero] = -math.log(count + 1)
            return


def _refuse_separate_analyses(ids: pa.ChunkedArray, cells: Cells) -> None:
    """Refuse files that test the same things again, as contrasts do and chromosomes do not."""
    end = cells.later_files[0][0]
    first = ids[: min(end, _IDS_COMPARED)].drop_null().unique()
    if first[:2].to_pylist() in (["0", "1"], ["1", "2"]):  # which only count the rows
        return
    is_again = pc.is_in(ids[end:], first)
    if 2 * len(ids[end:].filter(is_again).unique()) > len(first):
        row = end + pc.index(is_again, True).as_py()
        raise InputError(
            f"The files hold the same ids, such as {ids[row].as_py()!r} in {cells.name} and on "
            f"{cells.place(row)}, so they are separate analyses. Give each its own run with "
            "--each file. To pool their tests all the same, give the option column as id=",
            field="column",
        )


def _ids(names: pa.ChunkedArray | None, n_rows: int) -> "pd.Series[str]":
    if names is None or names.null_count:
        numbers = pa.arange(1, n_rows + 1).cast(pa.string())
        names = numbers if names is None else pc.coalesce(names, numbers)
    ids: pd.Series[str] = names.to_pandas()
    return ids


def _warnings(tests: PValues, flags: Mapping[str, Bools]) -> list[str]:
    counts = tests.left_out.value_counts()
    left_out = [f"Left out {count_of(n, 'row')}: {reason}." for reason, n in counts.items() if n]
    flagged = [
        f"{_FLAGS[name].format(count_of(int(rows.sum()), 'P-value'))} "
        f"The first is on {tests.cells.place(int(rows.argmax()))}."
        for name, rows in flags.items()
        if rows.any()
    ]
    if "sign" in tests.columns and "sign" not in tests.roles.chosen:
        how = "shrunk" if tests.roles.layout_name == "DESeq2" else "shrunk or standardized"
        flagged.append(
            f"Used only the signs of {tests.columns['sign']!r}, whose estimates have already been "
            f"{how}. For corrected estimates, give the table from before that."
        )
    return [*tests.roles.warnings, *left_out, *flagged]


def _without_a_doubtful_effect(tests: PValues) -> PValues:
    """Set aside a column of effects that looks like odds ratios, or refuse to compute from it."""
    roles, effect = tests.roles, tests.effect
    if effect is None or "effect" in roles.chosen or "effect" not in roles.columns:
        return tests
    column = roles.columns["effect"]
    fewest = _FEWEST_TO_DOUBT if _ANY_SCALE.search(column) else _FEWEST_TO_DOUBT_A_BETA
    if roles.is_scale_shown or (effect <= 0).any() or np.isfinite(effect).sum() < fewest:
        return tests
    if not 0.5 < np.nanmedian(effect) < 4:
        return tests
    doubt = (
        f"Column {column!r} is always positive and centres on 1, as ratios do, and no other "
        "column shows its scale. Say which it is "
        f"with the option column, as odds_ratio={column} or effect={column}."
    )
    if "effect" in roles.evidence:
        raise InputError(doubt, field="column")
    warnings = [*tests.warnings, f"Did not use the effects. {doubt}"]
    return replace(tests, effect=None, se=None, direction=None, warnings=warnings)
