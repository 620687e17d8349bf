"""A stored forecast with its replications beside it, ready to be scored."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import special

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError
from posterity.kinds._replication import stored
from posterity.kinds._replication.reading import as_sided, with_sign
from posterity.methods.learning import fingerprints
from posterity.methods.learning.samples import Pairs, Tests, z_of
from posterity.methods.replication.model import ReplicationModel
from posterity.methods.replication.sizes import SIZE_RANGE, Sizes
from posterity.notation import count_of
from posterity.numerics import LN10
from posterity.result import Result, as_frame
from posterity.saved.result import groups_of
from posterity.scans import PValues
from posterity.scans.matching import NO_DIRECTION, Matches, match

_READ = (
    *("id", "chromosome", "position", "log10_p"),
    *("effect_allele", "other_allele", "allele_frequency"),
)
_LEVEL_OF_A_PLAN = 0.95
_DF_OF_A_STEADY_SE = 100  # with fewer, two SEs differ by luck as if the sizes did
_FEWEST_TO_COMPARE, _MOST_LIKENESS = 10, 0.6


@dataclass(frozen=True, kw_only=True)
class Forecast:
    """What a result of `intervals`, or a plan for a list, said would happen."""

    model: ReplicationModel
    table: pd.DataFrame
    """With no P-value in a row that has no forecast."""
    level: float
    has_names: bool

    @classmethod
    def of(cls, result: Result) -> "Forecast":
        summary, tables = result.summary, result.tables
        if "plan" in tables:
            raise InputError(
                "That plan asked for a size, and so forecast nothing. Make one with the "
                "replication's size, as n_rep or as n1_rep and n2_rep.",
                field="earlier",
            )
        model = stored.model_in(result)
        has_names = bool(summary["columns"].keys() & {"id", "position"})
        if "intervals" in tables:
            groups = groups_of(result, "intervals", [*_READ, *stored.size_names()])
            table, level = as_frame(pa.concat_tables(groups)), summary["level"]
        else:
            table = tables["shortlist"]
            table = table.assign(log10_p=table["log10_p"].where(table["take"]))
            model, level = replace(model, alpha=summary["alpha_each"]), _LEVEL_OF_A_PLAN
        return cls(model=model, table=table, level=level, has_names=has_names)


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """The forecasts that have a replication, in the forecast's order."""

    model: ReplicationModel
    log_p: Floats
    sizes: Sizes
    z: Floats
    z_rep: Floats
    """Positive in the direction that the forecast calls positive."""
    is_signed: bool
    are_alleles_assumed: bool
    """Whether directions were compared although only one of the tables names its alleles."""
    planned_ratio: Floats
    actual_ratio: Floats
    """The replication's size over the original's, or the planned one where that is unknown."""
    was_training: Bools
    left_out: "pd.Categorical[Any]"
    """For every row of the forecast."""
    matches: Matches

    @property
    def may_share_people(self) -> bool:
        """Whether the two studies' estimates are closer than independent ones could be."""
        if not self.is_signed or self.model.family != "z":
            return False
        ratio = self.actual_ratio
        squares = (self.z_rep - np.sqrt(ratio) * self.z) ** 2 / (1 + ratio)
        # Nulls that are chosen for their small z are close to anything.
        strong = squares[np.abs(self.z) > 1]
        if len(strong) < _FEWEST_TO_COMPARE or strong.mean() > _MOST_LIKENESS:
            return False
        return bool(special.chdtr(len(strong), strong.sum()) < 0.001)

    def at_actual_sizes(self) -> Sizes:
        """Return the sizes that the forecast would have had, had the real ones been known."""
        own = self.sizes.of_originals().named
        se = np.asarray(own["se"] if self.model.prior.scale == "raw" else 1.0)
        return replace(self.sizes, named={**own, "se": se, "se_rep": se / self.actual_ratio**0.5})


