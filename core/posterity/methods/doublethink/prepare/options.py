"""What a user may say about the table and the prior."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from posterity.cohorts.options import ReadingOptions
from posterity.errors import InputError
from posterity.methods.doublethink.model.families import (
    Binomial,
    Conditional,
    Cox,
    FamilyName,
    Poisson,
)
from posterity.methods.doublethink.prepare.design_info import Screened
from posterity.options import NAMES_COLUMNS, RARE, ColumnNames, Groups, Parameters
from posterity.priors import ModelPrior, Prior

Level = Annotated[str, Field(coerce_numbers_to_str=True)]
"""One of a column's values, which in Python may be given as a number."""


class _RoleOptions(Parameters):
    outcome: Annotated[str, NAMES_COLUMNS]
    """The column to explain."""
    time: Annotated[str | None, NAMES_COLUMNS] = None
    """When each row had the event, or else was last followed. This gives Cox's model."""
    entry: Annotated[str | None, NAMES_COLUMNS] = None
    """When each row came under observation, on the clock of the time. Both may be dates."""
    strata: ColumnNames = ()
    """Matched sets, for conditional logistic regression. With a time, each has its own hazard."""
    exposure: Annotated[str | None, NAMES_COLUMNS] = Field(default=None, title="Person-time")
    """Each row's person-time, over which its events were counted. This gives rate ratios."""
    id: Annotated[str | None, NAMES_COLUMNS] = Field(default=None, title="Row names")
    """The column that names the rows. It joins the files, and is not a candidate."""
    cluster: Annotated[str | None, NAMES_COLUMNS] = None
    """The column that names each row's hospital, family or person, if rows share those."""
    exclude: ColumnNames = ()
    """Columns to leave out."""
    force: ColumnNames = ()
    """Covariates to adjust for in every model, such as age and sex. They are not tested."""
    allow: Annotated[ColumnNames, RARE] = ()
    """Columns to keep although they give the outcome away."""
    measured: Annotated[ColumnNames, RARE] = ()
    """Columns whose numbers are measurements, though they look like ids or codes for missing."""
    family: FamilyName | None = None
    """The regression. With no time, strata or exposure: binomial for two values, else gaussian."""
    case: Level | None = None
    """What marks a case. By default yes, true or the larger. With a time, others are censored."""
    recipe: Literal["robust", "paper"] = "robust"
    """The robust model has curves and fills gaps. The paper's gives the published numbers."""
    intercept: Annotated[bool, RARE] = True
    """Fit an intercept in every model."""
    all_levels: Annotated[bool, RARE] = False
    """Make both levels of a two-level factor variables, as the paper does."""


class ModelOptions(ReadingOptions, _RoleOptions):  # in this order, the roles are listed first
    """The options that turn a cohort's files into an outcome, variables and their prior."""

    interactions: bool = False
    """Also test every pair of variables for an interaction. A pair is named as in age*sex."""
    group: Groups = ()
    """Variables to test together. A factor's name stands for all its levels."""
    mu: float | None = Field(default=None, gt=0, lt=1, title="Prior odds")
    """The prior odds that a variable has an effect. By default 0.1, or less to expect 10."""
    expected_size: float | None = Field(default=None, gt=0)
    """The number of variables expected to have an effect, in place of mu."""
    expected_pairs: Annotated[float | None, RARE] = Field(default=None, gt=0)
    """The number of pairs expected to interact. By default 1, or less in a narrow table."""
    h: float | None = Field(default=None, gt=0, title="Prior precision")
    """The prior's precision for effects, as a number of observations. By default 1."""

    @model_validator(mode="after")
    def _one_prior(self) -> Self:
        if self.mu is not None and self.expected_size is not None:
            raise ValueError("give mu or expected_size, not both")
        if self.expected_pairs is not None and not self.interactions:
            raise ValueError("expected_pairs needs interactions")
        return self

    @property
    def is_robust(self) -> bool:
        return self.recipe == "robust"

    def family_for_follow_up(self) -> FamilyName | None:
        """Return the family that is asked for or implied, or refuse options that disagree."""
        if self.entry and not self.time:
            raise InputError("An entry needs a time, at which follow-up ended.", field="time")
        if self.exposure and (self.time or self.strata):
            advice = "Give only one" if self.time else "Name them in the options factor and force"
            other = "a time" if self.time else "strata"
            raise InputError(f"An exposure cannot go with {other}. {advice}.", field="exposure")
        implied = {"time": Cox.name, "exposure": Poisson.name, "strata": Conditional.name}
        option = next((name for name in implied if getattr(self, name)), None)
        if option is None:
            for name in ("time", "strata"):
                if self.family == implied[name]:
                    raise InputError(f"The family {self.family} needs the {name}.", field=name)
            return self.family
        if self.family not in (None, implied[option], option == "strata" and Binomial.name):
            message = f"With the {option}, the family is {implied[option]}, and not {self.family}."
            raise InputError(message, field="family")
        if option != "exposure" and not self.intercept:
            message = f"With the {option}, there is no intercept to leave out."
            raise InputError(message, field="intercept")
        return implied[option]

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

    def screened(self, prior: ModelPrior, n_pairs: int, n_flags: int) -> Screened:
        """Return prior odds that expect one pair and one rare flag, or fewer if there are few."""
        pair_odds = min(1 / n_pairs, prior.mu / 2) if n_pairs else 0.0
        if self.interactions and not n_pairs:
            message = "Interactions need two columns, of which one is tested."
            raise InputError(message, field="interactions")
        if self.expected_pairs is not None:
            if 2 * self.expected_pairs >= n_pairs:
                message = f"expected_pairs must be less than half of the {n_pairs:,} pairs."
                raise InputError(message, field="expected_pairs")
            pair_odds = self.expected_pairs / n_pairs
        flag_odds = min(1 / n_flags, prior.mu) if n_flags else 0.0
        return Screened(n_pairs=n_pairs, pair_odds=pair_odds, n_flags=n_flags, flag_odds=flag_odds)
