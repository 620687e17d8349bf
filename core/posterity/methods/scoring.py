"""Forecasts held against the replications: coverage, interval score and calibration."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from posterity.arrays import Bools, Floats, Ints
from posterity.errors import InputError
from posterity.methods.intervals import IntervalsResult
from posterity.methods.replication.interpolation import columns_of
from posterity.methods.replication.model import LOG_P_NEAREST_1, ReplicationModel
from posterity.methods.replication.posterior import posterior_width, update
from posterity.methods.replication.predictive import Predictive
from posterity.methods.replication.sizes import Sizes, Studies
from posterity.numerics import LN10
from posterity.numerics.chebyshev import FINE, ROUGH
from posterity.numerics.distributions import Z
from posterity.priors import FlatPrior


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How one prior's forecasts fared on the z scale, with an entry for each replication."""

    level: float
    z_rep: Floats
    z_lower: Floats
    z_upper: Floats
    percentile: Floats
    """The chance that the forecast gave to a result below the replication's. Ideally uniform."""
    prob_significant: Floats
    significant: Floats
    """1 where the replication was significant, else 0."""

    def columns(self) -> dict[str, Floats]:
        """Return the arrays by name, ready for `pandas.DataFrame`."""
        return {name: values for name, values in vars(self).items() if name != "level"}

    def __getitem__(self, rows: Bools | Ints) -> "Scores":
        if rows.dtype == bool and rows.all():  # a copy of a million rows is worth sparing
            return self
        return Scores(level=self.level, **{k: v[rows] for k, v in self.columns().items()})

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        names = parts[0].columns()
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return cls(level=parts[0].level, **arrays)

    @property
    def covered(self) -> Bools:
        return (self.z_lower <= self.z_rep) & (self.z_rep <= self.z_upper)

    @property
    def interval_scores(self) -> Floats:
        """Each interval's width, plus 2/(1 − level) times the distance by which it missed."""
        miss = np.maximum(np.maximum(self.z_lower - self.z_rep, self.z_rep - self.z_upper), 0)
        scores: Floats = self.z_upper - self.z_lower + 2 / (1 - self.level) * miss
        return scores

    @property
    def coverage(self) -> float:
        return float(self.covered.mean())

    @property
    def interval_score(self) -> float:
        """The mean. Lower is better, and the true distribution has the lowest in the long run."""
        return float(self.interval_scores.mean())

    @property
    def brier_score(self) -> float:
        """The mean squared error of the chances of significance."""
        return float(np.mean((self.prob_significant - self.significant) ** 2))

    @property
    def is_calibrated(self) -> bool:
        """Whether the coverage is within 3 points of the level, or short of it only by chance."""
        hits, count = int(self.covered.sum()), len(self.z_rep)
        return self.coverage > self.level - 0.03 or bool(
            special.bdtr(hits, count, self.level) > 0.01
        )

    @property
    def is_too_wide(self) -> bool:
        """Whether the coverage is over 3 points above the level, and not only by chance."""
        misses, count = int((~self.covered).sum()), len(self.z_rep)
        return self.coverage > self.level + 0.03 and bool(
            special.bdtr(misses, count, 1 - self.level) < 0.01
        )

    def coverage_at(self, level: float) -> float:
        """Return the share that intervals of another level would have covered."""
        return float(np.mean(np.abs(self.percentile - 0.5) <= level / 2))


@dataclass(frozen=True, kw_only=True)
class ScoreResult:
    """A forecast's scores, and those that the same studies get under a flat prior."""

    forecast: Scores
    flat: Scores | None
    """None for chi-square and F, which have no flat prior."""

    def __len__(self) -> int:
        return len(self.forecast.z_rep)

    def __getitem__(self, rows: Bools | Ints) -> "ScoreResult":
        return ScoreResult(forecast=self.forecast[rows], flat=self.flat and self.flat[rows])

    @classmethod
    def joined(cls, parts: Sequence["ScoreResult"]) -> "ScoreResult":
        flats = [part.flat for part in parts if part.flat]
        return cls(
            forecast=Scores.joined([part.forecast for part in parts]),
            flat=Scores.joined(flats) if flats else None,
        )


