"""From the repeats' claims to error rates and power, and what those say in words."""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from posterity.arrays import Floats
from posterity.methods.doublethink.calibration.repeats import LISTS, Level
from posterity.methods.doublethink.model.families import FamilyName
from posterity.methods.doublethink.options import CalibrationOptions
from posterity.methods.doublethink.posterior.odds import Sets
from posterity.methods.doublethink.prepare.design_info import DesignInfo
from posterity.methods.doublethink.thresholds import LARGEST_P
from posterity.notation import count_of
from posterity.numerics.tails import beta_quantile
from posterity.priors import ModelPrior

Measure: TypeAlias = Literal["fwer", "fdr", "power"]
Verdict: TypeAlias = Literal["holds", "exceeded", "too few repeats"]

COUNTS = ("claims", "false claims", "real variables in claims", "columns")

_TAIL = 0.025
_ERRORS_TO_SEE_A_DOUBLING = 20  # at the stated rate, nine runs in ten then rule out twice that
_LARGEST_ROUGH_TAU = 100


class Rate(NamedTuple):
    """A share over the repeats, with its 95% interval."""

    estimate: float
    lower: float
    upper: float

    @classmethod
    def of(cls, shares: Floats) -> "Rate":
        """Return Clopper and Pearson's interval, which errs wide for shares between 0 and 1."""
        hits, misses = shares.sum(), (1 - shares).sum()
        lower = beta_quantile(hits, misses + 1, _TAIL) if hits else 0.0
        upper = beta_quantile(hits + 1, misses, 1 - _TAIL) if misses else 1.0
        return cls(float(shares.mean()), float(lower), float(upper))

    def against(self, stated: float) -> Verdict:
        """Return whether a stated rate holds, which means that twice as much is ruled out."""
        if self.lower > stated:
            return "exceeded"
        return "holds" if self.upper < 2 * stated else "too few repeats"

    def __str__(self) -> str:
        return f"{self.estimate:.2g} (95% interval {self.lower:.2g} to {self.upper:.2g})"


@dataclass(frozen=True, kw_only=True, eq=False)
class CalibrationResult:
    """How Doublethink fared on simulated outcomes. docs/calibrate.md describes the columns."""

    rates: pd.DataFrame
    variables: pd.DataFrame
    outcome: str
    family: FamilyName
    n: int
    recipe: str
    n_repeats: int
    n_real: int
    prior: ModelPrior
    tau: float
    stated_fwer: float
    mean_members: float | None
    """The columns in a discovery, with its stand-ins."""
    is_exact: bool
    warnings: tuple[str, ...]

    def rate(self, measure: Measure, of: str = "discoveries") -> Rate:
        """Return a rate at tau, for the list of `discoveries` or for single `variables`."""
        rows = self.rates[(self.rates["measure"] == measure) & (self.rates["list"] == of)]
        return Rate(*rows[list(Rate._fields)].to_numpy()[0].tolist())

    @property
    def verdict(self) -> Verdict:
        """On the stated familywise error rate of the discoveries."""
        return self.rate("fwer").against(self.stated_fwer)

    @property
    def headline(self) -> str:
        """What was found, in a sentence or two."""
        effects = count_of(self.n_real, "real effect") if self.n_real else "no effects"
        sentence = (
            f"In {count_of(self.n_repeats, 'simulated outcome')} with {effects}, the familywise "
            f"error rate of the discoveries was {self.rate('fwer')}"
        )
        endings = {
            "holds": "in line with the stated {:.2g}",
            "exceeded": "which exceeds the stated {:.2g}",
            "too few repeats": "from too few repeats to judge the stated {:.2g}",
        }
        sentence += ", " + endings[self.verdict].format(self.stated_fwer)
        return f"{sentence}." + (f" The power was {self.rate('power')}." if self.n_real else "")

    def __repr__(self) -> str:
        return f"<CalibrationResult: {self.headline}>"


