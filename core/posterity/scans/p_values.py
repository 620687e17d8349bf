"""A table of tests, as arrays with one entry for each of its rows."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError, suggest
from posterity.notation import count_of, some_of
from posterity.numerics.genome import coordinates
from posterity.numerics.inflation import deflated
from posterity.numerics.log_p import SMALLEST_FULL_FLOAT, bound_zeros
from posterity.scans import places
from posterity.scans.assigning import assign_roles
from posterity.scans.evidence import Evidence
from posterity.scans.roles import Roles
from posterity.tables.cells import Cells
from posterity.tables.table import Table
from posterity.threads import in_parallel

# The terms that PLINK and REGENIE give a variant itself. Any other is a covariate's.
_MAIN_TESTS = (
    *("ADD", "DOM", "REC", "HET", "GENO_2DF", "GENO", "ALLELIC"),
    *("ADD-CONDTL", "DOM-CONDTL", "REC-CONDTL"),
)
_ANY_SCALE = re.compile(r"(?i)effect|estimate|\bci\b")  # names that a ratio goes by too
_FEWEST_TO_DOUBT, _FEWEST_TO_DOUBT_A_BETA = 3, 20
_IDS_COMPARED = 1000
_FINEST_STEP = 10**6

MISSING_P = "no P-value"
OTHER_TEST = "a covariate's row, or another test than the main one"
USELESS_SE = "a standard error of 0 or infinity"
NOT_TESTED = "a status other than OK"


@dataclass(frozen=True, kw_only=True)
class PValues:
    """The rows in the table's order. What the table has no column for is None."""

    ids: "pd.Series[str]"
    """The rows' names. A row without one goes by its position, or by its number from 1."""
    aliases: "pd.Series[str] | None"
    log_p: Floats
    """Natural logarithms, with NaN for each row that is left out."""
    is_bound: Bools
    """Where the file says only that P is below this."""
    left_out: "pd.Categorical[str]"
    """Why a row is left out; missing for those that are used."""
    effect: Floats | None
    """The estimate, or for an odds ratio its logarithm."""
    se: Floats | None
    direction: Floats | None
    """1 or -1, or NaN where the effect is 0 or missing."""
    df: Floats | None
    """Of each row's t, from a column or as the P-values show. None for z, or if unknown."""
    n: Floats | None
    """The total size."""
    effect_allele: "pd.Categorical[str] | None"
    """In capitals."""
    other_allele: "pd.Categorical[str] | None"
    allele_frequency: Floats | None
    """The effect allele's."""
    minor_allele_frequency: Floats | None
    """From its own column only: see `heterozygosity`."""
    chromosome: "pd.Categorical[str] | None"
    """Without `chr`, and with its categories in the genome's order."""
    position: Floats | None
    roles: Roles
    warnings: list[str]
    cells: Cells
    """The other columns that were asked for, and the rows' places."""

    @property
    def columns(self) -> dict[str, str]:
        """The column that was taken for each role, less the sizes, which a kind chooses."""
        return self.roles.columns_of_tests

    @property
    def sides(self) -> int:
        """Two, unless the other columns show that the P-values are one-sided."""
        return 1 if self.roles.is_one_sided else 2

    @property
    def heterozygosity(self) -> Floats | None:
        """2f(1 − f), the variance of a genotype, from the frequency of either allele."""
        f = self.minor_allele_frequency if self.allele_frequency is None else self.allele_frequency
        return None if f is None else 2 * f * (1 - f)

    @cached_property
    def coordinate(self) -> Floats | None:
        """Each row's place along the whole genome, if most of the rows have one."""
        if self.chromosome is None or self.position is None:
            return None
        along = coordinates(self.chromosome.codes, self.position)
        # PLINK gives the position 0 to a variant that has none.
        along[self.position == 0] = np.nan
        return along if 2 * np.count_nonzero(np.isnan(along)) < len(along) else None

    def names(self, rows: Ints | slice = slice(None)) -> dict[str, Any]:
        """Return the column `id` for a result, and `alias` if the rows have second names."""
        both = {"id": self.ids, "alias": self.aliases}
        return {name: texts.array[rows] for name, texts in both.items() if texts is not None}

    def places(self, rows: Ints | slice = slice(None)) -> dict[str, Any]:
        """Return the columns `chromosome` and `position` for a result, if both are known."""
        if self.chromosome is None or self.position is None:
            return {}
        position = places.whole_numbers(self.position[rows])
        return {"chromosome": self.chromosome[rows], "position": position}

    def deflated(self, divisor: float) -> "PValues":
        """Return the tests with their inflation taken out, as if they were of fewer people."""
        if divisor == 1:
            return self
        return replace(
            self,
            log_p=deflated(self.log_p, divisor, self.sides),
            se=None if self.se is None else self.se * math.sqrt(divisor),
            n=None if self.n is None else self.n / divisor,
        )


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
        r: name for r, name in roles.columns.items() if with_frequencies or r not in _FREQUENCIES
    }
    arrays, texts, cells = _gather(table, replace(roles, columns=read), list(dict.fromkeys(also)))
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
    reasons[_other_tests(texts.get("test"), test, roles, table.name)] = 1
    known = [MISSING_P, OTHER_TEST, USELESS_SE]
    if "status" in texts:
        reasons[np.asarray(_factor(texts["status"]) != "OK")] = len(known)
        known.append(NOT_TESTED)
    left_out = pd.Categorical.from_codes(reasons, pd.Index(known))
    is_used = reasons < 0
    if not is_used.any():
        column = roles.columns[roles.evidence[0]]
        raise InputError(f"Column {column!r} of {table.name} holds no P-values that can be used.")
    log_p[~is_used] = np.nan
    if "place" in texts:
        texts["chromosome"], arrays["position"] = places.split(texts["place"])
    elif "position" not in arrays and "id" in texts and places.are_places(texts["id"]):
        texts["chromosome"], arrays["position"] = places.split(texts["id"])
    chromosome = _factor(texts.get("chromosome"))

    tests = PValues(
        ids=_ids(texts.get("id"), cells.n_rows),
        aliases=texts["alias"].to_pandas() if "alias" in texts else None,
        log_p=log_p,
        is_bound=arrays["is_bound"] & is_used,
        left_out=left_out,
        **{name: arrays.get(name) for name in (*_NUMBERS, *_FREQUENCIES)},
        **{name: _factor(texts.get(name)) for name in ("effect_allele", "other_allele")},
        chromosome=None if chromosome is None else places.plain_chromosomes(chromosome),
        df=_df(arrays.get("df"), roles, cells.n_rows),
        roles=roles,
        warnings=[],
        cells=cells,
    )
    flags = {name: arrays[name] & is_used for name in _FLAGS}
    return _without_a_doubtful_effect(replace(tests, warnings=_warnings(tests, flags)))