def score(forecast: IntervalsResult, z_rep: ArrayLike, *, signed: bool = True) -> ScoreResult:
    """Return how well a forecast met its replications.

    The interval score is that of Gneiting and Raftery (2007), as in R's `scoringfunctions`.

    Args:
        forecast: What `intervals` returned.
        z_rep: The z that has each replication's one-sided P-value: positive where it agrees with
            its original. A study with NaN here or in the forecast is passed over.
        signed: False where directions are unknown. Then the forecasts of |z| are scored.

    Examples:
        >>> from posterity import intervals
        >>> score(intervals([0.01, 0.001], prior="flat"), [2.0, 0.1]).forecast.coverage
        0.5
    """
    outcomes = np.asarray(z_rep, dtype=np.float64)
    if outcomes.shape != np.shape(forecast.log10_p) or np.isinf(outcomes).any():
        raise InputError("Give one finite z_rep, or NaN, for each forecast.", field="z_rep")
    log_p = np.asarray(forecast.log10_p * LN10)
    return score_studies(
        forecast.model,
        log_p,
        forecast.design,
        outcomes,
        level=forecast.level,
        signed=signed,
    )


def score_studies(
    model: ReplicationModel,
    log_p: Floats,
    sizes: Sizes,
    z_rep: Floats,
    *,
    level: float,
    signed: bool,
) -> ScoreResult:
    """Score the studies that have both a P-value and a replication."""
    log_p = np.where(np.isnan(z_rep), np.nan, log_p)
    shape, known = model.check(log_p, sizes), ~np.isnan(log_p.ravel())
    studies, folded = model.studies(sizes, shape), model.distribution.signed and not signed
    z_rep = (np.abs(z_rep) if folded else z_rep).ravel()
    significant = np.where(Z.log_sf(z_rep) <= math.log(model.alpha), 1.0, 0.0)

    def under(judged: ReplicationModel) -> Scores:
        forecast = _Forecast(judged, level, folded)
        columns = forecast.columns(log_p.ravel(), studies, z_rep)
        return Scores(level=level, z_rep=z_rep, significant=significant, **columns)[known]

    flat = replace(model, prior=FlatPrior(), family="z")
    return ScoreResult(
        forecast=under(model), flat=under(flat) if model.distribution.signed else None
    )


@dataclass(frozen=True)
class _Forecast:
    """What a model expects of each replication, on the scale of z, or if folded of |z|."""

    model: ReplicationModel
    level: float
    is_folded: bool

    def columns(self, log_p: Floats, studies: Studies, z_rep: Floats) -> dict[str, Floats]:
        """In a long table, what is dear to solve for is interpolated, as the forecast's own was."""
        model = self.model
        if posterior_width(model.prior, model.distribution) == 1:
            columns = model.in_blocks(self._expected, log_p, studies)
        else:
            is_rough = model.family == "t" and model.prior.scale == "raw"
            columns = columns_of(
                model,
                self._expected,
                log_p,
                studies,
                by_logarithm={"prob_significant"},
                at_most_0={"prob_significant"},
                accuracy=ROUGH if is_rough else FINE,
            )
        if model.distribution is Z:
            found = model.in_blocks(self._percentile, log_p, studies, z_rep)
        else:
            found = columns_of(model, self._percentile, log_p, studies, z_rep, accuracy=ROUGH)
        return columns | {"percentile": np.clip(found["percentile"], 0, 1)}

    def _expected(self, log_p: Floats, studies: Studies) -> dict[str, Floats]:
        distribution, expected = self.model.distribution, self._replication(log_p, studies)

        def end(q: float) -> Floats:
            x = expected.size_quantile(q) if self.is_folded else expected.quantile(q)
            if distribution is Z:
                return x
            return Z.isf(np.minimum(distribution.log_sf(x, *studies.df_rep), LOG_P_NEAREST_1))

        return {
            "z_lower": end((1 - self.level) / 2),
            "z_upper": end((1 + self.level) / 2),
            "prob_significant": np.minimum(self._beyond(expected, self.model.critical(studies)), 1),
        }

    def _percentile(self, log_p: Floats, studies: Studies, z_rep: Floats) -> dict[str, Floats]:
        distribution, outcome = self.model.distribution, z_rep
        if distribution is not Z:
            log_tail = np.minimum(Z.log_sf(z_rep), LOG_P_NEAREST_1)
            outcome = distribution.isf(log_tail, *studies.df_rep)
        return {"percentile": 1 - self._beyond(self._replication(log_p, studies), outcome)}

    def _replication(self, log_p: Floats, studies: Studies) -> Predictive:
        model = self.model
        x = model.statistic(log_p, studies)
        return update(model.prior, model.distribution, x, studies).replication

    def _beyond(self, expected: Predictive, x: Floats) -> Floats:
        return expected.sf(x) + 1 - expected.sf(-x) if self.is_folded else expected.sf(x)
