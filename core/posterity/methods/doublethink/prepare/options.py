"""What a user may say about the table."""

from typing import Annotated, Literal, TypeAlias

from posterity.cohorts.options import ReadingOptions
from posterity.options import RARE, Names, Parameters

Family: TypeAlias = Literal["binomial", "gaussian", "poisson"]


class _RoleOptions(Parameters):
    outcome: str
    """The column to explain."""
    id: str | None = None
    """The column that names the rows. It joins the files, and is not a candidate."""
    exclude: Names = ()
    """Columns to leave out."""
    force: Names = ()
    """Covariates to adjust for in every model, such as age and sex. They are not tested."""
    allow: Annotated[Names, RARE] = ()
    """Columns to keep although they give the outcome away."""
    measured: Annotated[Names, RARE] = ()
    """Columns in which a value such as -9 or 999 is real, and no code for missing."""
    family: Family | None = None
    """The regression. By default binomial (logistic) for two values, and otherwise gaussian."""
    case: str | None = None
    """The value of a binomial outcome that marks a case. By default yes, true or the larger."""
    intercept: Annotated[bool, RARE] = True
    """Fit an intercept in every model."""
    all_levels: Annotated[bool, RARE] = False
    """Make both levels of a two-level factor variables, as the paper does."""


class TableOptions(ReadingOptions, _RoleOptions):  # in this order, the roles are listed first
    """The options that turn a cohort's files into an outcome and variables."""