def count(claims: Sets, real: set[int], info: DesignInfo) -> tuple[int, ...]:
    """Return the `COUNTS` of one list in one repeat. A claim is false if no member is real.

    The two columns of a real pair do affect the outcome, so to claim one of them is no error.
    """
    sides = {side.column for variable in real for side in info.factors_of(variable)}
    effective = real.union(*(info.variables_of.get(column, ()) for column in sides))
    n_false = sum(map(effective.isdisjoint, claims))
    n_columns = sum(len({info.columns[member] for member in claim}) for claim in claims)
    return len(claims), n_false, len(real & set().union(*claims)), n_columns


def levels_tried(info: DesignInfo, options: CalibrationOptions) -> list[Level]:
    """Return the threshold and, if the repeats are too few to judge its rate, the loosest one."""
    asked, loosest = (
        Level.of(each, info.thresholds)
        for each in (options, options.model_copy(update={"fwer": LARGEST_P}))
    )
    has_too_few = options.repeats * asked.fwer < _ERRORS_TO_SEE_A_DOUBLING
    return [asked, loosest] if has_too_few and asked.fwer < loosest.fwer else [asked]


def conclude(
    info: DesignInfo,
    options: CalibrationOptions,
    effects: Floats,
    counts: NDArray[Any],
    times_found: NDArray[Any],
    is_exact: bool,
) -> CalibrationResult:
    """Return the result. `counts` is by repeat, threshold, list and count."""
    levels, n_real = levels_tried(info, options), int(np.count_nonzero(effects))
    rows = []
    for (tau, stated_fwer), at_tau in zip(levels, counts.swapaxes(0, 1), strict=True):
        for name, (claims, false, real, _) in zip(LISTS, at_tau.transpose(1, 2, 0), strict=True):
            measures = {
                "fwer": (np.minimum(false, 1), stated_fwer),
                "fdr": (false / np.maximum(claims, 1), 1 / (1 + tau)),
                **({"power": (real / n_real, None)} if n_real else {}),
            }
            for measure, (shares, stated) in measures.items():
                rate = Rate.of(shares)
                verdict = rate.against(stated) if stated else None
                rows.append((tau, name, measure, stated or math.nan, *rate, verdict))
    rates = pd.DataFrame(
        rows, columns=["tau", "list", "measure", "stated", *Rate._fields, "verdict"]
    )

    in_list, alone = times_found / len(counts)
    variables = pd.DataFrame(
        {
            "variable": info.variables,
            "effect": effects,
            "in_a_discovery": in_list,
            "alone": alone,
        }
    )
    n_claims, _, _, n_members = counts[:, 0, 0].sum(axis=0).tolist()
    return CalibrationResult(
        rates=rates,
        variables=variables.assign(**info.about_variables()),
        outcome=info.outcome,
        family=info.family,
        n=info.n_rows,
        recipe=info.recipe,
        n_repeats=len(counts),
        n_real=n_real,
        prior=info.prior,
        tau=levels[0].tau,
        stated_fwer=levels[0].fwer,
        mean_members=n_members / n_claims if n_claims else None,
        is_exact=is_exact,
        warnings=(*info.warnings, *_cautions(rates, levels[0].fwer, is_exact)),
    )


def _cautions(rates: pd.DataFrame, stated_fwer: float, is_exact: bool) -> list[str]:
    cautions = []
    errors = rates[rates["measure"] == "fwer"].to_dict("records")
    (listed, single), loosest = errors[:2], errors[2:3]
    if listed["verdict"] == "too few repeats":
        needed = float(f"{_ERRORS_TO_SEE_A_DOUBLING / stated_fwer:.1g}")
        cautions.append(f"To see a doubling of the stated rate takes about {needed:,.0f} repeats.")
        for row in loosest:
            rate = Rate(*(row[field] for field in Rate._fields))
            cautions.append(
                f"At the looser threshold that states {LARGEST_P}, the rate was {rate}."
            )
    if single["verdict"] == "exceeded" != listed["verdict"]:
        cautions.append(
            f"Single variables had a familywise error rate of {single['estimate']:.2g}, above the "
            "stated one. Report each discovery with its stand-ins."
        )
    if not is_exact and listed["tau"] > _LARGEST_ROUGH_TAU:
        cautions.append(
            f"A repeat's short chains cannot tell odds apart above {_LARGEST_ROUGH_TAU}, so the "
            "error rates and the power at this threshold are overstated."
        )
    return cautions
