"""What a user may ask for."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from posterity.errors import InputError
from posterity.methods.doublethink.prepare.options import TableOptions
from posterity.methods.doublethink.thresholds import LARGEST_P, Scale
from posterity.options import RARE, Groups, Seed
from posterity.priors import ModelPrior, Prior


class ModelOptions(TableOptions):
    """The options that decide what is discovered, which `calibrate` takes too."""

    group: Groups = ()
    """Variables to test together. A factor's name stands for all its levels."""

    mu: float | None = Field(default=None, gt=0, lt=1)
    """The prior odds that a variable has an effect. By default 0.1, or less to expect 10."""
    expected_size: float | None = Field(default=None, gt=0)
    """The number of variables expected to have an effect, in place of mu."""
    h: float | None = Field(default=None, gt=0)
    """The prior's precision for effects, as a number of observations. By default 1."""
    tau: float | None = Field(default=None, gt=0, le=1e100)
    """The posterior odds that make a discovery. By default 10."""
    fdr: float | None = Field(default=None, ge=1e-100, lt=1)
    """The Bayesian false discovery rate to hold, in place of tau."""
    fwer: float | None = Field(default=None, ge=1e-100)
    """The familywise error rate to hold, in place of tau. At most 0.02."""

    @model_validator(mode="after")
    def _one_prior(self) -> Self:
        if self.mu is not None and self.expected_size is not None:
            raise ValueError("give mu or expected_size, not both")
        return self

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        given = [name for name in ("tau", "fdr", "fwer") if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"give only one of {' and '.join(given)}: each sets the others")
        if self.fwer is not None and self.fwer > LARGEST_P:
            raise ValueError(f"fwer must be at most {LARGEST_P}: the theory holds only below that")
        return self

    def tau_for(self, scale: Scale) -> float:
        """Return the odds that make a discovery, whichever threshold was given."""
        if self.fwer is not None:
            return scale.tau_at(self.fwer)
        if self.fdr is not None:
            return (1 - self.fdr) / self.fdr
        return self.tau or 10.0

    def with_prior(self, prior: Prior | None) -> Self:
        """Return the options with the mu and h of a job's prior, if it has one."""
        if not isinstance(prior, ModelPrior):
            return self
        for name in ("mu", "expected_size", "h"):
            if getattr(self, name) is not None:
                message = f"The prior already sets mu and h. Leave out either {name} or the prior."
                raise InputError(message, field=name)
        return self.model_copy(update={"mu": prior.mu, "h": prior.h})

    def prior_for(self, n_variables: int) -> ModelPrior:
        """Return the prior that the options mean for so many variables."""
        mu = self.mu or 10 / max(n_variables - 10, 100)
        if self.expected_size is not None:
            if 2 * self.expected_size >= n_variables:
                message = f"expected_size must be less than half of the {n_variables:,} variables."
                raise InputError(message, field="expected_size")
            mu = self.expected_size / (n_variables - self.expected_size)
        return ModelPrior(mu=mu, h=self.h or 1.0)


class Options(ModelOptions):
    """Doublethink's options."""

    method: Literal["auto", "exact", "mcmc"] = "auto"
    """Fit every model (exact), sample them (mcmc), or do whichever is cheaper."""
    target_se: float = Field(default=0.005, gt=0, lt=0.5)
    """Sample until every inclusion probability has at most this Monte Carlo standard error."""
    max_draws: Annotated[int, RARE] = Field(default=200_000, ge=256, le=5_000_000)
    """Stop after this many new draws, and say so if the chains have not converged."""
    large_odds: Annotated[bool, RARE] = True
    """Give a number to odds that are too large to count. Otherwise they are only bounded."""
    seed: Seed = 1
    """The same seed gives the same numbers."""
