"""What a user may ask for."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, PositiveFloat, model_validator

from posterity.methods.doublethink.prepare.options import Level, ModelOptions
from posterity.methods.doublethink.thresholds import LARGEST_P, Thresholds
from posterity.options import NAMES_COLUMNS, RARE, Names, Pairs, Parameters, Seed

_, _AS_PAIRS = get_args(Pairs)


class DiscoveryOptions(ModelOptions):
    """The options that decide what is discovered, which `calibrate` takes too."""

    tau: float | None = Field(default=None, gt=0, le=1e100, title="Odds for a discovery")
    """The posterior odds that make a discovery. By default 10."""
    fdr: float | None = Field(default=None, ge=1e-100, lt=1, title="False discovery rate")
    """The Bayesian false discovery rate to hold, in place of tau."""
    fwer: float | None = Field(default=None, ge=1e-100, title="Familywise error rate")
    """The familywise error rate to hold, in place of tau. At most 0.02."""

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        given = [name for name in ("tau", "fdr", "fwer") if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}: each sets the others")
        if self.fwer is not None and self.fwer > LARGEST_P:
            raise ValueError(f"fwer must be at most {LARGEST_P}: the theory holds only below that")
        return self

    def tau_for(self, thresholds: Thresholds) -> float:
        """Return the odds that make a discovery, whichever threshold was given."""
        if self.fwer is not None:
            return max(thresholds.tau_at(self.fwer), 1.0)  # or it would more likely be null
        if self.fdr is not None:
            return (1 - self.fdr) / self.fdr
        return self.tau or 10.0

    def fwer_for(self, thresholds: Thresholds) -> float:
        """Return the familywise error rate that the discoveries are confirmed at."""
        implied = thresholds.familywise_error_rate(self.tau_for(thresholds))
        return self.fwer or implied or LARGEST_P


class Options(DiscoveryOptions):
    """Doublethink's options."""

    reference: Annotated[dict[str, Level], _AS_PAIRS] = Field(default={})
    """The level that a column's others are compared with, as in smoking=never. By default the
    first of two, and else the commonest. For a curve it is a value, by default the median."""
    per: Annotated[dict[str, PositiveFloat], _AS_PAIRS] = Field(
        default={}, title="Units of effects"
    )
    """The step that a measurement's effect is given for, as in age=10. By default a round number
    near its SD."""
    method: Literal["auto", "exact", "mcmc"] = "auto"
    """Fit every model (exact), sample them (mcmc), or do whichever is cheaper."""
    target_se: float = Field(default=0.005, gt=0, lt=0.5, title="Target standard error")
    """Sample until every inclusion probability has at most this Monte Carlo standard error."""
    max_draws: Annotated[int | None, RARE] = Field(default=None, ge=256, le=5_000_000)
    """Stop after this many new draws. By default, once they have cost twice what is typical."""
    large_odds: Annotated[bool, RARE] = True
    """Give a number to odds that are too large to count. Otherwise they are only bounded."""
    seed: Seed = 1
    """The same seed gives the same numbers."""


class _SimulationOptions(Parameters):
    outcome: Annotated[str, NAMES_COLUMNS]
    """The column that the simulated outcomes stand in for. It sets their family and baseline."""
    real: Names = ()
    """Variables to give an effect of strength z. By default none has an effect."""
    z: float = Field(default=6.0, ge=-100, le=100)
    """The z-statistic that such an effect would be expected to have, if tested by itself."""
    effect: Annotated[dict[str, float], _AS_PAIRS] = Field(default={})
    """An effect in a variable's own units, as in bmi=0.05: a difference, or a log ratio."""
    repeats: int = Field(default=1000, ge=1, le=1_000_000)
    """How many outcomes to simulate."""


class CalibrationOptions(DiscoveryOptions, _SimulationOptions):
    """The effects to simulate, and the analysis to put them through."""

    seed: Seed = 1
    """The same seed gives the same numbers."""