_NUMBERS = ("effect", "se", "direction", "n", "position")
_FREQUENCIES = ("allele_frequency", "minor_allele_frequency")
_FLAGS = {
    "is_bound": "Found {} given as 0 or as a bound. Where a number is needed, the bound is used.",
    "is_recovered": "Computed {} given as 0 or as a bound from the row's other columns.",
    "is_unreadable": "Found {} beside an estimate or SE that is not a number, and took that as "
    "missing.",
    "disagrees": "Found {} far from what the estimate and its SE give, and used the P-values, as "
    "a score or Firth test differs from those. If most rows differ, check the columns.",
}


def _gather(
    table: Table, roles: Roles, also: list[str]
) -> tuple[dict[str, Any], dict[str, pa.ChunkedArray], Cells]:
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
    return arrays, columns, Cells.joined(kept)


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
        **{role: evidence.frequency(role) for role in _FREQUENCIES},
    }


def _df(column: Floats | None, roles: Roles, n_rows: int) -> Floats | None:
    if column is not None or roles.df is None or not math.isfinite(roles.df):
        return column
    return np.broadcast_to(roles.df, n_rows)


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


def _factor(column: pa.ChunkedArray | None) -> Any:
    return None if column is None else pd.Categorical(column.to_pandas())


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
    if not (is_zero := np.isneginf(log_p)).any():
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


def _other_tests(
    column: pa.ChunkedArray | None, wanted: str | None, roles: Roles, name: str
) -> Any:
    terms = _factor(column)
    present = [] if terms is None else list(terms.categories)
    wanted = wanted and wanted.upper()
    if wanted is not None and wanted not in present:
        message = f"{name} has no rows whose TEST is {wanted!r}. {suggest(wanted, present)}"
        raise InputError(message, field="test")
    main = wanted or _main_test(present, roles, name)
    return [] if main is None else np.asarray(terms != main)


def _main_test(present: list[str], roles: Roles, name: str) -> str | None:
    """Return the term to keep, or None for a table whose column only says how a row was tested."""
    if "ADD" in present:
        return "ADD"
    own = [term for term in _MAIN_TESTS if term in present]
    has_terms = (roles.layout_name or "").startswith(("PLINK", "REGENIE"))
    candidates = own or (present if has_terms else [])
    if len(candidates) > 1:
        raise InputError(
            f"{name} has several tests of each variant: {some_of(sorted(present))}. "
            "Name the one to use with the option test.",
            field="test",
        )
    return own[0] if own else None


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