def join(forecast: Forecast, replications: PValues, *, sides: int, aligned: bool) -> Outcomes:
    """Join a forecast to a table of replications, whose P-values have these sides."""
    model, table = forecast.model, forecast.table
    matches = match(table, forecast.has_names, replications)
    z_rep, is_signed = _in_the_forecasts_direction(
        model, table, replications, matches.row, sides, aligned
    )
    reasons = dict(matches.left_out)
    compares_signs = is_signed and sides == 2 and not aligned and model.distribution.signed
    if compares_signs:
        z_rep *= matches.flip
    reasons[NO_DIRECTION] = np.isnan(z_rep)
    codes = np.select(list(reasons.values()), list(range(len(reasons))), -1)
    left_out = pd.Categorical.from_codes(codes, pd.Index(reasons))
    if not (kept := codes < 0).any():
        counts = left_out.value_counts()
        why = "; ".join(f"{count_of(n, 'row')}: {reason}" for reason, n in counts.items() if n)
        raise InputError(f"No forecast can be scored with {replications.cells.name} ({why}).")

    row, z_rep = matches.row[kept], z_rep[kept]
    sizes = stored.sizes_in(table.filter(stored.size_names())[kept])
    log_p = table["log10_p"].to_numpy()[kept] * LN10
    z = z_of(log_p, model.sides)
    if len(z) > 1 and np.allclose(np.abs(z), np.abs(z_rep), rtol=0, atol=1e-9):
        message = f"{replications.cells.name} holds the very P-values that the forecast was made"
        raise InputError(f"{message} from. Give the replication's.", field="data")
    planned = model.studies(sizes, z.shape).size_ratio[:, 0]
    actual = _actual_ratio(sizes, planned, replications, row)
    actual = np.where((actual >= SIZE_RANGE[0]) & (actual <= SIZE_RANGE[1]), actual, planned)
    pairs = Pairs.of(z, z_rep, size_ratio=actual, is_signed=is_signed, source="")
    return Outcomes(
        model=model,
        log_p=log_p,
        sizes=sizes,
        z=z,
        z_rep=z_rep,
        is_signed=is_signed,
        are_alleles_assumed=compares_signs
        and ("effect_allele" in table) != (replications.effect_allele is not None),
        planned_ratio=planned,
        actual_ratio=actual,
        was_training=_was_training(model, pairs, replications, row, sides),
        left_out=left_out,
        matches=matches,
    )


def _in_the_forecasts_direction(
    model: ReplicationModel,
    table: pd.DataFrame,
    replications: PValues,
    row: Ints,
    sides: int,
    aligned: bool,
) -> tuple[Floats, bool]:
    """Return each forecast's replication as a z, and whether its sign means anything."""
    if not model.distribution.signed:
        return z_of(replications.log_p[row], 1), True
    z, signs = z_of(as_sided(replications, sides)[row], sides), replications.direction
    if sides == 1:
        return z, True
    if signs is None:
        if aligned:
            message = f"{replications.cells.name} has no effects or statistics, so it has no signs."
            raise InputError(message, field="aligned")
        return z, False
    if aligned or model.sides == 1:
        return with_sign(z, signs[row]), True
    if "direction" not in table:
        return z, False
    return with_sign(z, signs[row]) * table["direction"].to_numpy(), True


def _actual_ratio(sizes: Sizes, planned: Floats, replications: PValues, row: Ints) -> Floats:
    size = {name: np.asarray(values) for name, values in sizes.named.items()}
    n = size["n1"] + size["n2"] if "n1" in size else size.get("n")
    if "n1_rep" in size:  # a total is then taken to divide as was planned
        n = (size["n1_rep"] + size["n2_rep"]) / planned
    # Sizes are preferred, since standard errors may be in different units, unless of log ratios.
    is_by_size = n is not None and replications.n is not None and "se_rep" not in size
    is_by_size &= not ("n1" in size and "odds_ratio" in replications.roles.columns)
    is_steady = np.median(np.asarray(sizes.dfs.get("df", (np.inf,))[-1])) >= _DF_OF_A_STEADY_SE
    with np.errstate(all="ignore"):
        if not is_by_size and is_steady and "se" in size and replications.se is not None:
            return np.asarray((size["se"] / replications.se[row]) ** 2)
        if n is not None and replications.n is not None:
            return np.asarray(replications.n[row] / n)
    return np.full(len(row), np.nan)


def _was_training(
    model: ReplicationModel, pairs: Pairs, replications: PValues, row: Ints, sides: int
) -> Bools:
    """Return where the prior had seen the replication's result, in a pair or as a test."""
    seen = np.zeros(len(row), np.bool_)
    tables = model.prior.learned_from
    if tables:
        z = np.abs(z_of(as_sided(replications, sides), sides))
        tests = Tests(source="", z=z, ids=replications.ids.array)
    for table in tables:
        seen |= fingerprints.recognize(table, pairs) | fingerprints.recognize(table, tests)[row]
    return seen
