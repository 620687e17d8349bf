"""The model of replication: a true effect from a prior, and two independent tests of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from posterity.arrays import Floats
from posterity.errors import InputError, suggest
from posterity.methods.replication.posterior import posterior_width, update
from posterity.methods.replication.sizes import Sizes, Studies, signs_refused
from posterity.numerics import DISTRIBUTIONS, LN10, Distribution, DistributionName
from posterity.numerics.blocks import CELLS_AT_ONCE, spans
from posterity.priors import EffectPrior, StudyPrior, as_effect_prior
from posterity.progress import stop_if_asked
from posterity.threads import in_parallel

Columns: TypeAlias = Callable[..., dict[str, Floats]]

LOG_P_NEAREST_1 = math.log1p(-(2**-53))

_LEAST_LOG10_P = -(10**9)
_USUAL_ALPHA = 0.05
_ROOTS: dict[DistributionName, DistributionName] = {"chi2": "z", "f": "t"}


@dataclass(frozen=True, kw_only=True)
class ReplicationModel:
    """What is assumed of every study alike. One that has no meaning cannot be made."""

    prior: EffectPrior
    family: DistributionName
    given_sides: int | None
    alpha: float = _USUAL_ALPHA
    """The one-sided P-value at which a replication is significant."""

    def __post_init__(self) -> None:
        distribution_of(self.family)
        if self.given_sides not in (None, 1, 2):
            raise InputError("sides is 1 or 2.", field="sides")
        if self.given_sides == 2 and not self.distribution.signed:
            message = (
                f"A P-value from {self.distribution.label} is an upper tail, and is never halved."
            )
            raise InputError(f"{message} Leave sides out.", field="sides")
        if not 0 < self.alpha < 1:
            raise InputError("alpha lies between 0 and 1.", field="alpha")
        if not self.distribution.signed and not self.prior.may_be_squares:
            raise signs_refused(self.distribution, self.prior)
        self.prior.check_reach()

    @classmethod
    def of(
        cls,
        prior: EffectPrior,
        sizes: Sizes,
        *,
        family: DistributionName,
        sides: int | None,
        alpha: float | None = None,
    ) -> tuple[Self, Sizes]:
        """Return the model that a user's arguments mean, and the sizes as it takes them."""
        if (root := family_under(prior, family)) != family:
            family, sides, sizes = root, 2, sizes.of_roots(DISTRIBUTIONS[family], prior)
        alpha = alpha_of(sides_of(distribution_of(family), sides), alpha)
        return cls(prior=prior, family=family, given_sides=sides, alpha=alpha), sizes

    @classmethod
    def as_typed(
        cls,
        prior: EffectPrior | str,
        sizes: Mapping[str, ArrayLike | None],
        *,
        family: DistributionName,
        sides: int | None,
        alpha: float | None,
    ) -> tuple[Self, Sizes]:
        """Do the same for the arguments of a function of the library."""
        given = Sizes.of(sizes, df_by_study=family != "f")
        return cls.of(as_effect_prior(prior), given, family=family, sides=sides, alpha=alpha)

    @property
    def distribution(self) -> Distribution:
        return DISTRIBUTIONS[self.family]

    @property
    def sides(self) -> int:
        return sides_of(self.distribution, self.given_sides)

    def check(self, log_p: Floats, sizes: Sizes) -> tuple[int, ...]:
        """Refuse studies to which the model cannot apply, and return the shape that they form."""
        sizes.check(self.distribution, self.prior)
        try:
            shape = np.broadcast_shapes(log_p.shape, sizes.shape())
        except ValueError:
            raise InputError("Give each size and df once, or once for each P-value.") from None
        for reason, applies in sizes.faults(self.distribution, self.prior).items():
            place = f" at index {np.flatnonzero(applies)[0]}" if applies.ndim else ""
            raise InputError(f"{reason}{place}.", field=reason.split()[0])
        if np.isnan(log_p).all():
            raise InputError("There are no P-values.", field="p")
        if np.nanmin(log_p) < _LEAST_LOG10_P * LN10:
            raise InputError(f"A P-value is below the limit of 1e{_LEAST_LOG10_P}.", field="p")
        # Updating the largest study shows whether the prior's effects are within reach.
        studies = sizes.studies(self.distribution, self.prior, shape)
        largest = int(np.argmax(studies.n * np.maximum(studies.size_ratio, 1)))
        update(self.prior, self.distribution, np.ones((1, 1)), studies[largest : largest + 1])
        return shape

    def for_each(self, compute: Columns, log_p: Floats, sizes: Sizes) -> dict[str, Floats]:
        """Gather `compute(log_p, studies)` over the studies that have a P-value."""
        shape = self.check(log_p, sizes)
        log_p = np.broadcast_to(log_p, shape).ravel()
        return shaped(self.in_blocks(compute, log_p, self.studies(sizes, shape)), shape)

    def in_blocks(
        self, compute: Columns, log_p: Floats, studies: Studies, *more: Floats
    ) -> dict[str, Floats]:
        """Gather `compute(log_p, studies, *more)` over flat arrays that have passed `check`."""
        known = ~np.isnan(log_p)
        columns: dict[str, Floats] = {}
        at_once = CELLS_AT_ONCE // posterior_width(self.prior, self.distribution) + 1

        def block_of(span: slice) -> tuple[slice, dict[str, Floats]]:
            rows = known[span]
            others = (values[span][rows, None] for values in more)
            return span, compute(log_p[span][rows, None], studies[span][rows], *others)

        wanted = (span for span in spans(len(log_p), at_once) if known[span].any())
        for span, block in in_parallel(block_of, wanted):
            stop_if_asked()
            for name, values in block.items():
                if name not in columns:
                    columns[name] = np.full(len(log_p), np.nan)
                columns[name][span][known[span]] = values[:, 0]
        return columns

    def studies(self, sizes: Sizes, shape: tuple[int, ...]) -> Studies:
        """Return the studies of these sizes. Only a two-sided P-value needs a direction."""
        if self.sides == 1:
            sizes = replace(sizes, direction=None)
        elif sizes.direction is None and self.prior.has_own_signs:
            sizes = replace(sizes, direction=np.nan)
        return sizes.studies(self.distribution, self.prior, shape)

    def statistic(self, log_p: Floats, studies: Studies) -> Floats:
        """Return the statistics that gave these P-values."""
        log_upper_tail = log_p - math.log(self.sides)
        if self.distribution.signed:
            log_upper_tail = np.minimum(log_upper_tail, LOG_P_NEAREST_1)  # 1 would be x = -inf
        return self.distribution.isf(log_upper_tail, *studies.df)

    def critical(self, studies: Studies) -> Floats:
        """Return the statistic above which a replication is significant."""
        return self.distribution.isf(np.array(math.log(self.alpha)), *studies.df_rep)


def distribution_of(family: DistributionName) -> Distribution:
    if family not in DISTRIBUTIONS:
        message = f"There is no family called {family!r}."
        raise InputError(f"{message} {suggest(family, DISTRIBUTIONS)}", field="family")
    return DISTRIBUTIONS[family]


def family_under(prior: StudyPrior, family: DistributionName) -> DistributionName:
    """Return z for chi-square and t for F, whose squares they are, if the prior has signs."""
    return family if prior.may_be_squares else _ROOTS.get(family, family)


def alpha_of(sides: int, given: float | None) -> float:
    """Return the one-sided P of success: by default that of the study's own test at 0.05."""
    return _USUAL_ALPHA / sides if given is None else given


def sides_of(distribution: Distribution, given: int | None) -> int:
    """Return how many sides P-values have. Unless a user says, those of z and t have two."""
    return given or (2 if distribution.signed else 1)


def shaped(columns: dict[str, Floats], shape: tuple[int, ...]) -> dict[str, Floats]:
    """Return columns in the shape of the input."""
    # Indexing by () turns the answer for a single study into a plain number.
    return {name: values.reshape(shape)[()] for name, values in columns.items()}
